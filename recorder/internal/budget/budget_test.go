package budget

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

// simulation takes a generator, and then settings as name=value.
func simulation(t *testing.T, call string) *sim.Simulation {
	t.Helper()
	words, values := strings.Fields(call), map[string]string{"num_blocks": "1000"}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		values[name] = value
	}
	w, err := workload.Load(words[0], workload.Options{WholePassages: true})
	if err != nil {
		t.Fatal(err)
	}
	c, err := sim.Configure(w, sim.Options{Values: values})
	if err != nil {
		t.Fatal(err)
	}
	return &sim.Simulation{Config: c, Workload: w, Index: w.Index(c.BlockSize)}
}

func inUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestTheEstimateIsAboveWhatASimulationHolds(t *testing.T) {
	const crowd = "gen:chat,sessions=250,turns=8,output=2,rate=1e6,think=0"
	closest := 0.0
	for _, call := range []string{
		"gen:bursts,bursts=1,size=200,input=1,output=500 num_blocks=4000 block_size=2",
		"gen:chat,sessions=2 num_blocks=140000 model=gpt-oss-20b",
		"gen:chat,sessions=16 replicas=64 model=gpt-oss-20b",
		crowd,
		crowd + " replicas=4 routing=cache_aware num_speculative_tokens=3",
		crowd + " replicas=4 routing=consistent_hash kv_offloading_size=100",
		"gen:chat,sessions=10,turns=100,input=20,output=1,rate=1e6,think=0 replicas=2 routing=cache_aware",
		"gen:documents,requests=40,documents=1000,output=2,rate=1e6 num_blocks=2000 kv_offloading_size=1000",
		"gen:documents,requests=60,documents=1,length=50000,input=1,output=20,rate=1e6 num_blocks=8000 kv_offloading_size=1",
	} {
		s := simulation(t, call)
		before, most, ended := inUse(), 0.0, 0
		s.OnFinish = func(sim.Outcome) {
			if ended++; ended%(len(s.Workload.Requests)/4) == 1 || ended == len(s.Workload.Requests) {
				most = max(most, inUse()-before)
			}
		}
		if _, err := s.Run(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		if most > mostInUse(s) {
			t.Errorf("%s held %.0f bytes, and the estimate is %.0f", call, most, mostInUse(s))
		}
		closest = max(closest, most/mostInUse(s))
	}
	if closest < 0.25 {
		t.Errorf("no simulation held over %.2f of its estimate, so sweeps wait for nothing", closest)
	}
}

func TestATierCountsForWhatItCanComeToHold(t *testing.T) {
	without, with := mostInUse(simulation(t, "gen:chat")), mostInUse(simulation(t, "gen:chat kv_offloading_size=100000"))
	if with <= without || with > 2*without {
		t.Errorf("%.0f bytes without a tier, and %.0f with one", without, with)
	}
}

func TestSimulationsTakeTurns(t *testing.T) {
	small, huge := simulation(t, "gen:chat"), simulation(t, "gen:chat num_blocks=1000000")
	b := of(2.5 * heapGrowth * mostInUse(small))
	take := func(s *sim.Simulation) func() {
		release, err := b.Take(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	fits := func(s *sim.Simulation) bool {
		n := int64(heapGrowth * mostInUse(s))
		fits := b.free.TryAcquire(n)
		if fits {
			b.free.Release(n)
		}
		return fits
	}
	first, second := take(small), take(small)
	if fits(small) {
		t.Error("a third fits where there is room for two")
	}
	first()
	second()
	take(huge)
	if fits(small) {
		t.Error("one that is larger than the budget does not run alone")
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	stopped := errors.New("stopped")
	cancel(stopped)
	if _, err := b.Take(ctx, small); !errors.Is(err, stopped) {
		t.Errorf("got %v", err)
	}
}
