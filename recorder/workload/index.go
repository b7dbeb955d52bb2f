package workload

import "sort"

// Run is Count consecutive identities, from First.
type Run struct {
	First int64
	Count int
	Block int // the place of its first block in the request
}

// Identities are the prefix-chained identities of a request's full engine blocks, prompt and generated.
// Two blocks have the same identity exactly when their tokens, and all tokens before them, are the same.
type Identities []Run

// Len returns the number of blocks.
func (ids Identities) Len() int {
	if len(ids) == 0 {
		return 0
	}
	last := ids[len(ids)-1]
	return last.Block + last.Count
}

// At returns the identity of a block below Len.
func (ids Identities) At(block int) int64 {
	run := ids[sort.Search(len(ids), func(i int) bool { return ids[i].Block > block })-1]
	return run.First + int64(block-run.Block)
}

// Index gives every request its identities at one engine block size. It is read-only, so simulations may share it.
type Index struct {
	// Requests follows the workload's order. Each has (InputLength + OutputLength) / block size blocks.
	Requests []Identities
	// Count is the number of identities. They run from 1 to Count, in the order in which Requests first holds them.
	Count int64
}

// Index names the engine blocks of blockSize tokens (at least 1) that w's requests fill.
//
// A request repeats some earlier one up to a point, and is new from there on. So its identities are the start of that
// one's and a single new run, and the index grows with the number of requests, not of blocks.
func (w *Workload) Index(blockSize int) *Index { return w.IndexAhead(blockSize, 0) }

// IndexAhead is Index for an engine whose identities also cover that many tokens after their block, as with EAGLE.
// A request's last identities then stand for blocks that the engine never names.
func (w *Workload) IndexAhead(blockSize, lookahead int) *Index {
	if w.Header != nil { // a recording's own identities may look ahead already
		recorded, _ := w.Header.Settings.Other["num_hash_lookahead_tokens"].(float64)
		lookahead = max(lookahead-int(recorded), 0)
	}
	index := &Index{Requests: make([]Identities, len(w.Requests))}
	tree := newPrefixTree(w)
	for i := range w.Requests {
		var ids Identities
		source, tokens := tree.add(i)
		shared := max(tokens-lookahead, 0) / blockSize
		if shared > 0 {
			ids = index.Requests[source].head(shared)
		}
		r := &w.Requests[i]
		if fresh := (r.InputLength+r.OutputLength)/blockSize - shared; fresh > 0 {
			ids = ids.extend(Run{First: index.Count + 1, Count: fresh, Block: shared})
			index.Count += int64(fresh)
		}
		index.Requests[i] = ids
	}
	return index
}

// head copies the first n blocks, with room for one more run.
func (ids Identities) head(n int) Identities {
	runs := sort.Search(len(ids), func(i int) bool { return ids[i].Block >= n })
	head := append(make(Identities, 0, runs+1), ids[:runs]...)
	head[runs-1].Count = n - head[runs-1].Block
	return head
}

func (ids Identities) extend(run Run) Identities {
	if n := len(ids) - 1; n >= 0 && ids[n].First+int64(ids[n].Count) == run.First {
		ids[n].Count += run.Count
		return ids
	}
	return append(ids, run)
}

// prefixTree is a radix tree over tokens whose edges are the requests themselves.
type prefixTree struct {
	w        *Workload
	branches map[fork]cursor // the first request that took each fork, and where in it
}

func newPrefixTree(w *Workload) *prefixTree {
	forks := 0 // a request adds at most one
	for i := range w.Requests {
		forks += min(len(w.Requests[i].HashIDs), 1)
	}
	return &prefixTree{w: w, branches: make(map[fork]cursor, forks)}
}

// fork is a place where a request leaves the one it was following, and the token with which it does.
type fork struct {
	from, position int
	id             HashID
	offset         int
}

// cursor points at a token: the offset-th of a request's block-th hash block.
type cursor struct{ request, block, offset int }

// add returns the earlier request that shares the most leading tokens with request i, and how many.
func (t *prefixTree) add(i int) (source, tokens int) {
	source = -1
	at := cursor{request: i}
	r := &t.w.Requests[i]
	for {
		id, left := t.peek(&at)
		if left == 0 {
			break
		}
		key := fork{source, tokens, id, at.offset}
		other, taken := t.branches[key]
		if !taken {
			t.branches[key] = at
			break
		}
		source = other.request
		tokens += t.follow(&at, &other)
	}
	if source >= 0 {
		// A caller may have shortened outputs that the ids cover.
		s := &t.w.Requests[source]
		tokens = min(tokens, r.InputLength+r.OutputLength, s.InputLength+s.OutputLength)
	}
	return source, tokens
}

// follow moves both cursors past the tokens that they agree on, and counts those.
func (t *prefixTree) follow(a, b *cursor) (tokens int) {
	tokens = t.followFullBlocks(a, b)
	for {
		idA, leftA := t.peek(a)
		idB, leftB := t.peek(b)
		n := min(leftA, leftB)
		if n == 0 || idA != idB || a.offset != b.offset {
			return tokens
		}
		a.offset += n
		b.offset += n
		tokens += n
	}
}

// followFullBlocks is a head start for follow, where all blocks are of one size and only their ids need comparing.
func (t *prefixTree) followFullBlocks(a, b *cursor) (tokens int) {
	x, y, size := &t.w.Requests[a.request], &t.w.Requests[b.request], t.w.HashBlockSize
	if a.offset != 0 || b.offset != 0 || x.TokenCounts != nil || y.TokenCounts != nil {
		return 0
	}
	endX, endY := min(len(x.HashIDs), x.HashedTokens/size), min(len(y.HashIDs), y.HashedTokens/size)
	for a.block < endX && b.block < endY && x.HashIDs[a.block] == y.HashIDs[b.block] {
		a.block, b.block, tokens = a.block+1, b.block+1, tokens+size
	}
	return tokens
}

// peek moves c past finished blocks. It returns the id of c's block and its tokens from c on, which are 0 at the end.
func (t *prefixTree) peek(c *cursor) (id HashID, left int) {
	r := &t.w.Requests[c.request]
	for ; c.block < len(r.HashIDs); c.block, c.offset = c.block+1, 0 {
		if left = t.w.BlockTokens(r, c.block) - c.offset; left > 0 {
			return r.HashIDs[c.block], left
		}
	}
	return 0, 0
}
