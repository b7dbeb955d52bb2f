package words

import "math"

// Stretch writes two times on the clock, with enough decimals to give the seconds between them to two digits.
func Stretch(from, to float64) string {
	decimals := int(min(max(math.Ceil(1-math.Log10(max(to-from, 1e-6))), 0), 6))
	return Clock(from, decimals) + " to " + Clock(to, decimals)
}
