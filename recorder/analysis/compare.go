package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// Figure is one number of a recording.
type Figure struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	Unit  string `json:"unit"` // for Number.Format
	// Better is 1 if more is better, -1 if less is, and otherwise 0.
	Better int    `json:"better"`
	Value  Number `json:"value"`
}

// figuresOf lists what comparisons show. A short prompt has at most `short` tokens to compute.
func figuresOf(views query.Views, s *Summary, within history.Range, short int32) []Figure {
	symptoms := views.Symptoms(within, short)
	named := func(n figure.Name, value Number) Figure { return Figure{n.Key, n.Label, n.Unit, n.Better, value} }
	duration := func(key, label string, value Number) Figure { return Figure{key, label, UnitSeconds, -1, value} }
	return []Figure{
		named(figure.MeanTTFT, s.TTFT.Mean),
		duration("ttft_p50_s", "TTFT, p50", s.TTFT.P50),
		duration("ttft_p95_s", "TTFT, p95", s.TTFT.P95),
		named(figure.P99TTFT, s.TTFT.P99),
		named(figure.ShortTTFT, Number(symptoms.ShortTTFT.Mean())),
		named(figure.MeanTPOT, s.TPOT.Mean),
		duration("tpot_p99_s", "TPOT, p99", s.TPOT.P99),
		duration("itl_p99_s", "ITL, p99", s.ITL.P99),
		named(figure.MeanE2E, s.E2E.Mean),
		named(figure.P99E2E, s.E2E.P99),
		{"generated_tokens_per_s", "Generated tokens", UnitRate, 1, s.TokenThroughput},
		named(figure.HitRate, s.HitRate),
		named(figure.Preemptions, s.Preemptions),
		{"recomputed_tokens", "Recomputed tokens", UnitCount, -1, s.RecomputedTokens},
		named(figure.Completions, Number(s.Completed)),
		{"steps", "Steps", UnitCount, 0, s.Steps},
		{"duration_s", "Duration", UnitSeconds, 0, s.Duration},
		// New figures go last, as scripts may read these by position.
		named(figure.UrgentTTFT, Number(symptoms.UrgentTTFT.Mean())),
		named(figure.WorstGap, Number(symptoms.WorstGap.Mean())),
		named(figure.ReuseRate, s.ReuseRate),
	}
}

// Comparison sets two recordings, A and B, side by side.
type Comparison struct {
	Differences []Difference `json:"differences"` // in version, settings and workload
	Caveats     []string     `json:"caveats"`
	Figures     []Shift      `json:"figures"`
	// Slowest is the mean TTFT of each recording's slowest 5% of requests, and SlowestCauses splits it, with Causes
	// for keys.
	Slowest       Shift   `json:"slowest_ttft"`
	SlowestCauses []Shift `json:"slowest_ttft_causes"`
	// Conclusion sums up the Figures' verdicts in one sentence.
	Conclusion string `json:"conclusion"`
}

// Difference is one thing that the two recordings do not share.
type Difference struct {
	Group string `json:"group"` // "engine", "settings" or "workload"
	Name  string `json:"name"`
	A     string `json:"a"`
	B     string `json:"b"`
}

// Compare returns how b differs from a, in the same range of each one's clock.
func Compare(a, b *Analysis, within Range) Comparison { return CompareRanges(a, within, b, within) }

// CompareRanges returns how a range of b differs from a range of a, each on its own recording's clock.
// A change gets a verdict only if the two figures are like for like.
func CompareRanges(a *Analysis, inA Range, b *Analysis, inB Range) Comparison {
	return compare(a.side(inA), b.side(inB))
}

// side is one of the two things that are compared: a recording or a run.
type side struct {
	views   query.Views
	within  history.Range
	summary Summary
	facts   []fact
	more    []Figure // those that only a run has
}

func (a *Analysis) side(within Range) *side {
	s := &side{views: query.Alone(a.history), within: history.Range(within), summary: a.Summary(within)}
	s.facts = slices.Concat(engineFacts(a.history), workloadFacts(s))
	return s
}

func (s *side) figures(short int32) []Figure {
	return append(figuresOf(s.views, &s.summary, s.within, short), s.more...)
}

func compare(a, b *side) Comparison {
	x, y := &a.summary, &b.summary
	c := Comparison{Differences: []Difference{}, Caveats: []string{}, SlowestCauses: []Shift{}}
	c.differ(a.facts, b.facts, x.Source == y.Source)

	obstacles := obstaclesBetween(a.views[0].History, x, b.views[0].History, y)
	short := query.ShortPrompt(a.views[0].History)
	later := b.figures(short)
	for i, f := range a.figures(short) {
		if f.Key == figure.ReuseRate.Key && !(x.LoadedPromptTokens > 0 || y.LoadedPromptTokens > 0) {
			continue // it is the hit rate
		}
		if f.Value.Known() || later[i].Value.Known() {
			c.Figures = append(c.Figures, c.judge(f, later[i].Value, obstacles))
		}
	}
	c.Conclusion = conclude(c.Figures, x.Requests, y.Requests)

	early, earlyTotal := a.views.Slowest(a.within)
	late, lateTotal := b.views.Slowest(b.within)
	slowest := Figure{"ttft_slowest_mean_s", "TTFT of the slowest 5%, mean", UnitSeconds, -1, Number(earlyTotal)}
	c.Slowest = c.judge(slowest, Number(lateTotal), obstacles)
	for _, cause := range causeOrder {
		if early[cause] > 0 || late[cause] > 0 {
			s := Figure{string(causes[cause].public), causes[cause].label, UnitSeconds, -1, Number(early[cause])}.Shift(Number(late[cause]))
			s.wordAsAmount()
			s.withhold(c.Slowest.NoVerdict)
			c.SlowestCauses = append(c.SlowestCauses, s)
		}
	}
	if slices.ContainsFunc(c.Differences, func(d Difference) bool { return d.Group == "workload" }) {
		c.Caveats = append(c.Caveats, "The workloads differ, so not every change is the engine's.")
	}
	return c
}

// judge returns a figure's change. The first obstacle that bears on it takes its verdict away, and joins the caveats.
func (c *Comparison) judge(f Figure, to Number, obstacles []obstacle) Shift {
	s := f.Shift(to)
	i := slices.IndexFunc(obstacles, func(o obstacle) bool { return o.bearsOn(f) })
	if i < 0 || f.Better == 0 {
		return s
	}
	s.withhold(obstacles[i].reason)
	if !slices.Contains(c.Caveats, obstacles[i].caveat) {
		c.Caveats = append(c.Caveats, obstacles[i].caveat)
	}
	return s
}
