package sim_test

import (
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

var rerunScenarios = flag.Uint64("rerun-scenarios", 20, "simulated recordings of each feature to rerun")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rerunFrom reruns a recording as cut from that time on. edit, which may be nil, can change each event.
func rerunFrom(t *testing.T, file []byte, from float64, edit func(*event.Event)) (a *experiment.Agreement, steps int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "simulated.jsonl")
	must(t, os.WriteFile(path, file, 0o666))
	r, err := store.Open(path)
	must(t, err)
	defer r.Close()
	rerun, err := experiment.NewRerun(r.Header, "")
	must(t, err)
	checker, err := state.NewChecker(r.Header, func(f state.Fault) { t.Errorf("%+v", f) })
	must(t, err)
	cut, err := store.NewCut(r.Header, from, math.Inf(1), func(e *event.Event) error {
		if _, scheduled := e.Payload.(*event.Schedule); scheduled {
			steps++
		}
		if edit != nil {
			edit(e)
			return rerun.Apply(e, r.Line())
		}
		return errors.Join(checker.Apply(e, r.Line()), rerun.Apply(e, r.Line()))
	})
	must(t, err)
	must(t, r.Each(cut.Write))
	rerun.Finish(r.Line())
	return &rerun.Agreement, steps
}

// TestRerunOfFeatures reruns simulated recordings whole, and from their middle, where part of the state is unknown.
func TestRerunOfFeatures(t *testing.T) {
	folder := t.TempDir()
	for _, feature := range sim.Features {
		var compared, skipped int
		for seed := range *rerunScenarios {
			file, summary := sim.Checked(t, sim.SimulationOf(t, sim.FeatureScenario(t, folder, feature, seed), workload.Options{}, nil))
			if a, steps := rerunFrom(t, file, math.Inf(-1), nil); a.Difference != nil || a.Refusal != "" || a.Compared != steps {
				t.Errorf("%s, seed %d, of %d steps: %s", feature, seed, steps, a.Verdict())
			}
			a, steps := rerunFrom(t, file, summary.Seconds/3, nil)
			if a.Difference != nil || a.Refusal != "" || a.Compared+a.Skipped != steps || (a.Skipped > 0) != (a.SkippedFor != "") {
				t.Errorf("%s, seed %d, of the last %d steps: %s", feature, seed, steps, a.Verdict())
			}
			compared, skipped = compared+a.Compared, skipped+a.Skipped
		}
		if t.Logf("%s: after a cut, %d steps are compared and %d skipped", feature, compared, skipped); compared < skipped {
			t.Errorf("%s: most steps after a cut were skipped", feature)
		}
	}
}

// TestRerunFindsFaultsInFeatures spoils one thing that only these engines have, and requires the rerun to name it.
func TestRerunFindsFaultsInFeatures(t *testing.T) {
	opsOf := func(e *event.Event) []event.Op {
		switch p := e.Payload.(type) {
		case *event.Schedule:
			return p.Ops
		case *event.Complete:
			return p.Ops
		}
		return nil
	}
	for _, c := range []struct {
		feature, want string
		spoil         func(*event.Event) bool
	}{
		{"mamba", "in group", func(e *event.Event) bool {
			for i, op := range opsOf(e) {
				if op.Kind == event.OpTable && op.Group > 0 && op.Count == 0 {
					opsOf(e)[i].Blocks = append(event.Blocks{0}, op.Blocks...)
					return true
				}
			}
			return false
		}},
		{"speculation", "computed tokens", func(e *event.Event) bool {
			for i, op := range opsOf(e) {
				if op.Kind == event.OpRewind && len(opsOf(e)) == 1 {
					opsOf(e)[i].Tokens++
					return true
				}
			}
			return false
		}},
		{"offload", "chunks of transfer", func(e *event.Event) bool {
			o, ok := e.Payload.(*event.Offload)
			if ok = ok && len(o.Started) > 0; ok {
				o.Started[0].Chunks[0].IDs[0].First += 1 << 40
			}
			return ok
		}},
		{"offload", "evicted from the CPU tier", func(e *event.Event) bool {
			o, ok := e.Payload.(*event.Offload)
			if ok = ok && len(o.Evicted) > 0; ok {
				o.Evicted = nil
			}
			return ok
		}},
	} {
		found := 0
		for seed := range uint64(6) {
			file, _ := sim.Checked(t, sim.SimulationOf(t, sim.FeatureScenario(t, t.TempDir(), c.feature, seed), workload.Options{}, nil))
			spoilt := false
			a, _ := rerunFrom(t, file, math.Inf(-1), func(e *event.Event) { spoilt = spoilt || c.spoil(e) })
			if !spoilt {
				continue
			}
			if found++; a.Difference == nil || !strings.Contains(a.Difference.What, c.want) {
				t.Errorf("%s, seed %d: want a difference with %q, and %s", c.feature, seed, c.want, a.Verdict())
			}
		}
		if found == 0 {
			t.Errorf("no scenario had anything to spoil for %q", c.want)
		}
	}
}
