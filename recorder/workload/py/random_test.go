package py

import (
	"math"
	"testing"
)

// The values are CPython's: the first and last of 2,000 calls of randrange(1000), and then expovariate(2.5).
func TestRandomFollowsPython(t *testing.T) {
	for _, c := range []struct {
		seed        int64
		first, last uint32
		gap         float64
	}{
		{0, 864, 550, 0.2996883360852034},
		{42, 654, 807, 0.9231638397482154},
		{-7, 331, 514, 1.3333534049757363},
		{1099511627781, 516, 159, 0.07277716087144379},
		{-9223372036854775808, 566, 921, 0.42095631705035086},
	} {
		r := NewRandom(c.seed)
		first, last := r.Below(1000), uint32(0)
		for range 1999 {
			last = r.Below(1000)
		}
		if gap := r.Exponential(2.5); first != c.first || last != c.last || math.Abs(gap-c.gap) > 1e-15 {
			t.Errorf("seed %d drew %d, %d, %v; want %+v", c.seed, first, last, gap, c)
		}
	}
}
