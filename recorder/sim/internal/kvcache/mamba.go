package kvcache

import (
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// mamba is the policy of recurrent layers. Place i of a table holds the state after (i+1) × BlockSize tokens, or the
// running state until it gets there. All other places are null. Each draft token has a block after the running state's.
type mamba struct {
	group
	hashedInStep []int64 // identities of states that the step being decided has yet to compute
	newStates    []State
	// tips has the last state of each finished request, with the one that its chat's turn before had ended on.
	tips map[int64]int64
}

// The values of mamba.tips that are no identities.
const (
	firstTip    = 0  // its request continued no chat
	previousTip = -1 // a later turn has continued from it
)

// State is a Mamba state that has been cached.
type State struct {
	Handle, Group int
	Tokens        int // that it stands for
}

// mambaStates is what a Mamba group knows of a sequence, besides its table.
type mambaStates struct {
	running bool // it has been given a running state
	dropped int  // places that have been freed
	// A step's tokens can have one checkpoint: a state saved on the way, after that many tokens and in that place.
	checkpoint, checkpointAt int
	start, end               int   // the tokens of the step that need counted, until they are hashed
	spoilt                   []int // places whose state is not that of their block's end

	hit, tip  int64 // the identities of the state that it hit, and of the last that it cached
	tipTokens int
}

func (g *mamba) statesOf(s *Sequence) *mambaStates {
	t := &s.tables[g.number]
	if t.states == nil {
		t.states = new(mambaStates)
	}
	return t.states
}

// resumePlace returns the place of the last boundary that decoding has crossed, whose state serves a chat's next turn.
func (g *mamba) resumePlace(s *Sequence, processed int) (place int, kept bool) {
	place = processed/g.BlockSize - 1
	return place, g.m.Caching && g.m.Retention != kvspec.Dense && place >= s.PromptLen/g.BlockSize &&
		!slices.Contains(g.statesOf(s).spoilt, place)
}

func (g *mamba) dropSkipped(s *Sequence, processed int) {
	if place, kept := g.resumePlace(s, processed); kept {
		processed = place*g.BlockSize + 1
	}
	states := g.statesOf(s)
	if end := min(g.skipped(processed)/g.BlockSize, len(s.tables[g.number].blocks)); end > states.dropped {
		g.drop(s, states.dropped, end)
		states.dropped = end
	}
}

func (g *mamba) need(s *Sequence, p span) int {
	t, states, hits := &s.tables[g.number], g.statesOf(s), g.hits(p)
	if n := len(hits); n > 0 && slices.Contains(g.hashedInStep, g.m.pool.blocks[hits[n-1]].id) {
		return Busy
	}
	drafts := g.m.Speculation.Drafts
	blocks, most := blocksFor(p.end, g.BlockSize)+drafts-len(hits)-len(t.blocks), 1
	if g.endsInBlock(p) || t.shared {
		blocks, most = max(blocks, 0)+1, most+1
	}
	checkpoint := g.checkpointFor(s, p)
	if checkpoint > 0 {
		most++
	}
	if !states.running {
		most += drafts
	}
	if !p.whole {
		states.start, states.end = p.computed, p.end
		states.checkpoint, states.checkpointAt = checkpoint, blocksFor(p.end, g.BlockSize)-2
	}
	return min(blocks, most) + g.idle(hits)
}

// checkpointFor returns after how many tokens the span saves a state on its way, or 0 if it saves none.
func (g *mamba) checkpointFor(s *Sequence, p span) int {
	tokens := g.m.reusable(p.end, g.m.alignment)
	if g.m.Retention == 0 && p.end < s.prefillEnd() || !g.canCheckpoint(p.computed, p.end, tokens) {
		return 0
	}
	blocks, place := s.tables[g.number].blocks, blocksFor(p.end, g.BlockSize)-2
	resumesThere := p.computed%g.BlockSize != 0 && place == p.computed/g.BlockSize
	forDrafts := g.statesOf(s).running && place >= len(blocks)-g.m.Speculation.Drafts
	if resumesThere || place >= len(blocks) || blocks[place] == 0 || forDrafts {
		return tokens
	}
	return 0
}

// canCheckpoint reports whether a step from start to end can save the state after that many tokens.
func (g *mamba) canCheckpoint(start, end, tokens int) bool {
	unit := g.m.IdentitySize
	return g.Checkpoints && start%unit == 0 && blocksFor(end, g.BlockSize)-2 >= start/g.BlockSize &&
		start+unit <= tokens && tokens < end && (tokens-start)%max(g.CheckpointAlignment, 1) == 0
}

func (g *mamba) adopt(s *Sequence, p span) {
	g.group.adopt(s, p)
	if hits := g.hits(p); len(hits) > 0 {
		g.statesOf(s).hit = g.m.pool.blocks[hits[len(hits)-1]].id
	}
}

func (g *mamba) allocate(s *Sequence, p span) {
	t, states, drafts := &s.tables[g.number], g.statesOf(s), g.m.Speculation.Drafts
	switch {
	case t.shared && states.running:
		g.cacheCopy(s)
	case t.shared:
		g.writeToCopy(s)
	}
	had, required := len(t.blocks), blocksFor(p.end, g.BlockSize)+drafts
	passed := required - drafts - 1 // places before the running state's, which need no block
	if states.checkpoint > 0 {
		passed--
	}
	g.pad(s, passed)
	for place := had - drafts; states.running && place < min(had, passed); place++ { // a draft's block serves again
		b := t.blocks[place]
		t.blocks[place] = 0
		g.logTable(s, place, 1, []int32{0})
		g.logTable(s, len(t.blocks), 0, []int32{b})
		t.blocks = append(t.blocks, b)
	}
	g.take(s, required-len(t.blocks))
	states.running = true
}

// cacheCopy moves the identity of a running state to a copy, so that the sequence can go on in the same block.
func (g *mamba) cacheCopy(s *Sequence) {
	t, pool, log := &s.tables[g.number], &g.m.pool, g.m.Log
	source, spare := t.blocks[t.hashed], pool.take()
	log.addBlocks(event.OpAlloc, 0, 0, spare)
	pool.touch(source)
	log.addBlocks(event.OpHit, 0, 0, source)
	g.copied, t.shared = append(g.copied, source, spare), false
	id := pool.blocks[source].id
	if id == 0 {
		return
	}
	g.name(spare, id, pool.length(source))
	for _, entry := range pool.aliases[source] {
		pool.alias(spare, pool.blocks[entry].id)
	}
	g.evict(source)
	op := log.addBlocks(event.OpHash, 0, 0, spare)
	op.IDs, g.hashedInStep = op.IDs.Append(id), append(g.hashedInStep, id)
}

func (g *mamba) evict(b int32) {
	if g.m.pool.blocks[b].id != 0 {
		g.m.pool.evict(b)
		g.m.Log.addBlocks(event.OpEvict, 0, 0, b)
	}
}

func (g *mamba) hash(s *Sequence, tokens int) {
	t, states := &s.tables[g.number], g.statesOf(s)
	if states.end > 0 {
		g.noteSpoilt(s)
	}
	start := t.hashed
	g.hashFull(s, tokens, states.spoilt)
	end := t.hashed
	if states.checkpoint > 0 {
		g.hashCheckpoint(s)
	} else if tokens > 0 && tokens == g.m.reusable(s.PromptLen, g.m.IdentitySize) {
		g.hashPromptEnd(s, tokens)
	}
	for _, b := range t.blocks[start:max(start, end)] {
		if length := g.m.pool.length(b); length > 0 {
			g.cached(s, b)
			g.newStates = append(g.newStates, State{s.Handle, g.number, length})
		}
	}
}

// noteSpoilt finds the places that the step's prefill passes without leaving the state of their block's end.
func (g *mamba) noteSpoilt(s *Sequence) {
	states := g.statesOf(s)
	start, end := states.start, states.end
	if states.end = 0; start+1 >= s.prefillEnd() {
		states.checkpoint = 0
		return
	}
	if place := start / g.BlockSize; start%g.BlockSize != 0 && place < blocksFor(end, g.BlockSize)-1 {
		states.spoilt = append(states.spoilt, place)
	}
	switch place := states.checkpointAt; {
	case states.checkpoint == (place+1)*g.BlockSize:
		states.spoilt = slices.DeleteFunc(states.spoilt, func(other int) bool { return other == place })
	case states.checkpoint > 0:
		states.spoilt = append(states.spoilt, place)
	}
}

func (g *mamba) hashCheckpoint(s *Sequence) {
	m, states := g.m, g.statesOf(s)
	b, tokens := s.tables[g.number].blocks[states.checkpointAt], states.checkpoint
	onInterval := tokens%g.BlockSize == 0 && g.onInterval(tokens/g.BlockSize-1, m.alignment)
	switch {
	case !onInterval && tokens != m.reusable(s.PromptLen, m.alignment) && tokens != s.Junction:
		g.evict(b)
	case b != 0 && m.pool.length(b) != tokens:
		g.evict(b)
		g.hashPart(s, b, tokens)
		g.cached(s, b)
	}
}

// hashPromptEnd caches the running state, which has reached the last point at which a repeat of the prompt could hit.
func (g *mamba) hashPromptEnd(s *Sequence, tokens int) {
	t, place := &s.tables[g.number], (tokens-1)/g.BlockSize
	b := t.blocks[place]
	if b == 0 || g.m.pool.length(b) == tokens {
		return
	}
	g.hashPart(s, b, tokens)
	g.cached(s, b)
	if tokens%g.BlockSize != 0 {
		t.hashed, t.shared = place, true
	}
}

// cached notes that b has just been given an identity.
func (g *mamba) cached(s *Sequence, b int32) {
	g.hashedInStep = append(g.hashedInStep, g.m.pool.blocks[b].id)
	g.noteTip(s, b)
}

func (g *mamba) noteTip(s *Sequence, b int32) {
	if states, length := g.statesOf(s), g.m.pool.length(b); length > states.tipTokens {
		states.tip, states.tipTokens = g.m.pool.blocks[b].id, length
	}
}

// due lets a sequence skip the manager only while it decodes within one block, with nothing left to free or hash.
func (g *mamba) due(s *Sequence, end int) int {
	t, states := &s.tables[g.number], g.statesOf(s)
	processed := s.Computed - s.InFlight
	place := end / g.BlockSize
	dropped := place
	if resume, kept := g.resumePlace(s, processed); kept {
		dropped = resume
	}
	if processed < s.prefillEnd() || processed <= place*g.BlockSize || states.dropped < dropped ||
		g.m.Caching && t.hashed < place || t.shared || states.checkpoint > 0 {
		return 0
	}
	return (place + 1) * g.BlockSize
}

func (g *mamba) beforeFree(s *Sequence, completed bool) {
	blocks := s.tables[g.number].blocks
	place, kept := g.resumePlace(s, max(s.Computed-s.InFlight, 0))
	if kept && place < len(blocks) && blocks[place] != 0 && g.m.pool.length(blocks[place]) == 0 &&
		g.m.Identities(s)*g.m.IdentitySize >= (place+1)*g.BlockSize {
		g.hashRun(s, place, place+1)
		g.noteTip(s, blocks[place])
	}
	if g.m.Caching && completed {
		g.demoteSuperseded(s)
	}
	g.newStates = slices.DeleteFunc(g.newStates, func(state State) bool { return state.Handle == s.Handle })
}

// demoteSuperseded keeps a chat's last two states. When a turn ends, the one before those is the next to be evicted.
func (g *mamba) demoteSuperseded(s *Sequence) {
	m, states := g.m, g.statesOf(s)
	var junction int64
	if i := s.Junction/m.alignment*m.alignment/m.IdentitySize - 1; i >= 0 && i < m.Identities(s) {
		junction = s.IDs.At(i)
		delete(g.tips, junction) // other requests share it
	}
	hit, tip := states.hit, states.tip
	if tip == 0 || tip == hit || tip == junction {
		return
	}
	switch before, continues := g.tips[hit]; {
	case !continues:
		g.tips[tip] = firstTip
	case before == previousTip: // a second request goes on from there, so it is no single chat's
		delete(g.tips, hit)
		g.tips[tip] = firstTip
	default:
		g.tips[hit], g.tips[tip] = previousTip, hit
		wasTip := g.tips[before] != firstTip
		if delete(g.tips, before); wasTip {
			g.demote(m.pool.find(before, int32(g.number)))
		}
	}
	if len(g.tips) > m.NumBlocks {
		maps.DeleteFunc(g.tips, func(id, _ int64) bool { return m.pool.find(id, int32(g.number)) == 0 })
	}
}

// demote logs the move as one to the head of b and all that it then follows, since ops know no other place.
func (g *mamba) demote(b int32) {
	pool := &g.m.pool
	if b == 0 || pool.blocks[b].refs > 0 {
		return
	}
	pool.demote(b)
	if pool.firstCached == 0 {
		g.m.Log.addBlocks(event.OpRequeue, 0, 0, b)
		return
	}
	var ahead []int32
	for other := pool.links[0].next; other != pool.firstCached; other = pool.links[other].next {
		ahead = append(ahead, other)
	}
	g.m.Log.addBlocks(event.OpRequeue, 0, 0, ahead...).To = event.ToHead
}

// CutChunk shortens the tokens that a sequence is to compute from start, so that the step ends where a Mamba state
// must be cached. longest is the most that any step gives one sequence. The result may be 0.
func (m *Manager) CutChunk(s *Sequence, start, tokens, longest int) int {
	g := m.mamba
	if g == nil || !m.Caching || start >= s.prefillEnd() {
		return tokens
	}
	size, end := g.BlockSize, start+tokens
	savedOnTheWay := end >= s.prefillEnd() && g.canCheckpoint(start, end, m.reusable(s.prefillEnd(), m.alignment))
	if aligned := end / size * size; end < s.prefillEnd() && (aligned > start || size <= longest) {
		end = aligned
	}
	stopAt := func(position int) {
		if start < position && position < end {
			end = position
		}
	}
	stopAt(s.Junction / size * size)
	if !savedOnTheWay {
		stopAt(blocksFor(start, size) * size)
		stopAt(m.reusable(s.Tokens, size))
		if last := m.reusable(s.PromptLen, m.IdentitySize); m.partialHits && last > m.reusable(s.Tokens, size) {
			stopAt(last)
		}
	}
	return max(end-start, 0)
}
