package event

// Replica says how a recording stands among the other files of its run. The files that have one, and share a RunID,
// have their identities from one numbering: a number never means different contents in two of them.
type Replica struct {
	// Name is what the user called the engine. It is empty if they gave it no name.
	Name string `json:"name,omitempty"`
	// Restart counts the engine's earlier files in the run, each of which ended when it came back with other settings or hashes.
	Restart int `json:"restart,omitempty"`
	// Serves is a serial number within the run for the name under which clients ask for the model, which may be at
	// another path for each engine. It is 0 if the tap did not say, and then the header's Model has to do.
	Serves  int     `json:"serves,omitempty"`
	Hashing Hashing `json:"hashing,omitzero"`
	// SharedSerials says that a Sketch's Salt and LoRA mean the same in all the run's files that have this set.
	SharedSerials bool `json:"shared_serials,omitempty"`
	// Clock is nil in a simulation, and where the tap is too old to be asked for its time.
	Clock *Clock `json:"clock,omitempty"`
	// Routing is, in a simulation, the policy that chose each request's engine. A recorder does not see the router.
	Routing string `json:"routing,omitempty"`
}

// Hashing says how an engine hashes its blocks. Only engines that do so alike get equal identities for equal contents.
type Hashing struct {
	// Scheme is a serial number within the run, equal for engines that hash alike. It is 0 if the tap did not say.
	Scheme int `json:"scheme,omitempty"`
	// Algorithm is vLLM's prefix_caching_hash_algo, or "kvreel_tap" where prefix caching is off and the tap hashes.
	Algorithm string `json:"algorithm,omitempty"`
	// RandomSeed says that the engine drew the first hash of every chain at random when it started.
	RandomSeed bool `json:"random_seed,omitempty"`
}

// Clock is how the wall clock of an engine's host stood to the recorder's on attaching. Timestamps are already corrected.
type Clock struct {
	Offset float64 `json:"offset_s"` // positive if the host's was ahead
	Error  float64 `json:"error_s"`  // the most by which Offset, and so a timestamp, can be wrong
}
