package event

// Keyframe is the whole state: with the header, it is enough to go on from here.
//
// A block's reference count is the number of times that tables and Held name it, unless Blocks says otherwise.
type Keyframe struct {
	// Sync marks a fresh look at the engine, on attaching or after a Gap. Without it, the keyframe only repeats
	// what the events before it add up to.
	Sync    bool           `json:"sync,omitempty"`
	Running []RequestState `json:"running,omitempty"`
	Waiting []RequestState `json:"waiting,omitempty"`
	// Aside holds live requests that are in neither list, which only imported files have.
	Aside   []RequestState `json:"aside,omitempty"`
	Free    Blocks         `json:"free,omitempty"`     // the free queue, head first
	FreeIDs IDs            `json:"free_ids,omitempty"` // the identity of each block of Free
	Held    Blocks         `json:"held,omitempty"`     // one entry for each reference that no request owns
	Blocks  []BlockState   `json:"blocks,omitempty"`   // exceptions, which apply last
	// Steps holds the steps in flight, oldest first. With none in flight it holds the latest, which is Done.
	Steps []StepState `json:"steps,omitempty"`
	// Totals count from the start of the recording. If nil, they carry on from the events before.
	Totals *Totals `json:"totals,omitempty"`
	Paused Pause   `json:"paused,omitempty"`
}

// RequestState is a live request in a keyframe.
type RequestState struct {
	Request
	Progress
	Tables   []Blocks `json:"block_tables,omitempty"` // one for each group
	TableIDs []IDs    `json:"table_ids,omitempty"`    // the identity of each block of Tables
}

// Progress is how far a request has come.
type Progress struct {
	Queued float64 `json:"queued"` // when it reached the scheduler; if Unseen, when it was first seen
	// Computed counts tokens whose KV is there or is being computed by a step in flight.
	Computed    int    `json:"computed,omitempty"`
	Generated   int    `json:"generated,omitempty"`
	Cached      int    `json:"cached,omitempty"` // tokens hit locally at its latest admission
	Loaded      int    `json:"loaded,omitempty"` // tokens loaded by a KV connector at its latest admission
	Admissions  int    `json:"admissions,omitempty"`
	Preemptions int    `json:"preemptions,omitempty"`
	Blocked     string `json:"blocked,omitempty"` // the Reason of an OpBlock that still holds
	Status      string `json:"status,omitempty"`  // imported: the file's own word
}

// BlockState sets one block, written [block, ref_count, identity].
type BlockState struct {
	Block, Refs int32
	ID          int64 // 0 for none, or UnknownID
}

// UnknownID is the identity of a block that is in the prefix cache under a name that the file does not give.
const UnknownID = -1

// StepState is a step that has been scheduled.
type StepState struct {
	Step   int     `json:"step"`
	Start  float64 `json:"start"`
	End    float64 `json:"end,omitempty"` // set when Done
	Done   bool    `json:"done,omitempty"`
	Grants []Grant `json:"grants,omitempty"` // every request that got tokens, in the running list's order
	Stop   Stop    `json:"stop,omitzero"`
	Report *Report `json:"report,omitempty"` // imported: all that is known of the step
}

// Grant is a request's share of a step, written [req, tokens, end, decode].
type Grant struct {
	Req, Tokens int
	End         int  // the request's computed tokens, with these
	Decode      bool // false for prefill, and for recomputing after a preemption
}

// Totals are running sums since the start of the recording.
type Totals struct {
	Steps       int `json:"steps"`
	Requests    int `json:"requests"`
	Finished    int `json:"finished"` // for any reason
	Preemptions int `json:"preemptions"`
	Evictions   int `json:"evictions"` // blocks
	// PromptTokens, CachedPromptTokens and LoadedPromptTokens count each request at its first admission.
	PromptTokens       int `json:"prompt_tokens"`
	CachedPromptTokens int `json:"cached_prompt_tokens"`
	LoadedPromptTokens int `json:"loaded_prompt_tokens"`
	ScheduledTokens    int `json:"scheduled_tokens"`
	GeneratedTokens    int `json:"generated_tokens"`
	// Lookups, Queries and Hits are the engine's own counters; Header.Counters says what they count.
	Lookups int `json:"lookups"`
	Queries int `json:"queries"`
	Hits    int `json:"hits"`
}

// Type implements Payload.
func (*Keyframe) Type() string { return "keyframe" }
