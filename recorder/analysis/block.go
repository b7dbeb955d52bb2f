package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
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

// touch is a journal entry that concerns a block, and the block's offset in it.
type touch struct{ entry, offset int32 }

// Block returns the life of the contents that a block had at time t. For a block that had not been used by then, it
// is that of its first contents.
func (a *Analysis) Block(block int32, t float64) BlockLife {
	life := BlockLife{Block: block, Events: []BlockEvent{}}
	if block < 0 || int(block) >= len(a.journal.use.filled) || block == a.state.Pool.Null {
		return life
	}
	var past, next []touch
	var last *touch
	for at := range a.touches(block, max(a.journal.useAt(t).filled[block], 0)) {
		act := a.journal.action(at.entry)
		if replaces := act.kind == actFill || act.kind == actLost; replaces && len(past)+len(next) > 0 {
			last = &at
			break
		}
		if act.time <= t {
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
		life.Events = append(life.Events, a.blockEvents(at)...)
	}
	if last != nil {
		life.Events = append(life.Events, a.blockEnd(*last)...)
	}
	slices.SortStableFunc(life.Events, func(x, y BlockEvent) int { return cmp.Compare(x.Time, y.Time) })
	for i := range life.Events {
		if life.Events[i].Block = &life.Block; life.Events[i].Time <= t {
			life.Past++
		}
	}
	return life
}

// touches yields the journal's entries, from one on, that concern a block.
func (a *Analysis) touches(block, from int32) iter.Seq[touch] {
	type table struct {
		req   ref
		group int32
	}
	return func(yield func(touch) bool) {
		// The release of a whole table lists no blocks, so follow which tables have this one.
		holders := map[table]bool{}
		for i := from; i < a.journal.entries.len; i++ {
			act := a.journal.action(i)
			owner, offset := table{act.req, act.group}, int32(-1)
			if act.kind == actReleaseTable || act.kind == actHold {
				if holders[owner] {
					offset = 0
				}
			} else {
				offset = act.offsetOf(block)
			}
			if offset < 0 {
				continue
			}
			if act.kind == actFill || act.kind == actShare || act.kind == actFound {
				holders[owner] = true
			} else {
				delete(holders, owner)
			}
			if !yield(touch{i, offset}) {
				return
			}
		}
	}
}

func (a *Analysis) blockEvents(at touch) []BlockEvent {
	act := a.journal.action(at.entry)
	who := "the engine"
	if act.req != 0 {
		who = a.name(act.req)
	}
	one := func(kind, text string) []BlockEvent {
		return []BlockEvent{{a.linkStep(act.time, act.step, act.req), kind, text}}
	}
	switch act.kind {
	case actFill:
		if act.req == 0 {
			return one("fill", "taken by the engine")
		}
		size := a.header.Groups[act.group].BlockSize
		first := int(act.at+at.offset) * size
		return one("fill", fmt.Sprintf("filled by %s, for its tokens %s to %s", who, count(first), count(first+size-1)))
	case actShare:
		return one("share", "hit by "+who)
	case actFound:
		return one("share", "found in the table of "+who)
	case actRelease, actReleaseTable:
		return one("release", "released by "+who+a.describeRelease(act))
	case actHold:
		return one("hold", "handed to the engine by "+who)
	case actLost:
		return one("gap", "filled before the recorder looked")
	case actList:
		return one("list", "in the table of "+who)
	case actUnlist:
		return one("unlist", "no longer in the table of "+who)
	}
	return a.blockEnd(at)
}

func (a *Analysis) describeRelease(act action) string {
	r := a.request(act.req)
	if slices.ContainsFunc(r.preemptions, func(i int32) bool { return a.preemptions[i].time == act.time }) {
		return ", which was preempted"
	} else if act.req != 0 && r.end == act.time {
		return ", which finished"
	}
	return ""
}

// blockEnd tells how a block lost its contents, and who missed them afterwards.
func (a *Analysis) blockEnd(at touch) []BlockEvent {
	act := a.journal.action(at.entry)
	identity, eviction := a.identities.evicted(at.entry, at.offset)
	end := BlockEvent{a.linkStep(act.time, act.step, act.req), "evict", "evicted for " + a.name(act.req)}
	switch {
	case act.kind == actLost:
		end.Kind, end.Text = "gap", "changed during a gap in the recording"
	case act.kind == actReset:
		end.Text = "evicted by a reset of the cache"
	case identity == 0 && act.kind == actFill && act.req != 0:
		end.Kind, end.Text = "reuse", "taken by "+a.name(act.req)+"; it held nothing cached"
	case identity == 0 && act.kind == actFill:
		end.Kind, end.Text = "reuse", "taken by the engine; it held nothing cached"
	case act.req == 0:
		end.Text = "evicted by the engine"
	}
	events := []BlockEvent{end}
	if identity != 0 {
		if id := a.identities.missedBy(identity, eviction); id != 0 {
			r := a.request(id)
			text := fmt.Sprintf("missed by %s %s later, which lost %s to eviction", a.name(id), seconds(r.admitted-act.time), plural(r.tokensOf(fateEvicted), "token"))
			events = append(events, BlockEvent{a.link(r.admitted, id), "miss", text})
		}
	}
	return events
}
