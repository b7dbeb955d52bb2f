package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// checked runs a simulation under the checker, requires every request to end and every block to be free again, and
// returns the recording's bytes.
func checked(t *testing.T, s *Simulation) ([]byte, Summary) {
	t.Helper()
	checker, err := state.NewChecker(s.Header(), func(f state.Fault) { t.Errorf("%s: %+v", s.Workload.Name, f) })
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	w, err := store.NewWriter(&file, s.Header(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	summary, err := s.Run(t.Context(), func(e *event.Event) error {
		if s.Config.Stepped && e.Step > 20_000 {
			return errors.New("the scenario does not end")
		}
		return errors.Join(checker.Apply(e, 0), w.Write(e))
	})
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatalf("%s: %v", s.Workload.Name, err)
	}
	end, requests := checker.State, len(s.Workload.Requests)
	if end.Pool.NumFree() != end.Pool.Capacity() || end.Pool.Used+end.Pool.Shared > 0 || len(end.InFlight) > 0 {
		t.Errorf("%s ends with %+v and %d steps in flight", s.Workload.Name, end.Pool.Counts, len(end.InFlight))
	}
	if end.Totals.Finished != requests || summary.Requests != requests || summary.Steps != end.Totals.Steps || summary.Preemptions != end.Totals.Preemptions {
		t.Errorf("%s has %d requests, the summary %+v and the totals %+v", s.Workload.Name, requests, summary, end.Totals)
	}
	return file.Bytes(), summary
}

func TestScenariosCheckAndRepeat(t *testing.T) {
	folder := t.TempDir()
	for seed := range uint64(150) {
		v := release.Known[int(seed)%len(release.Known)]
		s := simulation(t, randomScenario(t, folder, 10_000+seed, v), workload.Options{}, map[string]string{"rules": v.String()})
		first, _ := checked(t, s)
		if again, _ := checked(t, s); !bytes.Equal(first, again) {
			t.Errorf("seed %d gave other bytes the second time", seed)
		}
	}
}

// TestTimedWorkloadsAlwaysEnd uses pools that many requests do not fit, and clients that give up.
func TestTimedWorkloadsAlwaysEnd(t *testing.T) {
	specs := []string{"gen:chat,sessions=6,system=40,input=20,output=30,think=0.2,rate=20", "gen:bursts,size=12,input=150,output=40,every=1"}
	rejected, preemptions := 0, 0
	for seed := range int64(120) {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		s := simulation(t, pick(specs...), workload.Options{Seed: seed}, map[string]string{
			"rules": pick("0.10", "0.35"), "async_scheduling": pick("true", "false"), "scheduling_policy": pick("fcfs", "priority"),
			"block_size": pick("4", "16"), "num_blocks": fmt.Sprint(2 + random.IntN(60)), "max_model_len": pick("200", "4096"),
			"max_num_batched_tokens": pick("1", "37", "2048"), "enable_prefix_caching": pick("true", "true", "false"), "watermark": pick("0", "0.9"),
		})
		for i := range s.Workload.Requests {
			r := &s.Workload.Requests[i]
			if r.Priority = random.IntN(3); random.IntN(6) == 0 {
				r.Abort = &workload.Abort{At: r.Arrival + random.Float64()/4}
			}
		}
		_, summary := checked(t, s)
		if silent, _ := s.Run(t.Context(), nil); silent != summary {
			t.Errorf("seed %d: %+v with events, but %+v without", seed, summary, silent)
		}
		rejected, preemptions = rejected+summary.Rejected, preemptions+summary.Preemptions
	}
	if rejected == 0 || preemptions == 0 {
		t.Errorf("%d rejections and %d preemptions test too little", rejected, preemptions)
	}
}

func TestRequestsThatCanNeverFit(t *testing.T) {
	for _, c := range []struct {
		input, output, generated int
		reason, why              string
	}{
		{input: 30, output: 3, generated: 3, reason: event.FinishLength}, // its last token needs no slot
		{input: 32, output: 1, generated: 1, reason: event.FinishLength},
		{input: 30, output: 4, generated: 3, reason: event.FinishRejected, why: "needs room for 33 tokens, and the whole pool holds 32"},
		{input: 33, output: 1, reason: event.FinishRejected, why: "needs room for 33 tokens"},
		{input: 64, output: 1, reason: event.FinishRejected, why: "max_model_len is 64"},
	} {
		w := &workload.Workload{Requests: []workload.Request{
			{ID: "big", InputLength: c.input, OutputLength: c.output}, {ID: "small", InputLength: 3, OutputLength: 2},
		}}
		config, err := Configure(w, Options{Values: map[string]string{"num_blocks": "5", "block_size": "8", "max_model_len": "64"}})
		if err != nil {
			t.Fatal(err)
		}
		outcomes := map[int]Outcome{}
		_, summary := checked(t, &Simulation{Config: config, Workload: w, OnFinish: func(o Outcome) { outcomes[o.Req] = o }})
		if big := outcomes[1]; big.Reason != c.reason || big.Generated != c.generated || outcomes[2].Generated != 2 ||
			!strings.Contains(summary.FirstRejected, c.why) {
			t.Errorf("%+v: got %+v, %+v", c, outcomes, summary)
		}
	}
}

func TestRunStopsWhenAsked(t *testing.T) {
	s, full := simulation(t, "gen:chat", workload.Options{}, nil), errors.New("the disk is full")
	if _, err := s.Run(t.Context(), func(*event.Event) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	s.OnFinish = func(Outcome) { cancel() }
	if summary, err := s.Run(ctx, nil); !errors.Is(err, context.Canceled) || summary.Requests == len(s.Workload.Requests) {
		t.Errorf("got %v after %+v", err, summary)
	}
}
