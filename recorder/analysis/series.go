package analysis

import (
	"math"
	"slices"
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
	// Key is ttft_p50_s, ttft_max_s (both by arrival), arrivals_per_s, generated_tokens_per_s, computed_tokens_per_s,
	// running, waiting, pool_usage (each the bucket's highest), step_mean_s or step_max_s.
	Key    string   `json:"key"`
	Chart  string   `json:"chart"` // lines that share one belong on the same axes; it is also their title
	Label  string   `json:"label"`
	Unit   string   `json:"unit"`
	Values []Number `json:"values"`
}

// bucketer spreads a range over buckets.
type bucketer struct {
	Range
	n int
}

func (b bucketer) width() float64 { return (b.To - b.From) / float64(b.n) }

// of returns the bucket of a time, or the nearest.
func (b bucketer) of(t float64) int {
	return int(max(0, min((t-b.From)/b.width(), float64(b.n-1))))
}

func (b bucketer) unknowns() []Number { return slices.Repeat([]Number{Unknown()}, b.n) }

func (b bucketer) raise(values []Number, t float64, v Number) {
	if i := b.of(t); v.Known() && !(values[i] >= v) {
		values[i] = v
	}
}

// Series returns figures over a range, in that many buckets.
func (a *Analysis) Series(within Range, buckets int) Series {
	b := bucketer{a.clip(within), min(max(buckets, 1), 10000)}
	s := Series{Range: b.Range, StartUTC: a.UTC(b.From), Width: b.width(), Lines: []Line{}}
	if s.Width == 0 {
		return s
	}
	lines := a.requestLines(b)
	if a.observed() {
		lines = append(lines, a.observedLines(b)...)
	} else {
		lines = append(lines, a.stepLines(b)...)
	}
	for _, line := range lines {
		for _, gap := range a.gaps {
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

func (a *Analysis) requestLines(b bucketer) []Line {
	ttfts := make([]sample, b.n)
	median, worst, arrivals := b.unknowns(), b.unknowns(), make([]Number, b.n)
	for _, r := range a.within(b.Range) {
		ttfts[b.of(r.start())].add(r.ttft())
		if !math.IsNaN(r.arrival) {
			arrivals[b.of(r.start())] += Number(1 / b.width())
		}
	}
	for i := range ttfts {
		sorted := ttfts[i].sorted()
		median[i], worst[i] = quantile(sorted, 0.5), quantile(sorted, 1)
	}
	return []Line{
		{"ttft_p50_s", chartTTFT, "median", UnitSeconds, median},
		{"ttft_max_s", chartTTFT, "worst", UnitSeconds, worst},
		{"arrivals_per_s", "Arrivals", "requests", UnitRate, arrivals},
	}
}

func (a *Analysis) stepLines(b bucketer) []Line {
	zeros := func() []Number { return make([]Number, b.n) }
	generated, computed, running, waiting, usage := zeros(), zeros(), zeros(), zeros(), zeros()
	mean, steps, longest := zeros(), zeros(), b.unknowns()
	from, to := a.stepsWithin(b.Range)
	for i := max(from-2, 0); i < to; i++ { // steps from just before the range may end in it
		s, end := a.steps.at(i), a.steps.at(i).end
		switch {
		case b.has(end):
			generated[b.of(end)] += Number(float64(s.outputs) / b.width())
			computed[b.of(end)] += Number(float64(s.tokens) / b.width())
		case end < b.From:
			continue
		case math.IsNaN(end):
			end = s.start
		}
		for at := b.of(s.start); at <= b.of(end); at++ {
			running[at], waiting[at] = max(running[at], Number(s.running)), max(waiting[at], Number(s.waiting))
			usage[at] = max(usage[at], ratio(int(s.used), a.state.Pool.Capacity()))
			if busy := Number(a.busy(i)); busy.Known() && s.tokens > 0 {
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

func loadLines(generated, running, waiting, usage []Number) []Line {
	return []Line{
		{"generated_tokens_per_s", chartThroughput, "generated tokens", UnitRate, generated},
		{"running", chartRequests, "running", UnitCount, running},
		{"waiting", chartRequests, "waiting", UnitCount, waiting},
		{"pool_usage", "Block pool", "in use", UnitShare, usage},
	}
}

func (a *Analysis) observedLines(b bucketer) []Line {
	generated := make([]Number, b.n)
	for _, c := range a.clients {
		if c.end < b.From || c.sent > b.To {
			continue
		}
		for t := range c.tokenTimes {
			if b.has(t) {
				generated[b.of(t)] += Number(1 / b.width())
			}
		}
	}
	return loadLines(generated, a.gauge(b, metricRunning), a.gauge(b, metricWaiting), a.gauge(b, metricUsage))
}

// staleAfter is how many seconds a reading of a gauge stands for, if no other follows sooner.
const staleAfter = 2

func (a *Analysis) gauge(b bucketer, name string) []Number {
	values, m := b.unknowns(), a.metrics[name]
	if m == nil {
		return values
	}
	for i, t := range m.times {
		if b.has(t) {
			b.raise(values, t, Number(m.values[i]))
		}
	}
	for i := range values {
		start := b.From + float64(i)*b.width()
		latest := firstWhere(len(m.times), func(j int) bool { return m.times[j] > start }) - 1
		if !values[i].Known() && latest >= 0 && start-m.times[latest] <= staleAfter {
			values[i] = Number(m.values[latest])
		}
	}
	return values
}
