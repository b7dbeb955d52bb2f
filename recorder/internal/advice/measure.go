package advice

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/sim"
)

// figures are those of one simulation over one range, as a report on its recording would give them.
type figures []analysis.Figure

// get returns a figure whose value is unknown if there is none by that key.
func (all figures) get(key string) analysis.Figure {
	if i := slices.IndexFunc(all, func(f analysis.Figure) bool { return f.Key == key }); i >= 0 {
		return all[i]
	}
	return analysis.Figure{Value: analysis.Unknown()}
}

// loads reports whether any prompt tokens came from a CPU tier.
func (all figures) loads() bool {
	return all.get(figure.ReuseRate.Key).Value > all.get(figure.HitRate.Key).Value
}

// measurer takes a simulation's figures as it runs, which costs far less than analysing its events.
type measurer struct {
	simulation *sim.Simulation
	offset     float64 // from the simulation's clock to the recording's
	ranges     []*tally
	outcomes   []outcome // by place in the workload
}

type tally struct {
	analysis.Range
	requests    figure.Tally
	symptoms    figure.Symptoms
	preemptions int
	routed      []int // requests, by replica
}

func (t *tally) has(at float64) bool {
	const slack = 5e-7 // a recording's times are rounded to a microsecond
	return t.Range == analysis.Range{} || t.From-slack <= at && at <= t.To+slack
}

func newMeasurer(c *Case, simulation *sim.Simulation) *measurer {
	symptoms := figure.Symptoms{ShortPrompt: figure.ShortPrompt(c.header.Settings.MaxNumBatchedTokens), LeastUrgent: math.MinInt}
	for i := range simulation.Workload.Requests {
		symptoms.LeastUrgent = max(symptoms.LeastUrgent, simulation.Workload.Requests[i].Priority)
	}
	m := &measurer{simulation: simulation, offset: c.firstArrival, outcomes: make([]outcome, len(simulation.Workload.Requests))}
	add := func(r analysis.Range) {
		if !slices.ContainsFunc(m.ranges, func(t *tally) bool { return t.Range == r }) {
			m.ranges = append(m.ranges, &tally{Range: r, symptoms: symptoms, routed: make([]int, simulation.Config.Replicas)})
		}
	}
	add(analysis.Range{})
	add(c.within)
	for _, f := range c.findings {
		if f.Episode != nil {
			add(*f.Episode)
		}
	}
	return m
}

func (m *measurer) preempted(at float64) {
	for _, t := range m.ranges {
		if t.has(at + m.offset) {
			t.preemptions++
		}
	}
}

func (m *measurer) finished(o sim.Outcome) {
	asked := &m.simulation.Workload.Requests[o.Place]
	r := m.simulation.Figures(o)
	m.outcomes[o.Place] = outcomeOf(r, o.WorstGap)
	// Clients that react send it at another time in each trial, and a range must hold the same requests in all.
	arrival := event.Round(asked.Arrival) + m.offset
	for _, t := range m.ranges {
		if t.has(arrival) {
			t.requests.Add(r)
			t.routed[o.Replica]++
			t.symptoms.Add(r.TTFT(), o.WorstGap, asked.InputLength-o.Cached-o.Loaded, asked.Priority)
		}
	}
}

func (m *measurer) figures() run {
	named := func(n figure.Name, value float64) analysis.Figure {
		return analysis.Figure{Key: n.Key, Label: n.Label, Unit: n.Unit, Better: n.Better, Value: analysis.Number(value)}
	}
	r := run{}
	for _, t := range m.ranges {
		completions := figure.Completions
		if t.Range != (analysis.Range{}) { // not the completions within the range, which is what that figure means
			completions.Key, completions.Label = "arrivals_completed", "Arrivals that went on to complete"
		}
		r[t.Range] = figures{
			named(figure.MeanTTFT, t.requests.TTFT.Mean()),
			named(figure.P99TTFT, t.requests.TTFT.Sorted().Quantile(0.99)),
			named(figure.ShortTTFT, t.symptoms.ShortTTFT.Mean()),
			named(figure.UrgentTTFT, t.symptoms.UrgentTTFT.Mean()),
			named(figure.MeanTPOT, t.requests.TPOT.Mean()),
			named(figure.WorstGap, t.symptoms.WorstGap.Mean()),
			named(figure.MeanE2E, t.requests.E2E.Mean()),
			named(figure.P99E2E, t.requests.E2E.Sorted().Quantile(0.99)),
			named(figure.HitRate, t.requests.HitRate()),
			named(figure.Preemptions, float64(t.preemptions)),
			named(completions, float64(t.requests.Endings[figure.Completed])),
			named(figure.ReuseRate, t.requests.ReuseRate()),
		}
		if len(t.routed) > 1 {
			r[t.Range] = append(r[t.Range], named(figure.BusiestShare, figure.Ratio(float64(slices.Max(t.routed)), float64(t.requests.Requests))))
		}
	}
	return r
}
