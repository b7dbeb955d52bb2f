package route

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

// chain gives token sequences their prefix-chained identities.
type chain map[[2]int64]int64

func (c chain) request(tokens []int) Request {
	r, id := Request{Unit: 1, Tokens: len(tokens)}, int64(0)
	for _, token := range tokens {
		key := [2]int64{id, int64(token)}
		if c[key] == 0 {
			c[key] = int64(len(c) + 1)
		}
		id = c[key]
		r.Prompt = r.Prompt.Append(id)
	}
	return r
}

// nextPrompt returns new tokens after all, some or none of an earlier prompt.
func nextPrompt(random *rand.Rand, earlier [][]int) (prompt []int) {
	if len(earlier) > 0 && random.IntN(5) > 0 {
		prompt = earlier[random.IntN(len(earlier))]
		prompt = slices.Clone(prompt[:min(len(prompt), 1+random.IntN(2*len(prompt)))])
	}
	for n := random.IntN(30); n > 0 || len(prompt) == 0; n-- {
		prompt = append(prompt, random.IntN(300))
	}
	return prompt
}

func policy(t *testing.T, name string, replicas int, s Settings) Policy {
	t.Helper()
	p, err := New(name, replicas, s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// plainCacheAware compares a prompt with every one that each replica was sent.
func plainCacheAware(s Settings, sent [][][]int, prompt, loads []int) (chosen int) {
	matches := make([]int, len(sent))
	for rank := range sent {
		for _, earlier := range sent[rank] {
			n := 0
			for n < min(len(earlier), len(prompt)) && earlier[n] == prompt[n] {
				n++
			}
			matches[rank] = max(matches[rank], n)
		}
	}
	least, most := slices.Min(loads), slices.Max(loads)
	balanced := most-least <= s.BalanceAbsThreshold || float64(most) <= float64(least)*s.BalanceRelThreshold
	follows := balanced && float64(slices.Max(matches)) > s.CacheThreshold*float64(len(prompt))
	chosen = -1
	for rank := range sent {
		if (!follows || matches[rank] == slices.Max(matches)) && (chosen < 0 || loads[rank] < loads[chosen]) {
			chosen = rank
		}
	}
	return chosen
}

func TestCacheAwareAgreesWithAPlainSearch(t *testing.T) {
	for seed := range uint64(20) {
		random, s := rand.New(rand.NewPCG(seed, 0)), Defaults
		s.CacheThreshold, s.BalanceAbsThreshold = float64(random.IntN(4))/4, random.IntN(6)
		replicas := 2 + random.IntN(4)
		p, names, sent, loads := policy(t, CacheAware, replicas, s), chain{}, make([][][]int, replicas), make([]int, replicas)
		var all [][]int
		for i := range 150 {
			prompt := nextPrompt(random, all)
			got := p.Choose(names.request(prompt), loads)
			if want := plainCacheAware(s, sent, prompt, loads); got != want {
				t.Fatalf("seed %d, request %d, loads %v: got %d, want %d", seed, i, loads, got, want)
			}
			all, sent[got] = append(all, prompt), append(sent[got], prompt)
			loads[got]++
			if rank := random.IntN(replicas); loads[rank] > 0 {
				loads[rank]--
			}
		}
	}
}

func TestCacheAwareForgetsItsOldestPromptsAtEachInterval(t *testing.T) {
	s := Defaults
	s.MaxTreeSize = 250 * charactersPerToken
	p := policy(t, CacheAware, 2, s)
	send := func(prompt int64, at float64, loads ...int) int {
		return p.Choose(Request{At: at, Prompt: event.IDs{{First: 1000 * prompt, Len: 100}}, Unit: 1, Tokens: 100}, loads)
	}
	got := []int{send(1, 0, 1, 0), send(2, 1, 1, 0), send(3, 2, 1, 0), send(1, 119, 0, 0), send(1, 121, 0, 0), send(2, 121, 0, 0), send(3, 121, 0, 0)}
	if want := []int{1, 1, 1, 1, 1, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTreeKeepsItsCountsThroughEvictions(t *testing.T) {
	random, tree, names := rand.New(rand.NewPCG(1, 0)), newTree(3), chain{}
	var all [][]int
	for i := range 600 {
		all = append(all, nextPrompt(random, all))
		tree.insert(names.request(all[i]).Prompt, random.IntN(3))
		if i%20 > 0 {
			continue
		}
		most, sizes := random.IntN(400), make([]int, 3)
		tree.evict(most)
		for _, n := range tree.nodes {
			for _, h := range n.holders {
				sizes[h.rank] += n.length
				if n.parent != nil && !slices.ContainsFunc(n.parent.holders, func(p holder) bool { return p.rank == h.rank }) {
					t.Fatalf("replica %d holds node %d without its parent", h.rank, n.first)
				}
			}
		}
		if !slices.Equal(sizes, tree.sizes) || slices.Max(sizes) > most {
			t.Fatalf("with at most %d, the nodes hold %v and the counts say %v", most, sizes, tree.sizes)
		}
	}
}

func TestSharesOfThePoliciesThatDraw(t *testing.T) {
	const draws = 6000
	for name, want := range map[string][]float64{
		Random: {1. / 3, 1. / 3, 1. / 3}, ConsistentHash: {1. / 3, 1. / 3, 1. / 3},
		PowerOfTwo: {1. / 3, 0, 2. / 3}, // each wins the pairs in which it has the lower load
	} {
		p, counts := policy(t, name, 3, Defaults), make([]float64, 3)
		for i := range draws {
			counts[p.Choose(Request{Session: fmt.Sprint(i)}, []int{1, 2, 0})]++
		}
		for rank, n := range counts {
			if math.Abs(n/draws-want[rank]) > 0.05 || (n == 0) != (want[rank] == 0) {
				t.Errorf("%s: got %v of %d", name, counts, draws)
			}
		}
	}
}

func TestAnotherReplicaTakesSessionsOnlyForItself(t *testing.T) {
	three, four, moved := policy(t, ConsistentHash, 3, Defaults), policy(t, ConsistentHash, 4, Defaults), 0
	for i := range 1000 {
		r := Request{Session: fmt.Sprint(i)}
		if before, after := three.Choose(r, nil), four.Choose(r, nil); after == 3 {
			moved++
		} else if after != before {
			t.Fatalf("session %d moved from %d to %d", i, before, after)
		}
	}
	if moved < 180 || moved > 320 {
		t.Errorf("%d of 1000 sessions moved", moved)
	}
}

func TestDataParallelHearsOfLoadsLate(t *testing.T) {
	for at, want := range map[float64]int{1.09: 0, 1.11: 1} {
		p := newDataParallel(2, Settings{APIServerCount: 1})
		p.Report(1, 1, Load{Running: 1}) // which is broadcast at once, after a quiet second
		p.Report(0, 1.01, Load{Running: 5})
		if got := p.Choose(Request{At: at}, nil); got != want {
			t.Errorf("at %g s: got %d, want %d", at, got, want)
		}
	}
}
