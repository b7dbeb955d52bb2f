//go:build vllm

package route

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// agree requires the router and the policy to make the same choices, as the load rises and falls.
func agree(t *testing.T, r *rig, p Policy, requests, mostInFlight int, prompt func(*rand.Rand, [][]int) []int) {
	r.learnOrder()
	random, names, counts := rand.New(rand.NewPCG(1, 0)), chain{}, make([]int, len(r.ranks))
	var all [][]int
	for i := range requests {
		all = append(all, prompt(random, all))
		loads := r.loads()
		got := p.Choose(names.request(all[i]), loads)
		if want := r.send(all[i]); got != want {
			t.Fatalf("request %d, with loads %v: the router chose %d, and not %d", i, loads, want, got)
		}
		counts[got]++
		for len(r.held) > mostInFlight || len(r.held) > 0 && random.IntN(5) == 0 {
			r.end(random.IntN(len(r.held)))
		}
	}
	if slices.Min(counts) == 0 {
		t.Errorf("some replica was never chosen: %v", counts)
	}
}

func TestVLLMRouterRoundRobin(t *testing.T) {
	t.Parallel()
	agree(t, newRig(t, RoundRobin, 3), policy(t, RoundRobin, 3, Defaults), 30, 5, nextPrompt)
}

func TestVLLMRouterCacheAware(t *testing.T) {
	t.Parallel()
	t.Run("defaults", func(t *testing.T) {
		agree(t, newRig(t, CacheAware, 4), policy(t, CacheAware, 4, Defaults), 300, 20, nextPrompt)
	})
	t.Run("a shared system prompt under load", func(t *testing.T) {
		system := slices.Repeat([]int{7}, 30)
		agree(t, newRig(t, CacheAware, 3), policy(t, CacheAware, 3, Defaults), 400, 200, func(random *rand.Rand, earlier [][]int) []int {
			if prompt := nextPrompt(random, earlier); len(prompt) > len(system) {
				return prompt
			}
			return append(slices.Clone(system), nextPrompt(random, nil)...)
		})
	})
	t.Run("other thresholds", func(t *testing.T) {
		s := Defaults
		s.CacheThreshold, s.BalanceAbsThreshold, s.BalanceRelThreshold = 0.7, 2, 1.2
		r := newRig(t, CacheAware, 3, "--cache-threshold", "0.7", "--balance-abs-threshold", "2", "--balance-rel-threshold", "1.2")
		agree(t, r, policy(t, CacheAware, 3, s), 300, 45, nextPrompt)
	})
}

func TestVLLMRouterForgets(t *testing.T) {
	t.Parallel()
	s, names := Defaults, chain{}
	s.MaxTreeSize, s.EvictionIntervalSecs = 3500, 1
	r, p := newRig(t, CacheAware, 2, "--max-tree-size", "3500", "--eviction-interval-secs", "1"), policy(t, CacheAware, 2, s)
	r.learnOrder()
	var ours, theirs []int
	send := func(token int, at float64) {
		prompt := slices.Repeat([]int{token}, 100)
		request := names.request(prompt)
		request.At = at
		ours = append(ours, p.Choose(request, r.loads()))
		theirs = append(theirs, r.send(prompt))
	}
	send(99, 0) // which keeps the first worker busy
	for token := range 6 {
		send(token, 0)
		r.end(1)
	}
	r.endAll()
	time.Sleep(3 * time.Second)
	for token := range 6 {
		send(token, 3)
		r.endAll()
	}
	if !slices.Equal(ours, theirs) || !slices.Equal(ours[7:], []int{0, 0, 1, 1, 1, 1}) {
		t.Errorf("the router chose %v, and the policy %v", theirs, ours)
	}
}

// The router's draws cannot be seeded, so these compare shares, to five standard deviations.
func TestVLLMRouterDraws(t *testing.T) {
	t.Parallel()
	const draws = 600
	for _, name := range []string{Random, PowerOfTwo} {
		r, p := newRig(t, name, 3), policy(t, name, 3, Defaults)
		for !slices.Equal(r.loads(), []int{0, 1, 2}) {
			if rank := r.send([]int{1}); r.loads()[rank] > rank {
				r.end(len(r.held) - 1)
			}
		}
		var ours, theirs [3]float64
		for range draws {
			ours[p.Choose(Request{}, r.loads())]++
			theirs[r.send([]int{1})]++
			r.end(len(r.held) - 1)
		}
		for rank := range ours {
			if math.Abs(ours[rank]-theirs[rank]) > 0.14*draws || (ours[rank] == 0) != (theirs[rank] == 0) {
				t.Errorf("%s, with loads of 0, 1 and 2: the router chose %v, and the policy %v", name, theirs, ours)
			}
		}
	}
}

func TestVLLMRouterConsistentHash(t *testing.T) {
	t.Parallel()
	r := newRig(t, ConsistentHash, 3)
	reached := func(send func(i int) int) (workers int) {
		seen := map[int]bool{}
		for i := range 60 {
			seen[send(i)] = true
			r.endAll()
		}
		return len(seen)
	}
	chat := func(i int) any {
		return map[string]any{"model": "m", "messages": []map[string]string{{"role": "user", "content": fmt.Sprint(i)}}}
	}
	for _, c := range []struct {
		name string
		want int
		send func(i int) int
	}{
		{"sessions", 3, func(i int) int { return r.send([]int{1}, "X-Session-ID", fmt.Sprint(i)) }},
		{"turns", 1, func(i int) int { return r.send([]int{i}, "X-Session-ID", "a", "X-Request-Id", fmt.Sprint(i)) }},
		{"one prompt with request ids", 3, func(i int) int { return r.send([]int{1}, "X-Request-Id", fmt.Sprint(i)) }},
		{"one prompt with no key", 1, func(int) int { return r.send([]int{1}) }},
		{"prompts with no key", 3, func(i int) int { return r.send(slices.Repeat([]int{i}, i+1)) }},
		{"chats with no key", 1, func(i int) int { return r.post("/v1/chat/completions", chat(i)) }},
	} {
		if got := reached(c.send); got != c.want {
			t.Errorf("%s reached %d workers, and not %d", c.name, got, c.want)
		}
	}
}
