package analysis_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/workload"
)

// The engine on which findings are provoked, simulated here and real in findings_vllm_test.go.
var baseSettings = map[string]string{
	"num_blocks": "300", "max_num_seqs": "16", "max_num_batched_tokens": "256", "max_model_len": "4096", "enable_prefix_caching": "true",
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
		{ // where the GPU is the limit, one of two replicas gets half of the requests
			kind: analysis.BudgetBound, workload: burst(40, 125, 4), mended: burst(20, 125, 4),
			settings: map[string]string{"max_num_batched_tokens": "4096", "num_blocks": "3000"},
		},
		{kind: analysis.PoolBound, workload: burst(15, 50, 40), also: []string{analysis.BudgetBound}},
		{kind: analysis.PreemptionStorm, workload: burst(30, 17, 110), also: []string{analysis.BudgetBound, analysis.PoolBound}},
		{kind: analysis.HeadOfLine, workload: repeat(2, func(w *traffic, i int) {
			w.send(2.5*float64(i), 2, w.own(250))
			for j := range 5 {
				w.send(2.5*float64(i)+0.08+0.03*float64(j), 2, w.own(2))
			}
		})},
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

func simulated(t *testing.T, w *workload.Workload, settings map[string]string) *analysis.Analysis {
	t.Helper()
	config, err := sim.Configure(w, sim.Options{Values: settings})
	check(t, err)
	config.Cost = timing.Cost{Step: stepMS / 1e3, Token: tokenUS / 1e6}
	return run(t, w, config)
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

func finding(t *testing.T, a *analysis.Analysis, kind string) analysis.Finding {
	t.Helper()
	all := a.Findings(analysis.Range{})
	i := slices.IndexFunc(all, func(f analysis.Finding) bool { return f.Kind == kind })
	if i < 0 {
		t.Fatalf("no %s among %+v", kind, all)
	}
	if f := all[i]; !(f.Cost > 0) || a.Request(f.Link.Req) == nil || f.Link.Step == nil {
		t.Errorf("want a cost and a link to a request and a step: %+v", f)
	}
	return all[i]
}

// remedy returns what to run in order to follow a finding's advice.
func (p provocation) remedy(t *testing.T, f analysis.Finding) (*workload.Workload, map[string]string) {
	if (f.Change == nil) != (p.mended != nil) {
		t.Fatalf("the wrong kind of advice: %+v", f)
	}
	if f.Change == nil {
		return p.mended, nil
	}
	return p.workload, map[string]string{f.Change.Setting: f.Change.Value}
}

// shiftOf returns how a finding's figure moved from one run to another.
func shiftOf(f analysis.Finding, from, to *analysis.Analysis) analysis.Shift {
	figures := analysis.Compare(from, to, analysis.Range{}).Figures
	return figures[slices.IndexFunc(figures, func(s analysis.Shift) bool { return s.Key == f.Figure.Key })]
}

func TestEachFindingNamesAChangeThatHelps(t *testing.T) {
	for _, p := range provocations() {
		t.Run(p.kind, func(t *testing.T) {
			a := simulated(t, p.workload, withSettings(p.settings))
			f := finding(t, a, p.kind)
			w, changes := p.remedy(t, f)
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

func TestAdviceKnowsTheNextLimit(t *testing.T) {
	// Sixteen of these fill four fifths of the pool, so twice as many would be preempted.
	if f := finding(t, simulated(t, burst(64, 14, 30), baseSettings), analysis.SeatBound); f.Change.Value != "20" {
		t.Errorf("got %+v", f)
	}
	for budget, gpuBound := range map[string]bool{"128": false, "8192": true} {
		w := burst(60, 250, 20)
		config, err := sim.Configure(w, sim.Options{Values: map[string]string{"max_num_batched_tokens": budget}})
		check(t, err)
		if f := finding(t, run(t, w, config), analysis.BudgetBound); strings.Contains(f.Advice, "GPU is the real limit") != gpuBound {
			t.Errorf("with a budget of %s: %s", budget, f.Advice)
		}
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
