package analysis

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/figure"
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

func distributionOf(s *figure.Sample, timedBy string) Distribution {
	d := s.Describe()
	return Distribution{
		TimedBy: timedBy, Count: d.Count, Mean: Number(d.Mean), P50: Number(d.P50), P90: Number(d.P90),
		P95: Number(d.P95), P99: Number(d.P99), Max: Number(d.Max),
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
	t := query.TimingsOf(a.history, a.history.Asked(history.Range(within)))
	all := []Histogram{}
	for _, h := range []struct {
		key, label string
		sample     *figure.Sample
	}{
		{"ttft_s", "Time to first token", &t.TTFT}, {"tpot_s", "Time per output token", &t.TPOT},
		{"itl_s", "Inter-token latency", &t.ITL}, {"e2e_s", "End to end", &t.E2E},
		{"queue_s", "Time in the queue", &t.Queue}, {"step_s", "Step time", &t.Step},
	} {
		if h.sample.Count() > 0 {
			edges, counts := query.Binned(h.sample.Sorted(), bins)
			all = append(all, Histogram{h.key, h.label, distributionOf(h.sample, timedBy(a.history)), edges, counts})
		}
	}
	return all
}
