package query

import (
	"container/heap"
	"iter"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// Load is the pools and the queues of some engines at a moment, added up.
type Load struct {
	Time float64
	history.Level
	Capacity int  // the blocks of the pools that are in sight
	AtStep   bool // an engine scheduled a step
}

// levelCursor goes through one recording's steps and readings in order.
type levelCursor struct {
	h             *history.History
	step, reading int32
	blackouts     []history.Range // those not yet over
	last, next    Load
}

// newLevelCursor starts from the last step and reading before a time. Among several engines, one that is out of sight
// must stop counting, so it gets a level of zero for each such stretch.
func newLevelCursor(h *history.History, from float64, amongSeveral bool) *levelCursor {
	c := &levelCursor{h: h, step: max(h.StepAt(from), 0)}
	if h.Header.Source == event.Imported {
		c.step = h.Steps.Len // a snapshot shows the end of its step, and has a reading there
	}
	c.reading = max(h.Readings.Search(func(r *history.Reading) bool { return r.Time > from })-1, 0)
	if amongSeveral {
		c.blackouts = Blackouts(h)
	}
	return c
}

// Blackouts returns the gaps of a recording, and the time after its recorder stopped. The last may end at +Inf.
func Blackouts(h *history.History) []history.Range {
	all := append([]history.Range(nil), h.Gaps...)
	if h.State.InGap && len(all) > 0 {
		all[len(all)-1].To = math.Inf(1)
	} else if !math.IsInf(h.Stopped, 1) {
		all = append(all, history.Range{From: h.Stopped, To: math.Inf(1)})
	}
	return all
}

// advance sets next, and reports whether there is one.
func (c *levelCursor) advance() bool {
	h := c.h
	c.next = Load{Time: math.Inf(1), Capacity: h.State.Pool.Capacity()}
	var index *int32
	if c.reading < h.Readings.Len && h.Readings.At(c.reading).Steps <= c.step {
		r := h.Readings.At(c.reading)
		c.next.Time, c.next.Level, index = r.Time, r.Level, &c.reading
	} else if c.step < h.Steps.Len {
		s := h.Steps.At(c.step)
		c.next.Time, c.next.AtStep, index = s.Start, s.Seen, &c.step
		c.next.Level = history.Level{Used: s.Used, Shared: s.Shared, Cached: s.Cached, Running: s.Running, Waiting: s.Waiting}
	}
	for len(c.blackouts) > 0 && c.blackouts[0].From < c.next.Time {
		blackout := c.blackouts[0]
		c.blackouts = c.blackouts[1:]
		if blackout.To > blackout.From {
			c.next = Load{Time: blackout.From}
			return true
		}
	}
	if index != nil {
		*index++
	}
	return index != nil
}

type levelCursors []*levelCursor

func (c levelCursors) Len() int           { return len(c) }
func (c levelCursors) Less(i, j int) bool { return c[i].next.Time < c[j].next.Time }
func (c levelCursors) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *levelCursors) Push(x any)        { *c = append(*c, x.(*levelCursor)) }
func (c *levelCursors) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}

// Loads yields the sum of the engines' levels at each step and reading of a range, in order, from the last ones before it.
func (all Views) Loads(within history.Range) iter.Seq[Load] {
	return func(yield func(Load) bool) {
		var cursors levelCursors
		var sum Load
		for _, v := range all {
			c := newLevelCursor(v.History, within.From, len(all) > 1)
			if v.Header.Source == event.Simulated { // it is there, and empty, before its first request
				c.last.Capacity = v.State.Pool.Capacity()
				sum.Capacity += c.last.Capacity
			}
			if c.advance() {
				heap.Push(&cursors, c)
			}
		}
		for len(cursors) > 0 && cursors[0].next.Time <= within.To {
			c := cursors[0]
			sum.replace(c.last, c.next)
			c.last = c.next
			if c.advance() {
				heap.Fix(&cursors, 0)
			} else {
				heap.Pop(&cursors)
			}
			if !yield(sum) {
				return
			}
		}
	}
}

// replace puts one engine's new level in place of its old one.
func (l *Load) replace(old, now Load) {
	l.Time, l.AtStep = now.Time, now.AtStep
	l.Capacity += now.Capacity - old.Capacity
	l.Used += now.Used - old.Used
	l.Shared += now.Shared - old.Shared
	l.Cached += now.Cached - old.Cached
	l.Running += now.Running - old.Running
	l.Waiting += now.Waiting - old.Waiting
}
