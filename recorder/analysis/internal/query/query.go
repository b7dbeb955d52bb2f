// Package query computes answers from a history.History. A figure that is unknown is NaN.
package query

import "math"

// Known reports whether a figure has a value.
func Known(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// CountOrNaN turns a count that is negative when unknown into a figure.
func CountOrNaN(n int32) float64 {
	if n < 0 {
		return math.NaN()
	}
	return float64(n)
}

// Ratio is unknown when the whole is zero.
func Ratio[T ~int | ~float64](part, whole T) float64 {
	if whole == 0 {
		return math.NaN()
	}
	return float64(part) / float64(whole)
}
