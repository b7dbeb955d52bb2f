package analysis_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// The engine on which findings are provoked, simulated here and real in findings_vllm_test.go.
var baseSettings = map[string]string{
	"num_blocks": "300", "max_num_seqs": "16", "max_num_batched_tokens": "256", "max_model_len": "4096", "enable_prefix_caching": "true",
	"long_prefill_token_threshold": "0", "scheduling_policy": "priority",
}

const (
	stepMS  = 30
	tokenUS = 20
)

// provocation is a workload that should bring out one finding.
type provocation struct {
	kind     string
	settings map[string]string
	workload *workload.Workload
	mended   *workload.Workload // where the finding asks for another workload and not another setting
	also     []string           // other findings that it rightly brings out
}

// traffic builds a workload whose prompts are made of stretches: equal stretches hold equal tokens.
type traffic struct {
	workload.Workload
	fresh int
}

type stretch struct{ content, blocks int }

func (w *traffic) own(blocks int) stretch {
	w.fresh++
	return stretch{1000 + w.fresh, blocks}
}

func (w *traffic) send(at float64, output int, prompt ...stretch) {
	r := workload.Request{ID: "q" + strconv.Itoa(len(w.Requests)), Row: len(w.Requests), Arrival: at, OutputLength: output}
	for _, s := range prompt {
		for i := range s.blocks {
			r.HashIDs = append(r.HashIDs, workload.HashID(1000*s.content+i))
		}
	}
	r.InputLength = 16*len(r.HashIDs) - 8
	r.HashedTokens = r.InputLength
	w.Requests = append(w.Requests, r)
}

func repeat(n int, each func(w *traffic, i int)) *workload.Workload {
	w := &traffic{Workload: workload.Workload{Name: "provocation", HashBlockSize: 16}}
	for i := range n {
		each(w, i)
	}
	return &w.Workload
}

func burst(n, blocks, output int) *workload.Workload {
	return repeat(n, func(w *traffic, _ int) { w.send(0, output, w.own(blocks)) })
}

func documents(n, distinct int) *workload.Workload {
	return repeat(n, func(w *traffic, i int) { w.send(0.3*float64(i), 2, stretch{1 + i%distinct, 62}, w.own(1)) })
}

func provocations() []provocation {
	return []provocation{
		{kind: analysis.SeatBound, workload: burst(64, 1, 30)},
		{kind: analysis.BudgetBound, workload: burst(40, 31, 2)},
		{kind: analysis.PoolBound, workload: burst(15, 50, 40), also: []string{analysis.BudgetBound}},
		{kind: analysis.PreemptionStorm, workload: burst(30, 17, 110), also: []string{analysis.BudgetBound, analysis.PoolBound}},
		{kind: analysis.HeadOfLine, workload: repeat(2, func(w *traffic, i int) {
			w.send(2.5*float64(i), 2, w.own(250))
			for j := range 5 {
				w.send(2.5*float64(i)+0.08+0.03*float64(j), 2, w.own(2))
			}
		})},
		{kind: analysis.PriorityInversion, also: []string{analysis.SeatBound},
			workload: repeat(21, func(w *traffic, i int) {
				if i < 16 {
					w.send(0, 80, w.own(1))
					w.Requests[i].Priority = 10
				} else {
					w.send(0.1*float64(i-12), 2, w.own(1))
				}
			})},
		{kind: analysis.DecodeStall, settings: map[string]string{"max_num_batched_tokens": "16384", "max_model_len": "20000", "num_blocks": "3000"},
			workload: repeat(9, func(w *traffic, i int) {
				if i < 4 {
					w.send(0, 90, w.own(1))
				} else {
					w.send(0.8*float64(i-3), 1, w.own(900))
				}
			})},
		{kind: analysis.DuplicatePrefill, settings: map[string]string{"long_prefill_token_threshold": "64"}, also: []string{analysis.BudgetBound},
			workload: repeat(5, func(w *traffic, _ int) { w.send(0, 2, stretch{1, 50}, w.own(1)) })},
		{kind: analysis.CacheThrash, workload: documents(18, 6)},
		{kind: analysis.CachingOff, workload: documents(8, 2), settings: map[string]string{"enable_prefix_caching": "false"}},
		{
			kind:     analysis.PartEarly,
			workload: repeat(8, func(w *traffic, i int) { w.send(0.3*float64(i), 2, stretch{1, 3}, w.own(1), stretch{2, 60}) }),
			mended:   repeat(8, func(w *traffic, i int) { w.send(0.3*float64(i), 2, stretch{1, 3}, stretch{2, 60}, w.own(1)) }),
		},
	}
}

// healthy has shared prompts, some of them long, and arrivals that sometimes fall in the same step.
func healthy() *workload.Workload {
	return repeat(16, func(w *traffic, i int) { w.send(0.6*float64(i/2), 10, stretch{1, 8}, w.own(1+i*7%16)) })
}

func withSettings(changes ...map[string]string) map[string]string {
	settings := maps.Clone(baseSettings)
	for _, c := range changes {
		maps.Copy(settings, c)
	}
	return settings
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIn returns an engine with the step times of the lab's stand-in model.
func standIn(t *testing.T, w *workload.Workload, settings map[string]string) *sim.Config {
	t.Helper()
	config, err := sim.Configure(w, sim.Options{Values: settings})
	check(t, err)
	config.Cost = timing.Cost{Step: stepMS / 1e3, Token: tokenUS / 1e6}
	return config
}

func simulated(t *testing.T, w *workload.Workload, settings map[string]string) *analysis.Analysis {
	t.Helper()
	return run(t, w, standIn(t, w, settings))
}

func run(t *testing.T, w *workload.Workload, config *sim.Config) *analysis.Analysis {
	t.Helper()
	s := sim.Simulation{Config: config, Workload: w}
	a, err := analysis.New(s.Header())
	check(t, err)
	_, err = s.Run(t.Context(), a.Apply)
	check(t, err)
	return a
}

// advised returns the findings of a simulated run, with their trials.
func advised(t *testing.T, w *workload.Workload, settings map[string]string) (*analysis.Analysis, *experiment.Advice) {
	t.Helper()
	s := sim.Simulation{Config: standIn(t, w, settings), Workload: w}
	path := filepath.Join(t.TempDir(), "run.jsonl")
	file, err := os.Create(path)
	check(t, err)
	defer file.Close()
	writer, err := store.NewWriter(file, s.Header(), store.Options{})
	check(t, err)
	_, err = s.Run(t.Context(), writer.Write)
	check(t, errors.Join(err, writer.Close()))
	a := run(t, w, s.Config)
	return a, advise(t, a, path)
}

func advise(t *testing.T, a *analysis.Analysis, path string) *experiment.Advice {
	t.Helper()
	advice, err := experiment.NewAdviser(a, analysis.Range{}).Try(t.Context(), experiment.AdviceOptions{
		Prepare: func(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
			f, err := input.Open(path)
			check(t, err)
			defer f.Close()
			return experiment.ReadWhatIf(t.Context(), f, o)
		},
	})
	check(t, err)
	return advice
}

func finding(t *testing.T, a *analysis.Analysis, kind string) analysis.Finding {
	t.Helper()
	all := a.Findings(analysis.Range{})
	i := slices.IndexFunc(all, func(f analysis.Finding) bool { return f.Kind == kind })
	if i < 0 {
		t.Fatalf("no %s among %+v", kind, all)
	}
	if f := all[i]; !(f.Cost > 0) || a.Request(f.Link.Req) == nil || f.Link.Step == nil || f.Change != nil {
		t.Errorf("want a cost, a link to a request and a step, and no change before any trial: %+v", f)
	}
	return all[i]
}

// remedy returns what to run in order to follow the advice for the provoked finding.
func (p provocation) remedy(t *testing.T, advice *experiment.Advice) (*workload.Workload, map[string]string) {
	t.Helper()
	f := advice.Findings[slices.IndexFunc(advice.Findings, func(f experiment.AdvisedFinding) bool { return f.Kind == p.kind })]
	if (f.Change == nil) != (p.mended != nil) {
		t.Fatalf("the wrong kind of advice: %+v", f)
	}
	if f.Change == nil {
		return p.mended, nil
	}
	return p.workload, f.Prediction.Settings
}

// shiftOf returns how a finding's figure moved from one run to another.
func shiftOf(f analysis.Finding, from, to *analysis.Analysis) analysis.Shift {
	figures := analysis.Compare(from, to, analysis.Range{}).Figures
	return figures[slices.IndexFunc(figures, func(s analysis.Shift) bool { return s.Key == f.Figure.Key })]
}

func TestEachFindingNamesAChangeThatHelps(t *testing.T) {
	for _, p := range provocations() {
		t.Run(p.kind, func(t *testing.T) {
			a, advice := advised(t, p.workload, withSettings(p.settings))
			f := finding(t, a, p.kind)
			w, changes := p.remedy(t, advice)
			s := shiftOf(f, a, simulated(t, w, withSettings(p.settings, changes)))
			t.Logf("%s %s %v: %+v", f.Evidence, f.Advice, changes, s)
			if s.A != f.Figure.Value || s.Verdict != "better" {
				t.Errorf("%v moves %v to %+v", changes, f.Figure, s)
			}
			// The limits that a workload does not touch must not be blamed.
			for _, other := range a.Findings(analysis.Range{}) {
				if other.Kind != p.kind && !slices.Contains(p.also, other.Kind) {
					t.Errorf("also found: %+v", other)
				}
			}
		})
	}
}

func TestHealthyRunHasNoFindings(t *testing.T) {
	if all := simulated(t, healthy(), baseSettings).Findings(analysis.Range{}); len(all) > 0 {
		t.Errorf("found %+v", all)
	}
	for _, spec := range []string{"gen:chat", "gen:system-prompt", "gen:documents,rate=0.1", "gen:bursts,size=8"} {
		w, err := workload.Generate(spec, workload.Options{})
		check(t, err)
		config, err := sim.Configure(w, sim.Options{})
		check(t, err)
		if all := run(t, w, config).Findings(analysis.Range{}); len(all) > 0 {
			t.Errorf("%s: found %+v", spec, all)
		}
	}
}

func TestFindingsKeepToTheirRange(t *testing.T) {
	w := repeat(84, func(w *traffic, i int) { w.send(min(float64(i), 20), 30, w.own(1)) })
	a := simulated(t, w, baseSettings)
	if quiet, busy := a.Findings(analysis.Range{To: 19}), a.Findings(analysis.Range{From: 19, To: 30}); len(quiet) != 0 || len(busy) != 1 || busy[0].Link.Time < 20 {
		t.Errorf("before the burst: %+v; in it: %+v", quiet, busy)
	}
}

func TestOverloadIsNotHeadOfLineBlocking(t *testing.T) {
	w := repeat(2, func(w *traffic, i int) {
		for range 1 + 11*i { // one long prompt, and later a crowd of them
			w.send(5*float64(i), 2, w.own(250))
		}
		for range 5 {
			w.send(5*float64(i)+0.1, 2, w.own(2))
		}
	})
	a := simulated(t, w, withSettings(map[string]string{"num_blocks": "1000"}))
	blocking := func(f analysis.Finding) bool { return f.Kind == analysis.HeadOfLine }
	if !slices.ContainsFunc(a.Findings(analysis.Range{To: 4}), blocking) || slices.ContainsFunc(a.Findings(analysis.Range{}), blocking) {
		t.Errorf("want it only before the crowd: %+v", a.Findings(analysis.Range{}))
	}
}
