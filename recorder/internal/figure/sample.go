package figure

import (
	"iter"
	"math"
	"sort"
)

// Sample collects durations. The zero Sample is ready to use.
//
// Millions of token gaps and step times take few distinct values at a microsecond, so past exactValues they are rounded
// to that and counted. The mean is always exact.
type Sample struct {
	values  []float64
	counted counts // by microseconds
	n       int
	sum     float64
}

const exactValues = 1 << 16

// Add takes a duration, unless it is unknown.
func (s *Sample) Add(seconds float64) { s.AddMany(seconds, 1) }

// AddMany takes a duration n times.
func (s *Sample) AddMany(seconds float64, n int) {
	if math.IsNaN(seconds) || math.IsInf(seconds, 0) || n == 0 {
		return
	}
	s.n += n
	s.sum += seconds * float64(n)
	if n == 1 && len(s.values) < exactValues {
		s.values = append(s.values, seconds)
		return
	}
	s.counted.add(int64(math.Round(seconds*1e6)), n)
}

// Count returns how many durations were known.
func (s *Sample) Count() int { return s.n }

// Mean returns their mean.
func (s *Sample) Mean() float64 { return Ratio(s.sum, float64(s.n)) }

// Description is a sample in the figures that every command gives of one.
type Description struct {
	Count                         int
	Mean, P50, P90, P95, P99, Max float64
}

// Describe returns the figures of the durations so far.
func (s *Sample) Describe() Description {
	q := s.Sorted().Quantile
	return Description{s.n, s.Mean(), q(0.5), q(0.9), q(0.95), q(0.99), q(1)}
}

// Sorted is a sample in rising order.
type Sorted []ranked

// ranked is a value and how many values are at or below it.
type ranked struct {
	value float64
	rank  int
}

// Sorted returns the durations so far, ready for percentiles.
func (s *Sample) Sorted() Sorted {
	all := make(Sorted, 0, len(s.values)+s.counted.used)
	for _, v := range s.values {
		all = append(all, ranked{v, 1})
	}
	for _, c := range s.counted.slots {
		if c.times != 0 {
			all = append(all, ranked{float64(c.number) / 1e6, c.times})
		}
	}
	all = sortByValue(all)
	for i := 1; i < len(all); i++ {
		all[i].rank += all[i-1].rank
	}
	return all
}

// All yields values in rising order, each with the number of times that it stands for.
func (s Sorted) All() iter.Seq2[float64, int] {
	return func(yield func(float64, int) bool) {
		below := 0
		for _, r := range s {
			if !yield(r.value, r.rank-below) {
				return
			}
			below = r.rank
		}
	}
}

// at returns the value with this index among all, counted from 0.
func (s Sorted) at(index float64) float64 {
	return s[sort.Search(len(s), func(i int) bool { return s[i].rank > int(index) })].value
}

// Quantile returns the value at share q of the way from the least to the greatest. It interpolates linearly between
// neighbours, as numpy does, and so vLLM's benchmarks.
func (s Sorted) Quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	position := q * float64(s[len(s)-1].rank-1)
	low, high := s.at(math.Floor(position)), s.at(math.Ceil(position))
	return low + (position-math.Floor(position))*(high-low)
}

// QuantileBelow takes the lower neighbour where Quantile interpolates. It is the rule of the script whose summary.json
// replay writes.
func (s Sorted) QuantileBelow(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return s.at(math.Floor(q * float64(s[len(s)-1].rank-1)))
}
