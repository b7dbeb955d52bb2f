package analysis

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Series is figures over time, in equal buckets.
type Series struct {
	Range
	StartUTC string  `json:"start_utc,omitempty"` // of From
	Width    float64 `json:"width_s"`             // of a bucket
	Lines    []Line  `json:"lines"`               // only those of which something is known
}

// Line is one figure in each bucket. It is unknown in a bucket that has no case of it, or is lost in a gap.
type Line struct {
	// Key is ttft_p50_s, ttft_max_s, hit_rate (all three by arrival), arrivals_per_s, generated_tokens_per_s,
	// computed_tokens_per_s, evictions_per_s, running, waiting, pool_usage (each the bucket's highest), step_mean_s or step_max_s;
	// on some engines also draft_acceptance_rate, cpu_tier_blocks (the highest), cpu_loaded_per_s and cpu_stored_per_s.
	Key    string   `json:"key"`
	Chart  string   `json:"chart"` // lines that share one belong on the same axes; it is also their title
	Label  string   `json:"label"`
	Unit   string   `json:"unit"`
	Values []Number `json:"values"`
}

// bucketer spreads a range over buckets.
type bucketer struct {
	history.Range
	n int
}

func (b bucketer) width() float64 { return (b.To - b.From) / float64(b.n) }

// of returns the bucket of a time, or the nearest.
func (b bucketer) of(t float64) int {
	return int(max(0, min((t-b.From)/b.width(), float64(b.n-1))))
}

func (b bucketer) unknowns() []Number { return slices.Repeat([]Number{Unknown()}, b.n) }

// Series returns figures over a range, in that many buckets.
func (a *Analysis) Series(within Range, buckets int) Series {
	h := a.history
	b := bucketer{h.Watched(history.Range(within)), min(max(buckets, 1), 10000)}
	s := Series{Range: Range(b.Range), StartUTC: wording.UTC(h, b.From), Width: b.width(), Lines: []Line{}}
	if s.Width == 0 {
		return s
	}
	lines := requestLines(query.Alone(h), b)
	if h.Observed() {
		lines = append(lines, observedLines(h, b)...)
	} else {
		lines = append(lines, stepLines(h, b)...)
	}
	lines = slices.Concat(lines, cacheLines(h, b), draftLines(h, b), tierLines(h, b)) // new lines go last, as scripts may read these by position
	for _, line := range lines {
		for _, gap := range h.Gaps {
			for i := b.of(gap.From); i <= b.of(gap.To) && gap.To > b.From && gap.From < b.To && line.Chart != chartTTFT; i++ {
				line.Values[i] = Unknown()
			}
		}
		if slices.ContainsFunc(line.Values, Number.Known) {
			s.Lines = append(s.Lines, line)
		}
	}
	return s
}

const (
	chartTTFT       = "Time to first token"
	chartThroughput = "Throughput"
	chartRequests   = "Requests"
)

func requestLines(views query.Views, b bucketer) []Line {
	ttfts := make([]figure.Sample, b.n)
	median, worst, arrivals := b.unknowns(), b.unknowns(), make([]Number, b.n)
	for _, v := range views {
		for _, r := range v.Arrivals(b.Range) {
			ttfts[b.of(r.Start)].Add(r.TTFT())
			if !math.IsNaN(r.Arrival) {
				arrivals[b.of(r.Start)] += Number(1 / b.width())
			}
		}
	}
	for i := range ttfts {
		sorted := ttfts[i].Sorted()
		median[i], worst[i] = Number(sorted.Quantile(0.5)), Number(sorted.Quantile(1))
	}
	return []Line{
		{"ttft_p50_s", chartTTFT, "median", UnitSeconds, median},
		{"ttft_max_s", chartTTFT, "worst", UnitSeconds, worst},
		{"arrivals_per_s", "Arrivals", "requests", UnitRate, arrivals},
	}
}

func stepLines(h *history.History, b bucketer) []Line {
	zeros := func() []Number { return make([]Number, b.n) }
	generated, computed, running, waiting, usage := zeros(), zeros(), zeros(), zeros(), zeros()
	mean, steps, longest := zeros(), zeros(), b.unknowns()
	from, to := h.StepsWithin(b.Range)
	for s, seconds := range h.BusySteps(max(from-2, 0), to) { // steps from just before the range may end in it
		end := s.End
		switch {
		case b.Has(end):
			generated[b.of(end)] += Number(float64(s.Outputs) / b.width())
			computed[b.of(end)] += Number(float64(s.Tokens) / b.width())
		case end < b.From:
			continue
		case math.IsNaN(end):
			end = s.Start
		}
		for at := b.of(s.Start); at <= b.of(end); at++ {
			running[at], waiting[at] = max(running[at], Number(s.Running)), max(waiting[at], Number(s.Waiting))
			usage[at] = max(usage[at], ratio(int(s.Used), h.State.Pool.Capacity()))
			if busy := Number(seconds); busy.Known() && s.Tokens > 0 {
				if mean[at], steps[at] = mean[at]+busy, steps[at]+1; !(longest[at] >= busy) {
					longest[at] = busy
				}
			}
		}
	}
	for i := range mean {
		mean[i] = ratio(mean[i], steps[i])
	}
	return append(loadLines(generated, running, waiting, usage),
		Line{"computed_tokens_per_s", "Tokens computed", "prefill and decode", UnitRate, computed},
		Line{"step_mean_s", "Step time", "mean", UnitSeconds, mean},
		Line{"step_max_s", "Step time", "longest", UnitSeconds, longest})
}

// cacheLines has the hit rate of the requests that arrived in each bucket, and the blocks evicted if the recording says.
func cacheLines(h *history.History, b bucketer) []Line {
	tallies := make([]figure.Tally, b.n)
	for _, r := range query.Arrivals(h, b.Range) {
		tallies[b.of(r.Start)].Add(r.Request)
	}
	hits, evictions := b.unknowns(), b.unknowns()
	for i := range tallies {
		hits[i] = Number(tallies[i].HitRate())
	}
	if h.HasCauses() {
		clear(evictions)
		for s := range h.Steps.Between(h.StepsWithin(b.Range)) {
			evictions[b.of(s.Start)] += Number(float64(s.Evicted) / b.width())
		}
	}
	return []Line{
		{"hit_rate", "Hit rate", "prompt tokens found in the cache", UnitShare, hits},
		{"evictions_per_s", "Evictions", "cached blocks", UnitRate, evictions},
	}
}

func loadLines(generated, running, waiting, usage []Number) []Line {
	return []Line{
		{"generated_tokens_per_s", chartThroughput, "generated tokens", UnitRate, generated},
		{"running", chartRequests, "running", UnitCount, running},
		{"waiting", chartRequests, "waiting", UnitCount, waiting},
		{"pool_usage", "Block pool", "in use", UnitShare, usage},
	}
}

func observedLines(h *history.History, b bucketer) []Line {
	generated := make([]Number, b.n)
	for _, c := range h.Clients {
		if c.End < b.From || c.Arrival > b.To {
			continue
		}
		for t := range c.TokenTimes {
			if b.Has(t) {
				generated[b.of(t)] += Number(1 / b.width())
			}
		}
	}
	return loadLines(generated, gaugeOf(h, b, history.MetricRunning), gaugeOf(h, b, history.MetricWaiting), gaugeOf(h, b, history.MetricUsage))
}

// staleAfter is how many seconds a reading of a gauge stands for, if no other follows sooner.
const staleAfter = 2

func gaugeOf(h *history.History, b bucketer, name string) []Number {
	values, m := b.unknowns(), h.Metrics[name]
	if m == nil {
		return values
	}
	for i, t := range m.Times {
		if b.Has(t) {
			values[b.of(t)].raise(Number(m.Values[i]))
		}
	}
	for i := range values {
		start := b.From + float64(i)*b.width()
		latest := history.FirstWhere(len(m.Times), func(j int) bool { return m.Times[j] > start }) - 1
		if !values[i].Known() && latest >= 0 && start-m.Times[latest] <= staleAfter {
			values[i] = Number(m.Values[latest])
		}
	}
	return values
}
