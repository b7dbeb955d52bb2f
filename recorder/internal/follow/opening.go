package follow

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Opening returns the payloads that begin a recording at a time when the engine is in state s: a sync keyframe, the
// chunks in its CPU tier, the lives of the live requests, and any gap that it is in. They share memory with s.
func Opening(s *state.State, at float64, offloaded int, live []*Request) []event.Payload {
	k := s.Keyframe()
	counted := k.Totals
	k.Sync, k.Totals = true, nil
	if s.Header.Source == event.Imported { // its lines give these as running totals
		k.Totals = &event.Totals{Queries: counted.Queries, Hits: counted.Hits}
	}
	for _, list := range [][]event.RequestState{k.Running, k.Waiting, k.Aside} {
		for i := range list {
			r := &list[i]
			if r.Arrival == nil && !r.Unseen {
				r.Arrival = new(r.Queued)
			}
			if r.Arrival != nil { // otherwise only Queued shows that it came before the range
				r.Queued = at
			}
			r.Unseen = true
		}
	}
	payloads := []event.Payload{k}
	if offloaded > 0 {
		payloads = append(payloads, &event.Offload{Used: offloaded})
	}
	for _, r := range live {
		if !math.IsNaN(r.LastToken) {
			payloads = append(payloads, r.Life())
		}
	}
	if s.InGap {
		payloads = append(payloads, &event.Gap{})
	}
	return payloads
}
