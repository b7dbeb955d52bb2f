package history

// Cause is what a request's time went to. The first numCauses match the public Causes.
type Cause uint8

const (
	Unknown Cause = iota
	Before
	TokenBudget
	NoSeat
	NoBlocks
	Behind
	Blocked
	Prefill
	Decode
	Preempted
	Recompute
	NumCauses

	// queued is time in the waiting queue, whose causes are the stalls of that time. A queue can hold thousands, so
	// they are kept once for all and not in each request.
	Queued
)
