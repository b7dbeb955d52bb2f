package offload

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/internal/kvcache"
)

// offer is one of a request's chunks.
type offer struct {
	key
	index, position int    // among its group's chunks, and as the tokens up to its end
	found           *chunk // nil unless the tier has it
}

func (c *Connector) offerOf(r *Request, group, i int) offer {
	k := c.keyOf(r, group, i)
	return offer{k, i, (i + 1) * c.groups[group].BlockSize, c.tier.find(k)}
}

func byPosition(a, b offer) int { return a.position - b.position }

// noteBlocks follows the tables of a request that has tokens in the step.
func (c *Connector) noteBlocks(r *Request) {
	if r.scheduled = true; c.takenAt == nil {
		return
	}
	for group, g := range c.groups {
		p, blocks := &r.groups[group], r.Blocks(group)
		c.noteTaken(r, group, p.known)
		if g.Window > 0 {
			for _, b := range blocks[p.known:] {
				p.blocks = append(p.blocks, placed{b, c.step})
			}
		}
		p.known = len(blocks)
	}
}

// noteTaken marks r's blocks in a group, from that place on, as no longer holding what a window may have left there.
func (c *Connector) noteTaken(r *Request, group, from int) {
	if c.takenAt == nil {
		return
	}
	if g := &c.groups[group]; g.window == 0 {
		from = max(from, min(r.localHit, r.Tokens-1)/g.BlockSize)
	}
	for _, b := range r.Blocks(group)[from:] {
		c.takenAt[b] = c.step
	}
}

// store offers the tier the chunks of r's prompt that its first tokens fill.
func (c *Connector) store(r *Request, tokens int) {
	if r.stored || !r.scheduled || c.tier.capacity == 0 {
		return
	}
	offers := c.offers[:0]
	for group, g := range c.groups {
		p := &r.groups[group]
		end := min(min(tokens, r.PromptLen)/g.BlockSize, c.keyed(r, group))
		for i := p.offered; i < end && g.Kind != kvspec.Mamba; i++ {
			if g.window == 0 || c.stillHeld(p.blocks[i]) && c.cache.Retains(r.Sequence, group, i, c.grid) {
				offers = append(offers, c.offerOf(r, group, i))
			}
		}
		p.offered = max(p.offered, end)
	}
	c.offers = offers
	putOff := c.accept(r, offers)
	for _, o := range putOff {
		r.groups[o.group].offered = min(r.groups[o.group].offered, o.index)
	}
	r.stored = len(putOff) == 0 && min(tokens, c.cache.Identities(r.Sequence)*c.cache.IdentitySize) >= r.PromptLen
}

func (c *Connector) stillHeld(p placed) bool { return p.block != 0 && c.takenAt[p.block] <= p.step }

// storeStates offers the tier each Mamba state of a prompt as it is cached, in a transfer of its own.
func (c *Connector) storeStates(states []kvcache.State) {
	var order []int
	for _, s := range states {
		if !slices.Contains(order, s.Handle) {
			order = append(order, s.Handle)
		}
	}
	for _, handle := range order {
		for _, s := range states {
			if r := c.live[handle]; s.Handle == handle && s.Tokens <= r.PromptLen {
				c.accept(r, []offer{c.offerOf(r, s.Group, s.Tokens/c.stateSize-1)})
			}
		}
	}
}

// accept starts to store those of the offers that the tier lacks. Where transfers pin too much of it, the first tokens
// go in, and it returns the offers that must be made again.
func (c *Connector) accept(r *Request, offers []offer) (putOff []offer) {
	missing := c.missing[:0]
	for _, o := range offers {
		if o.found == nil {
			missing = append(missing, o)
		}
		if o.found == nil || !o.found.storing {
			c.use(r, o.group, o.index, o.found)
		}
	}
	if c.missing = missing; len(missing) == 0 {
		return nil
	}
	for _, o := range offers { // a request does not evict its own
		if o.found != nil {
			c.tier.pin(o.found)
		}
	}
	defer func() {
		for _, o := range offers {
			if o.found != nil {
				c.tier.unpin(o.found)
			}
		}
	}()
	if room := c.tier.room(); len(missing) > room {
		putOff = slices.SortedStableFunc(slices.Values(missing), byPosition)[room:]
		missing = slices.DeleteFunc(missing, func(o offer) bool {
			return o.position > putOff[0].position || o.position == putOff[0].position && o.group >= putOff[0].group
		})
	}
	if len(missing) == 0 {
		return putOff
	}
	c.evicted = c.tier.evictFor(len(missing), c.evicted[:0])
	c.out.Evicted = named(c.out.Evicted, c.evicted)
	j := &job{request: r, chunks: make([]*chunk, len(missing))}
	for i, o := range missing {
		j.chunks[i] = c.tier.add(o.key, &r.claim, o.position)
	}
	c.start(j)
	return putOff
}
