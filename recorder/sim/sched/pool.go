package sched

import "math/bits"

// block is one KV block. It holds no pointers: links are block numbers, and 0, the null block, means none.
type block struct {
	id               int64 // its identity while it is in the prefix cache, or 0
	refs             int32
	earlier, younger int32 // its bucket of the prefix cache: a ring in the order of hashing
}

type link struct{ prev, next int32 }

// pool is vLLM's BlockPool: a free queue, and a prefix cache over both free and used blocks.
type pool struct {
	blocks []block
	// links is the free queue: a ring through the null block. Following it is a chain of dependent loads, so it is
	// kept apart from blocks, where it is small enough to stay in the CPU's cache.
	links []link
	free  int
	// buckets maps the low bits of an identity to the earliest block hashed there. A prompt's identities are
	// consecutive, so this reads memory in order where a Go map would not, and it keeps duplicates in vLLM's order.
	buckets []int32
}

func newPool(size int) pool {
	p := pool{blocks: make([]block, size), links: make([]link, size), buckets: make([]int32, 2<<bits.Len(uint(size)))}
	for b := int32(1); b < int32(size); b++ {
		p.enqueue(b, p.tail())
	}
	return p
}

func (p *pool) tail() int32 { return p.links[0].prev }

func (p *pool) enqueue(b, after int32) {
	next := p.links[after].next
	p.links[b] = link{after, next}
	p.links[after].next, p.links[next].prev = b, b
	p.free++
}

// touch adds a reference to b, which leaves the free queue if it had none.
func (p *pool) touch(b int32) {
	if p.blocks[b].refs++; p.blocks[b].refs == 1 {
		p.dequeue(b)
	}
}

func (p *pool) dequeue(b int32) {
	l := p.links[b]
	p.links[l.prev].next, p.links[l.next].prev = l.next, l.prev
	p.free--
}

// take hands out the head of the free queue. This is the moment at which a cached block is evicted.
func (p *pool) take() int32 {
	b := p.links[0].next
	p.dequeue(b)
	if p.blocks[b].refs = 1; p.blocks[b].id != 0 {
		p.evict(b)
	}
	return b
}

// release drops a table's references, last block first, so that a prefix outlives what followed it.
func (p *pool) release(table []int32, unhashedToHead bool) {
	var head int32
	for i := len(table) - 1; i >= 0; i-- {
		b := table[i]
		block := &p.blocks[b]
		switch block.refs--; {
		case block.refs > 0:
		case unhashedToHead && block.id == 0:
			p.enqueue(b, head)
			head = b
		default:
			p.enqueue(b, p.tail())
		}
	}
}

func (p *pool) bucket(id int64) *int32 { return &p.buckets[id&int64(len(p.buckets)-1)] }

// find returns the earliest-hashed block that still has this identity, or 0.
func (p *pool) find(id int64) int32 {
	first := *p.bucket(id)
	for b := first; b != 0; {
		if p.blocks[b].id == id {
			return b
		}
		if b = p.blocks[b].younger; b == first {
			break
		}
	}
	return 0
}

func (p *pool) hash(b int32, id int64) {
	block, first := &p.blocks[b], p.bucket(id)
	block.id = id
	if *first == 0 {
		*first, block.earlier, block.younger = b, b, b
		return
	}
	block.earlier, block.younger = p.blocks[*first].earlier, *first
	p.blocks[block.earlier].younger, p.blocks[*first].earlier = b, b
}

func (p *pool) evict(b int32) {
	block := &p.blocks[b]
	first := p.bucket(block.id)
	block.id = 0
	if block.younger == b {
		*first = 0
		return
	}
	p.blocks[block.earlier].younger, p.blocks[block.younger].earlier = block.younger, block.earlier
	if *first == b {
		*first = block.younger
	}
}
