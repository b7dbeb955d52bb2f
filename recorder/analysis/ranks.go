package analysis

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
)

// SameRun reports whether the recordings are different ranks of one run. NewRun also takes several files of one engine.
func SameRun(all []*Analysis) bool {
	headers := make([]*event.Header, len(all))
	for i, a := range all {
		headers[i] = a.Header()
	}
	return fleet.OneRun(headers) && len(fleet.Engines(headers)) == len(headers)
}

// Imbalance shows how evenly a run's work fell on its data-parallel ranks.
type Imbalance struct {
	Ranks   []int    `json:"ranks"` // in the order given
	Figures []Spread `json:"figures"`
	Text    string   `json:"text"`
}

// Spread is one figure of each rank.
type Spread struct {
	Key    string   `json:"key"`
	Label  string   `json:"label"`
	Unit   string   `json:"unit"`
	Values []Number `json:"values"`
	Ratio  Number   `json:"max_over_mean"` // 1 is even
}

// Balance returns the imbalance of some ranks in a range of their common clock.
func Balance(ranks []*Analysis, within Range) Imbalance {
	m := Imbalance{Figures: []Spread{
		{Key: "computed_tokens", Label: "Tokens computed", Unit: UnitCount},
		{Key: "requests", Label: "Requests", Unit: UnitCount},
		{Key: "prompt_tokens", Label: "Prompt tokens", Unit: UnitCount},
		{Key: "generated_tokens", Label: "Generated tokens", Unit: UnitCount},
		{Key: "busy_s", Label: "Time in steps", Unit: UnitSeconds},
		{Key: query.KeyHitRate, Label: "Hit rate", Unit: UnitShare},
		{Key: query.KeyPreemptions, Label: "Preemptions", Unit: UnitCount},
		{Key: "peak_waiting", Label: "Most waiting", Unit: UnitCount},
		{Key: "peak_pool_usage", Label: "Most of the pool in use", Unit: UnitShare},
		{Key: query.KeyMeanTTFT, Label: "TTFT, mean", Unit: UnitSeconds},
		{Key: "ttft_p99_s", Label: "TTFT, p99", Unit: UnitSeconds},
	}}
	for _, a := range ranks {
		s := a.Summary(within)
		var tokens, busy Number
		for step, seconds := range query.Scheduled(a.history, a.history.Asked(history.Range(within))) {
			tokens += Number(step.Tokens)
			if seconds > 0 {
				busy += Number(seconds)
			}
		}
		if a.history.Observed() {
			tokens, busy = Unknown(), Unknown()
		}
		m.Ranks = append(m.Ranks, a.history.Header.Rank)
		for i, v := range []Number{
			tokens, Number(s.Requests), Number(s.PromptTokens), Number(s.GeneratedTokens), busy,
			s.HitRate, s.Preemptions, s.PeakWaiting, s.PeakUsage, s.TTFT.Mean, s.TTFT.P99,
		} {
			m.Figures[i].Values = append(m.Figures[i].Values, v)
		}
	}
	if len(ranks) == 0 {
		return m
	}
	for i := range m.Figures {
		f := &m.Figures[i]
		var sum Number
		for _, v := range f.Values {
			sum += v
		}
		f.Ratio = ratio(slices.Max(f.Values)*Number(len(ranks)), sum)
	}
	if work := m.Figures[0]; work.Ratio.Known() {
		m.Text = fmt.Sprintf("Rank %d computed the most tokens: %.2f times the mean.", m.Ranks[slices.Index(work.Values, slices.Max(work.Values))], work.Ratio)
	} else {
		m.Text = "The recordings show no tokens computed."
	}
	if total := ranks[0].history.Header.Ranks; total > len(ranks) {
		m.Text += fmt.Sprintf(" These are %d of the run's %d ranks.", len(ranks), total)
	}
	return m
}
