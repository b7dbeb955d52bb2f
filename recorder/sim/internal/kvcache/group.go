package kvcache

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// policy is how one kind of group uses the pool: one of vLLM's single-type managers.
type policy interface {
	base() *group
	// longestHit returns the most tokens, up to limit, that all the groups of set can serve, and sets their hits.
	longestHit(s *Sequence, set []policy, limit int) int
	// dropSkipped frees the blocks that no token after the first processed ones reads.
	dropSkipped(s *Sequence, processed int)
	need(s *Sequence, p span) int
	adopt(s *Sequence, p span)
	allocate(s *Sequence, p span)
	hash(s *Sequence, tokens int)
	// due returns Sequence.Due as far as this group goes, for a sequence that has slots up to end.
	due(s *Sequence, end int) int
	beforeFree(s *Sequence, completed bool)
}

// group is the policy of attention layers, which Mamba's departs from.
type group struct {
	kvspec.Group
	m      *Manager
	number int
	// A token reads the reach tokens before it or, if chunk is set, those since a multiple of chunk.
	reach, chunk int
	perHit       int // blocks in a row that a hit needs; 0 if it needs all that a token reads
	mostAtOnce   int // blocks that a sequence holds at one time

	hit    []int32 // of the latest lookup
	copied []int32 // sources and copies of this step's copy-on-write
}

type (
	full    struct{ group }
	window  struct{ group }
	chunked struct{ group }
)

func (m *Manager) newPolicy(number int, spec kvspec.Group) policy {
	g := group{Group: spec, m: m, number: number, reach: math.MaxInt32, mostAtOnce: math.MaxInt32}
	switch spec.Kind {
	case kvspec.SlidingWindow:
		g.reach, g.perHit = spec.Window-1+max(m.Speculation.PrefillLookahead-1, 0), blocksFor(spec.Window-1, spec.BlockSize)
		g.mostAtOnce = blocksFor(min(g.reach+m.MaxInFlight, m.MaxModelLen), spec.BlockSize) + 1
		return &window{g}
	case kvspec.ChunkedLocal:
		g.chunk, g.mostAtOnce = spec.Window, blocksFor(min(spec.Window+m.MaxInFlight, m.MaxModelLen), spec.BlockSize)
		return &chunked{g}
	case kvspec.Mamba:
		g.reach, g.perHit = 1, 1
		return &mamba{group: g, tips: map[int64]int64{}}
	}
	return &full{g}
}

func blocksFor(tokens, size int) int { return (tokens + size - 1) / size }

func (g *group) base() *group { return g }

func (g *group) beforeFree(*Sequence, bool) {}

// skipped returns how many of the computed tokens the next one does not read.
func (g *group) skipped(computed int) int {
	if g.chunk > 0 {
		return computed / g.chunk * g.chunk
	}
	return max(computed-g.reach, 0)
}

func (g *group) dropSkipped(s *Sequence, processed int) {
	skipped := g.skipped(processed)
	if skipped == 0 {
		return
	}
	blocks := s.tables[g.number].blocks
	end := min(skipped/g.BlockSize, len(blocks))
	start := end
	for start > 0 && blocks[start-1] != 0 {
		start--
	}
	g.drop(s, start, end)
}

// drop frees a stretch of the table, and leaves null blocks in its place.
func (g *group) drop(s *Sequence, start, end int) {
	blocks := s.tables[g.number].blocks
	for start < end && blocks[start] == 0 {
		start++
	}
	if start >= end {
		return
	}
	g.m.release(s.Handle, g.number, blocks[start:end])
	clear(blocks[start:end])
	g.logTable(s, start, end-start, blocks[start:end])
}

func (g *group) logTable(s *Sequence, at, count int, blocks []int32) {
	op := g.m.Log.addBlocks(event.OpTable, s.Handle, g.number, blocks...)
	op.At, op.Count = at, count
}

// hits returns the blocks that the span adopts, with null blocks for those that it has no use for.
func (g *group) hits(p span) []int32 {
	if !p.adopts {
		return nil
	}
	return g.hit
}

// idle counts the blocks that are in the free queue.
func (g *group) idle(blocks []int32) (n int) {
	for _, b := range blocks {
		if b != 0 && g.m.pool.blocks[b].refs == 0 {
			n++
		}
	}
	return n
}

// endsInBlock reports whether the span adopts a hit that ends within a block.
func (g *group) endsInBlock(p span) bool { return p.adopts && p.hit%g.BlockSize != 0 }

func (g *group) need(s *Sequence, p span) int {
	required, have := blocksFor(p.slots, g.BlockSize), len(s.tables[g.number].blocks)
	if p.whole {
		required = min(required, g.mostAtOnce)
	}
	if have > 0 {
		return max(required-have, 0)
	}
	hits, skipped := g.hits(p), g.skipped(p.computed)/g.BlockSize
	blocks := max(required-max(skipped, len(hits)), 0) + g.idle(hits[min(skipped, len(hits)):])
	if g.endsInBlock(p) {
		blocks++
	}
	return blocks
}

// adopt starts the table with the latest lookup.
func (g *group) adopt(s *Sequence, p span) {
	t, hits, skipped := &s.tables[g.number], g.hits(p), g.skipped(p.computed)/g.BlockSize
	hits = hits[min(skipped, len(hits)):]
	g.pad(s, skipped)
	t.blocks = append(t.blocks, hits...)
	for _, b := range hits {
		if b != 0 {
			g.m.pool.touch(b)
		}
	}
	if len(hits) > 0 {
		g.m.Log.addBlocks(event.OpHit, s.Handle, g.number, hits...)
	}
	if t.hashed = len(t.blocks); g.endsInBlock(p) {
		t.hashed, t.shared = t.hashed-1, true
	}
}

// pad fills the table up to that length with null blocks.
func (g *group) pad(s *Sequence, length int) {
	t := &s.tables[g.number]
	g.reserve(s)
	if had := len(t.blocks); had < length {
		t.blocks = append(t.blocks, make([]int32, length-had)...)
		g.logTable(s, had, 0, t.blocks[had:])
	}
}

// blocksToDecode is the room that a new table has for a reply. A longer one makes it grow.
const blocksToDecode = 32

func (g *group) reserve(s *Sequence) {
	if t := &s.tables[g.number]; t.blocks == nil {
		t.blocks = make([]int32, 0, s.Tokens/g.BlockSize+blocksToDecode)
	}
}

func (g *group) allocate(s *Sequence, p span) {
	if s.tables[g.number].shared {
		g.writeToCopy(s)
	}
	g.growTo(s, p.slots)
}

func (g *group) growTo(s *Sequence, tokens int) {
	if have := len(s.tables[g.number].blocks); tokens > have*g.BlockSize {
		g.take(s, blocksFor(tokens, g.BlockSize)-have)
	}
}

// take appends that many blocks from the free queue to the table.
func (g *group) take(s *Sequence, blocks int) {
	if blocks <= 0 {
		return
	}
	g.reserve(s)
	t := &s.tables[g.number]
	table, pool := t.blocks, &g.m.pool
	for range blocks {
		table = append(table, pool.take())
	}
	t.blocks = table
	g.m.Log.addBlocks(event.OpAlloc, s.Handle, g.number, t.blocks[len(t.blocks)-blocks:]...)
}

// writeToCopy replaces the table's last block, which was hit for part of its tokens, with a copy.
// The engine holds both until the step is decided.
func (g *group) writeToCopy(s *Sequence) {
	t, log := &s.tables[g.number], g.m.Log
	source := t.blocks[t.hashed]
	log.addBlocks(event.OpHit, 0, 0, source)
	log.addBlocks(event.OpRelease, s.Handle, g.number, source)
	g.logTable(s, t.hashed, 1, nil)
	t.blocks, t.shared = t.blocks[:t.hashed], false
	g.take(s, 1)
	g.m.pool.touch(t.blocks[t.hashed])
	log.addBlocks(event.OpHit, 0, 0, t.blocks[t.hashed])
	g.copied = append(g.copied, source, t.blocks[t.hashed])
}

func (g *group) hash(s *Sequence, tokens int) { g.hashFull(s, tokens, nil) }

// hashFull offers the prefix cache the blocks that the first tokens fill, but for those listed in spoilt.
func (g *group) hashFull(s *Sequence, tokens int, spoilt []int) {
	t, m := &s.tables[g.number], g.m
	if tokens < (t.hashed+1)*g.BlockSize {
		return
	}
	start, end := t.hashed, min(tokens, m.Identities(s)*m.IdentitySize)/g.BlockSize
	if end <= start {
		return
	}
	t.hashed = end
	if g.perHit > 0 || g.chunk > 0 {
		for i := start; i < end; i++ {
			if t.blocks[i] == 0 || slices.Contains(spoilt, i) || !g.retains(s, i, m.alignment) {
				g.hashRun(s, start, i)
				start = i + 1
			}
		}
	}
	g.hashRun(s, start, end)
}

func (g *group) hashRun(s *Sequence, start, end int) {
	if start == end {
		return
	}
	m, scale := g.m, g.BlockSize/g.m.IdentitySize
	op := m.Log.Add(event.OpHash, s.Handle)
	op.Group, op.At = g.number, start
	if scale == 1 {
		op.IDs = op.IDs.AppendRange(*s.IDs, start, end)
		if start <= s.named {
			s.named = max(s.named, end)
		}
	} else {
		for i := start; i < end; i++ {
			op.IDs = op.IDs.Append(s.IDs.At((i+1)*scale - 1))
		}
	}
	blocks := s.tables[g.number].blocks[start:end]
	if m.pool.lengths == nil {
		for i, id := range op.IDs.All() {
			m.pool.hash(blocks[i], id, int32(g.number))
		}
		return
	}
	for i, id := range op.IDs.All() {
		g.name(blocks[i], id, (start+i+1)*g.BlockSize)
	}
}

// name gives b the identity of that many tokens, in place of any that it had.
func (g *group) name(b int32, id int64, tokens int) {
	pool := &g.m.pool
	if pool.lengths != nil {
		if pool.lengths[b] = int32(tokens); pool.blocks[b].id != 0 {
			pool.evict(b)
		}
	}
	pool.hash(b, id, int32(g.number))
}

// hashPart caches b as holding the sequence's first tokens, which need not fill it.
func (g *group) hashPart(s *Sequence, b int32, tokens int) {
	id := s.IDs.At(tokens/g.m.IdentitySize - 1)
	if g.m.pool.length(b) >= tokens {
		g.m.pool.alias(b, id)
		return
	}
	g.name(b, id, tokens)
	op := g.m.Log.addBlocks(event.OpHash, 0, 0, b)
	op.IDs = op.IDs.Append(id)
}

// hash also caches the block in which the prompt ends, for a request that repeats the prompt.
func (g *full) hash(s *Sequence, tokens int) {
	g.hashFull(s, tokens, nil)
	if g.BlockSize == g.m.IdentitySize {
		return
	}
	if end := g.m.reusable(s.PromptLen, g.m.IdentitySize); end <= tokens && end%g.BlockSize != 0 {
		g.hashPart(s, s.tables[g.number].blocks[end/g.BlockSize], end)
	}
}

// retains reports whether a block is worth caching, where hits end on that grid. A window or Mamba group keeps only
// what serves a hit at the prompt's end, at the junction, or at a multiple of the retention interval.
func (g *group) retains(s *Sequence, block, grid int) bool {
	if g.perHit == 0 || g.onInterval(block, grid) {
		return true
	}
	serves := func(tokens int) bool {
		end := tokens / grid * grid / g.BlockSize
		return end-g.perHit <= block && block < end
	}
	return g.m.Retention != kvspec.Dense && (serves(g.m.reusable(s.PromptLen, 1)) || serves(s.PromptLen) || serves(s.Junction))
}

func (g *group) onInterval(block, grid int) bool {
	interval := g.m.Retention
	if interval == kvspec.Dense {
		interval = grid
	}
	blocks := interval / g.BlockSize
	return interval > 0 && (blocks <= g.perHit || block%blocks >= blocks-g.perHit)
}

// Retains is the same choice for the CPU tier, whose hits end on a grid of its own.
func (m *Manager) Retains(s *Sequence, group, block, grid int) bool {
	g := m.groups[group].base()
	return grid == 0 || grid%g.BlockSize != 0 || g.retains(s, block, grid)
}

func (g *group) due(s *Sequence, end int) int {
	t, m := &s.tables[g.number], g.m
	due := len(t.blocks)*g.BlockSize - m.Speculation.Lookahead + 1
	if m.Caching {
		due = min(due, (t.hashed+1)*g.BlockSize)
		if g.BlockSize != m.IdentitySize && end < s.PromptLen {
			return 0
		}
	}
	if g.mostAtOnce == math.MaxInt32 {
		return due
	}
	first := g.skipped(max(s.Computed-s.InFlight, 0)) / g.BlockSize // the first block that a token still reads
	switch {
	case first > 0 && first <= len(t.blocks) && t.blocks[first-1] != 0:
		return 0
	case g.chunk > 0:
		return min(due, blocksFor((first+1)*g.BlockSize, g.chunk)*g.chunk)
	}
	return min(due, (first+1)*g.BlockSize+g.reach)
}
