package figure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLargeSamplesAgreeWithAPlainSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{10, 1023, 1024, 20000} {
		var s Sample
		var plain []float64
		for range n {
			seconds, times := random.NormFloat64()*math.Pow(10, float64(random.IntN(9)-5)), 1+random.IntN(3)
			s.AddMany(seconds, times)
			if times > 1 {
				seconds = math.Round(seconds*1e6) / 1e6
			}
			plain = append(plain, slices.Repeat([]float64{seconds}, times)...)
		}
		var got []float64
		for value, times := range s.Sorted().All() {
			got = append(got, slices.Repeat([]float64{value}, times)...)
		}
		if slices.Sort(plain); !slices.Equal(got, plain) {
			t.Errorf("%d durations are not in the order of a plain sort", n)
		}
	}
}
