package query

import (
	"math"

	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Binned counts some durations in bins whose edges grow by a constant factor.
func Binned(sorted figure.Sorted, bins int) (edges []float64, counts []int) {
	high := max(sorted.Quantile(1), 1e-6)
	low := min(max(sorted.Quantile(0), high/1e5), high/1.1)
	for i := range bins + 1 {
		edges = append(edges, low*math.Pow(high/low, float64(i)/float64(bins)))
	}
	counts = make([]int, bins)
	bin := 0
	for value, n := range sorted.All() {
		for bin < bins-1 && value >= edges[bin+1] {
			bin++
		}
		counts[bin] += n
	}
	return edges, counts
}
