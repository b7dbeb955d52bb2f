package sched

import (
	"math"
	"slices"
)

// Coast takes many steps at once, for as long as every running request just decodes a token in each: none ends, none is
// admitted, and the pool has their blocks. It asks take before each step, and leaves the scheduler as a Schedule and a
// Complete for each would. It returns the requests that got a token in every one, or nil if it took none.
//
// It makes no events, and so takes no step unless the scheduler is NewIndexed's, without block ops.
func (s *Scheduler) Coast(take func(Work) bool) (sampled []*Request) {
	most, work := s.steadySteps()
	steps := 0
	for ; steps < most && take(work); steps++ {
		work.Context += work.Seqs
	}
	if steps == 0 {
		return nil
	}
	due := s.sampled[:0]
	for _, r := range s.running {
		if r.kv.Tokens += steps - 1; r.kv.Computed+steps >= r.kv.Due { // the last step's token comes after its blocks
			due = append(due, r)
		}
	}
	// Blocks without numbers may be taken in any order. But of two with one identity, the first to be hashed is the one
	// that is hit, and that is the longer request's.
	slices.SortStableFunc(due, func(a, b *Request) int { return b.kv.Tokens - a.kv.Tokens })
	for _, r := range due {
		s.cache.Extend(&r.kv, steps)
	}
	for _, r := range s.running {
		r.kv.Tokens, r.kv.Computed = r.kv.Tokens+1, r.kv.Computed+steps
	}
	s.sampled, s.emptySteps = due, 0
	return s.running
}

// steadySteps returns how many steps Coast may take, and the work of the first.
func (s *Scheduler) steadySteps() (most int, first Work) {
	const worthwhile = 2 // a single step is as soon taken in the usual way
	n, ahead := len(s.running), len(s.inFlight)
	admits := s.waiting.len() > 0 && n < s.seats()
	if !s.coasts || admits || n == 0 || n > s.budget() || ahead > 1 || ahead == 1 && len(s.inFlight[0].grants) != n || s.Stuck() != nil {
		return 0, first
	}
	most, first.Seqs, first.Tokens = math.MaxInt, n, n
	for _, r := range slices.Backward(s.running) { // a prefill would be at the back
		kv := &r.kv
		most = min(most, r.endAt-kv.Tokens-1)
		if most < worthwhile || r.prefilling || r.Generated() == 0 || r.pending != ahead || kv.InFlight != ahead || kv.Computed+1 != kv.Tokens+ahead {
			return 0, first
		}
		first.Context += kv.Computed + 1
	}
	return min(most, min(s.cache.FreeBlocks()/n, most)*s.BlockSize), first
}
