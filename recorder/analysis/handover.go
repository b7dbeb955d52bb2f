package analysis

import "github.com/kvreel/kvreel/recorder/event"

// Handover passes to write the events that start a fresh Analysis, of the same header, where this one stands: what it
// remembers of the cache's past, a sync keyframe, and the lives of the live requests. All have the time of its latest
// event, and are valid only during their call. It writes nothing before the first event, and changes nothing.
func (a *Analysis) Handover(write func(*event.Event) error) error { return a.folder.Handover(write) }

// RemembersSince returns the time from which the analysis knows what the cache has held, apart from gaps. With a past
// that was handed over, that is before its first event. It is NaN if there has been no event.
func (a *Analysis) RemembersSince() float64 { return a.folder.RemembersSince() }
