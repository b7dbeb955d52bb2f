// Package clients decides when each of a workload's requests is sent, from when the earlier ones ended. It has no clock
// and knows no engine, so the simulator and replay obey the same rules.
package clients

import (
	"cmp"
	"container/heap"
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Queue holds the requests that have yet to be sent. It knows them by their places in the workload, and times are in
// seconds from the start of the run. It is for one goroutine.
type Queue struct {
	requests []workload.Request
	rules    event.Clients
	scale    float64

	next  int    // the place of the next request that follows no other
	turns []turn // by place; nil unless turns follow
	due   dueTurns

	// Under MaxConcurrency: how many slots have never been used, and since when each of the other free ones has been free.
	unused int
	freed  []float64
}

// turn is a request's part in its session.
type turn struct {
	after, followers []int   // places
	waitingFor       int     // how many of after have yet to end
	lastEnd          float64 // of those that have
}

// Send is a request that is to be sent.
type Send struct {
	Place int
	At    float64
	Cause *event.Cause // nil if the clients do not react
}

// New returns the queue of requests that are in arrival order. Their times and think times are multiplied by scale.
func New(requests []workload.Request, rules event.Clients, scale float64) *Queue {
	q := &Queue{requests: requests, rules: rules, scale: scale, unused: rules.MaxConcurrency}
	if !rules.FollowTurns {
		return q
	}
	q.turns = make([]turn, len(requests))
	places := make(map[int]int, len(requests)) // of the earlier requests only, so that no turns wait for each other
	for i := range requests {
		if after, t := requests[i].After, &q.turns[i]; after != nil {
			for _, row := range after.Rows {
				if place, known := places[row]; known {
					t.after, t.waitingFor = append(t.after, place), t.waitingFor+1
					q.turns[place].followers = append(q.turns[place].followers, i)
				}
			}
		}
		places[requests[i].Row] = i
	}
	return q
}

// Next returns when the next request is to be sent, unless one ends before then. It is +Inf if none can be until one ends.
func (q *Queue) Next() float64 {
	return max(q.nextSlotTime(), min(q.nextOwnTime(), q.nextTurnTime()))
}

func (q *Queue) nextSlotTime() float64 {
	switch {
	case q.rules.MaxConcurrency <= 0 || q.unused > 0:
		return 0
	case len(q.freed) == 0:
		return math.Inf(1)
	}
	return q.freed[0]
}

func (q *Queue) nextOwnTime() float64 {
	switch {
	case q.next == len(q.requests):
		return math.Inf(1)
	case q.rules.Timed():
		return float64(q.requests[q.next].Arrival * q.scale)
	}
	return 0
}

func (q *Queue) nextTurnTime() float64 {
	if len(q.due) == 0 {
		return math.Inf(1)
	}
	return q.due[0].at
}

// Take returns the request that Next, which must be finite, spoke of. A turn that is due goes before a session that has
// not begun: otherwise a closed loop would send every first turn before any second.
func (q *Queue) Take() Send {
	s := Send{At: q.Next()}
	if q.unused > 0 {
		q.unused--
	} else if len(q.freed) > 0 {
		q.freed = q.freed[1:]
	}
	if q.nextTurnTime() <= s.At {
		s.Place = heap.Pop(&q.due).(dueTurn).place
		s.Cause = &event.Cause{Number: s.Place, After: q.turns[s.Place].after, Think: event.Round(q.think(s.Place))}
		return s
	}
	s.Place = q.next
	if q.rules.React() {
		s.Cause = &event.Cause{Number: s.Place}
		if q.rules.Timed() {
			s.Cause.Held = event.Round(s.At - q.nextOwnTime())
		}
	}
	q.next++
	for q.next < len(q.turns) && q.turns[q.next].after != nil {
		q.next++
	}
	return s
}

func (q *Queue) think(place int) float64 {
	if q.rules.ThinkTime != nil {
		return *q.rules.ThinkTime
	}
	return float64(q.requests[place].After.Think * q.scale) // the conversion forbids a fused multiply-add
}

// Ended says that a request has ended. A session goes on after a turn that failed, was rejected or was aborted.
func (q *Queue) Ended(place int, at float64) {
	if q.rules.MaxConcurrency > 0 {
		q.freed = append(q.freed, at)
	}
	if q.turns == nil {
		return
	}
	for _, follower := range q.turns[place].followers {
		t := &q.turns[follower]
		t.waitingFor, t.lastEnd = t.waitingFor-1, max(t.lastEnd, at)
		if t.waitingFor == 0 {
			heap.Push(&q.due, dueTurn{t.lastEnd + q.think(follower), follower})
		}
	}
}

type dueTurn struct {
	at    float64
	place int
}

// dueTurns is a heap of the turns that wait for nothing but their time, soonest first.
type dueTurns []dueTurn

func (h dueTurns) Len() int { return len(h) }
func (h dueTurns) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at, h[j].at), h[i].place-h[j].place) < 0
}
func (h dueTurns) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *dueTurns) Push(x any)   { *h = append(*h, x.(dueTurn)) }
func (h *dueTurns) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
