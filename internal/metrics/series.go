package metrics

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/internal/tally"
	"github.com/kvreel/kvreel/internal/totals"
)

// series gives figures their names in Prometheus, for one scrape. Dashboards and alerts depend on those names.
type series struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels // on every series
}

func (s series) awaited(engines int) {
	s.gauge("engines_awaited", "Engines that have not been recorded yet, and so have no series.", float64(engines))
}

func (s series) engine(e tally.Engine, writing bool) {
	s.labels = prometheus.Labels{"engine": e.Name}
	s.requests(e)
	s.cache(e)
	s.sight(e, writing)
}

func (s series) requests(e tally.Engine) {
	s.counter("requests_total", "Requests that reached the scheduler, or were there on attaching.", float64(e.Requests))
	split(s, prometheus.CounterValue, "requests_ended_total", "Requests that are over, by how they ended.", "ending", e.Endings)
	s.counter("first_tokens_total", "Requests whose time to the first token is known.", float64(e.FirstTokens))
	split(s, prometheus.CounterValue, "ttft_seconds_total", "Time to the first token by cause, counted when that token comes.", "cause", e.TTFTSeconds)

	s.counter("preemptions_total", "Times that a running request was preempted.", float64(e.Preemptions))
	s.counter("preemption_lost_seconds_total", "Time until preempted requests were back where they had been.", e.PreemptionSeconds)
	s.counter("recomputed_tokens_total", "Tokens computed twice because of preemption.", float64(e.RecomputedTokens))
	s.counter("uncosted_preemptions_total", "Preemptions whose cost is unknown, and left out of the lost seconds and tokens.", float64(e.UncostedPreemptions))
}

func (s series) cache(e tally.Engine) {
	split(s, prometheus.CounterValue, "prompt_tokens_total", "Prompt tokens by why they hit or missed the prefix cache, at the first admission.", "class", e.PromptTokens)
	s.histogram("evicted_block_age_seconds", "Time from a block's last release to its eviction.", e.EvictedAge)
	s.counter("evicted_blocks_of_unknown_age_total", "Evicted blocks that were last released out of the recorder's sight.", float64(e.EvictedUnknownAge))
	if e.Pool != nil {
		states := map[string]int{"in_use": e.Pool.InUse, "cached": e.Pool.Cached, "empty": e.Pool.Empty}
		split(s, prometheus.GaugeValue, "blocks", "KV blocks: held, free with contents that a prompt could hit, and empty.", "state", states)
	}
}

// sight says how much of the engine the recorder sees, and whether that reaches the disk.
func (s series) sight(e tally.Engine, writing bool) {
	s.flag("engine_attached", "1 while the recorder is connected to the engine's tap.", e.Attached)
	s.flag("writing", "0 while the engine's recording cannot be written, as on a full disk.", writing)
	s.counter("gaps_total", "Times that events were lost.", float64(e.Gaps))
	s.counter("out_of_sight_seconds_total", "Time spent in gaps, or with the engine lost.", e.OutOfSight)
	s.gauge("cache_history_seconds", "How far back the recorder knows what the prefix cache held.", e.History)
}

func (s series) saves(stats saved.Stats) {
	split(s, prometheus.CounterValue, "saves_total", "Recordings saved, by trigger.", "trigger", stats.Saved)
	split(s, prometheus.CounterValue, "saves_held_back_total", "Triggers that made no save, since their storm had one.", "trigger", stats.HeldBack)
	s.counter("save_failures_total", "Tries that left no save.", float64(stats.Failed))
	s.gauge("saved_bytes", "Size of the saves that count against the budget.", float64(stats.FolderBytes))
	s.gauge("save_budget_bytes", "The most that saves may take.", float64(stats.BudgetBytes))
}

func (s series) describe(name, help string, label ...string) *prometheus.Desc {
	return prometheus.NewDesc("kvreel_"+name, help, label, s.labels)
}

func (s series) counter(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.CounterValue, value)
}

// gauge leaves out a value that is unknown (NaN).
func (s series) gauge(name, help string, value float64) {
	if !math.IsNaN(value) {
		s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value)
	}
}

func (s series) flag(name, help string, on bool) {
	value := 0.0
	if on {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s series) histogram(name, help string, h totals.Histogram) {
	buckets := map[float64]uint64{}
	for i, bound := range totals.AgeBounds {
		buckets[bound] = uint64(h.AtMost[i])
	}
	s.out <- prometheus.MustNewConstHistogram(s.describe(name, help), uint64(h.Count), h.Sum, buckets)
}

// split makes a series for each key, which becomes the value of the label.
func split[N int | float64](s series, kind prometheus.ValueType, name, help, label string, values map[string]N) {
	desc := s.describe(name, help, label)
	for key, value := range values {
		s.out <- prometheus.MustNewConstMetric(desc, kind, float64(value), key)
	}
}
