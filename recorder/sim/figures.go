package sim

import (
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Figures describes an outcome as the simulation's recording does, for kvreel's own packages to take figures from.
func (s *Simulation) Figures(o Outcome) figure.Request {
	asked := &s.Workload.Requests[o.Place]
	r, end := figure.Arrived(o.Arrival, asked.InputLength), event.Round(o.End)
	if o.Admitted {
		r.CachedTokens, r.Loaded = o.Cached, o.Loaded
	}
	if o.Generated > 0 { // a request whose last token came before its end was aborted, and has no TPOT
		r.FirstToken, r.LastToken, r.GeneratedTokens = event.Round(o.FirstToken), end, o.Generated
	}
	r.Finish(end, o.Reason, figure.Limits{MaxTokens: asked.OutputLength, MaxModelLen: s.Config.MaxModelLen})
	return r
}
