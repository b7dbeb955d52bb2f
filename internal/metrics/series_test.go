package metrics

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"

	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/internal/tally"
	"github.com/kvreel/kvreel/internal/totals"
)

// page returns the lines of a scrape, without comments, and holds their names to Prometheus's conventions.
func page(t *testing.T, collect func(series)) (lines []string) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(series{out: out}) }))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			t.Fatal(err)
		}
	}
	for line := range strings.Lines(text.String()) {
		if name, ours := strings.CutPrefix(line, "kvreel_"); ours {
			lines = append(lines, strings.TrimSpace(name))
		}
	}
	return lines
}

func TestEachFigureHasItsName(t *testing.T) {
	e := tally.Engine{
		Name: "é.1", Attached: true, OutOfSight: 1.5, History: 2.5, Pool: &tally.Pool{InUse: 3, Cached: 4, Empty: 5},
		Totals: totals.Totals{
			Requests: 6, Endings: map[string]int{"aborted": 7}, FirstTokens: 8, TTFTSeconds: map[string]float64{"behind": 9.5},
			PromptTokens: map[string]int{"hit": 10, "rule": 0}, Preemptions: 11, RecomputedTokens: 12, PreemptionSeconds: 13.5,
			UncostedPreemptions: 14, EvictedUnknownAge: 15, Gaps: 16,
		},
	}
	e.EvictedAge.Add(3, 2)
	e.EvictedAge.Add(1e5, 1)
	stats := saved.Stats{Saved: map[string]int{"ttft": 17}, HeldBack: map[string]int{"ttft": 18}, Failed: 19, FolderBytes: 20, BudgetBytes: 21}
	want := `blocks{engine="é.1",state="cached"} 4
blocks{engine="é.1",state="empty"} 5
blocks{engine="é.1",state="in_use"} 3
cache_history_seconds{engine="é.1"} 2.5
engine_attached{engine="é.1"} 1
evicted_block_age_seconds_bucket{engine="é.1",le="0.1"} 0
evicted_block_age_seconds_bucket{engine="é.1",le="0.3"} 0
evicted_block_age_seconds_bucket{engine="é.1",le="1"} 0
evicted_block_age_seconds_bucket{engine="é.1",le="3"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="10"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="30"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="60"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="120"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="300"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="600"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="1800"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="3600"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="14400"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="86400"} 2
evicted_block_age_seconds_bucket{engine="é.1",le="+Inf"} 3
evicted_block_age_seconds_sum{engine="é.1"} 100006
evicted_block_age_seconds_count{engine="é.1"} 3
evicted_blocks_of_unknown_age_total{engine="é.1"} 15
first_tokens_total{engine="é.1"} 8
gaps_total{engine="é.1"} 16
out_of_sight_seconds_total{engine="é.1"} 1.5
preemption_lost_seconds_total{engine="é.1"} 13.5
preemptions_total{engine="é.1"} 11
prompt_tokens_total{class="hit",engine="é.1"} 10
prompt_tokens_total{class="rule",engine="é.1"} 0
recomputed_tokens_total{engine="é.1"} 12
requests_ended_total{ending="aborted",engine="é.1"} 7
requests_total{engine="é.1"} 6
save_budget_bytes 21
save_failures_total 19
saved_bytes 20
saves_held_back_total{trigger="ttft"} 18
saves_total{trigger="ttft"} 17
ttft_seconds_total{cause="behind",engine="é.1"} 9.5
uncosted_preemptions_total{engine="é.1"} 14
writing{engine="é.1"} 0`
	got := page(t, func(s series) {
		s.engine(e, false)
		s.saves(stats)
	})
	if diff := cmp.Diff(strings.Split(want, "\n"), got); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownGaugesAreAbsent(t *testing.T) {
	got := strings.Join(page(t, func(s series) { s.engine(tally.Engine{Name: "a", History: math.NaN()}, true) }), "\n")
	if strings.Contains(got, "blocks{") || strings.Contains(got, "history") || !strings.Contains(got, `engine_attached{engine="a"} 0`) {
		t.Error(got)
	}
}
