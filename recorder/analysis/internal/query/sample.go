package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Sample collects durations. Millions of token gaps and step times take few distinct values at a microsecond, so
// past exactValues they are rounded to that and counted.
type Sample struct {
	values  []float64
	counted map[int64]int
	N       int
	sum     float64
}

const exactValues = 1 << 16

func (s *Sample) Add(v float64) { s.addMany(v, 1) }

func (s *Sample) addMany(v float64, n int) {
	if !Known(v) {
		return
	}
	s.N, s.sum = s.N+n, s.sum+float64(v)*float64(n)
	if n == 1 && len(s.values) < exactValues {
		s.values = append(s.values, float64(v))
		return
	}
	if s.counted == nil {
		s.counted = map[int64]int{}
	}
	s.counted[int64(math.Round(float64(v)*1e6))] += n
}

// weighted is a value and how many values are at or below it.
type weighted struct {
	value float64
	rank  int
}

func (s *Sample) Sorted() []weighted {
	all := make([]weighted, 0, len(s.values)+len(s.counted))
	for _, v := range s.values {
		all = append(all, weighted{v, 1})
	}
	for micros, n := range s.counted {
		all = append(all, weighted{float64(micros) / 1e6, n})
	}
	slices.SortFunc(all, func(x, y weighted) int { return cmp.Compare(x.value, y.value) })
	for i := 1; i < len(all); i++ {
		all[i].rank += all[i-1].rank
	}
	return all
}

func Quantile(sorted []weighted, q float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	at := func(index float64) float64 {
		return sorted[history.FirstWhere(len(sorted), func(i int) bool { return sorted[i].rank > int(index) })].value
	}
	position := q * float64(sorted[len(sorted)-1].rank-1)
	low := math.Floor(position)
	return float64(at(low) + (position-low)*(at(math.Ceil(position))-at(low)))
}

func (s *Sample) Mean() float64 { return Ratio(s.sum, float64(s.N)) }

func Binned(sorted []weighted, bins int) (edges []float64, counts []int) {
	high := max(sorted[len(sorted)-1].value, 1e-6)
	low := min(max(sorted[0].value, high/1e5), high/1.1)
	for i := range bins + 1 {
		edges = append(edges, low*math.Pow(high/low, float64(i)/float64(bins)))
	}
	counts = make([]int, bins)
	bin, below := 0, 0
	for _, w := range sorted {
		for bin < bins-1 && w.value >= edges[bin+1] {
			bin++
		}
		counts[bin], below = counts[bin]+w.rank-below, w.rank
	}
	return edges, counts
}
