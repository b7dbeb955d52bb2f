package fold

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// A hybrid model's cache has several groups, or one of windows or Mamba states. A hit must end where a block ends in
// every group, and where each has kept what it needs to go on. Window and Mamba groups keep that at some places only.

// hybridReach says how far the earlier requests that share a prompt's start could have taken its hit. Each is a count
// of tokens, and no less than the one before.
type hybridReach struct {
	kept     int32 // every group has had what a hit of this length needs
	computed int32
	whole    int32 // the longest that a hit could be

	evicted int64 // the last identity that the hit would have gone on with and that was evicted, or 0
}

// reachOf measures a prompt of which earlier requests had the first shared blocks.
func (f *Folder) reachOf(r *history.Request, live *state.Request, shared int32) *hybridReach {
	size, step := int32(f.Header.Settings.BlockSize), f.HitAlignment()
	flags := make([]uint8, 0, shared)
	for i, identity := range live.IDs.All() {
		if int32(i) == shared {
			break
		}
		flags = append(flags, f.Identities.Flags(identity))
	}
	done := r.Hit + r.Loaded
	reach := &hybridReach{whole: max(done, min(shared*size, r.PromptLen-1)/step*step)}
	// With no full-attention group the cache does not show what was computed, but a first token does.
	var answered int32
	if closest := f.Outline(r.Closest); closest.Generated > 0 {
		answered = closest.PromptLen + closest.Generated - 1
	}
	reach.computed = reach.whole
	for reach.computed > max(done, answered) && flags[reach.computed/size-1]&(history.MaxCopies|history.FlagEvicted) == 0 {
		reach.computed = max(done, reach.computed-step)
	}
	reach.kept = reach.computed
	for reach.kept > done && !f.keptAt(flags[:reach.kept/size]) {
		reach.kept = max(done, reach.kept-step)
	}
	for i := reach.kept/size - 1; i >= done/size && reach.evicted == 0; i-- {
		if flags[i]&history.FlagEvicted != 0 {
			reach.evicted = live.IDs.At(int(i))
		}
	}
	if reach.computed > reach.kept && flags[reach.computed/size-1]&(history.MaxCopies|history.FlagEvicted) == history.FlagEvicted {
		f.keepJunction(live.IDs, reach.computed)
	}
	return reach
}

// keepJunction marks a place as kept although the engine will not keep it. vLLM keeps the place where a prompt parts
// from a cached one, but this prompt's was evicted. A larger pool would have kept it, so later misses are evictions.
func (f *Folder) keepJunction(ids event.IDs, at int32) {
	if f.Header.Settings.Other["prefix_cache_retention_interval"] == nil {
		return
	}
	size, window := f.Header.Settings.BlockSize, 1
	for _, g := range f.Header.Groups {
		window = max(window, g.SlidingWindow)
	}
	for _, identity := range event.IDs(nil).AppendRange(ids, (int(at)-window)/size, int(at)/size).All() {
		f.Identities.Keep(identity)
	}
}

// keptAt reports whether the window and Mamba groups have ever had what a hit needs that ends with these blocks.
func (f *Folder) keptAt(flags []uint8) bool {
	size := f.Header.Settings.BlockSize
	for _, g := range f.Header.Groups {
		if !history.KeepsBoundaries(g) {
			continue
		}
		needed, stride := max(g.SlidingWindow-1, 1), max(g.BlockSize/size, 1) // a Mamba group needs only the last state
		for i := len(flags) - 1; i >= 0 && needed > 0; i, needed = i-stride, needed-g.BlockSize {
			if flags[i]&history.FlagKept == 0 {
				return false
			}
		}
	}
	return true
}

// fate says why a block that ends at token end was missed, although an earlier request had it.
func (reach *hybridReach) fate(end int32, blind history.Blindness) history.Fate {
	switch {
	case end <= reach.kept && reach.evicted != 0:
		return history.FateEvicted
	case end <= reach.kept:
		return history.FateUnused
	case end <= reach.computed:
		return history.FateNotKept
	case end > reach.whole:
		return history.FateUnaligned
	case blind != history.Sighted:
		return history.FateUntold
	}
	return history.FatePending
}

// followsGroupsOrRun reports whether followCached, unhold or logCopies has anything to do.
func (f *Folder) followsGroupsOrRun() bool { return f.hashedFor != nil || f.Cache != nil }

// followCached takes in a block that Identities has just counted, and notes if it is a window or Mamba group's. A block
// that was filled out of sight may be any group's.
func (f *Folder) followCached(identity int64, block int32) {
	if f.hashedFor != nil {
		group := f.groupOf(block)
		f.holdIn(block, group, identity)
		if group == history.AnyGroup || history.KeepsBoundaries(f.Header.Groups[group]) {
			f.Identities.Keep(identity)
		}
	}
	f.logCopies(block, identity, 1)
}

// finalPlace returns where in its table an allocation ends up that is appended at some place. The tap puts in the null
// entries before a window or a state afterwards, with the request's last ops.
func (f *Folder) finalPlace(alloc *event.Op, at int32) int32 {
	for i := 0; i < min(len(f.ops), 8*len(f.Header.Groups)); i++ {
		if op := &f.ops[i]; op.Kind == event.OpTable && op.Req == alloc.Req && op.Group == alloc.Group && op.At+op.Count <= int(at) {
			at += history.Narrow(len(op.Blocks) - op.Count)
		}
	}
	return at
}
