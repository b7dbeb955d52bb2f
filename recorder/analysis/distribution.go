package analysis

import (
	"cmp"
	"math"
	"slices"
)

// Who timed a figure.
const (
	ByEngine = "engine"
	ByClient = "client"
)

// Distribution describes some durations, in seconds. With none, its figures are unknown.
// Percentiles interpolate linearly, like numpy's and so like vLLM's benchmarks.
type Distribution struct {
	TimedBy string `json:"timed_by"`
	Count   int    `json:"count"`
	Mean    Number `json:"mean"`
	P50     Number `json:"p50"`
	P90     Number `json:"p90"`
	P95     Number `json:"p95"`
	P99     Number `json:"p99"`
	Max     Number `json:"max"`
}

// sample collects durations. Millions of token gaps and step times take few distinct values at a microsecond, so
// past exactValues they are rounded to that and counted.
type sample struct {
	values  []float64
	counted map[int64]int
	n       int
	sum     float64
}

const exactValues = 1 << 16

func (s *sample) add(v Number) { s.addMany(v, 1) }

func (s *sample) addMany(v Number, n int) {
	if !v.Known() {
		return
	}
	s.n, s.sum = s.n+n, s.sum+float64(v)*float64(n)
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

func (s *sample) sorted() []weighted {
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

func quantile(sorted []weighted, q float64) Number {
	if len(sorted) == 0 {
		return Unknown()
	}
	at := func(index float64) float64 {
		return sorted[firstWhere(len(sorted), func(i int) bool { return sorted[i].rank > int(index) })].value
	}
	position := q * float64(sorted[len(sorted)-1].rank-1)
	low := math.Floor(position)
	return Number(at(low) + (position-low)*(at(math.Ceil(position))-at(low)))
}

func (s *sample) mean() Number { return ratio(s.sum, float64(s.n)) }

func (s *sample) distribution(timedBy string) Distribution {
	sorted := s.sorted()
	return Distribution{
		TimedBy: timedBy, Count: s.n, Mean: s.mean(), P50: quantile(sorted, 0.5), P90: quantile(sorted, 0.9),
		P95: quantile(sorted, 0.95), P99: quantile(sorted, 0.99), Max: quantile(sorted, 1),
	}
}

// Histogram is a distribution in bins whose edges grow by a constant factor.
type Histogram struct {
	Key   string `json:"key"` // as in Summary: ttft_s, tpot_s, itl_s, e2e_s, queue_s or step_s
	Label string `json:"label"`
	Distribution
	Edges  []float64 `json:"edges"` // one more than Counts, in seconds; the first bin also holds anything below it
	Counts []int     `json:"counts"`
}

// Histograms returns the latencies in a range that are known, each in that many bins.
func (a *Analysis) Histograms(within Range, bins int) []Histogram {
	bins = min(max(bins, 1), 1000)
	t := a.timings(within)
	all := []Histogram{}
	for _, h := range []struct {
		key, label string
		sample     *sample
	}{
		{"ttft_s", "Time to first token", &t.ttft}, {"tpot_s", "Time per output token", &t.tpot},
		{"itl_s", "Inter-token latency", &t.itl}, {"e2e_s", "End to end", &t.e2e},
		{"queue_s", "Time in the queue", &t.queue}, {"step_s", "Step time", &t.step},
	} {
		if h.sample.n > 0 {
			edges, counts := binned(h.sample.sorted(), bins)
			all = append(all, Histogram{h.key, h.label, h.sample.distribution(a.timedBy()), edges, counts})
		}
	}
	return all
}

func binned(sorted []weighted, bins int) (edges []float64, counts []int) {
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
