package slide

import (
	"maps"
	"slices"
	"strings"
)

// The parts of the picture Pool that are single figures among its Counts, besides Hits.
const (
	Running     = "running"
	Evictions   = "evictions"
	Preemptions = "preemptions"
)

// The parts of the picture Time.
const (
	Answer = "answer" // the sentence
	Causes = "causes"
	Prompt = "prompt"
)

// Cause names what the picture Time has of one analysis.Cause.
func Cause(cause string) string { return "cause:" + cause }

// PromptClass names what the picture Time has of one analysis.Class.
func PromptClass(class string) string { return "prompt:" + class }

// The parts of the picture Chart.
const (
	Plot     = "plot"
	Value    = "value" // at the playhead
	Playhead = "playhead"
	Range    = "range" // the selected one
	Peak     = "peak"  // the highest value in sight
)

// The charts, as view.View.Chart names them.
const (
	ChartTTFT       = "ttft"
	ChartRequests   = "requests"
	ChartPool       = "pool"
	ChartHits       = "hits"
	ChartEvictions  = "evictions"
	ChartThroughput = "throughput"
	ChartArrivals   = "arrivals"
	ChartTokens     = "tokens"
	ChartSteps      = "steps"
)

// NamedChart is some lines of an analysis.Series that share their axes.
type NamedChart struct {
	Name, Title string
	Keys        []string // of its lines
}

// Charts lists the charts. The first is the usual one.
var Charts = []NamedChart{
	{ChartTTFT, "Time to first token", []string{"ttft_p50_s", "ttft_max_s"}},
	{ChartRequests, "Requests", []string{"running", "waiting"}},
	{ChartPool, "Block pool", []string{"pool_usage"}},
	{ChartHits, "Hit rate", []string{"hit_rate"}},
	{ChartEvictions, "Evictions", []string{"evictions_per_s"}},
	{ChartThroughput, "Throughput", []string{"generated_tokens_per_s"}},
	{ChartArrivals, "Arrivals", []string{"arrivals_per_s"}},
	{ChartTokens, "Tokens computed", []string{"computed_tokens_per_s"}},
	{ChartSteps, "Step time", []string{"step_mean_s", "step_max_s"}},
}

// FindChart returns the chart of that name, the usual one for "", or nil.
func FindChart(name string) *NamedChart {
	if i := slices.IndexFunc(Charts, func(c NamedChart) bool { return c.Name == name || name == "" }); i >= 0 {
		return &Charts[i]
	}
	for i := range featureCharts {
		if featureCharts[i].Name == name {
			return &featureCharts[i].NamedChart
		}
	}
	return nil
}

// The parts of the picture Change.
const (
	Flags   = "flags"
	Figures = "figures"
	Worse   = "worse" // the figures that got worse
)

// Figure names one figure of the picture Change, by its key in a comparison.
func Figure(key string) string { return "figure:" + key }

// Try writes settings as view.View.Try has them.
func Try(settings map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, name+"="+settings[name])
	}
	return strings.Join(pairs, ",")
}

// Settings reads what Try writes. A name with no value gets an empty one, which the simulator refuses by name.
func Settings(try string) map[string]string {
	settings := map[string]string{}
	for pair := range strings.SplitSeq(try, ",") {
		if name, value, _ := strings.Cut(pair, "="); strings.TrimSpace(pair) != "" {
			settings[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return settings
}
