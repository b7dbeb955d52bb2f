package experiment

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func orFatal[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// crowded preempts and evicts under tightEngine.
const crowded = "gen:chat,sessions=40,turns=3,rate=30,think=1,output=120"

var tightEngine = map[string]string{"num_blocks": "300", "max_num_seqs": "32", "max_num_batched_tokens": "512"}

func generatedWhatIf(t testing.TB, spec string, values map[string]string) *WhatIf {
	load := func(o workload.Options) (*workload.Workload, error) { return workload.Load(spec, o) }
	return orFatal(NewWhatIf(t.Context(), load, WhatIfOptions{Engine: sim.Options{Values: values}}))(t)
}

func whatIfOf(ctx context.Context, file []byte, o WhatIfOptions) (*WhatIf, error) {
	f, err := input.NewReader("run.jsonl", bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return ReadWhatIf(ctx, f, o)
}

// written returns the file of the events that run emits.
func written(t testing.TB, h *event.Header, o store.Options, run func(sim.Emit) error) []byte {
	t.Helper()
	var file bytes.Buffer
	w := orFatal(store.NewWriter(&file, h, o))(t)
	if err := errors.Join(run(w.Write), w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func trialFile(t testing.TB, trial *Trial, h *event.Header, o store.Options) []byte {
	return written(t, h, o, func(emit sim.Emit) error {
		_, err := trial.Run(t.Context(), emit, nil)
		return err
	})
}

// onOddHardware is the truth that a what-if must find: step times in other proportions than any preset's.
func onOddHardware(t testing.TB, changes map[string]string) *Trial {
	trial := orFatal(generatedWhatIf(t, crowded, tightEngine).Trial(changes))(t)
	cost := &trial.Config.Cost
	cost.Weights, cost.Compute, cost.Seq, cost.Name = 1.4*cost.Weights, 2.5*cost.Compute, 3*cost.Seq, "unknown"
	return trial
}

func asRecorded(t testing.TB, trial *Trial) []byte {
	h := trial.Config.Header("")
	h.Source, h.Rules, h.Timing, h.Note = event.Recorded, "", "", "A stand-in."
	return trialFile(t, trial, h, store.Options{})
}

func figuresOf(t testing.TB, w *WhatIf, changes map[string]string) *Figures {
	t.Helper()
	return orFatal(orFatal(w.Trial(changes))(t).Run(t.Context(), nil, nil))(t)
}

func checkNear(t *testing.T, name string, got, want analysis.Number, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= tolerance*math.Abs(float64(want))) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestWhatIfPredictsEveryKnob(t *testing.T) {
	w := orFatal(whatIfOf(t.Context(), asRecorded(t, onOddHardware(t, nil)), WhatIfOptions{}))(t)
	if !w.Fidelity.Close || len(w.Fidelity.Rows) != 7 {
		t.Errorf("the fidelity is %+v", w.Fidelity)
	}
	unchanged := figuresOf(t, w, nil)
	changed := map[string]string{
		"num_blocks": "120", "max_num_seqs": "4", "max_num_batched_tokens": "16", "long_prefill_token_threshold": "8",
		"enable_prefix_caching": "false", "scheduling_policy": "priority", Load: "0.25",
		workload.MaxConcurrency: "3", "num_speculative_tokens": "2", replicasSetting: "3",
	}
	for _, knob := range orFatal(w.Knobs())(t) {
		if want := tightEngine[knob.Setting]; want != "" && knob.Value != want {
			t.Errorf("%+v should be at %s", knob, want)
		}
		if knob.Value == "" { // the acceptance rate of an engine with no drafter
			continue
		}
		if same := figuresOf(t, w, map[string]string{knob.Setting: knob.Value}); same.E2E != unchanged.E2E {
			t.Errorf("%+v is not the unchanged value", knob)
		}
		if knob.Setting == offloadSetting { // it needs evictions, which TestWhatACPUCacheBuys has
			continue
		}
		changes := map[string]string{knob.Setting: changed[knob.Setting]}
		if knob.Setting == routingSetting {
			changes = map[string]string{replicasSetting: "3", routingSetting: "power_of_two"}
		}
		got, want := figuresOf(t, w, changes), orFatal(onOddHardware(t, changes).Run(t.Context(), nil, nil))(t)
		checkNear(t, knob.Setting+": mean end-to-end time", got.E2E.Mean, want.E2E.Mean, 0.05)
		checkNear(t, knob.Setting+": hit rate", got.HitRate, want.HitRate, 0.05)
		if moved := math.Abs(float64(want.E2E.Mean/unchanged.E2E.Mean - 1)); moved < 0.1 && knob.Setting != "scheduling_policy" {
			t.Errorf("%s moves the result by only %v, so this shows nothing", knob.Setting, moved)
		}
	}
}

func TestWhatIfReproducesARealEngine(t *testing.T) {
	w := orFatal(whatIfOf(t.Context(), orFatal(os.ReadFile("../../web/gallery/vllm.jsonl.zst"))(t), WhatIfOptions{}))(t)
	for _, row := range w.Fidelity.Rows {
		if row.Unit != analysis.UnitCount {
			checkNear(t, row.Label, row.Simulated, row.Recorded, 0.1)
		}
	}
	h := orFatal(w.Trial(map[string]string{"max_num_seqs": "16"}))(t).Header()
	if h.Source != event.Simulated || !strings.Contains(h.Title, "max_num_seqs=16") || h.Timing != "fitted to run.jsonl" ||
		!strings.Contains(h.Note, "stand-in") || !strings.Contains(h.Note, "held fixed") {
		t.Errorf("the header hides what it rests on: %+v", h)
	}
}

func TestTrialIsACheckedRecordingWithTheReportsFigures(t *testing.T) {
	w := generatedWhatIf(t, crowded, tightEngine)
	for i := range w.Workload.Requests {
		if r := &w.Workload.Requests[i]; i%7 == 0 {
			r.Abort = &workload.Abort{At: r.Arrival + 0.4}
		} else if i%31 == 0 {
			r.InputLength = 9000
		}
	}
	trial := orFatal(w.Trial(map[string]string{Load: "2"}))(t)
	a, checker := orFatal(analysis.New(trial.Header()))(t), orFatal(state.NewChecker(trial.Header(), func(f state.Fault) { t.Error(f) }))(t)
	got := orFatal(trial.Run(t.Context(), func(e *event.Event) error { return errors.Join(a.Apply(e), checker.Apply(e, 0)) }, nil))(t)
	want := a.Summary(analysis.Range{})
	if got.Completed != want.Completed || got.Rejected != 3 || got.Preemptions == 0 || len(got.Warnings) != 1 || got.Completed+got.Rejected == got.Requests {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for name, pair := range map[string][2]analysis.Number{
		"preemptions": {analysis.Number(got.Preemptions), want.Preemptions}, "hit rate": {got.HitRate, want.HitRate},
		"throughput": {got.TokenThroughput, want.TokenThroughput}, "rate": {got.RequestRate, want.RequestRate},
		"TTFT": {got.TTFT.Mean, want.TTFT.Mean}, "TPOT": {got.TPOT.P99, want.TPOT.P99}, "E2E": {got.E2E.P50, want.E2E.P50},
	} {
		checkNear(t, name, pair[0], pair[1], 1e-3)
	}
}

func TestWhatIfOfASimulationIsThatSimulation(t *testing.T) {
	trial := orFatal(generatedWhatIf(t, crowded, tightEngine).Trial(map[string]string{"gpu": "a100", "rules": "0.10"}))(t)
	w := orFatal(whatIfOf(t.Context(), trialFile(t, trial, trial.Header(), store.Options{Compression: store.Zstd}), WhatIfOptions{}))(t)
	for _, row := range w.Fidelity.Rows {
		checkNear(t, row.Label, row.Simulated, row.Recorded, 1e-4)
	}
}

func TestWhatIfOfAnObservedRecording(t *testing.T) {
	changes := map[string]string{"num_blocks": "30000", "max_num_seqs": "1024", "max_num_batched_tokens": "8192"} // vLLM's defaults
	truth := onOddHardware(t, changes)
	requests, index := truth.whatIf.Workload.Requests, truth.whatIf.index(16)
	h := &event.Header{Version: event.Version, Source: event.Observed, Settings: event.Settings{BlockSize: 16}}
	file := written(t, h, store.Options{}, func(emit sim.Emit) (err error) {
		orFatal(truth.run(t.Context(), nil, nil, func(o sim.Outcome) {
			r := &requests[o.Req-1]
			c := &event.Client{ID: r.ID, Sent: o.Arrival, End: o.End, TokenTimes: []float64{o.FirstToken, o.End},
				PromptLen: r.InputLength, Generated: o.Generated, Cached: &o.Cached}
			for k := range (r.InputLength + r.OutputLength - 1) / 16 { // the next turn reuses the reply too
				c.IDs = c.IDs.Append(index.Requests[o.Req-1].At(k))
			}
			err = errors.Join(err, emit(&event.Event{Time: o.End, Payload: c}))
		}))(t)
		return err
	})
	w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t)
	if !w.Fidelity.Close || !strings.Contains(strings.Join(w.Notes, " "), "The engine was not seen") {
		t.Errorf("got %+v and %q", w.Fidelity, w.Notes)
	}
	for _, row := range w.Fidelity.Rows {
		if row.Key == "preemptions" {
			t.Error("a client cannot count preemptions")
		}
	}
	if _, err := whatIfOf(t.Context(), file, WhatIfOptions{Workload: workload.Options{TimeScale: 2}}); err == nil {
		t.Error("latencies were fitted to arrivals that did not have them")
	}
}

func TestWhatIfWithNothingToFit(t *testing.T) {
	trial := onOddHardware(t, map[string]string{"num_blocks": "100", "max_num_seqs": "2", Load: "100"})
	trial.whatIf.Workload.Requests = trial.whatIf.Workload.Requests[:3]
	for note, file := range map[string][]byte{
		"not a recording": []byte("num_prefill_tokens,num_decode_tokens\n10,2\n20,3\n30,4\n"),
		"snapshot form":   trialFile(t, trial, trial.Header(), store.Options{Snapshots: true}),
	} {
		w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t)
		if text := orFatal(json.Marshal(w))(t); w.Fidelity != nil || !bytes.Contains(text, []byte(note)) {
			t.Errorf("got %s, want a note that says %q", text, note)
		}
		if got := figuresOf(t, w, map[string]string{"gpu": "a100"}); got.Completed != 3 {
			t.Errorf("%s: got %+v", note, got)
		}
	}
}

func TestWhatIfRefusesByName(t *testing.T) {
	file := asRecorded(t, onOddHardware(t, nil))
	for want, edit := range map[string][2]string{
		"pipeline parallelism": {`"block_size":16,`, `"block_size":16,"pipeline_parallel_size":2,`},
		"KV connector":         {`"block_size":16,`, `"block_size":16,"kv_connector":"LMCache",`},
		"cross_attention":      {`"full_attention"`, `"cross_attention"`},
	} {
		_, err := whatIfOf(t.Context(), bytes.Replace(file, []byte(edit[0]), []byte(edit[1]), 1), WhatIfOptions{})
		if !errors.Is(err, sim.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t)
	for name, value := range map[string]string{"gpu": "a100", Load: "NaN", "num_blocks": "1e3", "max_num_seqs": "-1", "colour": "red"} {
		if _, err := w.Trial(map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: got %v", name, value, err)
		}
	}
}

func TestWhatIfCanBeCancelledInEveryStage(t *testing.T) {
	file := asRecorded(t, onOddHardware(t, nil))
	for _, stage := range []string{"reading", "fitting step times", "running the unchanged settings"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := whatIfOf(ctx, file, WhatIfOptions{Progress: func(now string, _, _ int64) {
			if now == stage {
				cancel()
			}
		}})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", stage, err)
		}
	}
}

func BenchmarkWhatIf(b *testing.B) {
	trial := orFatal(generatedWhatIf(b, "gen:chat,sessions=3000,rate=2", nil).Trial(nil))(b)
	file := asRecorded(b, trial)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		figuresOf(b, orFatal(whatIfOf(b.Context(), file, WhatIfOptions{}))(b), map[string]string{"num_blocks": "5000"})
	}
}
