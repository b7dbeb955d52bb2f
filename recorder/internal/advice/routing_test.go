package advice_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/advice"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// recordedRun returns the file of each replica, with its header edited if edit is not nil.
func recordedRun(t testing.TB, s *sim.Simulation, edit func(*event.Header)) [][]byte {
	t.Helper()
	headers := s.Headers()
	buffers, writers, emits := make([]bytes.Buffer, len(headers)), []*store.Writer{}, []sim.Emit{}
	for i, h := range headers {
		if edit != nil {
			edit(h)
		}
		writer, err := store.NewWriter(&buffers[i], h, store.Options{})
		check(t, err)
		writers, emits = append(writers, writer), append(emits, writer.Write)
	}
	_, err := s.RunReplicas(t.Context(), emits)
	files := make([][]byte, len(headers))
	for i, writer := range writers {
		check(t, errors.Join(err, writer.Close()))
		files[i] = buffers[i].Bytes()
	}
	return files
}

// analysedRun takes figures from the replicas' events, and so shares no code with the trials' own measuring.
func analysedRun(t testing.TB, s *sim.Simulation) *analysis.Run {
	t.Helper()
	var all []*analysis.Analysis
	var emits []sim.Emit
	for _, h := range s.Headers() {
		a, err := analysis.New(h)
		check(t, err)
		all, emits = append(all, a), append(emits, a.Apply)
	}
	_, err := s.RunReplicas(t.Context(), emits)
	check(t, err)
	run, err := analysis.NewRun(all)
	check(t, err)
	return run
}

func adviseOnRun(t testing.TB, files [][]byte) (*analysis.Run, *advice.Advice) {
	t.Helper()
	var all []*analysis.Analysis
	for _, file := range files {
		all = append(all, read(t, file))
	}
	run, err := analysis.NewRun(all)
	check(t, err)
	reopen := func(yield func(*input.File, error) bool) {
		for _, file := range files {
			if !yield(open(t, file), nil) {
				return
			}
		}
	}
	result, err := experiment.NewRunAdviser(run, analysis.Range{}).Try(t.Context(), experiment.AdviceOptions{
		Prepare: func(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
			return experiment.ReadRunWhatIf(t.Context(), "run", len(files), reopen, o)
		},
	})
	check(t, err)
	return run, result
}

// rotating is five long conversations that speak in turn, so that four replicas in turn never see one twice.
func rotating(t testing.TB) *workload.Workload {
	var trace bytes.Buffer
	for i := range 20 {
		session, blocks := i%5, 8+i/5
		var ids []string
		for k := range blocks {
			ids = append(ids, fmt.Sprint(100*session+k))
		}
		fmt.Fprintf(&trace, `{"timestamp":%d,"input_length":%d,"output_length":10,"hash_ids":[%s]}`+"\n", 2000*i, 512*blocks, strings.Join(ids, ","))
	}
	w, err := workload.Read(open(t, trace.Bytes()), workload.Options{})
	check(t, err)
	return w
}

func TestTheAdvisedPolicyRecoversOneEnginesHits(t *testing.T) {
	t.Parallel()
	w, fleet := rotating(t), settings("replicas=4 routing=round_robin num_blocks=4000 max_model_len=8192")
	run, a := adviseOnRun(t, recordedRun(t, simulation(t, w, fleet), nil))
	f, whole := find(t, a, analysis.ScatteredRouting), analysis.Range{}
	if hits := run.Summary(whole).HitRate; hits != 0 || f.Status != advice.Helps || f.Change.Setting != "routing" {
		t.Fatalf("round_robin hits %v, and gives %+v", hits, f)
	}
	alone := analysedRun(t, simulation(t, w, fleet, settings("replicas=1"))).Summary(whole).HitRate
	advised := analysedRun(t, simulation(t, w, fleet, f.Prediction.Settings)).Summary(whole).HitRate
	if alone < 0.6 || advised < 0.9*alone {
		t.Errorf("%s hits %v, and one engine %v", f.Prediction.Changes(), advised, alone)
	}
	// At this load the router has no reason to leave its first replica.
	if p := a.Combined; p.RouterFlags != "--policy cache_aware" || p.Flags != "--enable-scale-out" || !strings.Contains(f.Advice, "sends 100.0% of the requests to one replica") {
		t.Errorf("got %+v: %s", p, f.Advice)
	}
	row := run.Requests(analysis.TableQuery{Sort: "prompt_tokens", Descending: true, Limit: 1}).Rows[0]
	if e := a.EffectOn(&row.Row); e == nil || e.Request[0].Verdict != "better" || e.All[0].Key != "hit_rate" || e.All[2].Key != "busiest_share" {
		t.Errorf("the effect on %s is %+v", row.Name, e)
	}
}

func TestRoutingIsUntriedWhereItCannotBeSimulated(t *testing.T) {
	t.Parallel()
	s := simulation(t, rotating(t), settings("replicas=4 num_blocks=4000 max_model_len=8192"))
	for want, edit := range map[string]func(*event.Header){
		"prefill and decode on separate engines": func(h *event.Header) { h.Settings.KVConnector = "NixlConnector" },
		"PYTHONHASHSEED=0": func(h *event.Header) {
			if h.Rank == 3 {
				h.Replica.Hashing = event.Hashing{Scheme: 2, RandomSeed: true}
			}
		},
	} {
		_, a := adviseOnRun(t, recordedRun(t, s, edit))
		if f := find(t, a, analysis.ScatteredRouting); f.Status != advice.Untried || !strings.Contains(f.Advice, want) {
			t.Errorf("got %s: %s", f.Status, f.Advice)
		}
	}
}

// troubledFleet draws traffic for a few replicas, a policy that may not suit it, and sometimes too few seats.
func troubledFleet(t *testing.T, r *rand.Rand) (*workload.Workload, map[string]string) {
	w, err := workload.Generate(oneOf(r,
		fmt.Sprintf("gen:chat,sessions=16,turns=4,input=400,output=12,think=0.5,rate=%d", oneOf(r, 2, 40)),
		fmt.Sprintf("gen:system-prompt,requests=60,prompts=%d,output=16,rate=60", oneOf(r, 1, 12)),
		"gen:documents,requests=48,documents=9,length=2500,output=6,rate=8",
		"gen:bursts,bursts=1,size=60,input=1500,output=8",
	), workload.Options{Seed: r.Int64(), Clients: oneOf(r, nil, nil, settings("max_concurrency=24"))})
	check(t, err)
	return w, map[string]string{
		"replicas": oneOf(r, "2", "3", "4"), "routing": oneOf(r, "round_robin", "random", "cache_aware"), "gpu": oneOf(r, "h100", "a10g"),
		"num_blocks": oneOf(r, "600", "1500"), "max_num_seqs": oneOf(r, "2", "32"), "max_model_len": "8192",
	}
}

// Every offered change is simulated apart, from the workload and not from the run's files, and compared as by `report A B`.
func TestEveryChangeOfferedForARunMeetsTheRule(t *testing.T) {
	t.Parallel()
	helped := map[string]int{}
	for seed := range uint64(24) {
		w, values := troubledFleet(t, rand.New(rand.NewPCG(seed, 15)))
		if seed == 0 { // a system prompt that takes much of every pool
			w, values = load(t, "gen:chat,sessions=60,turns=3,system=3000,input=600,output=8,rate=6,think=2"),
				settings("replicas=4 routing=consistent_hash num_blocks=450 max_model_len=7000")
		}
		w.Seed = 0 // as that of the trials, whose workload is the run
		before, a := adviseOnRun(t, recordedRun(t, simulation(t, w, values), nil))
		apart := map[string][]analysis.Shift{}
		holds := func(f *advice.Finding, p *advice.Prediction, mustImprove bool) {
			key := fmt.Sprint(p.Settings)
			if apart[key] == nil {
				apart[key] = analysis.CompareRuns(before, analysis.Range{}, analysedRun(t, simulation(t, w, values, p.Settings)), analysis.Range{}).Figures
			}
			own, endToEnd := shift(t, apart[key], p.FigureOf(f).Key), shift(t, apart[key], "e2e_mean_s")
			if improves := float64(own.B-own.A)*float64(f.Figure.Better) > 0; mustImprove && !improves || !(endToEnd.B <= 1.1*endToEnd.A) {
				t.Errorf("seed %d: %s for %s gives %+v and %+v", seed, p.Changes(), f.Kind, own, endToEnd)
			}
			if values["routing"] == "cache_aware" && p.RouterFlags == "" && p.Replicas == 0 { // the trial kept the routes, and this router reacts
				return
			}
			for _, predicted := range p.Figures {
				if p.Settings["routing"] == "consistent_hash" { // the sessions' own keys put them on other replicas than the inferred ones
					if s := shift(t, apart[key], predicted.Key); s.Key == "hit_rate" && math.Abs(float64(predicted.B-s.B)) > 0.03 {
						t.Errorf("seed %d: %s predicts %+v, and gives %+v", seed, p.Changes(), predicted, s)
					}
				} else if s := shift(t, apart[key], predicted.Key); math.Abs(float64(predicted.A-s.A)) > 1e-4 || math.Abs(float64(predicted.B-s.B)) > 1e-4+0.02*float64(s.B) {
					t.Errorf("seed %d, %v: %s predicts %+v, and gives %+v", seed, values, p.Changes(), predicted, s)
				}
			}
		}
		for i := range a.Findings {
			if f := &a.Findings[i]; f.Status == advice.Helps {
				helped[f.Kind]++
				helped[f.Change.Setting]++
				holds(f, f.Prediction, true)
				holds(f, a.Combined, !strings.Contains(f.Advice, "All the advised flags together"))
				if f.Alternative != nil {
					holds(f, f.Alternative, true)
				}
			}
		}
		if a.Runs > 60 || len(a.Findings) > 0 && !a.Close {
			t.Errorf("seed %d: %d trials; %q", seed, a.Runs, a.Basis)
		}
	}
	t.Log(helped)
	for _, name := range []string{analysis.ScatteredRouting, analysis.HotReplica, analysis.DuplicatePrefix, analysis.SeatBound, "routing", "replicas", "max_num_seqs"} {
		if helped[name] == 0 {
			t.Errorf("no run had a change for %s", name)
		}
	}
}
