package experiment

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/timing"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func calibrated(t *testing.T, path string, values map[string]string, fitFirst int) (*Calibration, *Measurements) {
	t.Helper()
	var m Measurements
	w, err := workload.Load(path, workload.Options{Watch: m.Watch})
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Match(path, w); err != nil {
		t.Fatal(err)
	}
	config, err := sim.Configure(w, sim.Options{Values: values})
	if err != nil {
		t.Fatal(err)
	}
	c, err := Calibrate(t.Context(), &m, config, CalibrateOptions{FitFirst: fitFirst})
	if err != nil {
		t.Fatal(err)
	}
	return c, &m
}

func requireScores(t *testing.T, c *Calibration, count int, within float64) {
	t.Helper()
	if t.Logf("%+v", c.Scores); len(c.Scores) != count {
		t.Errorf("there are %d scores, not %d", len(c.Scores), count)
	}
	for _, s := range c.Scores {
		if !(math.Abs(s.Error) <= within) {
			t.Errorf("%s is off by %+.1f%%", s.Name, 100*s.Error)
		}
	}
}

func TestMeasuredGPURuns(t *testing.T) {
	for _, gpu := range []string{"rtx4090", "rtxpro6000"} {
		t.Run(gpu, func(t *testing.T) {
			path := "../../../shared/gpu-runs/" + gpu + "-llama-3.1-8b"
			if _, err := os.Stat(path); err != nil {
				t.Skip("the published measurements in ../shared/gpu-runs are absent")
			}
			c, m := calibrated(t, path, nil, 100)
			requireScores(t, c, 3, 0.03)

			presets, _ := sim.Configure(m.workload, sim.Options{})
			scores, err := (&calibrator{ctx: t.Context(), m: m, base: presets}).score(presets, 0, len(m.requests))
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("from presets, all requests: %+v", scores)
			requireScores(t, &Calibration{Scores: scores[1:]}, 2, 0.10)
		})
	}
}

// otherHardware is a machine that the presets get badly wrong: above all, its link is slow.
func otherHardware(t *testing.T, values map[string]string) sim.Options {
	t.Helper()
	config, err := sim.Configure(nil, sim.Options{Values: values})
	if err != nil {
		t.Fatal(err)
	}
	config.Profile.Factors = timing.Factors{Weights: 1.3, Compute: 1, KVRead: 1.6, Attention: 2, Link: 9, Step: 3e-3, Seq: 3e-5, Host: 4e-3}
	return sim.Options{Values: values, Timing: &config.Profile}
}

const busyWorkload = "gen:system-prompt,requests=150,system=64,input=800,output=300,rate=10"

// fixture writes a simulation as a fixture folder, with the measurements of its first requests.
func fixture(t *testing.T, s *sim.Simulation, measured int, extraRows string) string {
	t.Helper()
	sidecar, metrics := "", "request_id,ttft_s,tpot_s,e2e_s\n"+extraRows
	for i, r := range s.Workload.Requests {
		sidecar += fmt.Sprintf(`{"request_id":%d,"timestamp":%v,"input_length":%d,"output_length":%d,"hash_ids":[%d],"block_token_counts":[%[3]d]}`+"\n",
			i, r.Arrival, r.InputLength, r.OutputLength, i)
		s.Workload.Requests[i].HashIDs = nil
	}
	s.OnFinish = func(o sim.Outcome) {
		if l := latencyOf(s.Figures(o)); o.Req <= measured {
			metrics += fmt.Sprintf("%d,%f,%f,%f\n", o.Req-1, l[0], l[1], l[2])
		}
	}
	folder := t.TempDir()
	_, err := s.Run(t.Context(), nil)
	for name, text := range map[string]string{workload.SidecarFile: sidecar, metricsFile: metrics} {
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestCalibrateOnRequestsAcrossASlowLink(t *testing.T) {
	values := map[string]string{"gpu": "rtxpro6000", "model": "qwen3-32b", "tensor_parallel_size": "2", "max_num_seqs": "64", "max_num_batched_tokens": "2048"}
	c, _ := calibrated(t, fixture(t, generated(t, busyWorkload, otherHardware(t, values)), 150, ""), values, 50)
	if requireScores(t, c, 3, 0.02); c.Fitted != 50 || c.HeldOut != 100 || c.Refitted || c.PoolFitted || c.Scores[2].Before > -0.3 {
		t.Errorf("got %+v", c)
	}
}

func TestCalibrateFindsThePoolFromSomeRequests(t *testing.T) {
	truth := otherHardware(t, map[string]string{"gpu": "rtx4090", "num_blocks": "2300"})
	path := fixture(t, generated(t, busyWorkload, truth), 90, "nobody,1,1,1\n140,soon,1,1\n141,,,\n")
	c, m := calibrated(t, path, map[string]string{"gpu": "rtx4090"}, 0)
	requireScores(t, c, 3, 0.05)
	if c.Fitted != 60 || c.HeldOut != 30 || !c.Refitted || math.Abs(float64(c.Profile.NumBlocks)/2300-1) > 0.05 {
		t.Errorf("got %+v", c)
	}
	if len(m.Warnings) != 1 || !strings.Contains(m.Warnings[0], "3 rows") || !strings.Contains(m.Warnings[0], "nobody") {
		t.Errorf("the warnings are %q", m.Warnings)
	}
}

func (p *tape) file(t *testing.T) string {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "run.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	w, err := store.NewWriter(f, p.header, store.Options{})
	for i := 0; i < len(p.events) && err == nil; i++ {
		err = w.Write(p.events[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return f.Name()
}

func TestCalibrateOnARecordingsSteps(t *testing.T) {
	for _, async := range []string{"false", "true"} {
		truth := otherHardware(t, map[string]string{"gpu": "a100", "async_scheduling": async})
		c, _ := calibrated(t, taped(t, generated(t, busyWorkload, truth)).file(t), nil, 0)
		requireScores(t, c, 4, 0.02)
		got, want := c.Profile.Factors, truth.Timing.Factors
		if c.Unit != "steps" || math.Abs(got.Compute/want.Compute-1) > 0.05 || async == "false" && math.Abs(got.Host/want.Host-1) > 0.01 {
			t.Errorf("async %s: fitted %+v to %s, but the truth is %+v", async, got, c.Unit, want)
		}
	}
}

func TestCalibrateOnClientTimings(t *testing.T) {
	values := map[string]string{"gpu": "a100", "max_num_seqs": "32"}
	s := generated(t, "gen:bursts,bursts=9,size=20,every=5,output=60", otherHardware(t, values))
	observed := &tape{header: &event.Header{Version: event.Version, Source: event.Observed}}
	s.OnFinish = func(o sim.Outcome) {
		r := s.Workload.Requests[o.Req-1]
		observed.events = append(observed.events, &event.Event{Time: o.End, Payload: &event.Client{
			ID: r.ID, Sent: o.Arrival, TokenTimes: []float64{o.FirstToken, o.End}, End: o.End, PromptLen: r.InputLength, Generated: o.Generated,
		}})
	}
	if _, err := s.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	c, _ := calibrated(t, observed.file(t), values, 0)
	requireScores(t, c, 3, 0.03)
}

func TestSampleKeepsAnEvenSpread(t *testing.T) {
	var s sample[int]
	for i := range 100_000 {
		s.add(i)
	}
	for i, item := range s.items {
		if item != 4*i || len(s.items) != 25_000 {
			t.Fatalf("item %d of %d is %d", i, len(s.items), item)
		}
	}
}
