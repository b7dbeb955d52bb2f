package trigger

import (
	"math"
	"slices"
	"sync"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// scanInterval is how often the requests that get no token are looked at.
const scanInterval = 0.05

// Engine measures the events of one file. Its clock is theirs and the tap's heartbeat's, so a late tap delays a trigger
// and never causes one. One goroutine at a time may call Event, Heartbeat and Lose.
type Engine struct {
	Rank int
	Path string

	machine     *Machine
	state       *state.State
	waits       map[int]*wait // by request
	preemptions []float64     // the latest, at most one more than the limit
	nextScan    float64
	attached    float64 // when the tap was first heard on this connection; +Inf until then
	watched     float64 // since when nothing has been missed; +Inf in a gap
	gapReason   string

	mu    sync.Mutex // for those who read sight from another goroutine
	sight sight
}

// sight says how far an engine has been seen.
type sight struct {
	Event float64 // the time of its latest event
	Heard float64 // up to which there is no other
}

// wait is a request's time so far without its next token.
type wait struct {
	kind          string  // TTFT or ITL
	id            string  // the request's
	since, queued float64 // a request has arrived some time before the scheduler, and so a viewer, knows of it
	passed        bool
}

// seen may be called by any goroutine.
func (e *Engine) seen() sight {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sight
}

func (e *Engine) see(s sight) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sight = sight{max(e.sight.Event, s.Event), max(e.sight.Heard, s.Heard)}
}

// Event takes the file's next event.
func (e *Engine) Event(ev *event.Event) {
	if ev.IsAnnotation() {
		return
	}
	if gap, isGap := ev.Payload.(*event.Gap); isGap {
		e.loseSight()
		e.gapReason = gap.Reason
	} else { // the gap with which a connection begins has the time at which the last one ended
		e.attached = min(e.attached, ev.Time)
	}
	e.see(sight{ev.Time, ev.Time})
	if err := e.state.Apply(ev); err != nil {
		e.loseSight() // the recorder's own state refuses it too, and a gap and a keyframe follow
		return
	}
	switch p := ev.Payload.(type) {
	case *event.Keyframe:
		if math.IsInf(e.watched, 1) {
			e.gainSight()
		}
	case *event.Request:
		since := ev.Time
		if p.Arrival != nil {
			since = min(since, *p.Arrival)
		}
		e.waits[p.Req] = &wait{kind: TTFT, id: p.ID, since: max(since, e.watched), queued: ev.Time}
	case *event.Complete:
		for _, output := range e.state.Done.Outputs {
			if w := e.waits[output.Req]; w != nil {
				e.measure(output.Req, w, true)
				*w = wait{kind: ITL, id: w.id, since: ev.Time}
			}
		}
	}
	if ev.Time >= e.nextScan {
		e.scan()
	}
}

// Heartbeat says that there is no further event up to a time.
func (e *Engine) Heartbeat(timestamp float64) {
	e.see(sight{Heard: timestamp})
	e.scan()
}

// Lose says that the tap has gone.
func (e *Engine) Lose(orderly bool) {
	e.loseSight()
	heard := e.sight.Heard
	e.machine.lose(orderly, heard-e.attached, Incident{
		Kind: Death, Engine: e, Since: heard, Time: heard, Reason: e.gapReason,
	})
	e.attached, e.gapReason = math.Inf(1), ""
}

func (e *Engine) onOp(op *event.Op, _ *state.Request, _ []int32) {
	switch op.Kind {
	case event.OpPreempt:
		e.countPreemption()
	case event.OpFinish:
		if w := e.waits[op.Req]; w != nil {
			e.measure(op.Req, w, true)
			delete(e.waits, op.Req)
		}
	}
}

func (e *Engine) countPreemption() {
	limit, isSet := e.machine.limits[Preemptions]
	if !isSet {
		return
	}
	now := e.sight.Heard
	e.preemptions = append(e.preemptions[max(0, len(e.preemptions)-limit.Count):], now)
	if len(e.preemptions) > limit.Count && now-e.preemptions[0] < limit.Seconds {
		e.machine.pass(Incident{Kind: Preemptions, Limit: limit, Engine: e, Since: now, Time: now, seen: now, over: true}, true)
	}
}

// measure tells the machine if a wait, which may now be over, is past its limit.
func (e *Engine) measure(req int, w *wait, over bool) {
	limit, isSet := e.machine.limits[w.kind]
	if now := e.sight.Heard; isSet && now-w.since > limit.Seconds {
		passed := event.Round(max(w.since+limit.Seconds, w.queued))
		e.machine.pass(Incident{Kind: w.kind, Limit: limit, Engine: e, Req: req, ID: w.id, Since: w.since, Time: passed, seen: now, over: over}, !w.passed)
		w.passed = true
	}
}

// scan goes by the engine's own lists, so that the order in which limits fire does not depend on a map's.
func (e *Engine) scan() {
	e.nextScan = e.sight.Heard + scanInterval
	for _, list := range [][]*state.Request{e.state.Running, e.state.Waiting} {
		for _, r := range list {
			if w := e.waits[r.Req]; w != nil {
				e.measure(r.Req, w, false)
			}
		}
	}
}

func (e *Engine) loseSight() {
	e.scan()
	clear(e.waits)
	e.watched = math.Inf(1)
}

// gainSight times the requests of a keyframe from now on, since they may have had a token a moment ago.
func (e *Engine) gainSight() {
	e.watched, e.gapReason = e.sight.Heard, ""
	for _, r := range slices.Concat(e.state.Running, e.state.Waiting) {
		e.waits[r.Req] = &wait{kind: TTFT, id: r.ID, since: e.watched}
		if r.Generated > 0 {
			e.waits[r.Req].kind = ITL
		}
	}
}
