package experiment

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

func swept(t testing.TB, w *WhatIf, slo *SLO, axes ...Axis) *Sweep {
	t.Helper()
	s := orFatal(w.Sweep(axes, slo))(t)
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if done, total := s.Progress(); done != total {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	return s
}

var (
	seatsAxis = Axis{"max_num_seqs", []string{"2", "8", "64"}}
	poolAxis  = Axis{"num_blocks", []string{"300", "3000"}}
)

func TestSweepAgreesWithTheAnalysisOfEachRun(t *testing.T) {
	w, slo := generatedWhatIf(t, crowded, tightEngine), &SLO{TTFT: 0.1, TPOT: 0.008, Attainment: 0.9, FindRate: true}
	s := swept(t, w, slo, seatsAxis, poolAxis)
	attained := func(settings map[string]string, load float64) (share, goodput analysis.Number) {
		trial := orFatal(w.Trial(map[string]string{"max_num_seqs": settings["max_num_seqs"], "num_blocks": settings["num_blocks"], Load: fmt.Sprint(load)}))(t)
		a := orFatal(analysis.New(trial.Header()))(t)
		orFatal(trial.Run(t.Context(), a.Apply, nil))(t)
		good := slices.DeleteFunc(a.Requests(analysis.TableQuery{}).Rows, func(r analysis.Row) bool { return r.TTFT > 0.1 || r.TPOT > 0.008 })
		return analysis.Number(len(good)) / 120, analysis.Number(len(good)) / a.Summary(analysis.Range{}).Duration
	}
	for _, row := range s.Rows {
		share, goodput := attained(row.Settings, 1)
		checkNear(t, "attainment", row.Attainment, share, 1e-9)
		checkNear(t, "goodput", row.Goodput, goodput, 1e-3)
		load := float64(row.MaxRate / row.ArrivalRate)
		at, _ := attained(row.Settings, load)
		if above, _ := attained(row.Settings, 1.15*load); at < 0.9 || above >= 0.9 {
			t.Errorf("%v: %v meet the limits at the highest rate, and %v above it", row.Settings, at, above)
		}
	}
	if s.Best != s.Rows[5] || s.Strongest != s.Rows[5] {
		t.Errorf("got\n%s", s.Table())
	}
	if said := strings.Join(s.Conclusions(), "\n"); strings.Contains(said, "pool's size is held") {
		t.Errorf("got %s", said)
	}
}

func TestSweepDoesNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var results [2]bytes.Buffer
	for i, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		s := swept(t, generatedWhatIf(t, crowded, tightEngine), &SLO{E2E: 2, Attainment: 0.5, FindRate: true}, seatsAxis, Axis{Load, []string{"1", "2"}})
		if err := s.WriteCSV(&results[i]); err != nil {
			t.Fatal(err)
		}
		if rows := orFatal(csv.NewReader(bytes.NewReader(results[i].Bytes())).ReadAll())(t); len(rows) != 7 {
			t.Errorf("the CSV has %d lines", len(rows))
		}
		if a, b := s.Rows[2], s.Rows[3]; a.MaxRate != b.MaxRate || 2*a.ArrivalRate != b.ArrivalRate || !strings.Contains(s.Notes[len(s.Notes)-1], "held fixed at 300") {
			t.Errorf("got\n%s%q", s.Table(), s.Notes)
		}
		results[i].Write(orFatal(json.Marshal(s))(t))
	}
	if results[0].String() != results[1].String() {
		t.Errorf("got\n%s\nand\n%s", &results[0], &results[1])
	}
}

func TestSweepAtTheEnds(t *testing.T) {
	for _, c := range []struct {
		spec string
		ttft float64
		want string
	}{
		{crowded, 1e-6, "At no arrival rate"}, {crowded, 1e-6, "No request meets"}, {crowded, 1e6, "too small to find"},
		{"gen:bursts,bursts=1,size=5,spread=0", 1, "no arrival rate to raise"},
	} {
		s := swept(t, generatedWhatIf(t, c.spec, nil), &SLO{TTFT: c.ttft, Attainment: 0.9, FindRate: true})
		if said := strings.Join(s.Conclusions(), "\n"); !strings.Contains(said, c.want) {
			t.Errorf("%q is not in %s", c.want, said)
		}
	}
}

func TestRejectingRequestsDoesNotWinASweep(t *testing.T) {
	s := swept(t, generatedWhatIf(t, crowded, nil), nil, Axis{"max_model_len", []string{"400", "4000"}})
	if small, large := s.Rows[0], s.Rows[1]; small.Rejected == 0 || small.E2E.Mean >= large.E2E.Mean || s.Best != large {
		t.Errorf("got\n%s", s.Table())
	}
}

func TestSweepNamesSettingsThatDoNotGoTogether(t *testing.T) {
	s := swept(t, generatedWhatIf(t, crowded, map[string]string{"max_model_len": "2048", "max_num_seqs": "256"}), nil,
		Axis{"enable_chunked_prefill", []string{"true", "false"}}, Axis{"max_num_batched_tokens", []string{"128", "2048"}})
	said := s.Table() + strings.Join(s.Conclusions(), "\n")
	for _, want := range []string{"refused", "With enable_chunked_prefill=false, max_num_batched_tokens=128: with chunked prefill off", "use max_num_seqs=128"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q is not in\n%s", want, said)
		}
	}
	var text bytes.Buffer
	if err := s.WriteCSV(&text); err != nil || len(orFatal(csv.NewReader(&text).ReadAll())(t)) != 5 {
		t.Errorf("the CSV is not a table: %v", err)
	}
	if text := orFatal(json.Marshal(s.Rows[2]))(t); !bytes.Contains(text, []byte(`"error"`)) || bytes.Contains(text, []byte("ttft")) {
		t.Errorf("got %s", text)
	}
}

func TestSweepRefusals(t *testing.T) {
	w, many := generatedWhatIf(t, crowded, nil), slices.Repeat([]string{"9"}, 101)
	for want, axes := range map[string][]Axis{
		`"lots"`:       {poolAxis, {"max_num_seqs", []string{"8", "lots"}}},
		"combinations": {{"max_num_seqs", many}, {"num_blocks", many}},
	} {
		if _, err := w.Sweep(axes, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := generatedWhatIf(t, crowded, map[string]string{"num_blocks": "0"}).Sweep(nil, nil); err == nil {
		t.Error("a pool of no blocks was taken")
	}
}

func TestSLO(t *testing.T) {
	slo := &SLO{}
	for limit, ok := range map[string]bool{"TTFT=500ms": true, "e2e_s=2": true, "ttft:500": false, "itl=1": false, "tpot=0": false, "tpot=NaN": false} {
		if err := slo.Set(limit); (err == nil) != ok {
			t.Errorf("%s: %v", limit, err)
		}
	}
	s := sim.Simulation{Config: &sim.Config{}, Workload: &workload.Workload{Requests: []workload.Request{{InputLength: 1, OutputLength: 9}}}}
	s.Config.MaxModelLen = 8
	for outcome, want := range map[sim.Outcome]verdicts{
		{FirstToken: 0.5, End: 2, Generated: 9, Reason: event.FinishLength}: {met: 1},
		{FirstToken: 0.5, End: 2, Generated: 7, Reason: event.FinishLength}: {missed: 1},
		{FirstToken: 0.1, End: 3, Generated: 9, Reason: event.FinishStop}:   {missed: 1},
		{Reason: event.FinishRejected}:                                      {missed: 1},
		{End: 0.6, Reason: event.FinishAbort}:                               {missed: 1},
		{End: 0.4, Reason: event.FinishAbort}:                               {},
	} {
		outcome.Req = 1
		var got verdicts
		if got.add(slo, s.Figures(outcome)); got != want {
			t.Errorf("%+v: got %+v, want %+v", outcome, got, want)
		}
	}
}

func BenchmarkSweep(b *testing.B) {
	w := generatedWhatIf(b, "gen:chat,sessions=1000,rate=4", nil)
	for b.Loop() {
		swept(b, w, &SLO{TTFT: 0.5, Attainment: 0.9, FindRate: true}, Axis{"max_num_seqs", []string{"16", "64", "256"}}, poolAxis)
	}
}
