package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// noteReleases notes which of some blocks are about to lose their last reference, and counts them.
func (f *Folder) noteReleases(blocks []int32) (freed int32) {
	refs := f.State.Pool.Refs
	if f.releasedAt == nil {
		f.releasedAt = slices.Repeat([]float64{math.NaN()}, len(refs))
	}
	releasedAt, now := f.releasedAt, f.Now
	for _, b := range blocks {
		if refs[b] == 1 {
			releasedAt[b] = now
			freed++
		}
	}
	return freed
}

// recordAges records the age of those of the blocks that have contents, which they are about to lose. A request's
// blocks are released together and evicted in a row, so most steps add one record at most.
func (f *Folder) recordAges(blocks []int32) {
	pool := &f.State.Pool
	var together int32 // blocks in a row that were released at one time
	since := math.NaN()
	for _, b := range blocks {
		if pool.IDs[b] == 0 {
			continue
		}
		released := math.NaN()
		if pool.Refs[b] > 0 { // evicted while in use, as after a failed load
			released = f.Now
		} else if f.releasedAt != nil {
			released = f.releasedAt[b]
		}
		if released != since {
			f.addAge(since, together)
			since, together = released, 0
		}
		together++
	}
	f.addAge(since, together)
}

func (f *Folder) addAge(released float64, blocks int32) {
	if blocks == 0 {
		return
	}
	millis := uint32(history.UnknownAge)
	if !math.IsNaN(released) {
		millis = uint32(min((f.Now-released)*1000+0.5, history.UnknownAge-1))
	}
	if last := f.Ages.Last(); last != nil && last.Time == f.Now && last.Millis == millis {
		last.Blocks += blocks
	} else {
		f.Ages.Add(history.Aged{Time: f.Now, Blocks: blocks, Millis: millis})
	}
}
