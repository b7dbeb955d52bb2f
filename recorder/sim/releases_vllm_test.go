//go:build vllm

package sim_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
	"github.com/kvreel/kvreel/recorder/workload"
)

// oneOfEachKind has a release for each row of the table in docs/reference/simulator.md.
const oneOfEachKind = "0.11.0,0.11.2,0.15.1,0.19.1,0.22.1,0.26.0,0.27.1,0.30.0,0.32.0,0.33.0,0.35.0"

// unservedVictimSeed gives the rare scenario that shows whether a release has SkipAfterUnservedVictim.
const unservedVictimSeed = 2710022

var (
	releases         = flag.String("releases", oneOfEachKind, `vLLM releases to test, with commas between, or "all"`)
	releaseScenarios = flag.Int("release-scenarios", 120, "random scenarios for each release")
	keepIn           = flag.String("keep", "", "leave each release's cases and recordings in this folder")
)

// TestVLLMReleases runs each release's real scheduler under the tap. The simulator must make the same log from the
// scenario alone, give the same causes for waiting, and agree with the recording at every step.
func TestVLLMReleases(t *testing.T) {
	for _, v := range chosenReleases(t) {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			if *keepIn != "" {
				folder = filepath.Join(*keepIn, v.String())
				must(t, os.MkdirAll(folder, 0o777))
			}
			cases := []string{sim.RandomScenario(t, folder, unservedVictimSeed, v)}
			for i := range *releaseScenarios - 1 { // each release has its own seeds, so that neighbours add to each other's test
				cases = append(cases, sim.RandomScenario(t, folder, uint64(v.Minor*100_000+v.Patch*10_000+i), v))
			}
			tested := tally{seen: map[string]bool{}}
			for _, outcome := range driveTapped(t, v, cases) {
				tested.judge(t, v, outcome)
			}
			t.Logf("%d scenarios agree (%d steps, %d preemptions); %d met the priority defect", tested.agreed, tested.steps, tested.preemptions, tested.defective)
			tested.requireVariety(t, v)
			compareFlags(t, v)
		})
	}
}

func chosenReleases(t *testing.T) (chosen []release.Version) {
	if *releases == "all" {
		return release.Known
	}
	for name := range strings.SplitSeq(*releases, ",") {
		v, ok := release.Parse(name)
		if !ok {
			t.Fatalf("-releases: %q is no version", name)
		}
		chosen = append(chosen, v)
	}
	return chosen
}

func recordingOf(casePath string) string {
	return strings.TrimSuffix(casePath, ".case.json") + ".jsonl.zst"
}

// driveTapped runs the cases through the real scheduler, and records each beside its file.
func driveTapped(t *testing.T, v release.Version, cases []string) []lab.Outcome {
	dir, err := os.MkdirTemp("", "tap") // t.TempDir's path may be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, tap.Install(dir))
	addr := filepath.Join(dir, "tap.sock")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	recorded := make(chan error, 1)
	go func() {
		var failures []error
		for _, path := range cases { // on after a failure, since each scheduler waits for its recorder
			failures = append(failures, recordNext(ctx, addr, recordingOf(path)))
		}
		recorded <- errors.Join(failures...)
	}()
	outcomes := lab.DriveWithEnv(t, v.String(), append(tap.Env(dir, addr, false), "KVREEL_TAP_WAIT=60"), cases...)
	for _, outcome := range outcomes {
		if outcome.Log == "" {
			t.Fatalf("vLLM refused %s: %s", outcome.Case, outcome.Error)
		}
	}
	select {
	case err = <-recorded:
	case <-time.After(time.Minute):
		err = errors.New("the tap did not start for every case")
	}
	must(t, err)
	return outcomes
}

// recordNext waits for a scheduler to start, and records it to its end.
func recordNext(ctx context.Context, addr, path string) error {
	conn, err := tap.Dial(ctx, addr, false)
	for ; err != nil; conn, err = tap.Dial(ctx, addr, false) {
		if ctx.Err() != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	defer conn.Close()
	var file bytes.Buffer
	writer, err := store.NewWriter(&file, conn.Header, store.Options{Compression: store.Zstd})
	if err != nil {
		return err
	}
	stream, err := tap.NewStream(conn.Header, conn.Attached, writer.Write)
	if err != nil {
		return err
	}
	if err := errors.Join(stream.Follow(ctx, conn), writer.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

// tally is what one release's scenarios have shown.
type tally struct {
	agreed, defective, steps, preemptions int
	seen                                  map[string]bool // as in "async priority"
}

func (y *tally) judge(t *testing.T, v release.Version, outcome lab.Outcome) {
	got := examine(t, recordingOf(outcome.Case))
	name, a := filepath.Base(outcome.Case), got.agreement
	if got.header.EngineVersion != v.String() || a.Rules != v.String() || a.Doubt != "" {
		t.Fatalf("%s is of vLLM %s, and was rerun as %+v", name, got.header.EngineVersion, a)
	}
	if v.HasPriorityDefect() && a.Difference != nil && a.Difference.Cause != "" && outcome.VictimWasScheduled+outcome.RunningSkipped > 0 {
		y.defective++
		return
	}
	switch {
	case a.Difference != nil || a.Refusal != "" || a.Compared != outcome.Steps:
		t.Errorf("%s, of %d steps: %s %s", name, outcome.Steps, a.Verdict(), a.Refusal)
		return
	case !outcome.Terminated:
		t.Errorf("vLLM did not finish %s: %s", name, outcome.Error)
		return
	case len(got.faults) > 0:
		t.Errorf("%s has faults, first %+v", name, got.faults[0])
	case got.unknownWaits > 0:
		t.Errorf("%s: %d requests waited for an unknown cause", name, got.unknownWaits)
	}
	sim.CompareWithLog(t, v.String(), outcome.Case, outcome.Log)
	compareStops(t, v, outcome.Case, got.stops)
	y.agreed, y.steps, y.preemptions = y.agreed+1, y.steps+outcome.Steps, y.preemptions+outcome.Preempted
	s := &got.header.Settings
	for kind, is := range map[string]bool{
		"pool-bound": slices.ContainsFunc(slices.Collect(maps.Values(got.stops)), func(stop event.Stop) bool { return stop.Reason == event.StopNoBlocks }),
		"preemption": outcome.Preempted > 0, "priority": s.Policy == "priority", "threshold": s.LongPrefillTokenThreshold > 0,
		"no chunking": !s.EnableChunkedPrefill, "no caching": !s.EnablePrefixCaching, "watermark": s.Watermark > 0,
	} {
		key := fmt.Sprintf("%s, async %t", kind, s.AsyncScheduling)
		y.seen[key] = y.seen[key] || is
	}
}

func (y *tally) requireVariety(t *testing.T, v release.Version) {
	for kind, seen := range y.seen {
		if !seen && (v.Has("watermark") || !strings.HasPrefix(kind, "watermark")) {
			t.Errorf("no scenario agreed that had %s", kind)
		}
	}
	if y.agreed < *releaseScenarios*3/4 {
		t.Errorf("only %d scenarios agreed", y.agreed)
	}
}

// examined is what check --simulate and report make of a recording.
type examined struct {
	header       *event.Header
	agreement    *experiment.Agreement
	faults       []state.Fault
	stops        map[int]event.Stop // by step; polls have none
	unknownWaits int
}

func examine(t *testing.T, path string) (x examined) {
	r, err := store.Open(path)
	must(t, err)
	defer r.Close()
	x.header, x.stops = r.Header, map[int]event.Stop{}
	checker, err := state.NewChecker(r.Header, func(f state.Fault) { x.faults = append(x.faults, f) })
	must(t, err)
	report, err := analysis.New(r.Header)
	must(t, err)
	x.agreement, err = experiment.RerunAlong(r, "", func(e *event.Event) error {
		if step, ok := e.Payload.(*event.Schedule); ok {
			x.stops[e.Step] = step.Stop
		}
		return errors.Join(checker.Apply(e, r.Line()), report.Apply(e))
	})
	must(t, err)
	for handle := 1; handle <= checker.State.Totals.Requests; handle++ {
		if slices.ContainsFunc(report.Request(handle).Life.Parts, func(p analysis.Part) bool { return p.Cause == analysis.CauseUnknown }) {
			x.unknownWaits++
		}
	}
	return x
}

// compareStops holds the causes that the tap saw to those that the simulator decides.
func compareStops(t *testing.T, v release.Version, casePath string, recorded map[int]event.Stop) {
	step := 0
	_, err := sim.SimulationOf(t, casePath, workload.Options{}, map[string]string{"rules": v.String()}).Run(t.Context(), func(e *event.Event) error {
		simulated, ok := e.Payload.(*event.Schedule)
		if !ok {
			return nil
		}
		if stop, seen := recorded[step]; seen && simulated.Stop != stop {
			return fmt.Errorf("at step %d the tap has %+v, and the simulator %+v", step, stop, simulated.Stop)
		}
		step++
		return nil
	})
	if err != nil {
		t.Errorf("%s: %v", filepath.Base(casePath), err)
	}
}

// compareFlags holds the table of flags to the place where the release's server declares them.
func compareFlags(t *testing.T, v release.Version) {
	home := filepath.Dir(lab.ModelDir(v.String()))
	pattern := filepath.Join(filepath.Dir(home), "releases", v.String(), "vllm/engine/arg_utils.py")
	if slices.Contains(lab.Versions, v.String()) {
		pattern = filepath.Join(home, "env/lib/python3.*/site-packages/vllm/engine/arg_utils.py")
	}
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	source, err := os.ReadFile(paths[0])
	must(t, err)
	for _, name := range release.Flags() {
		declared := bytes.Contains(source, []byte(`"--`+strings.ReplaceAll(name, "_", "-")+`"`))
		if declared != v.Has(name) {
			t.Errorf("that the server has %s is %t, and the table says otherwise", name, declared)
		}
	}
}
