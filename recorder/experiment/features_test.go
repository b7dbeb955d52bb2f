package experiment

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// tapped returns a simulation's recording with the header of a real engine, whose model is no preset.
func tapped(t *testing.T, spec string, values map[string]string, edit func(*event.Header)) []byte {
	t.Helper()
	w := orFatal(workload.Generate(spec, workload.Options{}))(t)
	s := &sim.Simulation{Workload: w, Config: orFatal(sim.Configure(w, sim.Options{Values: values}))(t)}
	h := s.Header()
	h.Source, h.Timing, h.Rules, h.Model = event.Recorded, "", "", "ours"
	for _, name := range []string{"gpu", "draft_acceptance_rate", "kv_offload_bandwidth"} {
		delete(h.Settings.Other, name)
	}
	if edit != nil {
		edit(h)
	}
	var file bytes.Buffer
	writer := orFatal(store.NewWriter(&file, h, store.Options{}))(t)
	_, err := s.Run(t.Context(), writer.Write)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

const documents = "gen:documents,requests=60,documents=10,length=3000,output=60,rate=3"

func TestWhatACPUCacheBuys(t *testing.T) {
	small := map[string]string{"num_blocks": "600", "max_model_len": "8192", "tensor_parallel_size": "2"}
	axes := []Axis{{offloadSetting, []string{"0", "200"}}}
	unknown := orFatal(whatIfOf(t.Context(), tapped(t, documents, small, nil), WhatIfOptions{}))(t)
	if _, err := unknown.Sweep(axes, nil); err == nil || !strings.Contains(err.Error(), "bytes of a block") {
		t.Errorf("the default model's blocks are not this one's: %v", err)
	}

	file := tapped(t, documents, small, func(h *event.Header) { h.Settings.Other["kv_block_bytes"] = 8192 })
	s := orFatal(orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t).Sweep(axes, nil))(t)
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	without, with := s.Rows[0], s.Rows[1]
	if chunks := with.trial.Config.OffloadChunks; chunks != 200<<30/(2*8192) {
		t.Errorf("the tier has %d chunks", chunks)
	}
	// Each document is computed once, and 50 of the 60 requests find theirs.
	if without.LoadedPromptTokens != 0 || without.ReuseRate != without.HitRate || with.ReuseRate < 0.75 || with.LoadedRate < 0.4 || s.Best != with {
		t.Errorf("without: %+v\nwith: %+v", without.Figures, with.Figures)
	}
	var csv strings.Builder
	if err := s.WriteCSV(&csv); err != nil {
		t.Fatal(err)
	}
	if said := s.Table() + csv.String() + strings.Join(s.Conclusions(), "\n"); !strings.Contains(said, "hit rate  loaded") ||
		!strings.Contains(said, "best,error,loaded_rate\n") || !strings.Contains(said, "assumed to carry 50 GB/s") {
		t.Error(said)
	}
}

func TestFitAndFidelityWithDraftsAndLoads(t *testing.T) {
	for _, async := range []string{"true", "false"} {
		values := map[string]string{
			"num_blocks": "600", "max_model_len": "8192", "gpu": "a100", "async_scheduling": async, "kv_offload_bandwidth": "50",
			offloadSetting: "3", "num_speculative_tokens": "3", "draft_acceptance_rate": "0.35",
		}
		file := tapped(t, documents, values, nil)
		w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t)
		knobs := orFatal(w.Knobs())(t)
		rate := knobs[slices.IndexFunc(knobs, func(k Knob) bool { return k.Setting == "draft_acceptance_rate" })].Value
		if rate < "0.32" || rate > "0.38" || strings.Contains(fmt.Sprint(orFatal(w.Trial(nil))(t).Config.Notes), "assumed to be accepted") {
			t.Errorf("async %s: the rate is %s", async, rate)
		}
		i := slices.IndexFunc(w.Fidelity.Rows, func(r FidelityRow) bool { return r.Key == "reuse_rate" })
		if !w.Fidelity.Close || i < 0 || math.Abs(float64(w.Fidelity.Rows[i].Error)) > 0.03 {
			t.Errorf("async %s: %+v", async, w.Fidelity)
		}

		trial := orFatal(w.Trial(nil))(t)
		var again bytes.Buffer
		writer := orFatal(store.NewWriter(&again, trial.Header(), store.Options{}))(t)
		figures := orFatal(trial.Run(t.Context(), writer.Write, nil))(t)
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
		if report := summaryOf(t, again.Bytes()); figures.LoadedPromptTokens == 0 ||
			figures.LoadedPromptTokens != int(report.LoadedPromptTokens) || figures.ReuseRate != report.ReuseRate {
			t.Errorf("async %s: the trial has %+v, and a report on it %+v", async, figures, report)
		}
	}
}

func TestEmptyDraftPlacesCountAsRejected(t *testing.T) {
	values := map[string]string{"speculative_method": "ngram", "num_speculative_tokens": "2", "draft_acceptance_rate": "1"}
	file := tapped(t, documents, values, func(h *event.Header) { h.Settings.NumSpeculativeTokens = 8 })
	w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t)
	if !strings.Contains(string(w.Workload.Config), `"draft_acceptance_rate":0.25,`) || !strings.Contains(strings.Join(w.Workload.Notes, " "), "filled only 25") {
		t.Errorf("%s, %q", w.Workload.Config, w.Workload.Notes)
	}
}

func TestRowsThatDifferInTheirDrafterHaveTheirOwnHighestRate(t *testing.T) {
	file := tapped(t, "gen:system-prompt,requests=150,output=60,rate=5", map[string]string{"num_speculative_tokens": "3", "max_num_seqs": "2"}, nil)
	axes := []Axis{{"draft_acceptance_rate", []string{"0.1", "0.9"}}, {Load, []string{"1", "2"}}}
	s := orFatal(orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t).Sweep(axes, &SLO{TTFT: 0.5, Attainment: 0.9, FindRate: true}))(t)
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if len(sameEngine(s.Rows)) != 2 || !(s.Rows[2].MaxRate > 1.5*s.Rows[0].MaxRate) {
		t.Error(s.Table())
	}
}

func TestSweepSaysWhenItsAcceptanceRateFlattersMoreDrafts(t *testing.T) {
	plain := generatedWhatIf(t, "gen:chat,sessions=2", nil)
	drafting := orFatal(whatIfOf(t.Context(), tapped(t, documents, map[string]string{"num_speculative_tokens": "3"}, nil), WhatIfOptions{}))(t)
	for _, c := range []struct {
		w      *WhatIf
		drafts []string
		want   bool
	}{{plain, []string{"1", "8"}, true}, {plain, []string{"0", "8"}, false}, {drafting, []string{"1", "3", "8"}, false}} {
		notes := orFatal(c.w.Sweep([]Axis{{"num_speculative_tokens", c.drafts}}, nil))(t).Notes
		if strings.Contains(fmt.Sprint(notes), "flatters") != c.want {
			t.Errorf("%v drafts: %q", c.drafts, notes)
		}
	}
}

func TestSmallerBlocksThanARecordingsAreSaidToMissHits(t *testing.T) {
	file := tapped(t, "gen:chat,sessions=2,output=5", map[string]string{"model": "qwen3.5-27b", "num_blocks": "50"}, nil)
	w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t).Workload
	for model, want := range map[string]bool{"llama-3.1-8b": true, "qwen3.5-27b": false} {
		notes := orFatal(sim.Configure(w, sim.Options{Values: map[string]string{"model": model}}))(t).Notes
		if strings.Contains(fmt.Sprint(notes), "up to 831 tokens too short") != want {
			t.Errorf("%s: %q", model, notes)
		}
	}
}
