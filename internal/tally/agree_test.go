package tally

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

var seeds = flag.Int("seeds", 20, "how many random recordings the property tests try")

func wantSeen(t *testing.T, seen map[string]float64, names ...string) {
	t.Helper()
	for _, name := range names {
		if !(seen[name] > 0) && !t.Failed() {
			t.Errorf("no case had any %q", name)
		}
	}
}

func drawHarm(random *rand.Rand, end float64) harm {
	h := harm{from: math.Inf(1)}
	switch at := end * random.Float64(); random.IntN(6) {
	case 0, 1:
		h.from, h.to = at, at+end/5
	case 2:
		h.late, h.to = true, at/2
	case 3:
		h.resets = 40 + random.IntN(40)
	}
	return h
}

func TestOneEngineAgreesWithTheReport(t *testing.T) {
	seen := map[string]float64{}
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			files, end := draw(t, random, 1)
			file := drawHarm(random, end).apply(t, files[0])
			b := newBench(t, 1500+random.IntN(6000))
			if generations := b.play(random, file); generations < 3 {
				t.Errorf("only %d generations", generations)
			}
			b.agree(b.look(), reported(t, file), seen) // with no tick, and no end
		})
	}
	wantSeen(t, seen, "recomputed", "lost", "out of sight", "ages", "of unknown age", "ending aborted", "ending end_unknown",
		"cause no_seat", "cause behind", "cause token_budget", "cause unknown", "class evicted", "class never_seen", "class unknown")
}

func TestAFleetAgreesWithTheReport(t *testing.T) {
	seen := map[string]float64{}
	for seed := range *seeds / 2 {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			files, end := draw(t, random, 2+random.IntN(2))
			for i := range files {
				harm := harm{from: math.Inf(1)}
				if seed%2 == 1 {
					harm = drawHarm(random, end)
				}
				files[i] = harm.apply(t, files[i])
			}
			b := newBench(t, 3000+random.IntN(6000))
			seen["turnovers"] += float64(b.play(random, files...) - 1)
			b.agree(b.finish(), reported(t, files...), seen)
		})
	}
	wantSeen(t, seen, "turnovers", "class cached_elsewhere", "class evicted", "class never_seen", "class unknown", "preemptions", "gaps")
}

// The recordings are of vLLM itself, with pauses, resets, drafts, cache groups, a CPU tier and stop strings.
func TestRealEnginesAgreeWithTheReport(t *testing.T) {
	seen := map[string]float64{}
	for _, names := range [][]string{
		{"engine/pause-busy"}, {"engine/reset"}, {"engine/stop-string"}, {"engine/eagle"}, {"engine/swa"},
		{"engine/mamba"}, {"engine/offload"}, {"engine/pp"}, {"engine/throttle"}, {"releases/0.34.0-priority-async"},
		{"split/events.rank0", "split/events.rank1"},
	} {
		t.Run(names[0], func(t *testing.T) {
			var files []recording
			for _, name := range names {
				file, err := os.ReadFile("../../recorder/testdata/" + name + ".jsonl.zst")
				must(t, err)
				files = append(files, file)
			}
			b := newBench(t, max(len(files[0]), 3000))
			if generations := b.play(rand.New(rand.NewPCG(1, 3)), files...); generations < 2 {
				t.Errorf("only %d generations", generations)
			}
			b.agree(b.finish(), reported(t, files...), seen)
		})
	}
	wantSeen(t, seen, "cause paused", "cause kv_transfer", "class loaded", "class evicted", "recomputed")
}
