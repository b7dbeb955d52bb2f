package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// BlockLife is the history of a block's contents at some time, from when they were filled to when they were replaced.
type BlockLife struct {
	Block  int32        `json:"block"`
	Events []BlockEvent `json:"events"` // in order
	Past   int          `json:"past"`   // how many of them are at or before the time
	// Skipped counts events left out after the first, and More says that later ones were. A popular block is shared
	// thousands of times.
	Skipped int  `json:"skipped,omitempty"`
	More    bool `json:"more,omitempty"`
}

// BlockEvent is one thing that happened to a block.
type BlockEvent struct {
	Link
	// Kind is fill, share, release, hold, evict, reuse (replaced, with nothing cached to lose), miss or gap; in an
	// imported file, list or unlist.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// blockEventsShown is how many events a BlockLife has on each side of its time, at most.
const blockEventsShown = 20

// Block returns the life of the contents that a block had at time t. For a block that had not been used by then, it
// is that of its first contents.
func (a *Analysis) Block(block int32, t float64) BlockLife {
	h := a.history
	life := BlockLife{Block: block, Events: []BlockEvent{}}
	if block < 0 || int(block) >= len(h.Journal.Use.Filled) || block == h.State.Pool.Null {
		return life
	}
	var past, next []query.Touch
	var last *query.Touch
	for at := range query.Touches(h, block, max(h.Journal.UseAt(t).Filled[block], 0)) {
		act := h.Journal.Action(at.Entry)
		if replaces := act.Kind == history.ActFill || act.Kind == history.ActLost; replaces && len(past)+len(next) > 0 {
			last = &at
			break
		}
		if act.Time <= t {
			if past = append(past, at); len(past) > blockEventsShown {
				past, life.Skipped = slices.Delete(past, 1, 2), life.Skipped+1
			}
		} else if life.More = len(next) == blockEventsShown; life.More {
			break
		} else {
			next = append(next, at)
		}
	}
	for _, at := range slices.Concat(past, next) {
		life.Events = append(life.Events, blockEvents(h, at)...)
	}
	if last != nil {
		life.Events = append(life.Events, blockEnd(h, *last)...)
	}
	slices.SortStableFunc(life.Events, func(x, y BlockEvent) int { return cmp.Compare(x.Time, y.Time) })
	for i := range life.Events {
		if life.Events[i].Block = &life.Block; life.Events[i].Time <= t {
			life.Past++
		}
	}
	return life
}

func blockEvents(h *history.History, at query.Touch) []BlockEvent {
	act := h.Journal.Action(at.Entry)
	who := "the engine"
	if act.Req != 0 {
		who = wording.Name(h, act.Req)
	}
	one := func(kind, text string) []BlockEvent {
		return []BlockEvent{{linkStep(h, act.Time, act.Step, act.Req), kind, text}}
	}
	switch act.Kind {
	case history.ActFill:
		if act.Req == 0 {
			return one("fill", "taken by the engine")
		}
		size := h.Header.Groups[act.Group].BlockSize
		first := int(act.At+at.Offset) * size
		return one("fill", fmt.Sprintf("filled by %s, for its tokens %s to %s", who, digits.Count(first), digits.Count(first+size-1)))
	case history.ActShare:
		return one("share", "hit by "+who)
	case history.ActFound:
		return one("share", "found in the table of "+who)
	case history.ActRelease, history.ActReleaseTable:
		return one("release", "released by "+who+wording.Release(h, act))
	case history.ActHold:
		return one("hold", "handed to the engine by "+who)
	case history.ActLost:
		return one("gap", "filled before the recorder looked")
	case history.ActList:
		return one("list", "in the table of "+who)
	case history.ActUnlist:
		return one("unlist", "no longer in the table of "+who)
	}
	return blockEnd(h, at)
}

// blockEnd tells how a block lost its contents, and who missed them afterwards.
func blockEnd(h *history.History, at query.Touch) []BlockEvent {
	act := h.Journal.Action(at.Entry)
	identity, eviction := h.Identities.Evicted(at.Entry, at.Offset)
	end := BlockEvent{linkStep(h, act.Time, act.Step, act.Req), "evict", "evicted for " + wording.Name(h, act.Req)}
	switch {
	case act.Kind == history.ActLost:
		end.Kind, end.Text = "gap", "changed during a gap in the recording"
	case act.Kind == history.ActReset:
		end.Text = "evicted by a reset of the cache"
	case identity == 0 && act.Kind == history.ActFill && act.Req != 0:
		end.Kind, end.Text = "reuse", "taken by "+wording.Name(h, act.Req)+"; it held nothing cached"
	case identity == 0 && act.Kind == history.ActFill:
		end.Kind, end.Text = "reuse", "taken by the engine; it held nothing cached"
	case act.Req == 0:
		end.Text = "evicted by the engine"
	}
	events := []BlockEvent{end}
	if identity != 0 {
		if id := h.Identities.MissedBy(identity, eviction); id != 0 {
			r := h.Request(id)
			text := fmt.Sprintf("missed by %s %s later, which lost %s to eviction", wording.Name(h, id), digits.Seconds(r.Admitted-act.Time), digits.Plural(r.TokensOf(history.FateEvicted), "token"))
			events = append(events, BlockEvent{linkAt(h, r.Admitted, id), "miss", text})
		}
	}
	return events
}
