package query

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// OutputTimes yields each time at which r had output.
func OutputTimes(h *history.History, r *history.Request) iter.Seq[float64] {
	if h.Observed() && r.Client != nil {
		return r.Client.TokenTimes
	}
	return func(yield func(float64) bool) {
		for _, run := range r.Tokens {
			for i := range run.Count {
				if !yield(h.Steps.At(run.First + i*run.Stride).End) {
					return
				}
			}
		}
	}
}
