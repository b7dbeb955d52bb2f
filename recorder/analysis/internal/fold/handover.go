package fold

import (
	"math"
	"slices"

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
	payloads := follow.Opening(f.State, f.Now, offloaded, live)
	all := func(int64) bool { return true }
	if past := f.Past(all, all); past != nil {
		payloads = slices.Insert(payloads, 0, event.Payload(past))
	}
	for _, p := range payloads {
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
	return min(f.since, f.Now)
}
