package slide

import "strconv"

// The further parts of the picture Blocks.
const (
	Free       = "free"       // the count of free blocks, cached or empty
	Hits       = "hits"       // the tokens that were found in the cache, and their counts
	Preempted  = "preempted"  // the count of preemptions, and the blocks that one has just freed
	Recomputed = "recomputed" // the count of tokens that were computed again after a preemption
)

// Numbers names a request's counts of prompt, hit and written tokens.
func Numbers(req int) string { return "numbers:" + strconv.Itoa(req) }

// Times names a request's time in the queue and time to first token. Hiding the Clock hides them too.
func Times(req int) string { return "times:" + strconv.Itoa(req) }

// The parts of the picture Attention, which also has its request's Tokens and Newest.
const (
	KeysAndValues = "kv"            // each token's key and value
	LookBack      = "look-back"     // the lines from the newest token to all before it
	WithCache     = "with-cache"    // the work when keys and values are kept
	WithoutCache  = "without-cache" // the work if they were not
)

// The parts of the picture Slabs.
const (
	SlabSide   = "slab-side"   // all that would happen with one slab for each request
	SlabWaste  = "slab-waste"  // the slots that would be reserved and unused, and their count
	SlabQueue  = "slab-queue"  // the requests that would wait
	PagedSide  = "paged-side"  // all that happens with paging
	PagedWaste = "paged-waste" // the unused slots of blocks that are held, and their count
	PagedQueue = "paged-queue" // the requests that wait
)
