package kvcache

import "slices"

// extent is blocks that follow each other in a prompt and have shared one fate: they have consecutive identities or
// none, and the same references. In the free queue they lie together, the last first.
type extent struct {
	first  int64 // identity, or 0
	length int
	blocks []int32 // their numbers; nil if no ops are logged
	refs   int
	hit    bool // by some sequence, which may have hashed the identities that follow

	prev, next *extent // the free queue
	// earlier and younger are a ring of the extents that have the same identities, in the order of hashing.
	earlier, younger *extent
	// before is what split last cut off its start, by which a table finds all that it took as one extent.
	before *extent
	chain  *extent // the next in its bucket of the index
}

// extentPool does what pool does, for one group of full attention, in time that goes with extents and not with blocks.
//
// It rests on three facts. An identity implies those before it. A table is freed from its end, so an identity is cached
// only while the one before it is. And extents that share an identity are split until they share all. So a walk along a
// prompt meets every cached extent at its first identity.
type extentPool struct {
	queue  extent      // the ring's anchor
	cached extentIndex // of those with the same identities, it has the earliest to be hashed
}

func newExtentPool(size int, numbered bool) *extentPool {
	p, all := &extentPool{cached: extentIndex{buckets: make([]*extent, 1)}}, &extent{length: size - 1}
	if numbered {
		all.blocks = make([]int32, all.length)
		for i := range all.blocks {
			all.blocks[i] = int32(all.length - i)
		}
	}
	p.queue.prev, p.queue.next = &p.queue, &p.queue
	all.enqueue(&p.queue)
	return p
}

func (e *extent) enqueue(after *extent) {
	e.prev, e.next = after, after.next
	e.prev.next, e.next.prev = e, e
}

func (e *extent) dequeue() {
	e.prev.next, e.next.prev = e.next, e.prev
	e.prev, e.next = nil, nil
}

// alone reports whether no other extent has e's identities.
func (e *extent) alone() bool { return e.first == 0 || e.younger == e }

// take hands out that many blocks from the head of the free queue, and appends their numbers, if they have any.
func (p *extentPool) take(count int, numbers []int32) []int32 {
	for count > 0 {
		e := p.queue.next
		left := max(e.length-count, 0)
		if left > 0 && !e.alone() {
			p.split(e.first, left)
			continue
		}
		if e.blocks != nil {
			numbers = append(numbers, e.blocks[left:]...)
			slices.Reverse(numbers[len(numbers)-(e.length-left):])
			e.blocks = e.blocks[:left]
		}
		count, e.length = count-(e.length-left), left
		if left == 0 {
			e.dequeue()
			p.unhash(e)
		}
	}
	return numbers
}

// prefix returns the earliest-hashed extent that starts at that identity, cut to at most that many blocks, or nil.
func (p *extentPool) prefix(id int64, most int) *extent {
	e := p.cached.find(id)
	if e == nil || e.length <= most {
		return e
	}
	p.split(id, most)
	return p.cached.find(id)
}

// split moves that many blocks from the start of each extent with that first identity to a new one.
func (p *extentPool) split(first int64, length int) {
	earliest := p.cached.find(first)
	p.cached.remove(earliest)
	for e := earliest; e.first == first; e = e.younger {
		start := &extent{first: first, length: length, refs: e.refs, before: e.before}
		if e.blocks != nil {
			start.blocks, e.blocks = e.blocks[:length], e.blocks[length:]
		}
		e.first, e.length, e.before = first+int64(length), e.length-length, start
		if e.refs == 0 {
			start.enqueue(e)
		}
		p.hash(start)
	}
	p.cached.add(earliest)
}

// hash enters e in the prefix cache. Any extent that has its first identity must have its length.
func (p *extentPool) hash(e *extent) {
	earliest := p.cached.find(e.first)
	if earliest == nil {
		e.earlier, e.younger = e, e
		p.cached.add(e)
		return
	}
	e.earlier, e.younger = earliest.earlier, earliest
	e.earlier.younger, earliest.earlier = e, e
}

func (p *extentPool) unhash(e *extent) {
	if e.first == 0 {
		return
	}
	wasEarliest := p.cached.remove(e)
	if wasEarliest && !e.alone() {
		p.cached.add(e.younger)
	}
	e.earlier.younger, e.younger.earlier = e.younger, e.earlier
	e.first, e.earlier, e.younger = 0, nil, nil
}

// reset empties the prefix cache of a pool whose blocks are all free.
func (p *extentPool) reset() {
	for e := p.queue.next; e != &p.queue; e = e.next {
		p.unhash(e)
	}
}
