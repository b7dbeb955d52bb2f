package state

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// applyPatch judges a snapshot-form line by comparing what it says of itself with what it shows.
func (c *Checker) applyPatch(e *event.Event, p *event.Patch) error {
	s := c.State
	least, most := c.advance(p)
	c.countDeltas(p)
	fresh := map[int32]int{} // newly hashed block → the most tokens that any owner can have in it, or -1
	for _, b := range p.Blocks {
		if s.checkBlocks(b.Block) == nil && b.ID != 0 && s.Pool.IDs[b.Block] == 0 {
			fresh[b.Block] = -1
		}
	}
	for _, handle := range p.Gone {
		if r := s.live[handle]; r != nil {
			c.noteFill(fresh, r)
		}
		delete(c.deltas, handle)
	}
	if err := s.Apply(e); err != nil || p.Pool == nil || len(s.Header.Groups) == 0 {
		return err
	}
	c.checkAllRefs()
	c.checkPoolReport(p.Pool)
	size := s.Header.Groups[0].BlockSize
	for _, r := range slices.Concat(s.Running, s.Waiting) {
		c.checkTableLength(r)
		c.noteFill(fresh, r)
		if seen, counted := c.deltas[r.Req]; counted && seen != r.Generated && c.hasDeltas {
			c.fault("generated_vs_deltas", "%s: num_generated is %d after %d deltas", r.Name(), r.Generated, seen)
		} else if !counted && r.Unseen {
			c.deltas[r.Req] = r.Generated
		}
		if c.hashesEveryBlock() {
			c.checkHashed(r, 0, r.Computed/size)
		}
	}
	for _, b := range p.Blocks {
		if tokens, ok := fresh[b.Block]; ok && tokens >= 0 && tokens < size {
			c.partialBlock(b.Block, tokens, size)
		}
	}
	if p.Report != nil {
		c.checkLimits(p.Report.Tokens)
		if got := p.Report.Tokens; got < least {
			c.fault("num_tokens", "the step reports %d tokens, but its requests advanced by %d", got, least)
		} else if got > most {
			c.fault("num_tokens", "the step reports %d tokens, but its requests advanced by %d", got, most)
		}
	}
	return nil
}

// countDeltas counts each request's deltas. One that was there before the file began is counted from its first sight.
func (c *Checker) countDeltas(p *event.Patch) {
	for _, change := range p.Requests {
		if r := c.State.live[change.Req]; r != nil && !r.Unseen {
			c.deltas[r.Req] += 0
		}
	}
	if p.Report == nil {
		return
	}
	for _, delta := range p.Report.Deltas {
		c.hasDeltas = true
		if _, counted := c.deltas[delta.Req]; counted {
			c.deltas[delta.Req]++
		}
	}
}

// advance bounds the tokens that a step computed, from the requests' counts before and after it.
func (c *Checker) advance(p *event.Patch) (least, most int) {
	for _, next := range p.Requests {
		r := c.State.live[next.Req]
		switch {
		case r == nil:
		case r.Unseen && r.Status == "":
			most += next.Computed
		default:
			from := r.Computed
			if from == 0 {
				from = next.Cached
			}
			least += max(next.Computed-from, 0)
			most += max(next.Computed-from, 0)
		}
	}
	if p.Report == nil {
		return least, most
	}
	left := slices.Concat(p.Report.Finished, p.Report.Preempted, p.Gone)
	slices.Sort(left)
	for _, handle := range slices.Compact(left) {
		// It has left no count behind: it ran between one token and all that it lacked, or was dropped first.
		if r := c.State.live[handle]; r != nil {
			most += max(r.NumTokens()-r.Computed, 1)
			if slices.Contains(p.Gone, handle) && slices.ContainsFunc(p.Report.Deltas, func(d event.Delta) bool { return d.Req == handle }) {
				least++
			}
		}
	}
	return least, most
}

// noteFill raises the bound on how full each fresh block in r's table can be.
func (c *Checker) noteFill(fresh map[int32]int, r *Request) {
	if len(fresh) == 0 {
		return
	}
	tokens, size := max(r.NumTokens(), r.Computed+1), c.State.Header.Groups[0].BlockSize
	for i, b := range r.Tables[0] {
		if most, ok := fresh[b]; ok {
			fresh[b] = max(most, tokens-i*size, 0)
		}
	}
}

func (c *Checker) checkPoolReport(report *event.PoolReport) {
	pool := &c.State.Pool
	if free := pool.Empty + pool.Cached; report.Free != free {
		c.fault("totals", "num_free_blocks is %d, but %d blocks have no reference", report.Free, free)
	}
	if report.Cached != pool.Hashed {
		c.fault("totals", "num_cached_entries is %d, but %d blocks are hashed", report.Cached, pool.Hashed)
	}
	if report.Hits > report.Lookups {
		c.fault("totals", "%d prefix-cache hits come from %d lookups", report.Hits, report.Lookups)
	}
}
