package kvcache

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// sortAlike gathers the groups of one kind, block size and window. A block is a hit only if all of them have it.
func sortAlike(groups []policy) (alike [][]policy) {
	for _, g := range groups {
		i := slices.IndexFunc(alike, func(set []policy) bool { return set[0].base().Group == g.base().Group })
		if i < 0 {
			i, alike = len(alike), append(alike, nil)
		}
		alike[i] = append(alike[i], g)
	}
	rank := func(set []policy) int {
		if isFull(set) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(alike, func(a, b []policy) int { return rank(a) - rank(b) })
	return alike
}

func isFull(set []policy) bool { return set[0].base().Kind == kvspec.FullAttention }

// Lookup returns the length of the sequence's longest prefix that every group has cached, and keeps its blocks for
// Need and Allocate. The last token is never a hit: it must be computed to yield the next.
func (m *Manager) Lookup(s *Sequence) (tokens int) {
	if m.extents != nil {
		return m.extents.longestHit(s, nil, s.Tokens-1)
	}
	tokens, longest := s.Tokens-1, 0
	for pass := 0; ; pass++ {
		before := tokens
		for _, set := range m.alike {
			if pass == 0 || !isFull(set) { // full attention has every shorter prefix too
				tokens = set[0].longestHit(s, set, tokens)
				longest = max(longest, tokens)
			}
		}
		// A window that has one length cached may lack a shorter one, so each is asked until none shortens the hit.
		if tokens == before || len(m.alike) == 1 || len(m.alike) == 2 && isFull(m.alike[0]) {
			break
		}
	}
	for _, set := range m.alike {
		if isFull(set) {
			keepHits(set, blocksFor(tokens, set[0].base().BlockSize))
		}
	}
	if s.Junction = 0; longest > tokens {
		s.Junction = longest
	}
	return tokens
}

// keepHits cuts each group's hit to that many blocks, or fills it up with null blocks.
func keepHits(set []policy, blocks int) {
	for _, g := range set {
		g := g.base()
		g.hit = append(g.hit[:min(blocks, len(g.hit))], make([]int32, max(blocks-len(g.hit), 0))...)
	}
}

// findAll puts at that place of each group's hit the block that caches the sequence's first tokens, if all have one.
// The place must exist.
func findAll(s *Sequence, set []policy, tokens, place int) bool {
	m := set[0].base().m
	i := tokens/m.IdentitySize - 1
	if i >= m.Identities(s) {
		return false
	}
	id := s.IDs.At(i)
	for _, g := range set {
		if m.pool.find(id, int32(g.base().number)) == 0 {
			return false
		}
	}
	for _, g := range set {
		g.base().hit[place] = m.pool.find(id, int32(g.base().number))
	}
	return true
}

// longestHit goes from the left, and stops at the first block that is missing.
func (g *full) longestHit(s *Sequence, set []policy, limit int) (tokens int) {
	m, size := g.m, g.BlockSize
	if len(set) == 1 && size == m.IdentitySize {
		tokens = g.walk(s, min(limit/size, m.Identities(s))) * size
	} else {
		keepHits(set, 0)
		keepHits(set, limit/size+1)
		for tokens+size <= limit && findAll(s, set, tokens+size, tokens/size) {
			tokens += size
		}
	}
	if m.partialHits {
		for end := min(tokens+size-1, limit) / m.alignment * m.alignment; end > tokens; end -= m.alignment {
			if findAll(s, set, end, tokens/size) {
				tokens = end
			}
		}
	}
	return tokens - tokens%m.alignment
}

// walk is the loop above for the usual model, whose lookups take much of a simulation's time.
func (g *full) walk(s *Sequence, most int) (blocks int) {
	g.hit = g.hit[:0]
	for i, id := range s.IDs.All() {
		b := g.m.pool.find(id, int32(g.number))
		if i == most || b == 0 {
			break
		}
		g.hit = append(g.hit, b)
	}
	return len(g.hit)
}

// longestHit goes from the right, and looks for as many blocks in a row as the window covers.
func (g *window) longestHit(s *Sequence, set []policy, limit int) (tokens int) {
	size, inRow := g.BlockSize, 0
	keepHits(set, 0)
	keepHits(set, limit/size)
	end := 0
	for i := limit/size - 1; i >= 0 && inRow < g.perHit; i-- {
		switch {
		case inRow == 0 && (i+1)*size%g.m.alignment != 0:
		case findAll(s, set, (i+1)*size, i):
			inRow++
			end = i + inRow
		default:
			inRow, end = 0, 0
		}
	}
	keepHits(set, end) // a row that is too short serves only if it starts the sequence
	return end * size
}

// longestHit needs no block from before the chunk in which the limit lies.
func (g *chunked) longestHit(s *Sequence, set []policy, limit int) (tokens int) {
	size := g.BlockSize
	keepHits(set, 0)
	keepHits(set, limit/size)
	tokens = g.skipped(limit) / size * size
	for tokens+size <= limit && findAll(s, set, tokens+size, tokens/size) {
		tokens += size
	}
	keepHits(set, tokens/size)
	return tokens
}

// longestHit goes from the right: one state stands for all the tokens before it.
func (g *mamba) longestHit(s *Sequence, set []policy, limit int) (tokens int) {
	keepHits(set, 0)
	keepHits(set, limit/g.BlockSize+1)
	tokens = limit - limit%g.m.alignment
	for tokens > 0 && !findAll(s, set, tokens, (tokens-1)/g.BlockSize) {
		tokens -= g.m.alignment
	}
	keepHits(set, blocksFor(tokens, g.BlockSize))
	return tokens
}
