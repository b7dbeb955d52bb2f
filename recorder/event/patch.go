package event

// Patch is one line of a snapshot-form file, as the values that differ from the line before. It claims no cause.
type Patch struct {
	Blocks   []BlockState   `json:"blocks,omitempty"`
	Requests []RequestPatch `json:"requests,omitempty"`
	Running  []int          `json:"running,omitempty"` // the whole list
	Waiting  []int          `json:"waiting,omitempty"` // the whole queue
	Gone     []int          `json:"gone,omitempty"`    // requests that are no longer live
	Pool     *PoolReport    `json:"pool,omitempty"`    // nil if the line had no snapshot
	Report   *Report        `json:"report,omitempty"`  // nil unless the line was a step
}

// RequestPatch sets a request's values. Its table becomes the first Keep entries of the old one, then Blocks.
type RequestPatch struct {
	Req       int    `json:"req"`
	Status    string `json:"status,omitempty"`
	PromptLen int    `json:"prompt_len,omitempty"`
	Generated int    `json:"generated,omitempty"`
	Computed  int    `json:"computed,omitempty"`
	Cached    int    `json:"cached,omitempty"`
	Keep      int    `json:"keep,omitempty"`
	Blocks    Blocks `json:"blocks,omitempty"`
}

// PoolReport is what a snapshot says of the pool as a whole. Hits and Lookups are running totals, in blocks.
type PoolReport struct {
	Free    int `json:"free"`
	Cached  int `json:"cached"`
	Hits    int `json:"hits"`
	Lookups int `json:"lookups"`
}

// Report is what a snapshot-form step says of itself, true or not.
type Report struct {
	DurationMS  float64 `json:"duration_ms"`
	Tokens      int     `json:"num_tokens"`
	Seqs        int     `json:"num_seqs"`
	PrefillSeqs int     `json:"num_prefill_seqs"`
	DecodeSeqs  int     `json:"num_decode_seqs"`
	Deltas      []Delta `json:"deltas,omitempty"`
	Admitted    []int   `json:"admitted,omitempty"`
	Finished    []int   `json:"finished,omitempty"`
	Preempted   []int   `json:"preempted,omitempty"`
}

// Delta is one generated token of a snapshot-form step.
type Delta struct {
	Req      int    `json:"req"`
	Text     string `json:"text,omitempty"`
	Finished bool   `json:"finished,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// Type implements Payload.
func (*Patch) Type() string { return "patch" }
