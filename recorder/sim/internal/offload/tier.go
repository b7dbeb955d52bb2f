package offload

import (
	"cmp"
	"container/heap"
)

// key names a chunk.
type key struct {
	id    int64
	group int
}

// chunk is one block's contents in CPU memory.
type chunk struct {
	key
	// The chunk with the lowest rank is evicted first; of one request's, the one furthest into its prompt.
	rank, position int
	storing        bool
	loads          int  // that are reading it
	awaited        bool // a request is waiting for a load of it
	place          int  // in the heap, or -1 while a transfer pins it
}

// tier is vLLM's CPUOffloadingManager with its LRU policy.
type tier struct {
	capacity  int
	chunks    map[key]*chunk
	evictable byRank
	lastRank  int
}

type byRank []*chunk

func (h byRank) Len() int { return len(h) }

func (h byRank) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.rank != b.rank {
		return a.rank < b.rank
	}
	return cmp.Or(b.position-a.position, a.group-b.group) < 0
}

func (h byRank) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *byRank) Push(x any) {
	c := x.(*chunk)
	c.place, *h = len(*h), append(*h, c)
}

func (h *byRank) Pop() any {
	c := (*h)[len(*h)-1]
	c.place, *h = -1, (*h)[:len(*h)-1]
	return c
}

func (t *tier) nextRank() int {
	t.lastRank++
	return t.lastRank
}

// promote gives c that rank and position, if it is then evicted later.
func (t *tier) promote(c *chunk, rank, position int) {
	if rank < c.rank || rank == c.rank && position >= c.position {
		return
	}
	if c.rank, c.position = rank, position; c.place >= 0 {
		heap.Fix(&t.evictable, c.place)
	}
}

func (t *tier) pin(c *chunk) {
	if c.place >= 0 {
		heap.Remove(&t.evictable, c.place)
	}
}

func (t *tier) unpin(c *chunk) {
	if c.place < 0 && !c.storing && c.loads == 0 {
		heap.Push(&t.evictable, c)
	}
}

// room returns how many new chunks would fit, if all that can be were evicted.
func (t *tier) room() int { return t.capacity - len(t.chunks) + len(t.evictable) }

// evictFor makes room for that many new chunks, and returns what it evicted.
func (t *tier) evictFor(chunks int) (evicted []*chunk) {
	for len(t.chunks)+chunks > t.capacity {
		c := heap.Pop(&t.evictable).(*chunk)
		delete(t.chunks, c.key)
		evicted = append(evicted, c)
	}
	return evicted
}
