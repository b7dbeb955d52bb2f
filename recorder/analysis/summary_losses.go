package analysis

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

func summarizeEvictions(views query.Views, s *Summary, within history.Range) {
	var ages figure.Sample
	for _, v := range views {
		for evicted := range v.Ages.Within(v.Asked(within), func(a *history.Aged) float64 { return a.Time }) {
			if evicted.Millis == history.UnknownAge {
				s.EvictedUnknownAge += Number(evicted.Blocks)
			} else {
				ages.AddMany(evicted.Seconds(), int(evicted.Blocks))
			}
		}
	}
	s.EvictedAge = distributionOf(&ages, ByEngine)
	if !views.HaveCauses() {
		s.EvictedUnknownAge = Unknown()
	}
}

func summarizeGaps(h *history.History, s *Summary, within history.Range) {
	for i, gap := range h.Gaps {
		if h.State.InGap && i == len(h.Gaps)-1 { // it lasts to the recording's end
			gap.To = max(h.Now, h.Watched(history.Range{}).To)
			if !math.IsInf(h.Stopped, 1) {
				gap.To = max(gap.To, h.Stopped)
			}
		}
		if gap.From <= within.To && gap.To >= within.From {
			seconds := min(gap.To, within.To) - max(gap.From, within.From)
			s.Gaps, s.GapSeconds = s.Gaps+1, s.GapSeconds+Number(seconds)
		}
	}
}
