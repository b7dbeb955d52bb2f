package sched

import (
	"math"

	"github.com/kvreel/kvreel/recorder/event"
)

func (s *Scheduler) blocksFor(tokens int) int { return (tokens + s.BlockSize - 1) / s.BlockSize }

// lookup leaves r's longest cached prefix in s.hits, and returns how many of those blocks are in the free queue.
// The last token is never a hit: it must be computed to yield the next.
func (s *Scheduler) lookup(r *Request) (idle int) {
	s.hits = s.hits[:0]
	if !s.EnablePrefixCaching || r.NoLookup {
		return 0
	}
	limit := (r.tokens - 1) / s.BlockSize
	for i, id := range r.IDs.All() {
		b := s.pool.find(id)
		if i == limit || b == 0 {
			break
		}
		if s.hits = append(s.hits, b); s.pool.blocks[b].refs == 0 {
			idle++
		}
	}
	return idle
}

// count adds a lookup to the engine's prefix-cache counters.
func (s *Scheduler) count(r *Request, cached int) {
	if s.EnablePrefixCaching && !r.NoLookup {
		s.out.Lookups++
		s.out.Queries += r.tokens
		s.out.Hits += cached
	}
}

// adoptHits starts r's table with the latest lookup.
func (s *Scheduler) adoptHits(r *Request) {
	const roomToDecode = 64 // blocks; a longer reply makes the table grow
	r.table = append(make([]int32, 0, min(s.blocksFor(r.endAt), s.blocksFor(r.tokens)+roomToDecode)), s.hits...)
	for _, b := range r.table {
		s.pool.touch(b)
	}
	r.slots = len(r.table) * s.BlockSize
	s.setHashed(r, len(r.table))
	if len(r.table) > 0 {
		s.op(event.OpHit, r).Blocks = r.table
	}
}

// grow gives r slots for that many tokens, or does nothing and returns false.
func (s *Scheduler) grow(r *Request, tokens int) bool {
	had, want := len(r.table), s.blocksFor(tokens)
	if want-had > s.pool.free {
		return false
	}
	for range want - had {
		r.table = append(r.table, s.pool.take())
	}
	r.slots = want * s.BlockSize
	s.op(event.OpAlloc, r).Blocks = r.table[had:]
	return true
}

// hash enters in the prefix cache the blocks that r's first tokens fill, as far as those tokens are known.
func (s *Scheduler) hash(r *Request, tokens int) {
	full := min(tokens, r.tokens) / s.BlockSize
	if full <= r.hashed {
		return
	}
	op := s.op(event.OpHash, r)
	op.At, op.IDs = r.hashed, op.IDs.AppendRange(r.IDs, r.hashed, full)
	for i, id := range op.IDs.All() {
		s.pool.hash(r.table[op.At+i], id)
	}
	r.named = max(r.named, full)
	s.setHashed(r, full)
}

func (s *Scheduler) setHashed(r *Request, blocks int) {
	r.hashed, r.hashAt = blocks, (blocks+1)*s.BlockSize
	if !s.EnablePrefixCaching {
		r.hashAt = math.MaxInt
	}
}

// identify names the full blocks of r that were never hashed, so that the recording is also a workload.
func (s *Scheduler) identify(r *Request) {
	if full := min(r.tokens/s.BlockSize, r.IDs.Len()); full > r.named {
		op := s.op(event.OpIdentify, r)
		op.IDs, r.named = op.IDs.AppendRange(r.IDs, r.named, full), full
	}
}

// free releases r's blocks. They keep their identities until they are handed out again.
func (s *Scheduler) free(r *Request) {
	if len(r.table) == 0 {
		return
	}
	unhashedToHead := s.Rules.UnhashedToHead && (s.EnablePrefixCaching || !s.Rules.TailWithoutCaching)
	s.pool.release(r.table, unhashedToHead)
	r.table, r.slots = nil, 0
	op := s.op(event.OpRelease, r)
	if unhashedToHead {
		op.To = event.ToSplit
	}
}

// ResetPrefixCache empties the prefix cache. Like vLLM, it does nothing and returns false while a block is in use.
func (s *Scheduler) ResetPrefixCache() bool {
	if s.pool.free < s.NumBlocks-1 {
		return false
	}
	clear(s.pool.buckets)
	for b := range s.pool.blocks {
		s.pool.blocks[b].id = 0
	}
	return true
}
