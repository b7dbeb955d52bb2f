package state

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/event"
)

// Pool is the KV block pool. Its slices hold no pointers and are indexed by block. Only Apply changes them.
type Pool struct {
	Refs []int32 // reference counts; always 0 for the null block
	IDs  []int64 // identities; 0 for a block that is not in the prefix cache
	Null int32   // the null block, or -1
	Counts

	// The free queue is a ring through next and prev, whose last slot is the sentinel. next is -1 outside it.
	next, prev []int32
	queued     int
}

// Counts sorts the pool's blocks. Every block but the null block is in exactly one of the first four.
type Counts struct {
	Empty  int // no reference, no identity
	Cached int // no reference, but an identity: free, and still able to give a hit
	Used   int // one reference
	Shared int // more than one
	Hashed int // with an identity, referenced or not
}

func newPool(size int, null *int32) Pool {
	p := Pool{Refs: make([]int32, size), IDs: make([]int64, size), Null: -1}
	p.next, p.prev = make([]int32, size+1), make([]int32, size+1)
	if null != nil {
		p.Null = *null
	}
	p.clear()
	for b := range int32(size) {
		if b != p.Null {
			p.linkAfter(p.prev[p.sentinel()], b)
		}
	}
	return p
}

// clear makes every block empty and leaves the free queue with none.
func (p *Pool) clear() {
	clear(p.Refs)
	clear(p.IDs)
	next := p.next
	for b := range next {
		next[b] = -1
	}
	end := p.sentinel()
	p.next[end], p.prev[end], p.queued = end, end, 0
	p.Counts = Counts{Empty: p.Capacity()}
}

// Capacity returns the number of blocks that can be handed out.
func (p *Pool) Capacity() int {
	if p.Null >= 0 {
		return len(p.Refs) - 1
	}
	return len(p.Refs)
}

// NumFree returns the length of the free queue.
func (p *Pool) NumFree() int { return p.queued }

// Free yields the free queue from its head, which is the next block to be handed out.
func (p *Pool) Free() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for b := p.next[p.sentinel()]; b != p.sentinel() && yield(b); {
			b = p.next[b]
		}
	}
}

func (p *Pool) sentinel() int32 { return int32(len(p.Refs)) }

func (p *Pool) isFree(b int32) bool { return p.next[b] >= 0 }

func (p *Pool) set(b, refs int32, id int64) {
	if b == p.Null {
		return
	}
	p.tally(b, -1)
	p.Refs[b], p.IDs[b] = refs, id
	p.tally(b, 1)
}

// tally takes a block out of the counts or puts it in.
func (p *Pool) tally(b int32, by int) {
	refs, id := p.Refs[b], p.IDs[b]
	switch {
	case refs == 1:
		p.Used += by
	case refs > 1:
		p.Shared += by
	case id != 0:
		p.Cached += by
	default:
		p.Empty += by
	}
	if id != 0 {
		p.Hashed += by
	}
}

// acquire adds a reference to a block. If it is taken for fresh contents and had an identity, that is one eviction.
func (p *Pool) acquire(b int32, fresh bool) (evicted int) {
	if b == p.Null {
		return 0
	}
	p.unlink(b)
	p.tally(b, -1)
	p.Refs[b]++
	if fresh && p.IDs[b] != 0 {
		p.IDs[b], evicted = 0, 1
	}
	p.tally(b, 1)
	return evicted
}

func (p *Pool) unlink(b int32) {
	if next, prev := p.next[b], p.prev[b]; next >= 0 {
		p.next[prev], p.prev[next], p.next[b] = next, prev, -1
		p.queued--
	}
}

// linkAfter queues b, which must be outside the queue.
func (p *Pool) linkAfter(prev, b int32) {
	next := p.next[prev]
	p.next[prev], p.prev[b], p.next[b], p.prev[next] = b, prev, next, b
	p.queued++
}

// enqueuer places a batch of blocks in the free queue, keeping their order.
type enqueuer struct {
	pool                 *Pool
	toTail, hashedToTail bool
	head                 int32 // the latest block placed at the head, or the sentinel
}

func (p *Pool) enqueuer(to event.Place) enqueuer {
	return enqueuer{p, to == event.ToTail, to == event.ToSplit, p.sentinel()}
}

func (q *enqueuer) sendsToTail(hashed bool) bool { return q.toTail || (q.hashedToTail && hashed) }

// release drops a reference to a block, and places it if that was the last.
func (q *enqueuer) release(b int32) {
	p := q.pool
	if b == p.Null {
		return
	}
	p.tally(b, -1)
	p.Refs[b]--
	p.tally(b, 1)
	if p.Refs[b] == 0 {
		q.add(b)
	}
}

// add places a block that is not the null block.
func (q *enqueuer) add(b int32) {
	p := q.pool
	if q.sendsToTail(p.IDs[b] != 0) {
		p.unlink(b)
		p.linkAfter(p.prev[p.sentinel()], b)
	} else if b != q.head {
		p.unlink(b)
		p.linkAfter(q.head, b)
		q.head = b
	}
}
