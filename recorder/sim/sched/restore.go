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
	s, err := New(c)
	if err != nil {
		return nil, err
	}
	s.pool.links[0], s.pool.free = link{}, 0
	for b := range from.Pool.Free() {
		s.pool.enqueue(b, s.pool.tail())
	}
	for b := 1; b < c.NumBlocks; b++ {
		if s.pool.blocks[b].refs = from.Pool.Refs[b]; from.Pool.IDs[b] != 0 {
			s.pool.hash(int32(b), from.Pool.IDs[b])
		}
	}
	byHandle := map[int]*Request{}
	for _, was := range slices.Concat(from.Running, from.Waiting) {
		r := describe(was)
		s.begin(r)
		byHandle[r.Handle], r.tokens, r.preempted = r, was.NumTokens(), was.Preemptions > 0
		if !was.Running {
			s.waiting.insert(s.waiting.len(), r)
			continue
		}
		r.status, r.computed, r.table = running, was.Computed, slices.Clone(was.Tables[0])
		r.slots = len(r.table) * c.BlockSize
		hashed := 0
		for hashed < len(r.table) && from.Pool.IDs[r.table[hashed]] != 0 {
			hashed++
		}
		s.setHashed(r, hashed)
		s.running = append(s.running, r)
	}
	for _, step := range from.InFlight {
		var sampling batch
		for _, g := range step.Grants {
			if r := byHandle[g.Req]; r != nil && g.End >= r.tokens {
				r.pending++
				sampling = append(sampling, r)
			}
		}
		s.inFlight = append(s.inFlight, sampling)
	}
	return s, nil
}
