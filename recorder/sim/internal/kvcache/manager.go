// Package kvcache makes the decisions of vLLM's KV cache manager, and logs them as ops.
//
// manager.go and lookup.go follow vLLM's kv_cache_manager.py and its coordinator, and pool.go its block_pool.py.
// group.go has the policy of attention layers, and mamba.go that of recurrent ones. The extent files make the same
// decisions for the usual model, many blocks at a time.
package kvcache

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// Config is all that the manager's decisions depend on.
type Config struct {
	Groups       []kvspec.Group
	IdentitySize int // the tokens that one identity covers; it divides the block size of every group that caches
	NumBlocks    int // with the null block
	MaxModelLen  int
	// MaxInFlight is the most tokens that steps in flight can have, which a window's blocks must outlast.
	MaxInFlight int
	Caching     bool
	Retention   int // in tokens, or kvspec.Dense
	Speculation kvspec.Speculation
	// UnhashedToHead frees blocks with nothing cached to the head of the free queue.
	UnhashedToHead bool
	// Extents allows the pool to be kept in extents. Identities must then be numbered as a workload's index does it, and
	// nothing may be restored, held or loaded.
	Extents bool
	// Silent allows ops on blocks to be left out of the log.
	Silent bool
}

// Sequence is a request as the cache sees it. The scheduler keeps the three counts up to date.
type Sequence struct {
	Tokens   int // the prompt and what has been generated
	Computed int // with what steps in flight are computing
	InFlight int // tokens that steps in flight are computing
	// Due is the length below which neither Allocate nor Hash has anything to do, so that a caller may skip them.
	Due int

	Handle    int
	PromptLen int
	IDs       *event.IDs
	// Junction is where the prompt leaves a prefix that some group had cached and another had not, or 0.
	// Window and Mamba groups keep what serves it, so that the next request with that prefix hits.
	Junction int

	named   int // identities that events have given so far
	tables  []table
	extents extentTable // in place of tables, for an extentGroup
}

// table is a sequence's blocks in one group.
type table struct {
	blocks []int32
	hashed int  // leading blocks that have been offered to the prefix cache
	shared bool // blocks[hashed] is cached with part of its tokens, and must be copied before it is written to
	states *mambaStates
}

// Blocks returns the sequence's table in a group, with 0 for the null block.
func (s *Sequence) Blocks(group int) []int32 { return s.tables[group].blocks }

// prefillEnd is where decoding starts, also for a request that computes its output again after a preemption.
func (s *Sequence) prefillEnd() int { return max(s.PromptLen, s.Tokens-1) }

// Manager is the block pool and the cache groups that share it.
type Manager struct {
	Config
	Log *Log

	pool    pool
	groups  []policy
	mamba   *mamba       // the first such group, or nil
	only    *full        // the group, if there is just one and it is full attention
	extents *extentGroup // the same, in place of it, if Config.Extents
	alike   [][]policy   // groups that are looked up together; full attention comes first
	// alignment is the grid on which hits end: a common multiple of the block sizes, or with partial hits an identity.
	alignment   int
	partialHits bool
	copied      []int32 // blocks held until the step is decided, for copy-on-write
	newStates   []State
}

// New returns a manager with an empty pool.
func New(c Config, log *Log) *Manager {
	m := &Manager{Config: c, Log: log}
	if spec := c.Groups[0]; c.Extents && len(c.Groups) == 1 && spec.Kind == kvspec.FullAttention && spec.BlockSize == c.IdentitySize {
		m.extents = &extentGroup{group: *m.newPolicy(0, spec).base(), pool: newExtentPool(c.NumBlocks, !c.Silent)}
		m.groups, m.pool.free = []policy{m.extents}, c.NumBlocks-1
		return m
	}
	m.pool = newPool(c.NumBlocks)
	unit := c.IdentitySize
	if !c.Caching { // nothing is hit within a block, so a Mamba checkpoint too is at a block's end
		for _, spec := range c.Groups {
			unit = max(unit, spec.BlockSize)
		}
	}
	m.alignment, m.partialHits = kvspec.HitAlignment(c.Groups, unit)
	for i, spec := range c.Groups {
		m.groups = append(m.groups, m.newPolicy(i, spec))
		if g, ok := m.groups[i].(*mamba); ok && m.mamba == nil {
			m.mamba = g
		}
		if m.pool.lengths == nil && (spec.Kind == kvspec.Mamba || spec.BlockSize != c.IdentitySize) {
			m.pool.lengths = make([]int32, c.NumBlocks)
		}
	}
	if g, ok := m.groups[0].(*full); ok && len(m.groups) == 1 && g.BlockSize == c.IdentitySize {
		m.only = g
	}
	m.alike = sortAlike(m.groups)
	return m
}

// Begin readies a sequence whose Handle, PromptLen and IDs are set.
func (m *Manager) Begin(s *Sequence) {
	if s.Tokens = s.PromptLen; m.extents == nil {
		s.tables = make([]table, len(m.groups))
	}
	s.named = m.Identities(s)
}

// Identities returns how many identities the sequence's tokens make up.
func (m *Manager) Identities(s *Sequence) int {
	return max(s.Tokens-m.Speculation.HashLookahead, 0) / m.IdentitySize
}

// reusable returns the longest prefix on that grid which a prompt of that length could hit.
func (m *Manager) reusable(tokens, grid int) int {
	return max(tokens-max(m.Speculation.HashLookahead, 1), 0) / grid * grid
}

// FreeBlocks returns the length of the free queue.
func (m *Manager) FreeBlocks() int { return m.pool.free }

// NumbersBlocks reports whether the manager tells one block from another. If not, it logs no ops on them.
func (m *Manager) NumbersBlocks() bool { return m.extents == nil || !m.Silent }

// Ask is what a sequence wants slots for, beyond its computed tokens.
type Ask struct {
	Hit    int // what the latest Lookup found
	Loaded int // tokens that a transfer will bring; then Tokens is 0
	Tokens int // to compute
}

// span is an Ask as positions in the sequence.
type span struct {
	hit      int // the end of what is computed or hit
	computed int // the same, with what is loaded
	end      int // of the step's tokens
	slots    int // end, with a drafter's lookahead
	adopts   bool
	whole    bool // it asks about the rest of the sequence, of which a window needs only so much at once
}

func (m *Manager) spanOf(s *Sequence, a Ask) span {
	p := span{hit: s.Computed + a.Hit, adopts: a.Hit > 0}
	p.computed = p.hit + a.Loaded
	p.end = p.computed + a.Tokens
	if p.slots = p.end; a.Loaded == 0 {
		p.slots = min(p.end+m.Speculation.Lookahead, m.MaxModelLen)
	}
	return p
}

// Busy is what Need returns for a sequence that would reuse a Mamba state which this step has yet to compute.
const Busy = math.MaxInt32

// Need returns the free blocks that Allocate would take. It first frees the blocks that the sequence has left
// behind, so those go whether or not the rest then fits.
func (m *Manager) Need(s *Sequence, a Ask) (blocks int) {
	p := m.spanOf(s, a)
	for _, g := range m.groups {
		g.dropSkipped(s, max(p.computed-s.InFlight, 0))
	}
	return m.need(s, &p)
}

// NeedForRest returns the free blocks that the sequence needs to compute all its tokens, and then that many more.
func (m *Manager) NeedForRest(s *Sequence, a Ask, more int) (blocks int) {
	p := m.spanOf(s, a)
	p.end, p.whole = min(s.Tokens, m.MaxModelLen), true
	p.slots = p.end + more
	return m.need(s, &p)
}

func (m *Manager) need(s *Sequence, p *span) (blocks int) {
	for _, g := range m.groups {
		n := g.need(s, *p)
		if n == Busy {
			return Busy
		}
		blocks += n
	}
	return blocks
}

// Allocate gives the sequence what Need counted. Blocks are hashed now, before they are computed, so that a request
// later in the same step can hit them. Those that a transfer will fill are not.
func (m *Manager) Allocate(s *Sequence, a Ask) {
	p := m.spanOf(s, a)
	if a.Hit+a.Loaded > 0 {
		for _, g := range m.groups { // all hits leave the free queue before any group takes from it
			g.adopt(s, p)
		}
	}
	if a.Loaded > 0 {
		for _, g := range m.groups {
			g.base().growTo(s, p.computed)
		}
	}
	for _, g := range m.groups {
		g.allocate(s, p)
	}
	if a.Loaded == 0 {
		m.Hash(s, p.end)
	}
}

// Extend is Need and Allocate for a running sequence's next tokens. It reports whether the pool had the blocks.
func (m *Manager) Extend(s *Sequence, tokens int) bool {
	if m.extents != nil {
		return m.extents.extend(s, tokens)
	}
	g := m.only
	if g == nil {
		if m.Need(s, Ask{Tokens: tokens}) > m.pool.free {
			return false
		}
		m.Allocate(s, Ask{Tokens: tokens})
		return true
	}
	// The same for the usual model, which spends much of a simulation here.
	end := s.Computed + tokens
	if slots, have := min(end+m.Speculation.Lookahead, m.MaxModelLen), len(s.tables[0].blocks); slots > have*g.BlockSize {
		blocks := blocksFor(slots, g.BlockSize) - have
		if blocks > m.pool.free {
			return false
		}
		g.take(s, blocks)
	}
	if m.Caching {
		g.hashFull(s, min(end, s.Tokens), nil)
	}
	s.Due = g.due(s, end)
	return true
}

// Hash enters in the prefix cache the blocks that the sequence's first tokens fill, as far as those are known.
func (m *Manager) Hash(s *Sequence, tokens int) {
	known := min(tokens, s.Tokens)
	if len(m.groups) > 1 && !m.partialHits {
		known -= known % m.alignment
	}
	s.Due = math.MaxInt
	for _, g := range m.groups {
		if m.Caching {
			g.hash(s, known)
		}
		s.Due = min(s.Due, g.due(s, tokens))
	}
}

// DropSkipped frees the blocks that the sequence's finished steps have left behind.
func (m *Manager) DropSkipped(s *Sequence) {
	for _, g := range m.groups {
		g.dropSkipped(s, max(s.Computed-s.InFlight, 0))
	}
}

// Identify names the sequence's full blocks that were never hashed, so that the recording is also a workload.
func (m *Manager) Identify(s *Sequence) {
	if full := min(m.Identities(s), s.IDs.Len()); full > s.named {
		op := m.Log.Add(event.OpIdentify, s.Handle)
		op.IDs, s.named = op.IDs.AppendRange(*s.IDs, s.named, full), full
	}
}

// IdentifyPrompt is Identify for a prompt whose last identity covers a generated token, and does nothing for any other.
func (m *Manager) IdentifyPrompt(s *Sequence) {
	if s.named < s.PromptLen/m.IdentitySize {
		m.Identify(s)
	}
}

// Free releases the sequence's blocks, which keep their identities until they are handed out again.
// completed says that it has generated all that it was going to.
func (m *Manager) Free(s *Sequence, completed bool) {
	if s.Due = 0; m.extents != nil {
		m.extents.free(s)
		return
	}
	for i, g := range m.groups {
		g.beforeFree(s, completed)
		if blocks := s.tables[i].blocks; len(blocks) > 0 {
			m.pool.release(blocks, m.UnhashedToHead)
			op := m.Log.Add(event.OpRelease, s.Handle)
			op.Group, op.To = i, m.freedTo()
		}
		s.tables[i] = table{}
	}
}

// Hold is Free for blocks that the GPU may still write to. It returns each group's, for Release.
func (m *Manager) Hold(s *Sequence, completed bool) (held [][]int32) {
	for i, g := range m.groups {
		g.beforeFree(s, completed)
		if blocks := s.tables[i].blocks; len(blocks) > 0 {
			held = append(held, blocks)
			m.Log.Add(event.OpHold, s.Handle).Group = i
		}
		s.tables[i] = table{}
	}
	s.Due = 0
	return held
}

// Release frees held blocks, the last first.
func (m *Manager) Release(held []int32) { m.release(0, 0, held) }

// release frees blocks, the last first, and leaves it to the caller to take them out of req's table.
func (m *Manager) release(req, group int, blocks []int32) {
	m.pool.release(blocks, m.UnhashedToHead)
	var freed []int32
	for i := len(blocks) - 1; i >= 0; i-- {
		if blocks[i] != 0 {
			freed = append(freed, blocks[i])
		}
	}
	if len(freed) > 0 {
		m.Log.addBlocks(event.OpRelease, req, group, freed...).To = m.freedTo()
	}
}

func (m *Manager) freedTo() event.Place {
	if m.UnhashedToHead {
		return event.ToSplit
	}
	return event.ToTail
}

// StartStep and EndStep enclose the decisions of one step.
func (m *Manager) StartStep() {
	if m.mamba == nil {
		return
	}
	for _, g := range m.groups {
		if g, ok := g.(*mamba); ok {
			g.hashedInStep = g.hashedInStep[:0]
		}
	}
}

// EndStep returns the Mamba states that were cached since the step before, group by group.
func (m *Manager) EndStep() []State {
	if m.mamba == nil { // and so no hit ends within a block
		return nil
	}
	m.newStates, m.copied = m.newStates[:0], m.copied[:0]
	for _, g := range m.groups {
		m.copied = append(m.copied, g.base().copied...)
		g.base().copied = g.base().copied[:0]
		if g, ok := g.(*mamba); ok {
			m.newStates, g.newStates = append(m.newStates, g.newStates...), g.newStates[:0]
		}
	}
	if len(m.copied) > 0 {
		slices.Reverse(m.copied)
		m.Release(m.copied)
	}
	return m.newStates
}

// Reset empties the prefix cache. Like vLLM, it does nothing and returns false while a block is in use.
func (m *Manager) Reset() bool {
	if m.pool.free < m.NumBlocks-1 {
		return false
	}
	if m.extents != nil {
		m.extents.pool.reset()
		return true
	}
	m.pool.reset()
	for _, g := range m.groups {
		if g, ok := g.(*mamba); ok {
			clear(g.tips)
		}
	}
	return true
}
