package analysis

import (
	"bytes"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// simulated returns the recording of a workload under some settings, and how each request fared.
func simulated(t *testing.T, w *workload.Workload, settings map[string]string) (file recording, outcomes []sim.Outcome) {
	config, err := sim.Configure(w, sim.Options{Values: settings})
	must(t, err)
	s := sim.Simulation{Config: config, Workload: w, OnFinish: func(o sim.Outcome) { outcomes = append(outcomes, o) }}
	file = record(t, s.Header(), store.Options{}, func(emit func(*event.Event) error) error {
		_, err := s.Run(t.Context(), emit)
		return err
	})
	return file, outcomes
}

func TestRatesOfARangeWithALongQueue(t *testing.T) {
	w, err := workload.Generate("gen:bursts,bursts=1,size=300,spread=0,input=64,output=20", workload.Options{})
	must(t, err)
	file, outcomes := simulated(t, w, map[string]string{"max_num_seqs": "4", "num_blocks": "400"})
	within, finished := Range{4, 5}, 0
	for _, o := range outcomes {
		if o.End >= within.From && o.End <= within.To {
			finished++
		}
	}
	whole := file.analyze(t)
	steady := whole.Summary(Range{}).TokenThroughput
	for name, got := range map[string]Summary{
		"range": whole.Summary(within), "cut": cutOf(t, file, within).analyze(t).Summary(Range{}),
		// A recording that was attached, or cut by the first release, has no edges.
		"attached": attachedAt(t, file, within.From).analyze(t).Summary(Range{-100, within.To}),
	} {
		if finished < 10 || got.Completed != finished || !near(got.RequestRate, float64(finished)) || got.Range != within {
			t.Errorf("%s: %d completed at %v a second in %v, want %d", name, got.Completed, got.RequestRate, got.Range, finished)
		}
		if ratio := got.TokenThroughput / steady; !(ratio > 0.95 && ratio < 1.05) {
			t.Errorf("%s: %v tokens a second, in a steady run of %v", name, got.TokenThroughput, steady)
		}
	}
}

func TestAnObservedCutKeepsItsSlowRequest(t *testing.T) {
	s := cutOf(t, readFixture(t, "../testdata/figures/observed.jsonl"), Range{0.5, 1.5}).analyze(t).Summary(Range{})
	if s.Requests != 3 || s.E2E.Count != 3 || !near(s.E2E.Max, 2.354858-0.702173) || s.Duration != 1 || s.Completed != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestAbortedStreamsHaveNoEndToEndTime(t *testing.T) {
	s := readFixture(t, "../testdata/figures/aborted.jsonl").analyze(t).Summary(Range{})
	if s.E2E.Count != 1 || !near(s.E2E.Mean, 1.222035-0.008054) || s.Aborted != 2 || s.Completed != 1 || !near(s.HitRate, 3.0/7) {
		t.Errorf("got %+v", s)
	}
}

func TestFailedStreamsAreNotMisses(t *testing.T) {
	s := readFixture(t, "../testdata/figures/stalled.jsonl").analyze(t).Summary(Range{})
	if s.HitRate != 0.5 || s.HitsUnknown != 3 || s.Failed != 3 || s.PromptTokens != 192 || s.TTFT.Count != 6 || s.TPOT.Count != 3 {
		t.Errorf("got %+v", s)
	}
}

func TestStreamsWithNoCountHaveNoTPOT(t *testing.T) {
	file := readFixture(t, "../testdata/figures/aborted.jsonl")
	s := recording(bytes.Replace(file, []byte(`"generated":100`), []byte(`"generated":100,"uncounted":true`), 1)).analyze(t).Summary(Range{})
	if s.TPOT.Count != 0 || s.TokenThroughput.Known() || s.E2E.Count != 1 || !strings.Contains(strings.Join(s.Caveats, " "), "no count of tokens for 1 stream") {
		t.Errorf("got %+v", s)
	}
}
