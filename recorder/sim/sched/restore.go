package sched

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/state"
)

// Restore returns a scheduler that carries on from a recorded state, all of whose steps in flight were seen.
// describe returns the new Request for each live one, with its exported fields filled in.
//
// A recording does not say which of two blocks with one identity was hashed first. The lower number is taken.
func Restore(c Config, from *state.State, describe func(*state.Request) *Request) (*Scheduler, error) {
	return RestoreWith(c, from, describe, Hidden{})
}

// Hidden is what a recorded state does not hold, as far as a caller can make up for it.
type Hidden struct {
	// Group returns the cache group of a cached block, or -1 if no lookup is to find it. If it is nil, all are in the first.
	Group func(block int32) int
	// CPUTier says that the tier is not empty. The scheduler then goes on as if nothing could be stored there.
	CPUTier bool
}

// RestoreWith is Restore for more than the plain engine. No request has a junction, and Mamba's bookkeeping starts afresh.
func RestoreWith(c Config, from *state.State, describe func(*state.Request) *Request, hidden Hidden) (*Scheduler, error) {
	s, err := New(c)
	if err != nil {
		return nil, err
	}
	if hidden.Group == nil {
		hidden.Group = func(int32) int { return 0 }
	}
	if s.cache.Restore(&from.Pool, hidden.Group); hidden.CPUTier && s.cpu != nil {
		s.cpu = newTransfers(0, s.cache)
	}
	byHandle := map[int]*Request{}
	for _, was := range slices.Concat(from.Running, from.Waiting) {
		r := describe(was)
		s.begin(r)
		byHandle[r.Handle], r.kv.Tokens, r.preempted = r, was.NumTokens(), was.Preemptions > 0
		if !was.Running {
			s.waiting.insert(s.waiting.len(), r)
			continue
		}
		r.status, r.kv.Computed, r.prefilling = running, was.Computed, was.Computed < r.kv.Tokens-1 || was.Generated == 0
		if !r.prefilling {
			r.drafts = c.Speculation.Drafts
		}
		s.cache.RestoreTables(&r.kv, was.Tables)
		s.running = append(s.running, r)
	}
	for _, step := range from.InFlight {
		var restored batch
		for _, g := range step.Grants {
			r := byHandle[g.Req]
			if r == nil {
				continue
			}
			own := grant{r: r, tokens: int32(g.Tokens), drafts: int32(min(g.End-r.kv.Tokens, 0))}
			if g.Decode {
				own.drafts = own.tokens - 1
			}
			if r.kv.InFlight += g.Tokens; own.drafts >= 0 && r.status == running {
				r.pending, r.drafts, r.prefilling = r.pending+1+int(own.drafts), c.Speculation.Drafts, false
			}
			restored.grants = append(restored.grants, own)
		}
		s.inFlight = append(s.inFlight, restored)
	}
	return s, nil
}
