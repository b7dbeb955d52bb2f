package experiment

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
)

// whatIfOfRun records a trial as if real engines had run it, and reads the files back, last first.
func whatIfOfRun(t *testing.T, trial *Trial, edit func(*event.Header)) *WhatIf {
	t.Helper()
	headers := trial.simulation().Headers()
	files, writers, emits := make([]bytes.Buffer, len(headers)), []*store.Writer{}, []sim.Emit{}
	for i, h := range headers {
		h.Source, h.Rules, h.Timing, h.Tap, h.Replica.Routing = event.Recorded, "", "", 4, ""
		edit(h)
		w := orFatal(store.NewWriter(&files[i], h, store.Options{}))(t)
		writers, emits = append(writers, w), append(emits, w.Write)
	}
	_, err := trial.RunReplicas(t.Context(), emits, nil)
	for _, w := range writers {
		orFatal(0, errors.Join(err, w.Close()))(t)
	}
	return orFatal(ReadRunWhatIf(t.Context(), "run", len(files), func(yield func(*input.File, error) bool) {
		for i := range slices.Backward(files) {
			if !yield(input.NewReader("file", &files[i])) {
				return
			}
		}
	}, WhatIfOptions{}))(t)
}

func TestWhatIfOnARunPredictsOtherRouting(t *testing.T) {
	recorded := map[string]string{replicasSetting: "3", routingSetting: "random", "max_concurrency": "24", "follow_turns": "true"}
	w := whatIfOfRun(t, onOddHardware(t, recorded), func(*event.Header) {})
	if !w.Fidelity.Close || !strings.Contains(w.Fidelity.Verdict, "reproduce this run's") || w.Workload.Clients.MaxConcurrency != 24 {
		t.Errorf("got %+v, with %v", w.Fidelity, w.Workload.Clients)
	}
	if knobs := orFatal(w.Knobs())(t); knobs[0].Value != "3" || knobs[1].Value != recordedRouting {
		t.Errorf("the knobs are %+v", knobs)
	}
	unchanged := figuresOf(t, w, nil)
	for _, changes := range []map[string]string{
		{routingSetting: "cache_aware", "balance_abs_threshold": "4"},
		{routingSetting: "power_of_two", replicasSetting: "6"},
		{replicasSetting: "1"},
	} {
		got := figuresOf(t, w, changes)
		for name, value := range recorded {
			if changes[name] == "" {
				changes[name] = value
			}
		}
		want := orFatal(onOddHardware(t, changes).Run(t.Context(), nil, nil))(t)
		checkNear(t, "the mean end-to-end time", got.E2E.Mean, want.E2E.Mean, 0.05)
		checkNear(t, "the hit rate", got.HitRate, want.HitRate, 0.08)
		if len(got.Replicas) != len(want.Replicas) || got.E2E == unchanged.E2E {
			t.Errorf("%v gives %+v", changes, got)
		}
	}
	more := orFatal(w.Trial(map[string]string{replicasSetting: "4"}))(t).Headers()
	if len(more) != 4 || !strings.Contains(more[3].Note, "the 4 replicas are behind round_robin") {
		t.Errorf("got %d headers; %s", len(more), more[0].Note)
	}
}

func TestWhatIfOnEnginesThatDiffer(t *testing.T) {
	trial := orFatal(generatedWhatIf(t, "gen:chat,sessions=6,turns=2,output=10", tightEngine).Trial(map[string]string{replicasSetting: "2"}))(t)
	w := whatIfOfRun(t, trial, func(h *event.Header) {
		h.Settings.MaxNumSeqs += h.Rank
		h.Replica.Hashing = event.Hashing{Scheme: 1 + h.Rank, RandomSeed: true}
	})
	knobs := orFatal(w.Knobs())(t)
	if knobs[0].Setting != "num_blocks" || knobs[0].Value != "300" || knobs[1].Value != "" {
		t.Errorf("it offers other routing, or one engine's seats as everyone's: %+v", knobs)
	}
	_, err := w.Trial(map[string]string{routingSetting: "cache_aware"})
	if !errors.Is(err, sim.ErrUnsupported) || !w.Fidelity.Close || !strings.Contains(strings.Join(w.Notes, " "), "PYTHONHASHSEED=0") {
		t.Errorf("got %v, %+v and %q", err, w.Fidelity, w.Notes)
	}
}
