package analysis

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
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
	// Earlier is the life that ended at the very time asked for, if one did. A link to an eviction leads to such a time.
	Earlier *BlockLife `json:"earlier,omitempty"`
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
	const instant = 1e-7 // seconds; less than a recording resolves
	life := lifeOf(a.history, block, t)
	if life.Past == 0 || life.Events[0].Time < t-instant {
		return life
	}
	if earlier := lifeOf(a.history, block, t-instant); earlier.Past > 0 {
		earlier.Past = history.FirstWhere(len(earlier.Events), func(i int) bool { return earlier.Events[i].Time > t })
		life.Earlier = &earlier
	}
	return life
}

func lifeOf(h *history.History, block int32, t float64) BlockLife {
	life := BlockLife{Block: block, Events: []BlockEvent{}}
	if block < 0 || int(block) >= len(h.Journal.Use.Filled) || block == h.State.Pool.Null || h.Journal.OnlyLatest {
		return life
	}
	touches := query.LifeOf(h, block, t, blockEventsShown)
	life.Skipped, life.More = touches.Skipped, touches.More
	for _, at := range touches.Shown {
		act := h.Journal.Action(at.Entry)
		if kind, text := wording.BlockUse(h, act, at.Offset); kind != "" {
			life.Events = append(life.Events, BlockEvent{linkStep(h, act.Time, act.Step, act.Req), kind, text})
		} else {
			life.Events = append(life.Events, blockEnd(h, at)...)
		}
	}
	if touches.End != nil {
		life.Events = append(life.Events, blockEnd(h, *touches.End)...)
	}
	slices.SortStableFunc(life.Events, func(x, y BlockEvent) int { return cmp.Compare(x.Time, y.Time) })
	for i := range life.Events {
		if life.Events[i].Kind != "miss" { // by then the block has other contents, so that link selects only the request
			life.Events[i].Block = &life.Block
		}
		if life.Events[i].Time <= t {
			life.Past++
		}
	}
	return life
}

// blockEnd tells how a block lost its contents, and who missed them afterwards.
func blockEnd(h *history.History, at query.Touch) []BlockEvent {
	act := h.Journal.Action(at.Entry)
	identity, eviction := h.Identities.Evicted(at.Entry, at.Offset)
	kind, text := wording.BlockEnd(h, act, identity != 0)
	events := []BlockEvent{{linkStep(h, act.Time, act.Step, act.Req), kind, text}}
	if identity == 0 {
		return events
	}
	if id := h.Identities.MissedBy(identity, eviction); id != 0 {
		events = append(events, BlockEvent{linkAdmission(h, id), "miss", wording.BlockMiss(h, id, act.Time)})
	}
	return events
}
