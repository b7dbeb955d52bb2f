package query

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// readings returns the values of one of the server's metrics in a range, in time order.
func readings(h *history.History, name string, within history.Range) (values []float64) {
	if m := h.Metrics[name]; m != nil {
		for i, v := range m.Values {
			if within.Has(m.Times[i]) {
				values = append(values, v)
			}
		}
	}
	return values
}

// Increase returns how much a counter grew between its first and last readings in the range, or NaN without two.
// A fall is a restart.
func Increase(h *history.History, name string, within history.Range) float64 {
	values := readings(h, name, within)
	if len(values) < 2 {
		return math.NaN()
	}
	sum := 0.0
	for i, v := range values[1:] {
		if v >= values[i] {
			v -= values[i]
		}
		sum += v
	}
	return sum
}

// Peak returns the highest reading of a gauge in the range, or NaN without one.
func Peak(h *history.History, name string, within history.Range) float64 {
	highest := math.NaN()
	for _, v := range readings(h, name, within) {
		if !(v <= highest) {
			highest = v
		}
	}
	return highest
}

// EngineCounters returns how much the engine's own counters of the prefix cache grew.
func EngineCounters(h *history.History, within history.Range) (hits, queries float64) {
	if h.Observed() {
		return Increase(h, history.MetricHits, within), Increase(h, history.MetricQueries, within)
	}
	var early, late history.CounterSample
	for _, c := range h.Counters {
		if c.Time < within.From {
			early = c
		}
		if c.Time <= within.To {
			late = c
		}
	}
	return float64(late.Hits - early.Hits), float64(late.Queries - early.Queries)
}
