package experiment

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func summaryOf(t testing.TB, file []byte) analysis.Summary {
	reader := orFatal(store.NewReader(orFatal(input.NewReader("run.jsonl", bytes.NewReader(file)))(t)))(t)
	a := orFatal(analysis.New(reader.Header))(t)
	if err := reader.Each(a.Apply); err != nil {
		t.Fatal(err)
	}
	return a.Summary(analysis.Range{})
}

// numbersOf returns the numbers in a value's JSON by their paths, with NaN for null.
func numbersOf(t testing.TB, value any) map[string]float64 {
	var fields map[string]any
	if err := json.Unmarshal(orFatal(json.Marshal(value))(t), &fields); err != nil {
		t.Fatal(err)
	}
	numbers := map[string]float64{}
	for key, field := range fields {
		switch field := field.(type) {
		case nil:
			numbers[key] = math.NaN()
		case float64:
			numbers[key] = field
		case map[string]any:
			for inner, n := range numbersOf(t, field) {
				numbers[key+"."+inner] = n
			}
		}
	}
	return numbers
}

// checkSame holds every one of the figures to the summary's under the same key.
func checkSame(t *testing.T, name string, figures *Figures, summary analysis.Summary) {
	t.Helper()
	got, want := numbersOf(t, figures), numbersOf(t, summary)
	delete(got, "clipped_tokens") // only a simulation counts them
	for key, x := range got {
		if y, has := want[key]; !has || !(math.Abs(x-y) <= 1e-8*max(1, y) || math.IsNaN(x) && math.IsNaN(y)) {
			t.Errorf("%s: %s is %v, and the report has %v", name, key, x, y)
		}
	}
}

func TestSweepSimulateAndReportGiveEqualFigures(t *testing.T) {
	var seen Figures
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		spec := fmt.Sprintf("gen:chat,sessions=10,turns=3,rate=%s,think=0.3,output=60", pick("5", "80"))
		settings := map[string]string{
			"num_blocks": pick("30", "80", "400"), "max_num_seqs": pick("2", "16"), "max_num_batched_tokens": pick("64", "1024"),
			"max_model_len": pick("450", "4096"), "async_scheduling": pick("true", "false"), "rules": pick("0.10", "0.35"),
		}
		load := func(o workload.Options) (*workload.Workload, error) { return workload.Load(spec, o) }
		w := orFatal(NewWhatIf(t.Context(), load, WhatIfOptions{Workload: workload.Options{Seed: int64(seed)}, Engine: sim.Options{Values: settings}}))(t)
		for i := range w.Workload.Requests {
			if r := &w.Workload.Requests[i]; random.IntN(8) == 0 {
				r.Abort = &workload.Abort{At: r.Arrival + random.Float64()/4}
			}
		}
		s := &sim.Simulation{Config: orFatal(sim.Configure(w.Workload, sim.Options{Values: settings}))(t), Workload: w.Workload}
		var simulated *Figures
		summary := summaryOf(t, written(t, s.Header(), store.Options{}, func(emit sim.Emit) (err error) {
			simulated, _, err = SimulateReplicas(t.Context(), s, []sim.Emit{emit}, nil)
			return err
		}))
		checkSame(t, fmt.Sprint("simulate ", spec, settings), simulated, summary)
		checkSame(t, fmt.Sprint("sweep ", spec, settings), &swept(t, w, nil).Rows[0].Figures, summary)
		seen.Rejected += simulated.Rejected
		seen.Clipped += simulated.Clipped
		seen.Aborted += simulated.Aborted
		seen.Preemptions += simulated.Preemptions
	}
	if min(seen.Rejected, seen.Clipped, seen.Aborted, seen.Preemptions) < 5 {
		t.Errorf("the workloads reach too little: %+v", seen)
	}
}

func clippedWhatIf(t *testing.T, values map[string]string) *WhatIf {
	return generatedWhatIf(t, "../testdata/figures/clipped.csv", values)
}

func TestClippingIsCountedAndNeverWins(t *testing.T) {
	lengths := Axis{"max_model_len", []string{"1024", "2048", "8192"}}
	for _, slo := range []*SLO{nil, {TTFT: 10, Attainment: 0.9, FindRate: true}} {
		s := swept(t, clippedWhatIf(t, nil), slo, lengths)
		short, said := s.Rows[0], s.Table()+strings.Join(s.Conclusions(), "\n")
		if s.Best != s.Rows[2] || (slo != nil && s.Strongest != s.Rows[2]) || s.Best.Clipped != 0 ||
			short.Clipped != 3 || short.ClippedTokens != 3*(3000-24) || short.E2E.Count != 0 ||
			!strings.Contains(said, "With max_model_len=1024: 3 of 3 requests were clipped") {
			t.Errorf("got\n%s", said)
		}
	}
	if s := swept(t, clippedWhatIf(t, nil), nil, Axis{"max_model_len", lengths.Values[:2]}); s.Best != nil {
		t.Errorf("one of two that clip every request won:\n%s", s.Table())
	}
}

func TestClippingSomeRequestsDoesNotWinOnGoodput(t *testing.T) {
	w := generatedWhatIf(t, "gen:bursts,bursts=1,size=20,spread=0,input=100,output=20", nil)
	w.Workload.Requests[0].OutputLength = 2000
	s := swept(t, w, &SLO{TTFT: 10, Attainment: 0.9}, Axis{"max_model_len", []string{"400", "4000"}})
	if short, long := s.Rows[0], s.Rows[1]; short.Clipped != 1 || short.Goodput <= long.Goodput || s.Best != long {
		t.Errorf("got\n%s", s.Table())
	}
}

func TestAClippedRecordingGoesOnWithMoreRoom(t *testing.T) {
	trial := orFatal(clippedWhatIf(t, map[string]string{"max_model_len": "1024"}).Trial(nil))(t)
	file := trialFile(t, trial, trial.Header(), store.Options{})
	w := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t)
	checkSame(t, "unchanged", figuresOf(t, w, nil), summaryOf(t, file))
	if longer := figuresOf(t, w, map[string]string{"max_model_len": "8192"}); longer.Completed != 3 || longer.E2E.Mean < 10 {
		t.Errorf("got %+v", longer)
	}
}

func TestAPoolInWhichNothingFitsHasNoLatency(t *testing.T) {
	// No prompt fits 10 blocks. In 100, each is admitted and has tokens before it outgrows the pool.
	s := swept(t, clippedWhatIf(t, nil), nil, Axis{"num_blocks", []string{"10", "100"}})
	for _, row := range s.Rows {
		if row.Rejected != 3 || row.TTFT.Mean.Known() || row.TPOT.Mean.Known() || row.E2E.Mean.Known() || s.Best != nil {
			t.Errorf("got\n%s", s.Table())
		}
	}
}

func TestCalibrateLeavesOutFailedRows(t *testing.T) {
	c, m := calibrated(t, "../testdata/figures/failed_rows", map[string]string{"num_blocks": "1000"}, 0)
	if tpot := c.Scores[1]; tpot.Name != "tpot" || math.Abs(tpot.Measured-0.0114) > 0.0002 || math.Abs(tpot.Error) > 0.15 {
		t.Errorf("got %+v", c.Scores)
	}
	if c.LeftOut != 15 || c.Fitted+c.HeldOut != 15 || len(m.Warnings) != 1 || !strings.Contains(m.Warnings[0], "15 rows") {
		t.Errorf("got %+v and %q", c, m.Warnings)
	}
}

func engineRecording(t *testing.T, name string) []byte {
	f := orFatal(input.Open("../testdata/engine/" + name + ".jsonl.zst"))(t)
	defer f.Close()
	reader := orFatal(store.NewReader(f))(t)
	return written(t, reader.Header, store.Options{}, func(emit sim.Emit) error { return reader.Each(emit) })
}

func TestFidelityHasTheFiguresOfReportAndSweep(t *testing.T) {
	for _, name := range []string{"chat", "stop-string", "bench", "server-0.18.1"} {
		file := engineRecording(t, name)
		s := swept(t, orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t), nil)
		report, row := numbersOf(t, summaryOf(t, file)), numbersOf(t, s.Rows[0])
		rows := map[string]FidelityRow{}
		for _, r := range s.Fidelity.Rows {
			rows[r.Key] = r
			checkNear(t, name+": recorded "+r.Key, r.Recorded, analysis.Number(report[r.Key]), 1e-6)
			if !strings.Contains(r.Label, " over ") {
				checkNear(t, name+": simulated "+r.Key, r.Simulated, analysis.Number(row[r.Key]), 1e-6)
			}
		}
		// A request that ended on a stop string is not cut at a time.
		if rows["ttft_s.mean"].Label != "mean TTFT" || s.Rows[0].Aborted > 0 {
			t.Errorf("%s: got %+v with %d aborted", name, rows, s.Rows[0].Aborted)
		}
	}
}

func TestFidelityWeighsPreemptions(t *testing.T) {
	file := engineRecording(t, "server-0.18.1")
	if f := orFatal(whatIfOf(t.Context(), file, WhatIfOptions{}))(t).Fidelity; !f.Close {
		t.Errorf("under its own release's rules: %+v", f)
	}
	// A later release admits only a prompt that fits whole, which keeps the latencies and loses the preemptions.
	f := orFatal(whatIfOf(t.Context(), bytes.Replace(file, []byte(`"0.18.1"`), []byte(`"0.35.0"`), 1), WhatIfOptions{}))(t).Fidelity
	if f.Close || !strings.Contains(f.Verdict, "give 2 preemptions where the recording has 19") {
		t.Errorf("under other rules: %+v", f)
	}
}

func TestFidelityWeighsHits(t *testing.T) {
	for simulated, want := range map[analysis.Number]bool{0.58: true, 0.3: false} {
		f := &Fidelity{}
		f.add("ttft_s.mean", "mean TTFT", analysis.UnitSeconds, 1, 1.01)
		f.add("hit_rate", "hit rate", analysis.UnitShare, 0.6, simulated)
		f.judge(&Figures{Requests: 10}, "the recording")
		if f.Close != want || strings.Contains(f.Verdict, "a hit rate of 30.0% where the recording has 60.0%") == want {
			t.Errorf("got %+v", f)
		}
	}
}
