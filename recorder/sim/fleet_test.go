package sim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// outcomes returns how each request fared, by its place.
func outcomes(t *testing.T, s *Simulation, emits []Emit) []Outcome {
	t.Helper()
	all := make([]Outcome, len(s.Workload.Requests))
	s.OnFinish = func(o Outcome) { all[o.Place] = o }
	if _, err := s.RunReplicas(t.Context(), emits); err != nil {
		t.Fatal(err)
	}
	return all
}

func checkers(t *testing.T, s *Simulation) (emits []Emit) {
	for _, h := range s.Headers() {
		checker, err := state.NewChecker(h, func(f state.Fault) { t.Errorf("%s: %+v", fleet.Name(h), f) })
		if err != nil {
			t.Fatal(err)
		}
		emits = append(emits, func(e *event.Event) error { return checker.Apply(e, 0) })
	}
	return emits
}

const busyChat = "gen:chat,sessions=16,turns=3,system=40,rate=40,think=0.1,output=12"

func TestReplicasAreEnginesOfTheirOwn(t *testing.T) {
	for i, routing := range slices.DeleteFunc(Routings(), func(name string) bool { return name == "recorded" }) {
		values := map[string]string{"replicas": "3", "routing": routing, "num_blocks": "60", "balance_abs_threshold": "1", "async_scheduling": fmt.Sprint(i%2 == 0)}
		s := simulation(t, busyChat, workload.Options{Seed: int64(i)}, values)
		together := outcomes(t, s, checkers(t, s))
		if !slices.Equal(together, outcomes(t, s, nil)) {
			t.Errorf("%s: the run differs without its events", routing)
		}
		for rank := range 3 {
			share, alone := *s.Workload, *s.Config
			share.Requests, alone.Replicas = nil, 1
			var want []Outcome
			for place, o := range together {
				if o.Replica == rank {
					o.Replica, o.Place = 0, len(want)
					share.Requests, want = append(share.Requests, s.Workload.Requests[place]), append(want, o)
				}
			}
			if got := outcomes(t, &Simulation{Config: &alone, Workload: &share}, nil); len(got) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s: replica %d has\n%v, and an engine with its requests\n%v", routing, rank, want, got)
			}
		}
	}
}

func TestClientsReactAcrossReplicas(t *testing.T) {
	const clients = 4
	options := workload.Options{Clients: map[string]string{workload.MaxConcurrency: fmt.Sprint(clients), workload.ThinkTime: "0.05"}}
	s := simulation(t, busyChat, options, map[string]string{"replicas": "3", "num_blocks": "200"})
	all, most, moved := outcomes(t, s, checkers(t, s)), 0, 0
	last := map[string]Outcome{}
	for place, o := range all {
		inFlight := 0
		for _, other := range all {
			if other.Arrival <= o.Arrival && event.Round(other.End) > o.Arrival {
				inFlight++
			}
		}
		most = max(most, inFlight)
		session := s.Workload.Requests[place].Session
		if before, ok := last[session]; ok && o.Arrival < before.End+0.05-1e-6 {
			t.Errorf("a turn is sent at %g s, and the one before ends at %g s", o.Arrival, before.End)
		} else if ok && before.Replica != o.Replica {
			moved++
		}
		last[session] = o
	}
	if most != clients || moved == 0 {
		t.Errorf("at most %d requests were in flight, and %d turns changed replica", most, moved)
	}
}

func TestHeadersAreOneRun(t *testing.T) {
	ids := map[string]bool{}
	for _, settings := range []string{"replicas=2", "replicas=3", "replicas=3 routing=cache_aware", "replicas=3 routing=cache_aware cache_threshold=0.5"} {
		s := simulation(t, busyChat, workload.Options{}, settingsOf(settings))
		headers := s.Headers()
		if !fleet.OneRun(headers) || fleet.WhyApart(headers[0], headers[1]) != nil || ids[headers[0].RunID] || headers[1].Replica.Routing != s.Config.Routing {
			t.Errorf("%s: got %+v", settings, headers[1])
		}
		if _, recorded := headers[0].Settings.Other["cache_threshold"]; recorded != strings.Contains(settings, "cache_threshold") {
			t.Errorf("%s: the header has %v", settings, headers[0].Settings.Other)
		}
		ids[headers[0].RunID] = true
	}
	plain, _ := checked(t, simulation(t, busyChat, workload.Options{}, settingsOf("num_blocks=200")))
	if one, _ := checked(t, simulation(t, busyChat, workload.Options{}, settingsOf("num_blocks=200 replicas=1 routing=random"))); !bytes.Equal(one, plain) {
		t.Error("one replica is not a plain engine")
	}
}

// rotation is nine long conversations that take turns, so that on four replicas in turn none comes back to its own.
func rotation(t *testing.T) *workload.Workload {
	var trace strings.Builder
	for i := range 36 {
		session, blocks := i%9, 8+i/9
		ids := make([]string, blocks)
		for k := range ids {
			ids[k] = fmt.Sprint(100*session + k)
		}
		fmt.Fprintf(&trace, `{"timestamp":%d,"input_length":%d,"output_length":5,"hash_ids":[%s]}`+"\n", 3000*i, 512*blocks, strings.Join(ids, ","))
	}
	f, err := input.NewReader("rotation.jsonl", strings.NewReader(trace.String()))
	if err != nil {
		t.Fatal(err)
	}
	w, err := workload.Read(f, workload.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestAffinityRecoversWhatRotationLoses(t *testing.T) {
	w := rotation(t)
	hits := func(settings string) (tokens int) {
		c, err := Configure(w, Options{Values: settingsOf("num_blocks=4000 " + settings)})
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range outcomes(t, &Simulation{Config: c, Workload: w}, nil) {
			tokens += o.Cached
		}
		return tokens
	}
	one := hits("replicas=1")
	if want := 9 * (8 + 9 + 10) * 512; one != want {
		t.Fatalf("one engine hits %d tokens, and not %d", one, want)
	}
	if got := hits("replicas=4 routing=round_robin"); got != 0 {
		t.Errorf("round_robin hits %d tokens", got)
	}
	for _, routing := range []string{"cache_aware", "consistent_hash"} {
		if got := hits("replicas=4 routing=" + routing); 10*got < 9*one {
			t.Errorf("%s hits %d tokens, and one engine %d", routing, got, one)
		}
	}
}

func TestARunKeepsItsRoutesAndPools(t *testing.T) {
	w, random := rotation(t), rand.New(rand.NewPCG(1, 0))
	w.Config = []byte(`{"num_blocks": 1001}`)
	w.Replicas = []workload.Replica{{Name: "east", Config: w.Config}, {Config: []byte(`{"num_blocks": 901}`)}}
	for i := range w.Requests {
		w.Requests[i].Route = random.IntN(2)
	}
	for settings, want := range map[string]string{
		"max_num_seqs=4": "recorded east 1001 replica 1 901", "block_size=32": "recorded east 501 replica 1 451",
		"num_blocks=700": "recorded east 700 replica 1 700", "replicas=3": "round_robin east 1001 replica 1 901 replica 2 1001",
	} {
		c, err := Configure(w, Options{Values: settingsOf(settings)})
		if err != nil {
			t.Fatal(err)
		}
		s, got := &Simulation{Config: c, Workload: w}, c.Routing
		for _, h := range s.Headers() {
			got += fmt.Sprint(" ", fleet.Name(h), " ", h.Settings.NumBlocks)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
		for place, o := range outcomes(t, s, checkers(t, s)) {
			if c.Replicas == 2 && o.Replica != w.Requests[place].Route {
				t.Fatalf("%s: request %d left its route", settings, place)
			}
		}
	}
}

func TestFleetsThatAreRefused(t *testing.T) {
	w := rotation(t)
	cases := map[string]string{
		"replicas=0": "from 1 to 256", "replicas=257": "from 1 to 256", "replicas=2 routing=fastest": "must be one of round_robin",
		"replicas=2 routing=recorded": "not a run", "replicas=2 routing=cache_aware cache_threshold=1.5": "from 0 to 1",
		"replicas=2 routing=kv_aware": "", "replicas=2 routing=vllm_dp rules=0.26": "",
	}
	for _, settings := range slices.Sorted(maps.Keys(cases)) {
		_, err := Configure(w, Options{Values: settingsOf(settings)})
		want := cases[settings]
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrUnsupported) != (want == "") {
			t.Errorf("%s: got %v, want %s", settings, err, cmp.Or(want, "a refusal by name"))
		}
	}
}
