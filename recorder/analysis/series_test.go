package analysis

import (
	"math"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

func TestTheCachesSeriesAgreeWithTheSummaryAndTheState(t *testing.T) {
	w, err := workload.Load("gen:chat,sessions=12,turns=3,rate=5,think=1,output=20", workload.Options{})
	must(t, err)
	config, err := sim.Configure(w, sim.Options{Values: map[string]string{"num_blocks": "150", "max_model_len": "2000"}})
	must(t, err)
	run := sim.Simulation{Config: config, Workload: w}
	a, err := New(run.Header())
	must(t, err)
	folded, err := state.New(run.Header())
	must(t, err)
	var evictedAt []float64
	_, err = run.Run(t.Context(), func(e *event.Event) error {
		must(t, folded.Apply(e))
		for len(evictedAt) < folded.Totals.Evictions {
			evictedAt = append(evictedAt, e.Time)
		}
		return a.Apply(e)
	})
	must(t, err)

	series, lines := a.Series(Range{}, 7), map[string][]Number{}
	for _, line := range series.Lines {
		lines[line.Key] = line.Values
	}
	if len(evictedAt) == 0 || len(lines["hit_rate"]) != 7 {
		t.Fatalf("there are %d evictions, and the hit rates %v", len(evictedAt), lines["hit_rate"])
	}
	for i, got := range lines["hit_rate"] {
		bucket := Range{series.From + float64(i)*series.Width, series.From + float64(i+1)*series.Width}
		if want := a.Summary(bucket).HitRate; got.Known() != want.Known() || (got.Known() && got != want) {
			t.Errorf("in %v the hit rate is %v, and its summary has %v", bucket, got, want)
		}
		want := 0.0
		for _, at := range evictedAt {
			if bucket.From <= at && at < bucket.To {
				want++
			}
		}
		if got := float64(lines["evictions_per_s"][i]) * series.Width; math.Abs(got-want) > 1e-6 {
			t.Errorf("in %v, %g blocks are evicted, and the state counts %g", bucket, got, want)
		}
	}
}
