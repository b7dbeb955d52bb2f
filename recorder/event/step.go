package event

import "strconv"

// Request is a request reaching the scheduler and joining the waiting queue.
type Request struct {
	Req int    `json:"req"`
	ID  string `json:"id,omitempty"` // the engine's id, which usually contains the client's
	// TraceID is that of the request's traceparent header, as 32 hex digits in lower case. Several requests may have one.
	TraceID string `json:"trace_id,omitempty"`
	// Arrival is when the engine's front end received it. It is nil if unknown.
	Arrival   *float64 `json:"arrival,omitempty"`
	PromptLen int      `json:"prompt_len"`
	MaxTokens int      `json:"max_tokens,omitempty"`
	Priority  int      `json:"priority,omitempty"` // lower goes first
	// IDs holds the identity of each full block of the prompt. In a keyframe it goes on over generated blocks.
	IDs IDs `json:"ids,omitempty"`
	// Sketch samples the prompt's content. It is nil where that, and the request's salt and adapter, are unknown.
	Sketch *Sketch `json:"sketch,omitempty"`
	// Half is set if the request is only the prefill, or only the decode, of what a client asked for.
	Half *Half `json:"half,omitempty"`
	// Passes is how many waiting requests it is put ahead of: 0 joins the tail.
	Passes int `json:"passes,omitempty"`
	// NoLookup is set when the request may not use the prefix cache, as when it wants prompt logprobs.
	NoLookup bool `json:"no_lookup,omitempty"`
	// Unseen is set when the request was there before the recorder looked, so that its earlier life is unknown.
	Unseen bool   `json:"unseen,omitempty"`
	Prompt string `json:"prompt,omitempty"` // only in recordings with text
	// Pieces is Prompt split into its tokens, where that is known.
	Pieces []string `json:"pieces,omitempty"`
	SeqID  *int     `json:"seq_id,omitempty"` // imported: the file's own number, if it differs from Req
	// Cause is set in a simulation whose header has Clients. In a replay, the request's Client has it.
	Cause *Cause `json:"cause,omitempty"`
}

// Name returns the request's id or, if it has none, one made from its handle.
func (r *Request) Name() string {
	if r.ID != "" {
		return r.ID
	}
	return "r-" + strconv.Itoa(r.Req)
}

// Schedule is the scheduler deciding a step. Its ops apply first, and then its grants.
type Schedule struct {
	Ops []Op `json:"ops,omitempty"`
	// Grants lists exceptions: every other running request is granted one token.
	Grants []Count `json:"grants,omitempty"`
	Stop   Stop    `json:"stop,omitzero"`
	// Lookups, Queries and Hits are this step's increments of the engine's own prefix-cache counters.
	Lookups int `json:"lookups,omitempty"`
	Queries int `json:"queries,omitempty"`
	Hits    int `json:"hits,omitempty"`
}

// Complete is the model's output for a step reaching the scheduler. Its tokens apply first, and then its ops.
type Complete struct {
	// Tokens lists exceptions: every other live request whose grant reached its last token generates one.
	Tokens []Count `json:"tokens,omitempty"`
	Ops    []Op    `json:"ops,omitempty"`
}

// Change is something that happened between steps, such as an abort or a cache reset.
type Change struct {
	Ops []Op `json:"ops,omitempty"`
	// Pause, if set, starts, alters or ends a pause. It applies after the ops.
	Pause Pause `json:"pause,omitempty"`
}

// Pause says what an engine that was told to pause holds back. A pause may have no step in it.
type Pause string

// The kinds of pause. A state or a keyframe that is not paused has "", never PauseOver.
const (
	PauseAll  Pause = "all"  // no request is granted tokens
	PauseNew  Pause = "new"  // running requests go on, and none is admitted
	PauseOver Pause = "over" // the engine resumes
)

// Gap says that events were lost from here on. The next event that changes state is a Keyframe with Sync set.
type Gap struct {
	Reason string `json:"reason,omitempty"`
}

// Count is a number of tokens for one request, written [req, tokens].
type Count struct {
	Req, Tokens int
}

// Stop says why a step admitted no more. It is zero when nobody was left waiting.
type Stop struct {
	Reason StopReason `json:"reason"`
	Req    int        `json:"req,omitempty"` // the request that was next in line
	// Need and Have are, for StopNoBlocks, the free blocks that Req needed (0 if unknown) and those there were.
	Need int `json:"need,omitempty"`
	Have int `json:"have,omitempty"`
}

// StopReason is one of the constants below, or another engine's own word.
type StopReason string

// The reasons for admission to stop.
const (
	StopTokenBudget StopReason = "token_budget"
	StopMaxNumSeqs  StopReason = "max_num_seqs"
	StopNoBlocks    StopReason = "no_blocks"
	StopPreempted   StopReason = "preempted"   // a step that preempts admits nobody
	StopPassedOver  StopReason = "passed_over" // those still waiting were blocked or skipped

	StopPaused StopReason = "paused"
	// StopPrefillInterval means that the step was one of those in which prefill_schedule_interval allows no prefill.
	StopPrefillInterval StopReason = "prefill_schedule_interval"
	// StopMicrobatch means that the step used up the pipeline's micro-batch limit, which is less than the token budget.
	StopMicrobatch StopReason = "pp_microbatch"
	// StopMambaState means that Req would reuse a Mamba state that was cached in this step, and is not computed yet.
	StopMambaState StopReason = "mamba_state"
	// StopEncoderBudget means that Req's media did not fit the step's encoder budget or the encoder cache.
	StopEncoderBudget StopReason = "encoder_budget"
	// StopMaxLoRAs is StopPassedOver where every waiting request is blocked by BlockedLoRA.
	StopMaxLoRAs StopReason = "max_loras"
	// StopUnknown means that the recorder did not see why. A reader must not guess.
	StopUnknown StopReason = "unknown"
)

// Op is one decision about blocks or queues. Each OpKind says which fields it uses.
type Op struct {
	Kind   OpKind `json:"op"`
	Req    int    `json:"req,omitempty"`
	Group  int    `json:"group,omitempty"`
	At     int    `json:"at,omitempty"`
	Count  int    `json:"count,omitempty"`
	Blocks Blocks `json:"blocks,omitempty"`
	IDs    IDs    `json:"ids,omitempty"`
	To     Place  `json:"to,omitempty"`
	Tokens int    `json:"tokens,omitempty"`
	Loaded int    `json:"loaded,omitempty"`
	For    int    `json:"for,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// OpKind says what an Op does.
type OpKind string

// Ops on blocks. A reference that no request owns is "held" by the engine, as for a transfer in progress.
// The null block takes a place in a table and is otherwise ignored.
const (
	// OpHit adds a reference to cached Blocks and appends them to Req's table in Group. With no Req they are held.
	OpHit OpKind = "hit"
	// OpAlloc is like OpHit for Blocks taken for new contents. A block that had an identity loses it: an eviction.
	OpAlloc OpKind = "alloc"
	// OpHash enters blocks in the prefix cache under IDs: Blocks if given, or else Req's table in Group from At.
	// In the second form, if the group's block size is the header's, IDs past the end of Req's own extend them.
	OpHash OpKind = "hash"
	// OpRelease drops a reference to each block in order; those left with none join the free queue as To says.
	// With no Blocks it empties Req's table in Group, last block first. With Blocks it leaves tables alone (use
	// OpTable), and with no Req as well it drops held references.
	OpRelease OpKind = "release"
	// OpHold empties Req's table in Group and makes its references held.
	OpHold OpKind = "hold"
	// OpTable replaces Count entries of Req's table in Group, from At, with Blocks. It changes no reference count.
	OpTable OpKind = "table"
	// OpRequeue moves free Blocks within the free queue, as To says.
	OpRequeue OpKind = "requeue"
	// OpEvict takes the identity from Blocks, which stay where they are.
	OpEvict OpKind = "evict"
	// OpReset takes the identity from every block.
	OpReset OpKind = "reset"
)

// Ops on requests.
const (
	// OpAdmit moves Req to the end of the running list, with Tokens hit locally and Loaded by a KV connector.
	OpAdmit OpKind = "admit"
	// OpPreempt moves Req to place At of the waiting queue, with nothing computed, to make room For a request,
	// or else for a Reason such as PreemptReset.
	OpPreempt OpKind = "preempt"
	// OpFinish removes Req, for Reason. The last Tokens that it generated came after a stop string: the engine computed
	// them, but the client and the engine's metrics never got them.
	OpFinish OpKind = "finish"
	// OpBlock says that Req cannot be admitted, for Reason; with no Reason, that it can again.
	// A running Req moves to place At of the waiting queue and keeps what it has computed.
	OpBlock OpKind = "block"
	// OpMove moves Req to place At of the list that it is in.
	OpMove OpKind = "move"
	// OpRewind takes back Tokens of Req's computed tokens, as when drafts are rejected.
	OpRewind OpKind = "rewind"
	// OpIdentify appends IDs to Req's identities, for generated blocks that no OpHash has named.
	OpIdentify OpKind = "identify"
)

// Reasons for OpFinish, OpBlock and OpPreempt that readers know about. Engines may give others.
const (
	FinishStop     = "stop"
	FinishLength   = "length"
	FinishAbort    = "abort"
	FinishRejected = "rejected" // it could never run, as when it cannot fit the pool

	BlockedGrammar  = "grammar"
	BlockedRemoteKV = "remote_kv"
	BlockedLoRA     = "lora" // its adapter would be one more than max_loras
	// BlockedEncoder is StopEncoderBudget in an engine that goes on to the next request.
	BlockedEncoder = "encoder_budget"

	PreemptReset = "reset" // the prefix cache was reset, which preempts every running request however empty the pool is
)

// Place says where blocks join the free queue. They keep their order among themselves.
type Place string

// The places. Allocation takes from the head.
const (
	ToTail  Place = ""
	ToHead  Place = "head"
	ToSplit Place = "split" // blocks with an identity to the tail, the others to the head
)

// Type implements Payload.
func (*Request) Type() string { return "request" }

// Type implements Payload.
func (*Schedule) Type() string { return "schedule" }

// Type implements Payload.
func (*Complete) Type() string { return "complete" }

// Type implements Payload.
func (*Change) Type() string { return "change" }

// Type implements Payload.
func (*Gap) Type() string { return "gap" }
