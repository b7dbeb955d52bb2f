// Package follow times the requests of a recording as its events go by, and keeps only those that are live. It serves
// the code that cannot afford an analysis, which keeps every step: cutting, calibrating and what-if. Tests hold the two
// to the same figures.
package follow

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/state"
)

// Follower follows the requests of one recording. The zero Follower is ready to use.
type Follower struct {
	// OnEnd, if set, gets each request once: when it ends or, if the recording stops first, on Close.
	OnEnd func(*Request)

	state *state.State
	live  map[int]*Request // by handle
	// doubtful holds the requests that ended as figure.StopOrAbort, until a client's line settles which.
	doubtful map[int]*Request
	moved    bool // an event has changed the state
	// before is the state's time before the current event.
	before float64
}

// Apply takes the next event, which s has just applied.
func (f *Follower) Apply(s *state.State, e *event.Event) {
	if f.live == nil {
		f.live, f.doubtful = map[int]*Request{}, map[int]*Request{}
	}
	f.state = s
	switch p := e.Payload.(type) {
	case *event.Request:
		f.arrive(p, s.Time)
	case *event.Schedule:
		f.applyOps(p.Ops)
	case *event.Complete:
		for _, out := range s.Done.Outputs {
			if r := f.live[out.Req]; r != nil {
				r.give(s.Time, out.Tokens)
			}
		}
		f.applyOps(p.Ops)
	case *event.Change:
		f.applyOps(p.Ops)
	case *event.Keyframe:
		f.synchronize(p)
	case *event.Patch:
		f.patch(p)
	case *event.Life:
		f.learn(p)
	case *event.Client:
		f.addClient(p)
	}
	if !e.IsAnnotation() {
		f.before, f.moved = s.Time, true
	}
}

// Live returns the requests that have not ended, by handle.
func (f *Follower) Live() []*Request {
	return slices.SortedFunc(maps.Values(f.live), func(a, b *Request) int { return cmp.Compare(a.Handle, b.Handle) })
}

// Close reports the requests that were still in doubt, or live, when the recording stopped.
func (f *Follower) Close() {
	for _, handle := range slices.Sorted(maps.Keys(f.doubtful)) {
		f.report(f.doubtful[handle])
	}
	for _, r := range f.Live() {
		if !r.Told {
			r.Status = f.status(r)
		}
		f.report(r)
	}
}

func (f *Follower) status(r *Request) string {
	switch live := f.state.Request(r.Handle); {
	case f.state.InGap || live == nil:
		return "unknown"
	case live.Running:
		return "running"
	case live.Preemptions > 0:
		return "preempted"
	}
	return "waiting"
}

func (f *Follower) report(r *Request) {
	delete(f.live, r.Handle)
	delete(f.doubtful, r.Handle)
	r.outputs = nil
	if f.OnEnd != nil {
		f.OnEnd(r)
	}
}

func (f *Follower) arrive(p *event.Request, start float64) *Request {
	if p.Arrival != nil {
		start = min(start, *p.Arrival)
	}
	r := &Request{
		Request: figure.Arrived(start, p.PromptLen), Handle: p.Req, Name: p.Name(), Start: start,
		Admitted: math.NaN(), Left: math.NaN(), maxTokens: p.MaxTokens,
	}
	if p.Unseen && p.Arrival == nil {
		r.Arrival = math.NaN()
	}
	f.live[p.Req] = r
	return r
}

func (f *Follower) applyOps(ops []event.Op) {
	for i := range ops {
		op := &ops[i]
		if op.Kind != event.OpAdmit && op.Kind != event.OpFinish {
			continue
		}
		switch r := f.live[op.Req]; {
		case r == nil:
		case op.Kind == event.OpFinish:
			f.finishOp(r, op)
		case !r.hasRun:
			r.hasRun, r.Admitted = true, f.state.Time
			r.CachedTokens = max(0, min(op.Tokens, r.PromptTokens))
			r.Loaded = max(0, min(op.Loaded, r.PromptTokens-r.CachedTokens))
		}
	}
}

// synchronize takes in a keyframe, which changes nothing unless it is a fresh look at the engine.
func (f *Follower) synchronize(k *event.Keyframe) {
	for _, r := range f.Live() {
		if f.state.Request(r.Handle) == nil {
			r.Lose(f.state.Time)
			r.Left = r.End
			f.report(r)
		}
	}
	for _, list := range [][]event.RequestState{k.Running, k.Waiting, k.Aside} {
		for i := range list {
			live := f.state.Request(list[i].Req)
			r := f.live[live.Req]
			if r == nil {
				r = f.arrive(&live.Request, min(f.state.Time, live.Queued))
			}
			if live.Generated != r.GeneratedTokens {
				r.skipTo(live.Generated)
			}
			r.hasRun = r.hasRun || live.Running || live.Admissions+live.Preemptions+live.Generated > 0
		}
	}
}

// hasEnded reports whether a request that is not live has left within the recording, and so has been counted. Otherwise
// it reached the scheduler only after the recording's end.
func (f *Follower) hasEnded(told *Request) bool { return told.End <= f.state.Time }

// learn takes what a cut says of a request that crosses one of its edges.
func (f *Follower) learn(l *event.Life) {
	r, told := f.live[l.Req], FromLife(l, f.state.Header)
	switch {
	case l.Later && r == nil && f.hasEnded(told):
	case l.Later:
		if r != nil {
			told.Name = r.Name
		}
		told.Told = true
		f.live[l.Req] = told
	case r != nil && r.GeneratedTokens == told.GeneratedTokens:
		r.LastToken = told.LastToken
	}
}
