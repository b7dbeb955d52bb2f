package experiment

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

// outcomesOf returns how each of the workload's requests fared.
func outcomesOf(t *testing.T, trial *Trial, emit sim.Emit) []sim.Outcome {
	outcomes := make([]sim.Outcome, len(trial.whatIf.Workload.Requests))
	orFatal(trial.run(t.Context(), []sim.Emit{emit}, nil, func(o sim.Outcome) { outcomes[o.Place] = o }))(t)
	return outcomes
}

// Each request must be sent once, and as soon as its clients' rules allow, also after rejections and aborts.
func TestClientsKeepTheirRules(t *testing.T) {
	const slack = 2e-6
	endings := map[string]int{}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := generatedWhatIf(t, "gen:chat,sessions=8,turns=4,rate=5,think=0.2,system=32,input=40,output=20", map[string]string{
			"num_blocks": "40", "max_model_len": "200", "async_scheduling": strconv.FormatBool(seed%2 == 0),
		})
		requests := w.Workload.Requests
		for range 3 {
			r := &requests[random.IntN(len(requests))]
			r.Abort = &workload.Abort{At: r.Arrival + 0.03}
		}
		limit, timed, follow := random.IntN(4), random.IntN(2) == 0, random.IntN(3) > 0
		trial := orFatal(w.Trial(map[string]string{
			workload.MaxConcurrency: strconv.Itoa(limit), workload.SelfTimed: strconv.FormatBool(timed), workload.FollowTurns: strconv.FormatBool(follow),
		}))(t)
		outcomes := outcomesOf(t, trial, func(e *event.Event) error {
			if r, arrives := e.Payload.(*event.Request); arrives && trial.clients.React() {
				if asked := requests[r.Cause.Number]; asked.ID != r.ID {
					t.Fatalf("seed %d: %s has the number of %s", seed, r.ID, asked.ID)
				}
			}
			return nil
		})
		if unrecorded := outcomesOf(t, trial, nil); !slices.Equal(outcomes, unrecorded) {
			t.Fatalf("seed %d: recording a run changes it", seed)
		}
		inFlight := func(at float64) (n int) {
			for _, o := range outcomes {
				if o.Arrival <= at && at < o.End {
					n++
				}
			}
			return n
		}
		for i, o := range outcomes {
			endings[o.Reason]++
			due := 0.0
			if after := requests[i].After; follow && after != nil {
				due = outcomes[after.Rows[0]].End + after.Think
			} else if timed || limit == 0 {
				due = requests[i].Arrival
			}
			late := o.Arrival > due+2*slack
			if o.Req == 0 || o.Arrival < due-slack || late && (limit == 0 || inFlight(o.Arrival-slack) < limit) || limit > 0 && inFlight(o.Arrival+slack) > limit {
				t.Fatalf("seed %d, %v: %+v was due at %v", seed, trial.clients, o, due)
			}
			if o.Reason == event.FinishAbort && o.End < o.Arrival+0.03-slack {
				t.Fatalf("seed %d: %+v was given up on too soon", seed, o)
			}
		}
	}
	if endings[event.FinishAbort] == 0 || endings[event.FinishRejected] == 0 {
		t.Errorf("the requests ended with %v", endings)
	}
}

func TestAClosedLoopBeginsNoSessionWhileATurnIsDue(t *testing.T) {
	w := generatedWhatIf(t, "gen:chat,sessions=3,turns=3,output=5", nil)
	outcomes := outcomesOf(t, orFatal(w.Trial(map[string]string{workload.MaxConcurrency: "1", workload.ThinkTime: "0"}))(t), nil)
	slices.SortFunc(outcomes, func(a, b sim.Outcome) int { return cmp.Compare(a.Req, b.Req) })
	sessions := ""
	for _, o := range outcomes {
		sessions += w.Workload.Requests[o.Place].Session
	}
	if sessions != "000111222" {
		t.Errorf("the sessions took their turns as %s", sessions)
	}
}

// With arrivals held as recorded, a slower engine would be predicted to queue without end.
func TestARecordingIsRerunWithItsClients(t *testing.T) {
	for _, clients := range []map[string]string{
		{workload.MaxConcurrency: "12"},
		{workload.FollowTurns: "true"},
		{workload.MaxConcurrency: "12", workload.ThinkTime: "0.5"},
		{workload.MaxConcurrency: "12", workload.SelfTimed: "true"},
	} {
		source := generatedWhatIf(t, crowded, tightEngine)
		recorded := orFatal(source.Trial(clients))(t)
		w := orFatal(whatIfOf(t.Context(), trialFile(t, recorded, recorded.Header(), store.Options{}), WhatIfOptions{}))(t)
		if !w.Fidelity.Close || !strings.Contains(w.Notes[0], recorded.clients.String()) {
			t.Errorf("%v: %s %s", clients, w.Fidelity.Verdict, w.Notes[0])
		}
		for _, seats := range []string{"3", "32"} {
			changes := map[string]string{"max_num_seqs": seats}
			got := figuresOf(t, w, changes)
			maps.Copy(changes, clients)
			want := figuresOf(t, source, changes)
			checkNear(t, fmt.Sprint(changes, ": mean end-to-end time"), got.E2E.Mean, want.E2E.Mean, 0.01)
			checkNear(t, fmt.Sprint(changes, ": throughput"), got.TokenThroughput, want.TokenThroughput, 0.01)
		}
	}
}

func TestARerunWithClientsAcceptsTheSameDrafts(t *testing.T) {
	source := generatedWhatIf(t, "gen:chat,sessions=8,turns=3,output=60,rate=8,think=1", map[string]string{"num_speculative_tokens": "3"})
	clients := map[string]string{workload.MaxConcurrency: "5", workload.FollowTurns: "true"}
	recorded := orFatal(source.Trial(clients))(t)
	again := orFatal(whatIfOf(t.Context(), trialFile(t, recorded, recorded.Header(), store.Options{}), WhatIfOptions{}))(t)
	checkNear(t, "mean TPOT", figuresOf(t, again, nil).TPOT.Mean, figuresOf(t, source, clients).TPOT.Mean, 1e-4)
}

func TestSweepOverConcurrency(t *testing.T) {
	w := generatedWhatIf(t, "gen:system-prompt,requests=32,output=20", nil)
	s := orFatal(w.Sweep([]Axis{{workload.MaxConcurrency, []string{"1", "8", "0"}}}, &SLO{TTFT: 1, Attainment: 0.9, FindRate: true}))(t)
	if err := s.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	one, eight, open := s.Rows[0], s.Rows[1], s.Rows[2]
	checkNear(t, "one client's requests a second", one.RequestRate, 1/one.E2E.Mean, 1e-3)
	if eight.TokenThroughput < 4*one.TokenThroughput || s.Best != eight || eight.Arrivals != "closed loop, 8 in flight" {
		t.Errorf("eight clients give %+v", eight.Figures)
	}
	if one.ArrivalRate.Known() || one.MaxRate.Known() || !open.ArrivalRate.Known() || !open.MaxRate.Known() {
		t.Errorf("only an open loop has arrival rates: %+v, %+v", one.SweepResult, open.SweepResult)
	}
}

func TestCalibrateOnABenchmarksResult(t *testing.T) {
	trial := orFatal(generatedWhatIf(t, "gen:bursts,bursts=1,size=24,input=500,output=30", nil).Trial(map[string]string{workload.MaxConcurrency: "4"}))(t)
	cost := &trial.Config.Cost
	cost.Weights, cost.Compute = 1.6*cost.Weights, 2*cost.Compute
	lists := map[string][]float64{}
	for i, o := range outcomesOf(t, trial, nil) {
		for name, value := range map[string]float64{
			"input_lens": float64(trial.whatIf.Workload.Requests[i].InputLength), "output_lens": float64(o.Generated),
			"start_times": 900 + o.Arrival, "ttfts": o.FirstToken - o.Arrival, "latencies": o.End - o.Arrival,
		} {
			lists[name] = append(lists[name], value)
		}
	}
	text := `{"request_rate": "inf", "max_concurrency": 4, ` + string(orFatal(json.Marshal(lists))(t)[1:])
	w := orFatal(workload.Read(orFatal(input.NewReader("result.json", strings.NewReader(text)))(t), workload.Options{}))(t)
	var m Measurements
	if err := m.Match("result.json", w); err != nil {
		t.Fatal(err)
	}
	config := orFatal(sim.Configure(w, sim.Options{Values: map[string]string{"num_blocks": "1000"}}))(t)
	scores := orFatal(Calibrate(t.Context(), &m, config, CalibrateOptions{}))(t).Scores
	if len(scores) != 3 || slices.ContainsFunc(scores, func(s Score) bool { return math.Abs(s.Error) > 0.03 || math.Abs(s.Before) < 0.15 }) {
		t.Errorf("the scores are %+v", scores)
	}
}
