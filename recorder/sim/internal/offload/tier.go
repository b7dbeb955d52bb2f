package offload

import (
	"cmp"
	"math"
)

// key names a chunk.
type key struct {
	id    int64
	group int
}

// chunk is one block's contents in CPU memory.
type chunk struct {
	id         int64
	prev, next *chunk // in the order of eviction; nil while the tier lacks it
	// The chunk with the lowest rank is evicted first; of one request's, the one furthest into its prompt.
	rank     int
	position int32
	group    int32
	loads    int32 // that are reading it
	storing  bool
	awaited  bool // a request is waiting for a load of it
	pinned   bool
}

// page holds the chunks of some consecutive identities. A prompt's mostly are, so most lookups need no hashing.
type page struct {
	chunks [1 << pageBits]chunk
	held   int
}

const pageBits = 4

// directory finds one group's chunks.
type directory struct {
	pages    map[int64]*page
	last     *page // the one that was found last, or nil
	lastPage int64
}

func (d *directory) pageOf(id int64) *page {
	if d.last == nil || d.lastPage != id>>pageBits {
		d.last, d.lastPage = d.pages[id>>pageBits], id>>pageBits
	}
	return d.last
}

// tier is vLLM's CPUOffloadingManager with its LRU policy. Its memory grows with what it holds, not with its capacity.
type tier struct {
	capacity, held, pinned int
	groups                 []directory
	spare                  []*page
	// ring links all chunks, pinned or not, by rank. Its next is the first to be evicted.
	ring     chunk
	lastRank int
}

// claim is a live request's place in the order of eviction. The chunks that have its rank follow its mark.
type claim struct {
	mark   chunk
	latest *chunk // the last to join them, near which the next will go
}

func newTier(capacity, groups int) *tier {
	t := &tier{capacity: capacity, groups: make([]directory, groups)}
	for i := range t.groups {
		t.groups[i].pages = map[int64]*page{}
	}
	t.ring.prev, t.ring.next = &t.ring, &t.ring
	return t
}

// find returns nil if the tier lacks that chunk.
func (t *tier) find(k key) *chunk {
	if p := t.groups[k.group].pageOf(k.id); p != nil && p.chunks[k.id&(1<<pageBits-1)].next != nil {
		return &p.chunks[k.id&(1<<pageBits-1)]
	}
	return nil
}

// add puts in a chunk that is about to be stored.
func (t *tier) add(k key, owner *claim, position int) *chunk {
	d := &t.groups[k.group]
	if d.pageOf(k.id) == nil {
		if n := len(t.spare); n > 0 {
			d.last, t.spare = t.spare[n-1], t.spare[:n-1]
		} else {
			d.last = new(page)
		}
		d.pages[d.lastPage] = d.last
	}
	c := &d.last.chunks[k.id&(1<<pageBits-1)]
	if c.next != nil { // a recording may repeat an identity, as it does the 0 for an unknown one
		return c
	}
	c.id, c.group, c.storing = k.id, int32(k.group), true
	d.last.held++
	t.held++
	t.pin(c)
	owner.take(c, position)
	return c
}

func (c *chunk) linkAfter(prev *chunk) {
	c.prev, c.next = prev, prev.next
	prev.next.prev, prev.next = c, c
}

func (c *chunk) unlink() {
	c.prev.next, c.next.prev = c.next, c.prev
	c.prev, c.next = nil, nil
}

// renew makes c the last to be evicted.
func (t *tier) renew(c *chunk) {
	if c.next != nil {
		c.unlink()
	}
	t.lastRank++
	c.rank = t.lastRank
	c.linkAfter(t.ring.prev)
}

// open gives a request its rank, which is the highest so far.
func (t *tier) open(owner *claim) {
	owner.mark.position, owner.mark.pinned = math.MaxInt32, true
	t.renew(&owner.mark)
}

func (owner *claim) isOpen() bool { return owner.mark.next != nil }

// close follows a request's last use of the tier.
func (owner *claim) close() {
	if owner.isOpen() {
		owner.mark.unlink()
	}
}

// promote gives c the request's rank, if it is then evicted later.
func (owner *claim) promote(c *chunk, position int) {
	if c.rank < owner.mark.rank {
		c.unlink()
		owner.take(c, position)
	}
}

// take links c among the request's chunks.
func (owner *claim) take(c *chunk, position int) {
	rank, prev := owner.mark.rank, owner.latest
	if prev == nil || prev.next == nil || prev.rank != rank {
		prev = &owner.mark
	}
	c.rank, c.position = rank, int32(position)
	for !prev.goesBefore(c) {
		prev = prev.prev
	}
	for prev.next.rank == rank && prev.next.goesBefore(c) {
		prev = prev.next
	}
	c.linkAfter(prev)
	owner.latest = c
}

// goesBefore orders chunks of one rank.
func (c *chunk) goesBefore(other *chunk) bool {
	return cmp.Or(other.position-c.position, c.group-other.group) < 0
}

func (t *tier) pin(c *chunk) {
	if !c.pinned {
		c.pinned = true
		t.pinned++
	}
}

func (t *tier) unpin(c *chunk) {
	if c.pinned && !c.storing && c.loads == 0 {
		c.pinned = false
		t.pinned--
	}
}

// room returns how many new chunks would fit, if all that can be were evicted.
func (t *tier) room() int { return t.capacity - t.pinned }

// evictFor makes room for that many new chunks, and appends what it evicted. Those keep their names until the next add.
func (t *tier) evictFor(chunks int, evicted []*chunk) []*chunk {
	for next := t.ring.next; t.held+chunks > t.capacity; {
		c := next
		if next = c.next; c.pinned {
			continue
		}
		c.unlink()
		evicted = append(evicted, c)
		d := &t.groups[c.group]
		t.held--
		d.pageOf(c.id).held--
		if d.last.held == 0 {
			delete(d.pages, d.lastPage)
			t.spare, d.last = append(t.spare, d.last), nil
		}
	}
	return evicted
}
