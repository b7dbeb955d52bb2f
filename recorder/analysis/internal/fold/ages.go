package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// noteRelease notes that a block loses its last reference.
func (f *Folder) noteRelease(block int32) {
	if f.releasedAt == nil {
		f.releasedAt = slices.Repeat([]float64{math.NaN()}, len(f.State.Pool.Refs))
	}
	f.releasedAt[block] = f.Now
}

// recordAges records the age of those of the blocks that have contents, which they are about to lose. A request's
// blocks are released together and evicted in a row, so most steps add one record at most.
func (f *Folder) recordAges(blocks []int32) {
	pool := &f.State.Pool
	for _, b := range blocks {
		if pool.IDs[b] == 0 {
			continue
		}
		millis := uint32(history.UnknownAge)
		switch {
		case pool.Refs[b] > 0: // evicted while in use, as after a failed load
			millis = 0
		case f.releasedAt != nil && !math.IsNaN(f.releasedAt[b]):
			millis = uint32(min((f.Now-f.releasedAt[b])*1000+0.5, history.UnknownAge-1))
		}
		if last := f.Ages.Last(); last != nil && last.Time == f.Now && last.Millis == millis {
			last.Blocks++
		} else {
			f.Ages.Add(history.Aged{Time: f.Now, Blocks: 1, Millis: millis})
		}
	}
}
