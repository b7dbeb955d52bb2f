package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// TestFastPathsAgainstThePlainScheduler uses small pools and requests that repeat each other, outputs too, so that blocks
// are shared, hashed twice, evicted and preempted.
func TestFastPathsAgainstThePlainScheduler(t *testing.T) {
	seen := map[event.OpKind]int{}
	for seed := range uint64(200) {
		c := randomConfig(rand.New(rand.NewPCG(seed, 1)))
		plain, err := New(c)
		if err != nil {
			t.Fatal(err)
		}
		plain.simpleDecodes = false
		want := drive(plain, seed, nil)
		for _, blockOps := range []bool{true, false} {
			fast, _ := NewIndexed(c, blockOps) // it refuses what New does
			compare(t, seed, drive(fast, seed, nil), want, blockOps)
		}
		for _, call := range want {
			for _, op := range call.ops {
				seen[op.Kind]++
			}
		}
	}
	if min(seen[event.OpHit], seen[event.OpPreempt], seen[event.OpRewind]) < 1000 {
		t.Errorf("these ops test too little: %v", seen)
	}
}

// TestCoastingAgainstSingleSteps has a plain scheduler take one by one the steps that another coasts through.
func TestCoastingAgainstSingleSteps(t *testing.T) {
	coasted := 0
	for seed := range uint64(150) {
		c := randomConfig(rand.New(rand.NewPCG(seed, 1)))
		c.NumBlocks *= 2
		fast, err := NewIndexed(c, false)
		if err != nil {
			t.Fatal(err)
		}
		var stretches [][]Work
		got := drive(fast, seed, func() (sampled []*Request) {
			var steps []Work
			sampled = fast.Coast(func(w Work) bool {
				taken := len(steps) < len(stretches)%16
				if taken {
					steps = append(steps, w)
				}
				return taken
			})
			stretches, coasted = append(stretches, steps), coasted+len(steps)
			return sampled
		})
		plain, _ := New(c) // it refuses what NewIndexed does
		want := drive(plain, seed, func() (sampled []*Request) {
			for _, coastedWork := range stretches[0] {
				if _, work := plain.Schedule(); work != coastedWork {
					t.Fatalf("seed %d: a step was coasted with %+v, not %+v", seed, coastedWork, work)
				}
				_, sampled = plain.Complete()
			}
			stretches = stretches[1:]
			return sampled
		})
		compare(t, seed, got, want, false)
	}
	if coasted < 5000 {
		t.Errorf("%d coasted steps test too little", coasted)
	}
}

func compare(t *testing.T, seed uint64, got, want []call, blockOps bool) {
	t.Helper()
	for i := range want { // they differ in length only after they differ in a call
		if !got[i].equal(want[i], blockOps) {
			t.Fatalf("seed %d, call %d, with block ops %v:\n%+v, not\n%+v", seed, i, blockOps, got[i], want[i])
		}
	}
}

func randomConfig(random *rand.Rand) Config {
	c := Config{
		Rules: RulesOf(fmt.Sprint("0.", 10+random.IntN(26))), BlockSize: 1 + random.IntN(4), NumBlocks: 10 + random.IntN(60),
		MaxNumSeqs: 1 + random.IntN(8), MaxNumBatchedTokens: 4 + random.IntN(40), MaxModelLen: 30 + random.IntN(60),
		EnablePrefixCaching: random.IntN(8) > 0, EnableChunkedPrefill: true, LongPrefillTokenThreshold: max(random.IntN(20)-12, 0),
		Policy: []string{FCFS, FCFS, Priority}[random.IntN(3)], AsyncScheduling: random.IntN(2) == 0,
	}
	if random.IntN(5) == 0 {
		c.Rules, c.Speculation = Rules035, kvspec.Speculation{Drafts: 2, Lookahead: 2 * random.IntN(2), HashLookahead: random.IntN(2)}
	}
	return c
}

// call is what one call on a scheduler returned, and left behind.
type call struct {
	ops     []event.Op
	step    event.Schedule // with neither ops nor grants
	grants  []event.Count
	work    Work
	sampled []event.Count // each with the tokens that it has generated
	free    int
}

func (c call) equal(other call, blockOps bool) bool {
	sameOp := func(a, b event.Op) bool {
		return a.Kind == b.Kind && a.Req == b.Req && a.Group == b.Group && a.At == b.At && a.Count == b.Count && a.To == b.To && a.Tokens == b.Tokens &&
			a.For == b.For && a.Reason == b.Reason && slices.Equal(a.Blocks, b.Blocks) && slices.Equal(a.IDs, b.IDs)
	}
	kept := func(ops []event.Op) []event.Op {
		if blockOps {
			return ops
		}
		return slices.DeleteFunc(slices.Clone(ops), func(op event.Op) bool {
			return slices.Contains([]event.OpKind{event.OpHit, event.OpAlloc, event.OpHash, event.OpRelease}, op.Kind)
		})
	}
	return slices.EqualFunc(kept(c.ops), kept(other.ops), sameOp) && c.step.Stop == other.step.Stop && c.step.Hits == other.step.Hits &&
		slices.Equal(c.grants, other.grants) && c.work == other.work && slices.Equal(c.sampled, other.sampled) && c.free == other.free
}

// drive plays the engine's loop, with random arrivals, aborts and resets. coast, if set, is called between steps.
func drive(s *Scheduler, seed uint64, coast func() (sampled []*Request)) (calls []call) {
	random := rand.New(rand.NewPCG(seed, 2))
	s.Accept = func(_ *Request, drafts int) int { return random.IntN(drafts + 1) }
	note := func(c call, ops []event.Op) {
		for _, op := range ops {
			op.Blocks, op.IDs = slices.Clone(op.Blocks), slices.Clone(op.IDs)
			c.ops = append(c.ops, op)
		}
		c.free = s.cache.FreeBlocks()
		calls = append(calls, c)
	}
	noteOutput := func(ops []event.Op, sampled []*Request) {
		var output call
		for _, r := range sampled {
			output.sampled = append(output.sampled, event.Count{Req: r.Handle, Tokens: r.Generated()})
		}
		note(output, ops)
	}
	var sent []*Request
	var identities int64
	for pace := 2 + random.IntN(10); len(calls) < 400; {
		if random.IntN(pace) == 0 {
			r := &Request{Handle: len(sent) + 1, PromptLen: 1 + random.IntN(28), MaxTokens: 1 + random.IntN(30), Priority: random.IntN(3)}
			if len(s.running) > 0 && random.IntN(2) == 0 { // it is just ahead of one that writes the same reply
				other := s.running[random.IntN(len(s.running))]
				r.PromptLen, r.IDs = other.kv.Tokens+random.IntN(5), other.IDs
			} else if len(sent) > 0 {
				r.IDs = r.IDs.AppendRange(sent[max(len(sent)-1-random.IntN(5), 0)].IDs, 0, random.IntN(40/s.BlockSize))
			}
			blocks := (r.PromptLen + r.MaxTokens) / s.BlockSize
			r.IDs = event.IDs(nil).AppendRange(r.IDs, 0, blocks)
			fresh := event.Run{First: identities + 1, Len: int32(blocks - r.IDs.Len())}
			r.IDs, identities, sent = r.IDs.AppendRun(fresh), identities+int64(fresh.Len), append(sent, r)
			if s.Add(r); !s.Fits(r) {
				note(call{}, s.Finish(r, event.FinishRejected))
			}
		}
		if r := s.Stuck(); r != nil {
			note(call{}, s.Finish(r, event.FinishRejected))
		}
		if at := len(sent) - 1 - random.IntN(100); at >= 0 && !sent[at].Finished() {
			note(call{}, s.Finish(sent[at], event.FinishAbort))
		}
		if random.IntN(50) == 0 {
			s.ResetPrefixCache()
		}
		step, work := s.Schedule()
		note(call{step: event.Schedule{Stop: step.Stop, Hits: step.Hits}, grants: slices.Clone(step.Grants), work: work}, step.Ops)
		if !s.AsyncScheduling || len(s.inFlight) == 2 {
			noteOutput(s.Complete())
		}
		if coast != nil {
			noteOutput(nil, coast())
		}
	}
	return calls
}
