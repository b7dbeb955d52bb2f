package history

// Cause is what a request's time went to.
type Cause uint8

// The causes. Those from TokenBudget to LastStall can hold up the whole waiting queue, and so be a Stall's.
const (
	Unknown Cause = iota
	Before        // the scheduler had not considered it yet
	TokenBudget
	NoSeat // max_num_seqs requests were running
	NoBlocks
	Behind // a request ahead of it had no blocks
	Paused
	PrefillInterval // prefill_schedule_interval allowed no prefill in the step
	Microbatch      // the pipeline's limit on a step, which is below the token budget
	MambaState      // a Mamba state that the next request would reuse was cached in the same step
	EncoderBudget
	MaxLoRAs
	Blocked
	Prefill
	Decode
	Preempted
	Recompute
	Transfer // a decode half waits for its KV from the prefill engine
	HandOver // from the end of a prefill half to the arrival of its decode half; no segment has it
	NumCauses

	// Queued is time in the waiting queue, whose causes are the stalls of that time. A queue can hold thousands, so
	// they are kept once for all and not in each request.
	Queued

	LastStall = MaxLoRAs
)

// SkipsRunning reports whether a step may give a running request no tokens for this cause.
func (c Cause) SkipsRunning() bool {
	return c == TokenBudget || c == PrefillInterval || c == Microbatch
}

// NoStep is the Word of an Unknown wait in which the engine had work and ran no step.
const NoStep = "no_step"
