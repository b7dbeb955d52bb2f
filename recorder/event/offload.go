package event

// Offload is what happened to the engine's CPU tier, a second prefix cache behind the pool. Its unit is a chunk: the
// contents of one block of one group. An Offload with Done comes just before the Complete that reported those transfers,
// and one with Started, Evicted or Finished just after the Schedule that decided it. One with none of these says that the
// tier is not as the events before it imply: it follows a Sync keyframe if the tier is not empty, and a reset of the tier.
type Offload struct {
	Evicted []Chunks   `json:"evicted,omitempty"` // to make room for Started
	Started []Transfer `json:"started,omitempty"`
	// Finished lists the requests whose chunks now count as the most recently used, the most recent last.
	Finished []int `json:"finished,omitempty"`
	Done     []int `json:"done,omitempty"` // the Job of each transfer that has ended
	Used     int   `json:"used"`           // chunks in the tier after all that
}

// Transfer is one copy between the pool and the CPU tier: a store, unless Load is set.
type Transfer struct {
	Job    int      `json:"job"`
	Req    int      `json:"req"` // it may have finished
	Load   bool     `json:"load,omitempty"`
	Chunks []Chunks `json:"chunks"`
}

// Chunks names chunks of one group, by the identity of each one's last tokens.
type Chunks struct {
	Group int `json:"group,omitempty"`
	IDs   IDs `json:"ids"`
}

// Len returns the number of chunks that the transfer moves.
func (t *Transfer) Len() (chunks int) {
	for _, c := range t.Chunks {
		chunks += c.IDs.Len()
	}
	return chunks
}

// Type implements Payload.
func (*Offload) Type() string { return "offload" }
