package kvcache

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// extentGroup makes the decisions of full, where that is the only group, over an extentPool. Of the manager's own pool
// it keeps only the count of free blocks.
type extentGroup struct {
	group
	pool  *extentPool
	found []*extent // by the latest lookup
	ids   event.IDs // scratch
}

// extentTable is a sequence's blocks in an extentGroup: those that it hit, and then its own.
type extentTable struct {
	length, hit, hashed int
	held                []heldExtent // the hashed blocks
	own                 []int32      // the numbers of its own, if ops are logged; extents share this memory
}

// heldExtent is the blocks from that identity to the end of an extent, which may since have been split.
type heldExtent struct {
	from int64
	last *extent
}

func (g *extentGroup) longestHit(s *Sequence, _ []policy, limit int) (tokens int) {
	g.found = g.found[:0]
	most := min(limit/g.BlockSize, g.m.Identities(s))
	for _, run := range *s.IDs {
		id, left := run.First, min(int(run.Len), most)
		for most -= left; left > 0; {
			e := g.pool.prefix(id, left)
			if e == nil {
				return tokens
			}
			g.found = append(g.found, e)
			id, left, tokens = id+int64(e.length), left-e.length, tokens+e.length*g.BlockSize
		}
	}
	return tokens
}

func (g *extentGroup) need(s *Sequence, p span) int {
	blocks := blocksFor(p.slots, g.BlockSize) - s.extents.length
	if p.adopts {
		for _, e := range g.found {
			if e.refs > 0 {
				blocks -= e.length
			}
		}
	}
	return max(blocks, 0)
}

func (g *extentGroup) adopt(s *Sequence, _ span) {
	t := &s.extents
	t.held, g.hit = make([]heldExtent, 0, len(g.found)+1), g.hit[:0]
	for _, e := range g.found {
		if e.refs, e.hit = e.refs+1, true; e.refs == 1 {
			e.dequeue()
			g.m.pool.free -= e.length
		}
		t.held, t.hit = append(t.held, heldExtent{e.first, e}), t.hit+e.length
		g.hit = append(g.hit, e.blocks...)
	}
	t.length, t.hashed = t.hit, t.hit
	if !g.m.Silent {
		g.m.Log.addBlocks(event.OpHit, s.Handle, 0, g.hit...)
	}
}

func (g *extentGroup) allocate(s *Sequence, p span) { g.grow(s, p.slots) }

// grow gives the table that many slots, and reports whether the pool had the blocks.
func (g *extentGroup) grow(s *Sequence, slots int) bool {
	t, m := &s.extents, g.m
	if slots <= t.length*g.BlockSize {
		return true
	}
	blocks := 1 // as in decoding, which is thus spared a division
	if slots > (t.length+1)*g.BlockSize {
		blocks = blocksFor(slots, g.BlockSize) - t.length
	}
	if blocks > m.pool.free {
		return false
	}
	if !m.Silent && t.own == nil {
		t.own = slices.Grow(t.own, s.Tokens/g.BlockSize-t.hit+blocksToDecode)
	}
	t.own, t.length, m.pool.free = g.pool.take(blocks, t.own), t.length+blocks, m.pool.free-blocks
	if !m.Silent {
		m.Log.addBlocks(event.OpAlloc, s.Handle, 0, t.own[len(t.own)-blocks:]...)
	}
	return true
}

func (g *extentGroup) hash(s *Sequence, tokens int) {
	t, m := &s.extents, g.m
	if tokens = min(tokens, s.Tokens-m.Speculation.HashLookahead); tokens < (t.hashed+1)*g.BlockSize {
		return
	}
	start, end := t.hashed, tokens/g.BlockSize
	g.ids = g.ids[:0].AppendRange(*s.IDs, start, end)
	for _, run := range g.ids {
		for id, left := run.First, int(run.Len); left > 0; {
			length := g.hashExtent(t, id, left)
			id, left = id+int64(length), left-length
		}
	}
	if !m.Silent {
		op := m.Log.Add(event.OpHash, s.Handle)
		op.At, op.IDs = start, append(op.IDs, g.ids...)
	}
	if start <= s.named {
		s.named = max(s.named, end)
	}
}

// hashExtent gives the table's next blocks identities from id on. It returns to how many: at least one, and at most most.
func (g *extentGroup) hashExtent(t *extentTable, id int64, most int) (length int) {
	var e *extent
	if t.hashed > t.hit {
		e = t.held[len(t.held)-1].last
	}
	if length = most; e != nil && !e.hit && e.alone() && e.first+int64(e.length) == id { // so nobody else got as far as id
		e.length += length
	} else {
		if duplicate := g.pool.prefix(id, most); duplicate != nil {
			length = duplicate.length
		}
		e = &extent{first: id, length: length, refs: 1}
		g.pool.hash(e)
		t.held = append(t.held, heldExtent{id, e})
	}
	if t.hashed += length; t.own != nil {
		e.blocks = t.own[t.hashed-t.hit-e.length : t.hashed-t.hit]
	}
	return length
}

func (g *extentGroup) due(s *Sequence, _ int) int {
	t, m := &s.extents, g.m
	due := t.length*g.BlockSize - m.Speculation.Lookahead + 1
	if m.Caching {
		return min(due, (t.hashed+1)*g.BlockSize)
	}
	return due
}

// extend is Manager.Extend.
func (g *extentGroup) extend(s *Sequence, tokens int) bool {
	end := s.Computed + tokens
	if !g.grow(s, min(end+g.m.Speculation.Lookahead, g.m.MaxModelLen)) {
		return false
	}
	if g.m.Caching {
		g.hash(s, end)
	}
	s.Due = g.due(s, end)
	return true
}

// free drops the table's references, last block first.
func (g *extentGroup) free(s *Sequence) {
	t, m, queue := &s.extents, g.m, &g.pool.queue
	if t.length > t.hashed {
		unhashed, after := &extent{length: t.length - t.hashed}, queue.prev
		if t.own != nil {
			unhashed.blocks = t.own[t.hashed-t.hit:]
		}
		if m.UnhashedToHead {
			after = queue
		}
		unhashed.enqueue(after)
		m.pool.free += unhashed.length
	}
	for _, held := range slices.Backward(t.held) {
		for e, done := held.last, false; !done; e, done = e.before, e.first == held.from {
			if e.refs--; e.refs == 0 {
				e.enqueue(queue.prev)
				m.pool.free += e.length
			}
		}
	}
	if t.length > 0 && !m.Silent {
		m.Log.Add(event.OpRelease, s.Handle).To = m.freedTo()
	}
	*t = extentTable{}
}
