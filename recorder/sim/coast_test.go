package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/workload"
)

// TestSameOutcomesWithoutEvents holds a run that coasts, to the last bit of each time, to one that makes every move.
func TestSameOutcomesWithoutEvents(t *testing.T) {
	for seed := range int64(100) {
		random := rand.New(rand.NewPCG(uint64(seed), 4))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		s := simulation(t, "gen:chat,sessions=8,system=40,input=20,output=60,think=0.3,rate=5", workload.Options{Seed: seed}, map[string]string{
			"rules": pick("0.27", "0.35"), "async_scheduling": pick("true", "false"), "max_num_seqs": pick("2", "64"), "scheduling_policy": pick("fcfs", "priority"),
			"block_size": pick("4", "16"), "num_blocks": fmt.Sprint(40 + random.IntN(300)), "enable_prefix_caching": pick("true", "true", "false"),
			"replicas": pick("1", "1", "3"), "routing": pick("cache_aware", "vllm_dp", "power_of_two"),
		})
		s.Clients = &[]event.Clients{{}, {}, {MaxConcurrency: 3}, {FollowTurns: true}}[random.IntN(4)]
		for i := range s.Workload.Requests {
			if r := &s.Workload.Requests[i]; random.IntN(8) == 0 {
				r.Abort = &workload.Abort{At: r.Arrival + random.Float64()/4}
			}
		}
		run := func(emits []Emit) (outcomes []Outcome, summaries []Summary) {
			s.OnFinish = func(o Outcome) { outcomes = append(outcomes, o) }
			summaries, err := s.RunReplicas(t.Context(), emits)
			if err != nil {
				t.Fatal(err)
			}
			return outcomes, summaries
		}
		want, wantSummaries := run(slices.Repeat([]Emit{func(*event.Event) error { return nil }}, s.Config.Replicas))
		if got, summaries := run(nil); !slices.Equal(got, want) || !slices.Equal(summaries, wantSummaries) {
			t.Errorf("seed %d without events:\n%+v, %+v\nand with them:\n%+v, %+v", seed, summaries, got, wantSummaries, want)
		}
	}
}
