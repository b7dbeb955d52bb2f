package offload

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// Lookup returns how many tokens after r's local hit the tier has. It is not ready to say while a transfer is under way
// of any of them, or of r's own. With mayLoad false the answer is 0, once ready.
func (c *Connector) Lookup(r *Request, localHit int, mayLoad bool) (tokens int, ready bool) {
	r.scheduled, r.stored = false, false
	for i := range r.groups {
		r.groups[i] = progress{used: r.groups[i].used}
	}
	if r.jobs > 0 {
		return 0, false
	}
	if r.localHit = localHit; !mayLoad {
		return 0, true
	}
	end, fullEnd, ready := c.longestHit(r)
	if !ready || end > localHit && c.cache.Caching && c.beingLoaded(r, end) {
		return 0, false
	}
	if c.cache.Retention != kvspec.Dense && fullEnd > end {
		r.Junction = max(r.Junction, fullEnd)
	}
	return end - localHit, true
}

// longestHit returns where the prefix ends that every group has in the tier, and where that of full attention does.
func (c *Connector) longestHit(r *Request) (end, fullEnd int, ready bool) {
	if end = r.Tokens; len(c.windows) > 0 {
		end--
	}
	if c.stateSize > 0 {
		end -= end % c.stateSize
	}
	agreed, pending := 0, false // where the group before ended the hit
	for groups := c.order; len(groups) > 0; {
		var again []int
		sawFull, fullPending, sawWindow := false, false, false
		for _, i := range groups {
			g := &c.groups[i]
			if end = min(end, c.keyed(r, i)*g.BlockSize); end-r.localHit < g.BlockSize {
				return r.localHit, fullEnd, true
			}
			if g.window > 0 && fullEnd == 0 && sawFull && !fullPending {
				fullEnd = end
			}
			chunks, stored := c.hitIn(r, i, end)
			sawFull, fullPending, pending = sawFull || g.window == 0, fullPending || g.window == 0 && !stored, pending || !stored
			if stored {
				end = min(end, chunks*g.BlockSize)
			}
			switch {
			case end-r.localHit < g.BlockSize:
				return r.localHit, fullEnd, true
			case end < agreed && pending: // what was being stored may lie beyond the shorter hit
				pending, again = false, c.order
			case end < agreed && sawWindow && again == nil:
				again = c.windows
			}
			agreed, sawWindow = end, sawWindow || g.window > 0
		}
		groups = again
	}
	return end, fullEnd, !pending
}

// hitIn returns the chunk at which a group's hit ends, at most that which holds end, and whether all of it is stored yet.
func (c *Connector) hitIn(r *Request, group, end int) (chunks int, stored bool) {
	g := &c.groups[group]
	first, last := r.localHit/g.BlockSize, (end+g.BlockSize-1)/g.BlockSize
	stored = true
	if g.window == 0 {
		for chunks = first; chunks < last; chunks++ {
			found := c.tier.find(c.keyOf(r, group, chunks))
			if found == nil {
				break
			}
			stored = stored && !found.storing
		}
		return chunks, stored
	}
	inRow, wanted := 0, g.windowAt(end)
	for i := last - 1; i >= first; i-- {
		found := c.tier.find(c.keyOf(r, group, i))
		if found == nil {
			inRow, wanted, stored = 0, g.window, true
			continue
		}
		if inRow, stored = inRow+1, stored && !found.storing; inRow == wanted {
			return i + inRow, stored
		}
	}
	return first + inRow, stored
}

// windowAt returns the chunks in a row that a hit needs which ends at that token, and so perhaps within a chunk.
func (g *group) windowAt(end int) int {
	if g.Kind != kvspec.SlidingWindow {
		return g.window
	}
	unfilled := (g.BlockSize - end%g.BlockSize) % g.BlockSize
	return max(g.window, (g.Window-1+unfilled+g.BlockSize-1)/g.BlockSize)
}

// beingLoaded reports whether another request is loading part of r's hit. Once it has, that will be a local hit.
func (c *Connector) beingLoaded(r *Request, end int) bool {
	for group, g := range c.groups {
		first, last := r.localHit/g.BlockSize, min((end+g.BlockSize-1)/g.BlockSize, c.keyed(r, group))
		if g.window > 0 {
			first = max(first, last-g.windowAt(end))
		}
		for i := first; i < last; i++ {
			if found := c.tier.find(c.keyOf(r, group, i)); found != nil && found.awaited {
				return true
			}
		}
	}
	return false
}

// Load starts to copy that many tokens after r's local hit into the blocks that it has just been given.
func (c *Connector) Load(r *Request, tokens int) {
	j, end := &job{request: r, load: true}, r.localHit+tokens
	for group, g := range c.groups {
		c.noteTaken(r, group, 0)
		blocks := r.Blocks(group)[:(end+g.BlockSize-1)/g.BlockSize]
		first := (r.localHit + g.BlockSize - 1) / g.BlockSize
		if skipped := slices.IndexFunc(blocks[first:], func(b int32) bool { return b != 0 }); skipped >= 0 {
			for i := first + skipped; i < len(blocks); i++ {
				found := c.tier.find(c.keyOf(r, group, i))
				c.tier.pin(found)
				found.loads, found.awaited = found.loads+1, true
				c.use(r, group, i, found)
				j.chunks = append(j.chunks, found)
			}
		}
		r.groups[group].offered = end / g.BlockSize
	}
	c.start(j)
}
