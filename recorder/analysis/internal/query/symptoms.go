package query

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Symptoms measures the requests that arrived in a range. A short prompt has at most `short` tokens to compute.
func (all Views) Symptoms(within history.Range, short int32) *figure.Symptoms {
	s := &figure.Symptoms{ShortPrompt: int(short), LeastUrgent: math.MinInt32}
	for _, v := range all {
		_, leastUrgent := priorities(v.History)
		s.LeastUrgent = max(s.LeastUrgent, int(leastUrgent))
	}
	for _, v := range all {
		for id, o := range v.Arrivals(v.Asked(within)) {
			if r := v.Request(id); id != 0 {
				_, last := v.lastHalf(id)
				s.Add(o.TTFT(), float64(last.WorstGap), o.PromptTokens-max(o.CachedTokens, 0)-o.Loaded, int(r.Priority))
			}
		}
	}
	return s
}

// HasPriorities reports whether any request is more urgent than another.
func HasPriorities(h *history.History) bool {
	mostUrgent, leastUrgent := priorities(h)
	return mostUrgent < leastUrgent
}

func priorities(h *history.History) (mostUrgent, leastUrgent int32) {
	mostUrgent, leastUrgent = math.MaxInt32, math.MinInt32
	for _, r := range h.Within(history.Range{}) {
		mostUrgent, leastUrgent = min(mostUrgent, r.Priority), max(leastUrgent, r.Priority)
	}
	return mostUrgent, leastUrgent
}
