package event

// Saved says why an always-on recorder saved a part of its rolling window. A viewer opens such a file at its first cue.
type Saved struct {
	Trigger string  `json:"trigger"`          // "ttft", "itl", "preemptions", "death" or "signal"
	Limit   string  `json:"limit,omitempty"`  // the one that was passed, as in "ttft=2s"
	Time    float64 `json:"time"`             // when the trigger fired
	Summary string  `json:"summary"`          // one line: what happened, and its main cause
	Engine  string  `json:"engine,omitempty"` // among several, the name of the one concerned; a signal concerns none
	// Name is the one that the recorder gave the save. It never removes a file or folder that has another.
	Name string `json:"name,omitempty"`
}
