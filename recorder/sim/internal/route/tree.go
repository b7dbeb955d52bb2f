package route

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// tree is a radix tree of the prompts that were sent to each replica. An identity implies all those before it, so a
// node is found by its first, and the work for a prompt is in its runs and not in its tokens.
type tree struct {
	nodes   map[int64]*node // by first identity
	sizes   []int           // by rank: the identities in its nodes
	inserts int
}

// node is a stretch of consecutive identities.
type node struct {
	first   int64
	length  int
	parent  *node
	holders []holder // by rank; each also holds the parent
}

// holder is a replica that was sent a node.
type holder struct {
	rank     int
	used     int // the latest insert that ended here. Passing through does not count, as in the router.
	children int // that it holds
}

func newTree(replicas int) *tree {
	return &tree{nodes: map[int64]*node{}, sizes: make([]int, replicas)}
}

// match returns the length of the longest prefix that any replica was sent, and those that were.
func (t *tree) match(prompt event.IDs) (length int, holders []holder) {
	for _, run := range prompt {
		for at, end := run.First, run.First+int64(run.Len); at < end; {
			n := t.nodes[at]
			if n == nil {
				return length, holders
			}
			shared := min(n.length, int(end-at))
			length, holders, at = length+shared, n.holders, at+int64(shared)
		}
	}
	return length, holders
}

func (t *tree) insert(prompt event.IDs, rank int) {
	var last *node
	for _, run := range prompt {
		for at, end := run.First, run.First+int64(run.Len); at < end; at += int64(last.length) {
			n, left := t.nodes[at], int(end-at)
			if n == nil {
				n = &node{first: at, length: left, parent: last}
				t.nodes[at] = n
			} else if left < n.length {
				n = t.split(n, left)
			}
			t.hold(n, rank)
			last = n
		}
	}
	if t.inserts++; last != nil {
		last.holder(rank).used = t.inserts
	}
}

// split cuts off the start of a node as its new parent.
func (t *tree) split(n *node, length int) *node {
	start := &node{first: n.first, length: length, parent: n.parent, holders: slices.Clone(n.holders)}
	for i := range start.holders {
		start.holders[i].children = 1
	}
	n.first, n.length, n.parent = n.first+int64(length), n.length-length, start
	t.nodes[start.first], t.nodes[n.first] = start, n
	return start
}

func (t *tree) hold(n *node, rank int) {
	at, held := n.find(rank)
	if held {
		return
	}
	n.holders = slices.Insert(n.holders, at, holder{rank: rank})
	t.sizes[rank] += n.length
	if n.parent != nil {
		n.parent.holder(rank).children++
	}
}

func (n *node) find(rank int) (at int, held bool) {
	return slices.BinarySearchFunc(n.holders, rank, func(h holder, rank int) int { return h.rank - rank })
}

// holder is for a rank that holds the node.
func (n *node) holder(rank int) *holder {
	at, _ := n.find(rank)
	return &n.holders[at]
}

// evict makes each replica forget its oldest leaves, until it has at most that many identities.
func (t *tree) evict(most int) {
	if slices.Max(t.sizes) <= most {
		return
	}
	leaves := make([][]*node, len(t.sizes)) // by rank
	for _, n := range t.nodes {
		for _, h := range n.holders {
			if h.children == 0 && t.sizes[h.rank] > most {
				leaves[h.rank] = append(leaves[h.rank], n)
			}
		}
	}
	for rank, queue := range leaves {
		oldestLast := func(a, b *node) int {
			return cmp.Or(b.holder(rank).used-a.holder(rank).used, cmp.Compare(b.first, a.first))
		}
		slices.SortFunc(queue, oldestLast)
		for t.sizes[rank] > most {
			oldest := queue[len(queue)-1]
			queue = queue[:len(queue)-1]
			t.release(oldest, rank)
			if parent := oldest.parent; parent != nil && parent.holder(rank).children == 0 {
				at, _ := slices.BinarySearchFunc(queue, parent, oldestLast)
				queue = slices.Insert(queue, at, parent)
			}
		}
	}
}

func (t *tree) release(n *node, rank int) {
	at, _ := n.find(rank)
	n.holders = slices.Delete(n.holders, at, at+1)
	t.sizes[rank] -= n.length
	if n.parent != nil {
		n.parent.holder(rank).children--
	}
	if len(n.holders) == 0 {
		delete(t.nodes, n.first)
	}
}
