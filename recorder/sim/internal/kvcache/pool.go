package kvcache

import "math/bits"

// block is one KV block. It holds no pointers: links are block numbers, and 0, the null block, means none.
type block struct {
	id               int64 // its identity while it is in the prefix cache, or 0
	group            int32 // in which it was hashed
	refs             int32
	earlier, younger int32 // its bucket of the prefix cache: a ring in the order of hashing
}

type link struct{ prev, next int32 }

// pool is vLLM's BlockPool: a free queue, and a prefix cache over both free and used blocks.
type pool struct {
	// blocks has the pool's blocks, and after them the entries of aliases, whose refs name the block that they stand for.
	blocks []block
	// links is the free queue: a ring through the null block. Following it is a chain of dependent loads, so it is
	// kept apart from blocks, where it is small enough to stay in the CPU's cache.
	links       []link
	free        int
	firstCached int32 // the first block of the free queue that joined it at the tail, or 0
	// buckets maps the low bits of an identity to the earliest block hashed there. A prompt's identities are
	// consecutive, so this reads memory in order where a Go map would not, and it keeps duplicates in vLLM's order.
	buckets []int32

	// A block that is larger than an identity can be cached under several, of different lengths.
	aliases      map[int32][]int32
	spareAliases []int32
	lengths      []int32 // the tokens that each block's own identity covers; nil unless some group needs them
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
	if b == p.firstCached {
		p.firstCached = l.next
	}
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
		if b == 0 {
			continue
		}
		block := &p.blocks[b]
		switch block.refs--; {
		case block.refs > 0:
		case unhashedToHead && block.id == 0:
			p.enqueue(b, head)
			head = b
		default:
			p.enqueue(b, p.tail())
			if p.firstCached == 0 {
				p.firstCached = b
			}
		}
	}
}

// demote moves a free block ahead of the cached ones, so that it is the next of them to be evicted.
func (p *pool) demote(b int32) {
	p.dequeue(b)
	p.enqueue(b, p.links[p.firstCached].prev)
}

func (p *pool) bucket(id int64, group int32) *int32 {
	const spread = 0x9e3779b1 // groups cache the same identities, and should not share their buckets
	return &p.buckets[(id+int64(group)*spread)&int64(len(p.buckets)-1)]
}

// find returns the earliest-hashed block that still has this identity in that group, or 0.
func (p *pool) find(id int64, group int32) int32 {
	first := *p.bucket(id, group)
	for b := first; b != 0; {
		entry := &p.blocks[b]
		if entry.id == id && entry.group == group {
			if int(b) >= len(p.links) {
				return entry.refs
			}
			return b
		}
		if b = entry.younger; b == first {
			break
		}
	}
	return 0
}

// hash enters b, which has no identity, in the prefix cache.
func (p *pool) hash(b int32, id int64, group int32) {
	block, first := &p.blocks[b], p.bucket(id, group)
	block.id, block.group = id, group
	if *first == 0 {
		*first, block.earlier, block.younger = b, b, b
		return
	}
	block.earlier, block.younger = p.blocks[*first].earlier, *first
	p.blocks[block.earlier].younger, p.blocks[*first].earlier = b, b
}

// alias lets b, which has an identity, be found under another too.
func (p *pool) alias(b int32, id int64) {
	if p.blocks[b].id == id {
		return
	}
	for _, entry := range p.aliases[b] {
		if p.blocks[entry].id == id {
			return
		}
	}
	entry := int32(len(p.blocks))
	if n := len(p.spareAliases); n > 0 {
		entry, p.spareAliases = p.spareAliases[n-1], p.spareAliases[:n-1]
	} else {
		p.blocks = append(p.blocks, block{})
	}
	if p.aliases == nil {
		p.aliases = map[int32][]int32{}
	}
	p.aliases[b], p.blocks[entry].refs = append(p.aliases[b], entry), b
	p.hash(entry, id, p.blocks[b].group)
}

// evict takes b, which has an identity, out of the prefix cache.
func (p *pool) evict(b int32) {
	p.unhash(b)
	if len(p.aliases) == 0 {
		return
	}
	for _, entry := range p.aliases[b] {
		p.unhash(entry)
		p.spareAliases = append(p.spareAliases, entry)
	}
	delete(p.aliases, b)
}

func (p *pool) unhash(b int32) {
	block := &p.blocks[b]
	first := p.bucket(block.id, block.group)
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

// length returns the tokens that b's identity covers, or 0 if it has none.
func (p *pool) length(b int32) int {
	if p.blocks[b].id == 0 {
		return 0
	}
	return int(p.lengths[b])
}

func (p *pool) reset() {
	clear(p.buckets)
	p.blocks, p.aliases, p.spareAliases, p.firstCached = p.blocks[:len(p.links)], nil, nil, 0
	for b := range p.blocks {
		p.blocks[b].id = 0
	}
}
