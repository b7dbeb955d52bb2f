package owners

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/state"
)

// lists says which block is in each cell. Walking a large pool's free queue takes longer than the rest of a picture,
// which mostly needs only counts, so each list is made when it is first asked for.
type lists struct {
	shared, cached, empty []int32
	haveShared, haveFree  bool
	held                  []int32
	heldOf                *Tile
	seen                  []bool // by block; all false between uses
}

func (s *lists) forget() { s.haveShared, s.haveFree, s.heldOf = false, false, nil }

// Blocks returns the block in each cell of a tile: a request's in table order, and free ones from the next to be handed
// out. While tiles glide, it can have more or fewer than the tile has cells. It is valid until the next call.
func (l *Layout) Blocks(t *Tile) []int32 {
	s := &l.lists
	switch t.Kind {
	case Shared:
		l.listShared()
		return s.shared
	case Cached:
		l.listFree()
		return s.cached
	case Empty:
		l.listFree()
		return s.empty
	case Held, Unowned:
		l.listHeld(t)
		return s.held
	}
	return nil
}

// Find returns the tile and cell of a block, or nil if the picture does not have it, as with the null block.
func (l *Layout) Find(b int32) (*Tile, int) {
	pool := &l.state.Pool
	if b < 0 || int(b) >= len(pool.Refs) {
		return nil, -1
	}
	free := pool.Refs[b] <= 0
	for t := range l.Tiles {
		if t.Free() != free || (t.Kind == Shared) != (pool.Refs[b] > 1) {
			continue
		}
		if t.Request != nil && !slices.ContainsFunc(t.Request.Tables, func(table []int32) bool { return slices.Contains(table, b) }) {
			continue
		}
		if i := slices.Index(l.Blocks(t), b); i >= 0 && i < t.Blocks {
			return t, i
		}
	}
	return nil, -1
}

// Seams calls visit with each stretch of cached cells that one request left behind, as a half-open range. A table is freed
// from its end, and identities are numbered as they first appear, so they fall within a stretch and rise at the next.
// Two stretches whose numbers happen to go on falling count as one.
func (l *Layout) Seams(visit func(from, to int)) {
	blocks, ids, from := l.Blocks(&l.Cached), l.state.Pool.IDs, 0
	for i := 1; i <= len(blocks); i++ {
		if i == len(blocks) || ids[blocks[i]] > ids[blocks[i-1]] {
			visit(from, i)
			from = i
		}
	}
}

func (l *Layout) listFree() {
	s, pool := &l.lists, &l.state.Pool
	if s.haveFree {
		return
	}
	cached, empty := s.cached[:0], s.empty[:0]
	for b := range pool.Free() {
		if pool.IDs[b] != 0 {
			cached = append(cached, b)
		} else {
			empty = append(empty, b)
		}
	}
	s.cached, s.empty, s.haveFree = cached, empty, true
}

func (l *Layout) listHeld(t *Tile) {
	s, refs := &l.lists, l.state.Pool.Refs
	if s.heldOf == t {
		return
	}
	s.held, s.heldOf = s.held[:0], t
	if t.Request != nil {
		for _, table := range t.Request.Tables {
			for _, b := range table {
				if refs[b] == 1 {
					s.held = append(s.held, b)
				}
			}
		}
		return
	}
	seen := l.unseen()
	l.eachTable(func(table []int32) bool {
		for _, b := range table {
			seen[b] = true
		}
		return true
	})
	for b, n := range refs {
		if n == 1 && !seen[b] {
			s.held = append(s.held, int32(b))
		}
	}
	clear(seen)
}

// listShared keeps each prefix together, and sorts the prefixes by identity, which does not change as requests come and go.
func (l *Layout) listShared() {
	s, pool := &l.lists, &l.state.Pool
	if s.haveShared {
		return
	}
	seen, found := l.unseen(), make([]int32, 0, max(pool.Shared, 0))
	var runs [][]int32
	l.eachTable(func(table []int32) bool {
		start := len(found)
		for _, b := range table {
			if pool.Refs[b] > 1 && !seen[b] {
				seen[b], found = true, append(found, b)
			}
		}
		if len(found) > start {
			runs = append(runs, found[start:])
		}
		return len(found) < pool.Shared
	})
	slices.SortStableFunc(runs, func(a, b []int32) int { return cmp.Compare(pool.IDs[a[0]], pool.IDs[b[0]]) })
	s.shared, s.haveShared = s.shared[:0], true
	for _, run := range runs {
		s.shared = append(s.shared, run...)
	}
	for b := 0; b < len(pool.Refs) && len(s.shared) < pool.Shared; b++ { // those that no table names
		if pool.Refs[b] > 1 && !seen[b] {
			s.shared = append(s.shared, int32(b))
		}
	}
	for _, b := range found {
		seen[b] = false
	}
}

func (l *Layout) unseen() []bool {
	if n := len(l.state.Pool.Refs); len(l.lists.seen) != n {
		l.lists.seen = make([]bool, n)
	}
	return l.lists.seen
}

func (l *Layout) eachTable(visit func(table []int32) (more bool)) {
	for _, list := range [][]*state.Request{l.state.Running, l.state.Waiting} {
		for _, r := range list {
			for _, table := range r.Tables {
				if !visit(table) {
					return
				}
			}
		}
	}
}
