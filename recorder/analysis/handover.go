package analysis

import "github.com/kvreel/kvreel/recorder/event"

// Handover passes to write the events that start a fresh Analysis, of the same header, where this one stands: what it
// remembers of the cache's past, a sync keyframe, and the lives of the live requests. All have the time of its latest
// event, and are valid only during their call. It writes nothing before the first event, and changes nothing.
func (a *Analysis) Handover(write func(*event.Event) error) error { return a.folder.Handover(write) }

// Past returns what the analysis remembers of the cache, to go before the first keyframe of a recording that begins here.
// It has only the identities, and the samples of sketches, that the two functions accept. It is nil before the first
// event, and for a recording that does not show the cache.
func (a *Analysis) Past(identity, sample func(int64) bool) *event.Past {
	return a.folder.Past(identity, sample)
}

// RemembersSince returns the time from which the analysis knows what the cache has held, apart from gaps. With a past
// that was handed over, that is before its first event. It is NaN if there has been no event.
func (a *Analysis) RemembersSince() float64 { return a.folder.RemembersSince() }
