package tally

import "github.com/kvreel/kvreel/internal/totals"

// Engine is one rank's figures since the recorder began. They carry on across its restarts and files.
type Engine struct {
	Rank int
	Name string // as the report calls it: its name in the fleet, or "rank 0"

	totals.Totals
	// OutOfSight is the seconds spent in gaps, and from losing the engine until seeing its state again. It grows during
	// both, and never goes down.
	OutOfSight float64

	// Attached says that the recorder is connected to the engine's tap. It may be in a gap all the same.
	Attached bool
	// Pool is nil while the engine is lost or in a gap.
	Pool *Pool
	// History is for how many seconds back the cache's history is known. Contents last seen earlier count as unknown,
	// and not as evicted. It is NaN while Pool is nil.
	History float64
}

// Pool counts an engine's KV blocks. The three add up to its size, without the null block.
type Pool struct {
	InUse  int // a request or a transfer holds them
	Cached int // free, with contents that a prompt could hit
	Empty  int
}
