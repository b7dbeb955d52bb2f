package follow

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/state"
)

// Standstill is how many seconds an engine with requests must go without a step for that to need a cause. Unless it is
// paused, vLLM steps as soon as it has read its input.
const Standstill = 0.5

// Interruptions follows what an operator did to the engine, which a workload does not carry: resets of the prefix
// cache, and pauses. The zero value is ready to use.
type Interruptions struct {
	Resets           int
	ResetPreemptions int // a reset preempts every running request, however empty the pool is
	Pauses           []Pause

	paused bool

	// For the first tap, which marked no pause:
	idle      bool    // the engine has requests and no step in flight
	idleSince float64 // in seconds
	hinted    bool    // since the latest step the cache was reset, or that step said "paused"
	stood     bool
}

// Pause is a time, in seconds, in which the engine was paused. To is infinite until it is over.
type Pause struct{ From, To float64 }

// Apply takes the next event. s is the state after it.
func (x *Interruptions) Apply(s *state.State, e *event.Event) {
	if e.IsAnnotation() {
		return
	}
	x.stood = x.idle && e.Time-x.idleSince >= Standstill
	if x.stood && x.hinted {
		x.setPaused(true, x.idleSince)
	}
	switch p := e.Payload.(type) {
	case *event.Change:
		if slices.ContainsFunc(p.Ops, func(op event.Op) bool { return op.Kind == event.OpReset }) {
			x.Resets, x.hinted = x.Resets+1, true
		}
		for i := range p.Ops {
			if p.Ops[i].Kind == event.OpPreempt { // between steps, nothing else preempts
				x.ResetPreemptions++
			}
		}
	case *event.Schedule:
		x.hinted = p.Stop.Reason == event.StopPaused
		x.setPaused(s.Paused != "", e.Time)
	}
	if !s.Header.GuessesCauses() {
		x.setPaused(s.Paused != "", e.Time)
		return
	}
	idle := !s.InGap && len(s.InFlight) == 0 && len(s.Running)+len(s.Waiting) > 0
	if idle && !x.idle {
		x.idleSince = e.Time
	}
	x.idle = idle
}

func (x *Interruptions) setPaused(paused bool, at float64) {
	if paused && !x.paused {
		x.Pauses = append(x.Pauses, Pause{at, math.Inf(1)})
	} else if x.paused && !paused {
		x.Pauses[len(x.Pauses)-1].To = at
	}
	x.paused = paused
}

// StoodStill reports whether the latest event of a first tap's recording came after a Standstill.
func (x *Interruptions) StoodStill() bool { return x.stood }

// Delayed returns a test of whether a pause may have delayed one of these requests: it lived during a pause, or before
// the last of those that did had its last token.
func (x *Interruptions) Delayed(requests []*Request) func(*Request) bool {
	first := func(spans []Pause, r *Request) int {
		return sort.Search(len(spans), func(i int) bool { return spans[i].To > r.Start })
	}
	backlogs := slices.Clone(x.Pauses)
	for _, r := range requests {
		if i := first(x.Pauses, r); i < len(backlogs) && backlogs[i].From < r.LastToken {
			backlogs[i].To = max(backlogs[i].To, r.LastToken)
		}
	}
	for i := 1; i < len(backlogs); i++ { // the search needs them in order
		backlogs[i].To = max(backlogs[i].To, backlogs[i-1].To)
	}
	return func(r *Request) bool {
		i := first(backlogs, r)
		return i < len(backlogs) && backlogs[i].From < r.LastToken
	}
}

// String counts them, as in "2 resets of the prefix cache and 1 pause". It is empty if there were none.
func (x *Interruptions) String() string {
	var parts []string
	if x.Resets > 0 {
		parts = append(parts, digits.Plural(x.Resets, "reset")+" of the prefix cache")
	}
	if len(x.Pauses) > 0 {
		parts = append(parts, digits.Plural(len(x.Pauses), "pause"))
	}
	return strings.Join(parts, " and ")
}
