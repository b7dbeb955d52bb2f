package replay

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/recorder/internal/safe"
)

// The two commands keep the percentile rules of their scripts. A figure of no values is NaN.

// floorRank is replay's: the value at index floor((n-1)p).
func floorRank(sorted []float64, p float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	return sorted[int(float64(len(sorted)-1)*p)]
}

// interpolated is longbench's: linear between the two nearest values.
func interpolated(sorted []float64, p float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	place := float64(len(sorted)-1) * p
	below := int(place)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(place-float64(below))
}

func mean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// orNull returns a figure for JSON, which has no NaN.
func orNull(f float64) any {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil
	}
	return f
}

func countCell(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func errorCell(err error) string {
	if err == nil {
		return ""
	}
	return safe.Cell(err.Error())
}
