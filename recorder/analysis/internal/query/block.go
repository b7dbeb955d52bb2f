package query

import (
	"iter"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Touch is a journal entry that concerns a block, and the block's offset in it.
type Touch struct{ Entry, Offset int32 }

// Life is the journal's entries about one block's contents.
type Life struct {
	Shown   []Touch // in order
	Skipped int     // entries left out after the first
	More    bool    // later entries were left out
	End     *Touch  // the entry that gave the block other contents; nil if there is none, or More is set
}

// LifeOf returns the life of the contents that a block had at time t, with at most limit entries on each side of t.
func LifeOf(h *history.History, block int32, t float64, limit int) Life {
	var life Life
	var past, next []Touch
	for at := range touches(h, block, max(h.Journal.UseAt(t).Filled[block], 0)) {
		act := h.Journal.Action(at.Entry)
		if replaces := act.Kind == history.ActFill || act.Kind == history.ActLost; replaces && len(past)+len(next) > 0 {
			life.End = &at
			break
		}
		if act.Time > t && len(next) == limit {
			life.More = true
			break
		}
		if act.Time > t {
			next = append(next, at)
			continue
		}
		past = append(past, at)
		if len(past) > limit {
			past, life.Skipped = slices.Delete(past, 1, 2), life.Skipped+1
		}
	}
	life.Shown = slices.Concat(past, next)
	return life
}

// touches yields the journal's entries, from one on, that concern a block.
func touches(h *history.History, block, from int32) iter.Seq[Touch] {
	type table struct {
		req   history.Ref
		group int32
	}
	return func(yield func(Touch) bool) {
		// The release of a whole table lists no blocks, so follow which tables have this one.
		holders := map[table]bool{}
		for i := from; i < h.Journal.Entries.Len; i++ {
			act := h.Journal.Action(i)
			owner, offset := table{act.Req, act.Group}, int32(-1)
			if act.Kind == history.ActReleaseTable || act.Kind == history.ActHold {
				if holders[owner] {
					offset = 0
				}
			} else {
				offset = act.OffsetOf(block)
			}
			if offset < 0 {
				continue
			}
			if act.Kind == history.ActFill || act.Kind == history.ActShare || act.Kind == history.ActFound {
				holders[owner] = true
			} else {
				delete(holders, owner)
			}
			if !yield(Touch{i, offset}) {
				return
			}
		}
	}
}
