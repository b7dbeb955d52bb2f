package query

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Touch is a journal entry that concerns a block, and the block's offset in it.
type Touch struct{ Entry, Offset int32 }

// Touches yields the journal's entries, from one on, that concern a block.
func Touches(h *history.History, block, from int32) iter.Seq[Touch] {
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
