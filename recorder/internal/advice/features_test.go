package advice_test

import (
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/advice"
)

// asTapped makes a simulation's header that of a real engine, which says less of itself.
func asTapped(model string, seen map[string]any) func(*event.Header) {
	return func(h *event.Header) {
		h.Source, h.Timing, h.Rules, h.Model = event.Recorded, "", "", model
		for _, name := range []string{"gpu", "draft_acceptance_rate", "kv_offload_bandwidth", "kv_block_bytes"} {
			delete(h.Settings.Other, name)
		}
		maps.Copy(h.Settings.Other, seen)
	}
}

// Twenty documents of 4,000 tokens take 5,000 blocks, or 10 GiB.
const (
	documents = "gen:documents,requests=120,documents=20,length=4000,output=2,rate=1"
	smallPool = "num_blocks=600 max_model_len=8192 "
)

func TestCPUTierForAnEvictingCache(t *testing.T) {
	seen := map[string]any{"kv_block_bytes": 2 << 20}
	for _, tier := range []string{"", "kv_offloading_size=2"} {
		a := advise(t, recorded(t, simulation(t, load(t, documents), settings(smallPool+tier)), asTapped("ours", seen)))
		f := find(t, a, analysis.CacheThrash)
		if f.Change == nil || f.Change.Setting != "kv_offloading_size" || !strings.Contains(f.Advice, "host needs "+f.Change.Value+" GiB of RAM") {
			t.Fatalf("with %q: %+v", tier, f)
		}
		if s := f.Prediction.FigureOf(f); s.Key != "reuse_rate" || s.A > 0.3 || s.B < 0.75 || !a.Close {
			t.Errorf("with %q: %+v, on the basis %q", tier, s, a.Basis)
		}
	}
}

func TestCPUTierThatCannotBeSimulatedIsUntried(t *testing.T) {
	for reason, file := range map[string][]byte{
		"it is simulated only under": recorded(t, simulation(t, load(t, documents), settings(smallPool+"rules=0.24")), nil),
		"the recording does not say": recorded(t, simulation(t, load(t, documents), settings(smallPool)), asTapped("ours", nil)),
	} {
		f := find(t, advise(t, file), analysis.CacheThrash)
		if !strings.Contains(f.Advice, "(--kv-offloading-size) could keep the prefixes, and is untried, because "+reason) || f.Change.Setting != "num_blocks" {
			t.Errorf("%+v", f)
		}
	}
	if said := words(adviseTrace(t, documents, smallPool+"rules=0.10.2")); strings.Contains(said, "offloading") {
		t.Errorf("0.10.2 has no such flag: %s", said)
	}
}

func TestRetentionIsTriedOnRealRecordings(t *testing.T) {
	for _, name := range []string{"swa", "two_block_sizes"} {
		f := find(t, advise(t, fixture(t, name)), analysis.SparseRetention)
		if f.Change == nil || f.Change.Setting != "prefix_cache_retention_interval" || f.Prediction.FigureOf(f).B < 0.3 {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

// The pool that is advised for the evictions raises the hit rate most, and yet keeps no window at a junction.
func TestOnlyRetentionIsAdvisedForWhatWasNeverKept(t *testing.T) {
	a := adviseTrace(t, "gen:documents,requests=60,documents=8,length=6000,output=2,rate=1", "model=gpt-oss-20b num_blocks=400")
	pool, f := find(t, a, analysis.CacheThrash), find(t, a, analysis.SparseRetention)
	if pool.Change == nil || f.Change == nil || f.Change.Setting != "prefix_cache_retention_interval" {
		t.Errorf("%s\n%s", pool.Advice, f.Advice)
	}
}

func TestFewerDraftsByTheMeasuredRate(t *testing.T) {
	const busy = "gen:bursts,bursts=1,size=150,input=100,output=200"
	run := func(rate string) *advice.Advice {
		s := simulation(t, load(t, busy), settings("num_speculative_tokens=6 draft_acceptance_rate="+rate))
		return advise(t, recorded(t, s, asTapped("ours", nil)))
	}
	a := run("0.1")
	f := find(t, a, analysis.WastedDrafts)
	if f.Change == nil || f.Change.Setting != "num_speculative_tokens" || !a.Close {
		t.Fatalf("%+v, on the basis %q", f, a.Basis)
	}
	if s := f.Prediction.FigureOf(f); math.Abs(float64(s.A/f.Figure.Value)-1) > 0.03 {
		t.Errorf("the recording has %+v, and its simulation %+v", f.Figure, s)
	}
	if good := run("0.7"); strings.Contains(words(good), "spec") {
		t.Errorf("a good drafter is told: %s", words(good))
	}
}

func TestFP8IsTheSettingItselfForAKnownModel(t *testing.T) {
	const burst = "gen:bursts,bursts=1,size=40,input=8000,output=100"
	for model, pool := range map[string]string{"llama-3.1-8b": "num_blocks=3000", "nemotron-3-nano-30b-a3b": "num_blocks=60"} {
		s := simulation(t, load(t, burst), settings("max_model_len=16384 model="+model+" "+pool))
		f := find(t, advise(t, recorded(t, s, asTapped(model, nil))), analysis.PoolBound)
		if f.Change == nil || *f.Change != (analysis.Change{Setting: "kv_cache_dtype", Value: "fp8"}) {
			t.Fatalf("%s: %+v", model, f)
		}
		if model == "llama-3.1-8b" {
			pool = "num_blocks=6000"
		} // beside Mamba layers, a block keeps its bytes and holds twice the tokens
		apart := analysed(t, simulation(t, load(t, burst), settings("max_model_len=16384 kv_cache_dtype=fp8 model="+model+" "+pool)))
		if got, want := shift(t, f.Prediction.Figures, "e2e_mean_s").B, apart.Summary(analysis.Range{}).E2E.Mean; math.Abs(float64(got/want)-1) > 0.02 {
			t.Errorf("%s: predicts %v, and gives %v", model, got, want)
		}
		unknown := find(t, advise(t, recorded(t, s, asTapped("ours", nil))), analysis.PoolBound)
		if strings.Contains(unknown.Advice, "fp8") != (model == "llama-3.1-8b") {
			t.Errorf("twice the blocks stand for an FP8 cache only without Mamba layers: %s", unknown.Advice)
		}
	}
}
