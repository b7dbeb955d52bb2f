package figure

import (
	"cmp"
	"math"
	"slices"
)

// sortByValue sorts values that are not NaN. Many are sorted by their bits, a digit at a time, which is several times
// as fast as comparing them.
func sortByValue(all []ranked) []ranked {
	const digitBits, fewest = 11, 1 << 10
	if len(all) < fewest {
		slices.SortFunc(all, byValue)
		return all
	}
	spare := make([]ranked, len(all))
	for shift := 0; shift < 64; shift += digitBits {
		digit := func(r ranked) uint64 {
			bits := math.Float64bits(r.value)
			bits ^= uint64(int64(bits)>>63) | 1<<63 // so that they rise with the value, whatever its sign
			return bits >> (shift & 63) % (1 << digitBits)
		}
		var next [1 << digitBits]int
		for _, r := range all {
			next[digit(r)]++
		}
		below := 0
		for d, n := range &next {
			next[d], below = below, below+n
		}
		for _, r := range all {
			d := digit(r)
			spare[next[d]] = r
			next[d]++
		}
		all, spare = spare, all
	}
	return all
}

func byValue(x, y ranked) int { return cmp.Compare(x.value, y.value) }
