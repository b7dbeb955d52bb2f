package capture

import (
	"errors"
	"fmt"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// retryInterval is how often a file that cannot be written is tried again. Tests shorten it.
var retryInterval = time.Second

// longestBackoff is the most intervals between two tries to roll, each of which may take all the room that there is.
const longestBackoff = 30

// backoff doubles the wait after each failure.
type backoff struct{ length, left int }

func (b *backoff) fail() {
	b.length = min(2*b.length+1, longestBackoff)
	b.left = b.length
}

func (b *backoff) due() bool {
	b.left = max(b.left-1, 0)
	return b.left == 0
}

// outage follows the engine while its events cannot be written, so that the file can go on with a keyframe.
type outage struct {
	cause  error
	since  float64 // of the last event that was written
	step   int     // of that event
	state  *state.State
	missed bool // some event has changed the state
	forget event.Forget
}

func (o *outage) take(e *event.Event) error {
	if p, ok := e.Payload.(*event.Forget); ok {
		o.forget = event.Forget{Count: o.forget.Count + p.Count, IdleSince: p.IdleSince}
	}
	o.missed = o.missed || !e.IsAnnotation()
	return o.state.Apply(e)
}

// checkDisk begins an outage if a write has failed. The caller holds the lock, as for all that follows.
func (f *File) checkDisk() {
	if err := f.out.disk.failure(); err != nil {
		f.pause(err)
	}
}

// pause stops the writing of events.
func (f *File) pause(cause error) {
	if f.outage != nil {
		return
	}
	s, _ := state.New(f.header) // the writer has accepted this header
	f.out.Inspect(func(written *state.State) {
		_ = s.Apply(&event.Event{Time: written.Time, Payload: written.Keyframe()}) // a state's own keyframe always fits
		s.InGap = written.InGap
	})
	f.outage = &outage{cause: cause, since: f.end, step: f.step, state: s}
	if f.trouble.Swap(&cause) == nil && f.options.AlwaysOn {
		f.options.Log(fmt.Sprintf("%v; the recorder goes on without writing it, and keeps trying", cause))
	}
}

// retry notices a failure that no event has, and ends an outage if it can.
func (f *File) retry() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.checkDisk()
	if f.outage == nil || !f.resume() {
		return
	}
	// Whether there is room is not known until a window that is too long has rolled.
	if f.rollIfDue(); f.roll == nil {
		f.recovered()
	}
}

func (f *File) recovered() {
	if f.outage == nil && f.trouble.Swap(nil) != nil {
		f.options.Log("writing " + f.path + " again")
	}
}

// resume ends the outage, and reports whether the disk has taken everything.
func (f *File) resume() bool {
	o := f.outage
	created, gone := f.out.disk.presence()
	if gone {
		f.out.abandon() // someone has made room, which the file takes up for as long as it is open
		return f.startAfresh()
	}
	if f.out.disk.drain() != nil {
		// The fault may be this file's alone. All that it holds has left the window, so another may take its place.
		return created && f.keep > 0 && f.end-o.since > f.keep && f.startAfresh()
	}
	if f.bridge(f.out, o.since, o.missed) != nil {
		return false
	}
	f.outage = nil
	return f.flush() == nil
}

// startAfresh ends the outage with a file that has nothing from before it, and reports whether that could be written.
func (f *File) startAfresh() bool {
	start := f.outage.since
	if f.keep > 0 {
		start = max(start, event.Round(f.end-f.keep))
	}
	next, err := f.newCopy(start)
	if err != nil {
		return false
	}
	if f.bridge(next.sheet, start, true) != nil || f.replace(next, start) != nil {
		next.discard()
		return false
	}
	f.outage = nil
	return true
}

// bridge writes what stands for the events of the outage: a gap from a time, if it is to have one, and the state now.
func (f *File) bridge(to *sheet, from float64, gap bool) error {
	o := f.outage
	var events []*event.Event
	if gap {
		events = append(events, &event.Event{Step: o.step, Time: from, Payload: &event.Gap{Reason: gapReason(o.cause)}})
	}
	now := func(p event.Payload) { events = append(events, &event.Event{Step: f.step, Time: f.end, Payload: p}) }
	if o.forget.Count > 0 {
		now(&o.forget)
	}
	if gap && !o.state.InGap { // otherwise the tap's own keyframe is still to come
		now(o.keyframe(to, f.end))
		if f.offloaded > 0 {
			now(&event.Offload{Used: f.offloaded})
		}
	}
	for _, e := range events {
		if err := to.Write(e); err != nil {
			return err
		}
	}
	return nil
}

// gapReason leaves out the path, which a recording does not hold.
func gapReason(cause error) string {
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	return "the recorder could not write: " + cause.Error()
}

// keyframe is a fresh look at the engine, in which the requests whose arrival the file lacks are marked as unseen.
func (o *outage) keyframe(to *sheet, now float64) *event.Keyframe {
	k := o.state.Keyframe()
	k.Sync, k.Totals = true, nil
	to.Inspect(func(written *state.State) {
		for _, list := range [][]event.RequestState{k.Running, k.Waiting, k.Aside} {
			for i := range list {
				if r := &list[i]; written.Request(r.Req) == nil {
					r.Queued, r.Unseen = now, true
				}
			}
		}
	})
	return k
}
