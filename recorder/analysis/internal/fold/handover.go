package fold

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// Handover writes the events that start a fresh Folder where this one stands.
func (f *Folder) Handover(write func(*event.Event) error) error {
	if !f.started {
		return nil
	}
	var live []*follow.Request
	for _, id := range f.liveRefs() {
		r := f.Request(id)
		told := &follow.Request{Request: f.Figures(r), Handle: r.Handle, Start: r.Start(), Admitted: math.NaN()}
		if r.Counted {
			told.Admitted = r.Admitted
		}
		live = append(live, told)
	}
	var offloaded int
	if last := f.Tier.Samples.Last(); last != nil {
		offloaded = int(last.Used)
	}
	for _, p := range follow.Opening(f.State, f.Now, offloaded, live) {
		if err := write(&event.Event{Step: f.step, Time: f.Now, Payload: p}); err != nil {
			return err
		}
	}
	if math.IsInf(f.Stopped, 1) {
		return nil
	}
	return write(&event.Event{Step: f.step, Time: f.Stopped, Payload: &event.End{}})
}

// RemembersSince returns the time from which the cache's contents are known, or NaN before any event.
func (f *Folder) RemembersSince() float64 {
	if !f.started {
		return math.NaN()
	}
	return f.First
}
