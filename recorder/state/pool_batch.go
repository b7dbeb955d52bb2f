package state

import "github.com/kvreel/kvreel/recorder/event"

// These loops visit every block that a recording names. Each does the usual case itself, with the pool's slices in local
// variables and one change of its counts at the end, and leaves other blocks to the methods that take one block.

// acquireAll does acquire for each block, and returns how many were evicted.
func (p *Pool) acquireAll(blocks []int32, fresh bool) (evicted int) {
	refs := p.Refs
	ids, next, prev := p.IDs[:len(refs)], p.next, p.prev
	taken, cached := 0, 0 // of the blocks in the free queue with no reference
	for _, b := range blocks {
		after := next[b]
		if refs[b] != 0 || after < 0 {
			evicted += p.acquire(b, fresh)
			continue
		}
		before := prev[b]
		next[before], prev[after], next[b], refs[b] = after, before, -1, 1
		taken++
		if ids[b] != 0 {
			cached++
			if fresh {
				ids[b] = 0
			}
		}
	}
	p.queued -= taken
	p.Used, p.Cached, p.Empty = p.Used+taken, p.Cached-cached, p.Empty-(taken-cached)
	if fresh {
		p.Hashed, evicted = p.Hashed-cached, evicted+cached
	}
	return evicted
}

// releaseAll does release for each block, last first if backwards.
func (p *Pool) releaseAll(blocks []int32, backwards bool, to event.Place) {
	refs := p.Refs
	ids, next, prev := p.IDs[:len(refs)], p.next, p.prev
	queue := p.enqueuer(to)
	freed, cached := 0, 0 // of the blocks outside the free queue with one reference
	for i, b := range blocks {
		if backwards {
			b = blocks[len(blocks)-1-i]
		}
		if refs[b] != 1 || next[b] >= 0 {
			queue.release(b)
			continue
		}
		before, hashed := prev[len(refs)], ids[b] != 0
		if !queue.sendsToTail(hashed) {
			before, queue.head = queue.head, b
		}
		after := next[before]
		next[before], prev[b], next[b], prev[after], refs[b] = b, before, after, b, 0
		freed++
		if hashed {
			cached++
		}
	}
	p.queued += freed
	p.Used, p.Cached, p.Empty = p.Used-freed, p.Cached+cached, p.Empty+freed-cached
}

// nameAll sets the identity of each block.
func (p *Pool) nameAll(blocks []int32, names event.IDs) {
	refs := p.Refs
	ids, named := p.IDs[:len(refs)], 0
	for _, run := range names {
		id, step := run.First, stepOf(run)
		for _, b := range blocks[:run.Len] {
			if refs[b] > 0 && ids[b] == 0 && id != 0 {
				ids[b] = id
				named++
			} else {
				p.set(b, refs[b], id)
			}
			id += step
		}
		blocks = blocks[run.Len:]
	}
	p.Hashed += named
}

// stepOf returns the difference between a run's identities.
func stepOf(run event.Run) int64 {
	switch {
	case run.First == 0:
		return 0
	case run.Down:
		return -1
	}
	return 1
}

// pushBack moves blocks to the tail of the free queue.
func (p *Pool) pushBack(blocks ...int32) {
	next, prev, end := p.next, p.prev, p.sentinel()
	added := 0
	for _, b := range blocks {
		if b == p.Null {
			continue
		}
		if next[b] >= 0 {
			p.unlink(b)
		}
		last := prev[end]
		next[last], prev[b], next[b], prev[end] = b, last, end, b
		added++
	}
	p.queued += added
}

// refer adds a reference to each block, and leaves the rest to recount.
func (p *Pool) refer(blocks []int32) {
	refs := p.Refs
	for _, b := range blocks {
		refs[b]++
	}
}

// recount follows changes that were made without set.
func (p *Pool) recount() {
	if p.Null >= 0 {
		p.Refs[p.Null], p.IDs[p.Null] = 0, 0
	}
	var used, shared, hashed, cached int
	ids := p.IDs[:len(p.Refs)]
	for b, refs := range p.Refs {
		// The blocks are in no order, so adding ones and zeros is quicker than branching.
		hasID := oneIf(ids[b] != 0)
		used, shared = used+oneIf(refs == 1), shared+oneIf(refs > 1)
		hashed, cached = hashed+hasID, cached+hasID&oneIf(refs < 1)
	}
	p.Counts = Counts{Empty: p.Capacity() - used - shared - cached, Cached: cached, Used: used, Shared: shared, Hashed: hashed}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
