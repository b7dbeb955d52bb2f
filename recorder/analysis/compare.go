package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/digits"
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
func figuresOf(h *history.History, s *Summary, within history.Range, short int32) []Figure {
	symptoms := query.Symptoms(h, h.Asked(within), short)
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
}

// Difference is one thing that the two recordings do not share.
type Difference struct {
	Group string `json:"group"` // "engine", "settings" or "workload"
	Name  string `json:"name"`
	A     string `json:"a"`
	B     string `json:"b"`
}

// Shift is one figure of both recordings.
type Shift struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	Unit  string `json:"unit"`
	A     Number `json:"a"`
	B     Number `json:"b"`
	Text  string `json:"text"` // the change, such as "-42%"; empty if either is unknown
	// Verdict is "better" or "worse" for B, or empty if the change is under 2% or is neither.
	Verdict string `json:"verdict,omitempty"`
}

// Shift returns how the figure changes when it takes another value.
func (f Figure) Shift(to Number) Shift { return shift(f, to) }

func shift(f Figure, b Number) Shift {
	s := Shift{Key: f.Key, Label: f.Label, Unit: f.Unit, A: f.Value, B: b}
	by := float64(b - f.Value)
	sign := "+"
	if by < 0 {
		sign = "-"
	}
	switch size := math.Abs(by); {
	case !Number(by).Known():
		return s
	case size < 5e-7:
		s.Text = "same"
		return s
	case f.Unit == UnitShare:
		s.Text = fmt.Sprintf("%+.1f points", 100*by)
	case f.Value == 0:
		s.Text = sign + Number(size).Format(f.Unit)
	case b >= 3*f.Value:
		s.Text = digits.ThreeDigits(float64(b/f.Value)) + " times"
	default:
		s.Text = sign + digits.Percent(size/float64(f.Value))
	}
	if f.Better != 0 && math.Abs(by) >= 0.02*float64(f.Value) {
		if s.Verdict = "worse"; (by > 0) == (f.Better > 0) {
			s.Verdict = "better"
		}
	}
	return s
}

// Compare returns how b differs from a, in the same range of each one's clock.
func Compare(a, b *Analysis, within Range) Comparison {
	x, y, asked := a.Summary(within), b.Summary(within), history.Range(within)
	c := Comparison{Differences: []Difference{}, Caveats: []string{}, SlowestCauses: []Shift{}}
	c.differ(factsOf(a.history, &x, asked), factsOf(b.history, &y, asked), a.history.Header.Source == b.history.Header.Source)
	if x.TTFT.TimedBy != y.TTFT.TimedBy {
		c.Caveats = append(c.Caveats, fmt.Sprintf("The %s timed A and the %s timed B. A client's times include the network and the API server.", x.TTFT.TimedBy, y.TTFT.TimedBy))
	}
	if slices.ContainsFunc(c.Differences, func(d Difference) bool { return d.Group == "workload" }) {
		c.Caveats = append(c.Caveats, "The workloads differ, so not every change is the engine's.")
	}
	later := figuresOf(b.history, &y, asked, query.ShortPrompt(a.history))
	for i, f := range figuresOf(a.history, &x, asked, query.ShortPrompt(a.history)) {
		if f.Value.Known() || later[i].Value.Known() {
			c.Figures = append(c.Figures, shift(f, later[i].Value))
		}
	}
	early, earlyTotal := query.Slowest(a.history, asked)
	late, lateTotal := query.Slowest(b.history, asked)
	c.Slowest = shift(Figure{"ttft_slowest_mean_s", "TTFT of the slowest 5%, mean", UnitSeconds, -1, Number(earlyTotal)}, Number(lateTotal))
	for _, cause := range causeOrder {
		if early[cause] > 0 || late[cause] > 0 {
			s := shift(Figure{string(causes[cause].public), causes[cause].label, UnitSeconds, -1, Number(early[cause])}, Number(late[cause]))
			if by := s.B - s.A; by >= 5e-7 {
				s.Text = "+" + by.Format(UnitSeconds)
			} else if by <= -5e-7 {
				s.Text = by.Format(UnitSeconds)
			}
			c.SlowestCauses = append(c.SlowestCauses, s)
		}
	}
	return c
}

// fact is something that two recordings may differ in. Those with a size are the same within 2%.
type fact struct {
	group, name, value string
	size               float64
	optional           bool // each source has its own list of such settings, so that one lacks it says nothing
}

func (c *Comparison) differ(a, b []fact, sameSource bool) {
	find := func(facts []fact, name string) fact {
		if i := slices.IndexFunc(facts, func(f fact) bool { return f.name == name }); i >= 0 {
			return facts[i]
		}
		return fact{}
	}
	var names []string
	for _, f := range slices.Concat(a, b) {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	for _, name := range names {
		x, y := find(a, name), find(b, name)
		if x.optional != y.optional && !sameSource {
			continue
		}
		if x.value != y.value && (x.size == 0 || math.Abs(x.size-y.size) > 0.02*x.size) {
			c.Differences = append(c.Differences, Difference{cmp.Or(x.group, y.group), name, cmp.Or(x.value, "unknown"), cmp.Or(y.value, "unknown")})
		}
	}
}

// maxOther bounds how many of a header's further settings are compared.
const maxOther = 200

func factsOf(h *history.History, s *Summary, within history.Range) []fact {
	header, set := h.Header, &h.Header.Settings
	var facts []fact
	add := func(group, name, value string) { facts = append(facts, fact{group: group, name: name, value: value}) }
	add("engine", "source", string(header.Source))
	add("engine", "engine", header.Engine)
	add("engine", "version", cmp.Or(header.EngineVersion, header.Rules))
	add("engine", "model", header.Model)
	limit := func(name string, n int) {
		if n > 0 {
			add("settings", name, digits.Count(n))
		}
	}
	limit("block_size", set.BlockSize)
	limit("num_blocks", set.NumBlocks)
	limit("max_num_seqs", set.MaxNumSeqs)
	limit("max_num_batched_tokens", set.MaxNumBatchedTokens)
	limit("max_model_len", set.MaxModelLen)
	if h.HasCauses() { // other sources leave these out, which does not mean off
		limit("cache_groups", len(header.Groups))
		limit("tensor_parallel_size", max(set.TensorParallelSize, 1))
		limit("pipeline_parallel_size", max(set.PipelineParallelSize, 1))
		add("settings", "enable_prefix_caching", strconv.FormatBool(set.EnablePrefixCaching))
		add("settings", "enable_chunked_prefill", strconv.FormatBool(set.EnableChunkedPrefill))
		add("settings", "long_prefill_token_threshold", digits.Count(set.LongPrefillTokenThreshold))
		add("settings", "policy", set.Policy)
		add("settings", "async_scheduling", strconv.FormatBool(set.AsyncScheduling))
		add("settings", "watermark", Number(set.Watermark).plain())
		add("settings", "num_speculative_tokens", digits.Count(set.NumSpeculativeTokens))
		add("settings", "kv_connector", cmp.Or(set.KVConnector, "none"))
	}
	for _, name := range slices.Sorted(maps.Keys(set.Other))[:min(len(set.Other), maxOther)] {
		facts = append(facts, fact{group: "settings", name: name, value: fmt.Sprint(set.Other[name]), optional: true})
	}
	prompts, first, last := 0, math.Inf(1), math.Inf(-1)
	for _, r := range query.Arrivals(h, h.Asked(within)) {
		prompts, first, last = prompts+r.PromptTokens, min(first, r.Start), max(last, r.Start)
	}
	add("workload", "requests", digits.Count(s.Requests))
	add("workload", "prompt tokens", digits.Count(prompts))
	add("workload", "generated tokens", digits.Count(s.GeneratedTokens))
	if s.Requests > 0 {
		facts = append(facts, fact{group: "workload", name: "first to last arrival", value: digits.Seconds(last - first), size: last - first})
	}
	return facts
}
