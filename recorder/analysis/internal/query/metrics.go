package query

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Increase returns how much a counter grew in the range, or NaN without two readings. A fall is a restart.
func Increase(h *history.History, name string, within history.Range) float64 {
	m := h.Metrics[name]
	if m == nil || len(m.Values) < 2 {
		return math.NaN()
	}
	sum := 0.0
	for i := 1; i < len(m.Values); i++ {
		if step := m.Values[i] - m.Values[i-1]; within.Has(m.Times[i]) && step >= 0 {
			sum += step
		} else if within.Has(m.Times[i]) {
			sum += m.Values[i]
		}
	}
	return sum
}
