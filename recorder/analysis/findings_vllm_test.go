//go:build vllm

package analysis_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/replay"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
	"github.com/kvreel/kvreel/recorder/workload"
)

// engines runs workloads on real servers, one at a time, and keeps a server for as long as its settings are wanted.
type engines struct {
	t      *testing.T // owns the servers
	dir    string
	flags  []string
	server *lab.Server
	runs   int64
}

func newEngines(t *testing.T) *engines {
	dir, err := os.MkdirTemp("", "tap") // t.TempDir may be too long for a socket
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, tap.Install(dir))
	return &engines{t: t, dir: dir}
}

func flagsFor(settings map[string]string) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		flag := strings.ReplaceAll(strings.Replace(name, "num_blocks", "num_gpu_blocks_override", 1), "_", "-")
		switch value := settings[name]; value {
		case "true":
			flags = append(flags, "--"+flag)
		case "false":
			flags = append(flags, "--no-"+flag)
		default:
			flags = append(flags, "--"+flag, value)
		}
	}
	return flags
}

// run returns the analysis of a recording of the workload, and the recording's path. Each run has tokens of its own.
func (e *engines) run(w *workload.Workload, settings map[string]string) (*analysis.Analysis, string) {
	t, socket := e.t, filepath.Join(e.dir, "tap.sock")
	if flags := flagsFor(settings); !slices.Equal(flags, e.flags) {
		if e.server != nil {
			e.server.Stop()
		}
		env := append(tap.Env(e.dir, socket, false), fmt.Sprint("NOGPU_STEP_MS=", stepMS), fmt.Sprint("NOGPU_TOKEN_US=", tokenUS))
		e.server, e.flags = lab.Start(t, "0.35.0", env, flags...), flags
		e.run(burst(2, 1, 2), settings) // a server's first requests are slow
	}
	e.runs++
	path := filepath.Join(e.dir, fmt.Sprintf("%d.jsonl", e.runs))
	session, err := replay.Open(t.Context(), replay.Target{BaseURL: e.server.URL + "/v1", Attach: []string{socket}, Recording: path})
	check(t, err)
	defer session.Close()
	run, err := session.Replay(t.Context(), &replay.Trace{Workload: w, Seed: e.runs, BlockSize: 16})
	check(t, err)
	check(t, run.Err())
	session.Close()

	r, err := store.Open(path)
	check(t, err)
	defer r.Close()
	a, err := analysis.New(r.Header)
	check(t, err)
	check(t, r.Each(a.Apply))
	return a, path
}

func predict(t *testing.T, path string, p provocation, changes map[string]string) *analysis.Analysis {
	if changes == nil { // a what-if keeps the recording's prompts, so other prompts go to the simulator itself
		return simulated(t, p.mended, withSettings(p.settings))
	}
	f, err := input.Open(path)
	check(t, err)
	defer f.Close()
	whatIf, err := experiment.ReadWhatIf(t.Context(), f, experiment.WhatIfOptions{})
	check(t, err)
	trial, err := whatIf.Trial(changes)
	check(t, err)
	a, err := analysis.New(trial.Header())
	check(t, err)
	_, err = trial.Run(t.Context(), a.Apply, nil)
	check(t, err)
	return a
}

// TestVLLMFindings provokes each finding on a real server and follows its advice. With -v it prints the table in
// docs/reference/advice.md. The stand-in model's steps are long, so that a busy machine cannot undo an improvement.
func TestVLLMFindings(t *testing.T) {
	e := newEngines(t)
	if a, _ := e.run(healthy(), baseSettings); len(a.Findings(analysis.Range{})) > 0 {
		t.Errorf("a healthy run has %+v", a.Findings(analysis.Range{}))
	}
	type trial struct {
		finding           analysis.Finding
		before            *analysis.Analysis
		predicted         analysis.Shift
		workload          *workload.Workload
		changes, settings map[string]string
	}
	// Runs go in order of their flags, so that those with the same settings share a server.
	byFlags := func(x, y map[string]string) int { return slices.Compare(flagsFor(x), flagsFor(y)) }
	all := provocations()
	slices.SortStableFunc(all, func(x, y provocation) int {
		return cmp.Or(len(x.settings)-len(y.settings), byFlags(x.settings, y.settings))
	})
	var trials []trial
	for _, p := range all {
		before, path := e.run(p.workload, withSettings(p.settings))
		f := finding(t, before, p.kind)
		w, changes := p.remedy(t, advise(t, before, path))
		unchanged := simulated(t, p.workload, withSettings(p.settings)) // a simulation is judged only against another
		if changes != nil {
			unchanged = predict(t, path, p, map[string]string{})
		}
		trials = append(trials, trial{f, before, shiftOf(f, unchanged, predict(t, path, p, changes)), w, changes, withSettings(p.settings, changes)})
	}
	// The simulator has no such interval, so the finding only names the flag.
	throttled := repeat(6, func(w *traffic, i int) { w.send(0.3*float64(i), 80-10*i, w.own(2)) })
	before, _ := e.run(throttled, withSettings(map[string]string{"prefill_schedule_interval": "20"}))
	trials = append(trials, trial{finding: finding(t, before, analysis.HeldBack), before: before, workload: throttled, settings: baseSettings})

	slices.SortStableFunc(trials, func(x, y trial) int { return byFlags(x.settings, y.settings) })
	for _, p := range trials {
		after, _ := e.run(p.workload, p.settings)
		f := p.finding
		measured := shiftOf(f, p.before, after)
		t.Logf("| %s | %v | %s | %s | %s | %s |", f.Title, p.changes, f.Figure.Label,
			measured.A.Format(f.Figure.Unit), p.predicted.B.Format(f.Figure.Unit), measured.B.Format(f.Figure.Unit))
		if measured.Verdict != "better" || f.Kind != analysis.HeldBack && p.predicted.Verdict != "better" {
			t.Errorf("%s: measured %+v, predicted %+v", f.Kind, measured, p.predicted)
		}
	}
}

// TestVLLMConnector uses vLLM's own DecodeBenchConnector, which supplies all of a prompt but its last token.
func TestVLLMConnector(t *testing.T) {
	w := repeat(2, func(w *traffic, i int) { w.send(float64(i), 2, stretch{1, 4}, w.own(9)) })
	a, _ := newEngines(t).run(w, withSettings(map[string]string{"kv_transfer_config": `{"kv_connector":"DecodeBenchConnector","kv_role":"kv_both"}`}))
	var got []string
	for _, row := range a.Requests(analysis.TableQuery{}).Rows {
		for _, class := range a.Request(row.Req).Prompt {
			got = append(got, fmt.Sprint(class.Tokens, " ", class.Class))
		}
	}
	if want := []string{"199 loaded", "1 rule", "64 hit", "135 loaded", "1 rule"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if s := a.Summary(analysis.Range{}); s.CachedPromptTokens != 64 || s.LoadedPromptTokens != 334 || s.Client.TTFT.Count != 2 {
		t.Errorf("the summary is %+v", s)
	}
}
