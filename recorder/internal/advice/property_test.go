package advice_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/advice"
	"github.com/kvreel/kvreel/recorder/workload"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// troubled draws a small workload, sometimes with long prompts or priorities mixed in, and settings that may not suit it.
func troubled(t *testing.T, r *rand.Rand) (*workload.Workload, map[string]string) {
	spec := oneOf(r,
		fmt.Sprintf("gen:chat,sessions=%d,turns=3,output=60,think=2,rate=%d", 8+r.IntN(12), oneOf(r, 2, 10, 40)),
		fmt.Sprintf("gen:system-prompt,requests=40,prompts=%d,system=%d,output=50,rate=%d", 1+r.IntN(8), oneOf(r, 512, 4096), oneOf(r, 5, 50)),
		fmt.Sprintf("gen:documents,requests=20,documents=%d,length=%d,output=60,rate=%d", 1+r.IntN(6), oneOf(r, 4000, 12000), oneOf(r, 1, 20)),
		fmt.Sprintf("gen:bursts,bursts=2,size=%d,input=%d,output=%d,every=8", 10+r.IntN(15), oneOf(r, 200, 2000), oneOf(r, 20, 300)),
	)
	w, err := workload.Generate(spec, workload.Options{Seed: r.Int64()})
	check(t, err)
	values := map[string]string{
		"gpu": oneOf(r, "h100", "a10g", "l40s"), "max_model_len": "16384", "rules": oneOf(r, "0.10.2", "0.18", "0.24", "0.35", "0.35"),
		"num_blocks": oneOf(r, "1030", "1500", "2500"), "max_num_seqs": oneOf(r, "4", "16", "128"),
		"max_num_batched_tokens": oneOf(r, "256", "2048", "8192"), "async_scheduling": oneOf(r, "true", "false"),
		"long_prefill_token_threshold": oneOf(r, "0", "0", "0", "128"), "enable_prefix_caching": oneOf(r, "true", "true", "true", "false"),
	}
	longShare, priorities := oneOf(r, 0, 0.08), oneOf(r, 1, 1, 3)
	for i := range w.Requests {
		q := &w.Requests[i]
		if r.Float64() < longShare {
			q.InputLength, q.HashIDs, q.TokenCounts, q.HashedTokens = 15000, nil, nil, 0
		}
		q.Priority = r.IntN(priorities)
	}
	if priorities > 1 {
		values["scheduling_policy"] = "priority"
	}
	return w, values
}

// Every offered change is simulated apart, from the workload and not from its recording, and compared as by `report A B`.
func TestEveryOfferedChangeMeetsTheRule(t *testing.T) {
	t.Parallel()
	helped, statuses := checkOfferedChanges(t, 240, troubled)
	for _, kind := range []string{
		analysis.PreemptionStorm, analysis.HeadOfLine, analysis.SeatBound, analysis.BudgetBound, analysis.PoolBound, analysis.CacheThrash,
		analysis.CachingOff, analysis.DecodeStall, analysis.DuplicatePrefill, analysis.PriorityInversion,
	} {
		if helped[kind] == 0 {
			t.Errorf("no workload had a change for %s", kind)
		}
	}
	if statuses[advice.NoHelp] == 0 || statuses[advice.Conflict] == 0 || statuses[advice.Pending] > 0 {
		t.Errorf("the statuses are %v", statuses)
	}
}

// troubledWithFeatures gives such an engine cache groups, drafts or a CPU tier, or several of them.
func troubledWithFeatures(t *testing.T, r *rand.Rand) (*workload.Workload, map[string]string) {
	w, values := troubled(t, r)
	values["rules"], values["gpu"], values["enable_prefix_caching"] = "0.35", "h100", "true"
	features := 1 + r.IntN(7)
	if features&1 != 0 {
		maps.Copy(values, settings(oneOf(r, "model=gpt-oss-20b num_blocks=600", "model=nemotron-3-nano-30b-a3b num_blocks=100 max_num_batched_tokens=8192")))
	}
	if features&2 != 0 {
		maps.Copy(values, settings(oneOf(r, "num_speculative_tokens=2 draft_acceptance_rate=0.7", "num_speculative_tokens=12 draft_acceptance_rate=0.02")))
		values["speculative_method"] = oneOf(r, "eagle", "ngram")
	}
	if features&4 != 0 {
		values["kv_offloading_size"] = oneOf(r, "0.5", "2")
	}
	if features == 4 { // far more documents than this GPU can keep
		values["gpu"], values["num_blocks"] = "a10g", "1030"
		w = load(t, fmt.Sprintf("gen:documents,requests=40,documents=%d,length=8000,output=4,rate=0.3", 8+r.IntN(4)))
	}
	return w, values
}

func TestOfferedChangesMeetTheRuleWithGroupsDraftsAndATier(t *testing.T) {
	t.Parallel()
	helped, _ := checkOfferedChanges(t, 60, troubledWithFeatures)
	for _, setting := range []string{"kv_offloading_size", "prefix_cache_retention_interval", "num_speculative_tokens", "num_blocks"} {
		if helped[setting] == 0 {
			t.Errorf("no workload had a change of %s", setting)
		}
	}
}

// checkOfferedChanges returns how often each kind of finding, and each setting, had a change.
func checkOfferedChanges(t *testing.T, workloads uint64, draw func(*testing.T, *rand.Rand) (*workload.Workload, map[string]string)) (map[string]int, map[advice.Status]int) {
	helped, statuses := map[string]int{}, map[advice.Status]int{}
	for seed := range workloads {
		w, values := draw(t, rand.New(rand.NewPCG(seed, 11)))
		unchanged := simulation(t, w, values)
		file := recorded(t, unchanged, nil)
		before := read(t, file)
		a := adviseOn(t, before, file, analysis.Range{})
		apart, otherBlocks := map[string][]analysis.Shift{}, map[string]bool{}
		holds := func(f *advice.Finding, p *advice.Prediction, mustImprove bool) {
			key := fmt.Sprint(p.Settings)
			if apart[key] == nil {
				after := simulation(t, w, values, sameDrafter(values, p.Settings))
				if after.Config.MaxNumSeqs > after.Config.MaxNumBatchedTokens {
					t.Errorf("seed %d: vLLM would not start with %s", seed, p.Flags)
				}
				otherBlocks[key] = after.Config.BlockSize != unchanged.Config.BlockSize ||
					after.Config.Speculation.HashLookahead != unchanged.Config.Speculation.HashLookahead
				apart[key] = analysis.Compare(before, analysed(t, after), analysis.Range{}).Figures
			}
			own, endToEnd := shift(t, apart[key], p.FigureOf(f).Key), shift(t, apart[key], "e2e_mean_s")
			improves, ttft := float64(own.B-own.A)*float64(f.Figure.Better) > 0, shift(t, apart[key], "ttft_mean_s")
			if mustImprove && !improves || !(endToEnd.B <= 1.1*endToEnd.A && ttft.B <= 2*ttft.A) {
				t.Errorf("seed %d: %s for %s gives %+v and %+v", seed, p.Flags, f.Kind, own, endToEnd)
			}
			if otherBlocks[key] { // the recording lacks what an exact prediction would take, and the advice must say so
				if !strings.Contains(words(a), "a hit may differ by a block") {
					t.Errorf("seed %d: %s", seed, words(a))
				}
				return
			}
			for _, predicted := range p.Figures {
				if s := shift(t, apart[key], predicted.Key); math.Abs(float64(predicted.A-s.A)) > 1e-4 || math.Abs(float64(predicted.B-s.B)) > 1e-4+0.02*float64(s.B) {
					t.Errorf("seed %d: %s predicts %+v, and gives %+v", seed, p.Flags, predicted, s)
				}
			}
		}
		for i := range a.Findings {
			f := &a.Findings[i]
			statuses[f.Status]++
			if (f.Change != nil) != (f.Status == advice.Helps) || f.Change == nil && namesValue.MatchString(f.Advice) {
				t.Errorf("seed %d: %+v", seed, f)
			}
			if f.Change == nil {
				continue
			}
			helped[f.Kind]++
			helped[f.Change.Setting]++
			if f.Alternative != nil {
				holds(f, f.Alternative, true)
			}
			// What later findings add may not take back much of what this one's change gains alone.
			alone, together := f.Prediction.FigureOf(f), a.Combined.FigureOf(f)
			if i == 0 && f.Figure.Better < 0 && together.B-alone.B > 0.02*analysis.Number(len(a.Findings))*alone.A {
				t.Errorf("seed %d: %s gives %+v, and %s only %+v", seed, f.Prediction.Flags, alone, a.Combined.Flags, together)
			}
			holds(f, f.Prediction, true)
			// A costlier finding's change may worsen this figure by more than its own change wins back, and then it says so.
			holds(f, a.Combined, !strings.Contains(f.Advice, "All the advised flags together"))
			if a.Combined.Settings[f.Change.Setting] != f.Change.Value {
				t.Errorf("seed %d: %+v pulls against %s", seed, f.Change, a.Combined.Flags)
			}
		}
	}
	t.Logf("%d workloads: %v; changes by kind: %v", workloads, statuses, helped)
	return helped, statuses
}

// sameDrafter adds the rate that a drafter has with another number of drafts: the k-th is accepted with chance p^k.
func sameDrafter(values, changes map[string]string) map[string]string {
	was, _ := strconv.Atoi(values["num_speculative_tokens"])
	drafts, _ := strconv.Atoi(changes["num_speculative_tokens"])
	if drafts == 0 {
		return changes
	}
	share := func(p float64, n int) float64 { return p * (1 - math.Pow(p, float64(n))) / (1 - p) / float64(n) }
	rate, _ := strconv.ParseFloat(values["draft_acceptance_rate"], 64)
	const steps = 1 << 30
	p := float64(sort.Search(steps, func(i int) bool { return share(float64(i)/steps, was) >= rate })) / steps
	changes = maps.Clone(changes)
	changes["draft_acceptance_rate"] = fmt.Sprintf("%.4g", share(p, drafts))
	return changes
}

// A healthy engine has the server's defaults, and traffic that keeps its GPU's prefill well under half busy.
func TestHealthyRunsHaveNoFinding(t *testing.T) {
	t.Parallel()
	specs := []string{"gen:chat,sessions=3000,turns=2,output=10,rate=1"} // nearly an hour, which has its unlucky moments
	r := rand.New(rand.NewPCG(3, 11))
	for range 230 {
		specs = append(specs, oneOf(r,
			fmt.Sprintf("gen:chat,sessions=15,output=50,rate=%d", 1+r.IntN(8)),
			fmt.Sprintf("gen:system-prompt,requests=50,prompts=%d,output=50,rate=%d", 1+r.IntN(4), 1+r.IntN(12)),
			fmt.Sprintf("gen:documents,requests=20,length=%d,output=50,rate=0.3", oneOf(r, 2000, 6000)),
			fmt.Sprintf("gen:bursts,size=%d,input=400,output=50", 2+r.IntN(20)),
		))
	}
	for i, spec := range specs {
		w, err := workload.Generate(spec, workload.Options{Seed: int64(i)})
		check(t, err)
		values := map[string]string{"rules": oneOf(r, "0.10.2", "0.24", "0.35"), "async_scheduling": strconv.FormatBool(i%2 == 0)}
		if i > 200 { // by default, window and Mamba groups keep too little of a shared prefix, which is rightly a finding
			values = settings(oneOf(r, "", "model=deepseek-v3 tensor_parallel_size=8 gpu=h200 ", "model=gpt-oss-20b prefix_cache_retention_interval=None ",
				"model=nemotron-3-nano-30b-a3b prefix_cache_retention_interval=None ") +
				oneOf(r, "num_speculative_tokens=3", "kv_offloading_size=50", "num_speculative_tokens=2 kv_offloading_size=50"))
		}
		if all := analysed(t, simulation(t, w, values)).Findings(analysis.Range{}); len(all) > 0 {
			t.Errorf("%s, seed %d: %+v", spec, i, all)
		}
	}
}
