// Package offload makes the decisions of vLLM's OffloadingConnector with its default settings: a second prefix cache in
// CPU memory, which stores prompts block by block as they are computed. It knows nothing of how long a transfer takes.
package offload

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/internal/kvcache"
)

// Connector is the CPU tier, and the transfers between it and the pool.
type Connector struct {
	cache  *kvcache.Manager
	tier   *tier
	groups []group
	// Lookups go through full attention first, and then through the other groups, the widest window first.
	order, windows []int
	grid           int // tokens; window groups store what serves a hit that ends on it. 0 if there is none
	stateSize      int // the tokens in a Mamba block, or 0

	live     map[int]*Request // by handle
	jobs     map[int]*job
	lastJob  int
	finished []*Request // since the last step
	step     int
	// takenAt has the step at which each block last went to a request, after which a window's old contents may be gone.
	// It is nil if no group has a window.
	takenAt []int

	out event.Offload

	offers, missing []offer // scratch
	evicted         []*chunk
}

type group struct {
	kvspec.Group
	window int // chunks in a row that a hit needs; 0 if it needs all
}

type job struct {
	request *Request
	chunks  []*chunk
	load    bool
}

// Request is a request as the connector sees it.
type Request struct {
	*kvcache.Sequence
	groups    []progress
	claim     claim // open from its first use of the tier
	jobs      int   // in flight
	localHit  int
	scheduled bool // since its latest lookup
	stored    bool // it has offered the whole of its prompt
	endTokens int  // that it had computed when it finished
}

// progress is what a request has done in one group.
type progress struct {
	offered int    // leading chunks
	used    []bool // by chunk: it has stored or loaded it, or found it there
	// blocks is its table as the steps have extended it, with each block's step. The pool may have freed some since.
	blocks []placed
	known  int // places of its table that have been seen
}

type placed struct {
	block int32
	step  int
}

// New returns a connector with an empty tier of that many chunks.
func New(chunks int, cache *kvcache.Manager) *Connector {
	c := &Connector{cache: cache, tier: newTier(chunks, len(cache.Groups)), lastJob: -1, step: 1}
	c.live, c.jobs = map[int]*Request{}, map[int]*job{}
	var fullSizes []int
	for i, spec := range cache.Groups {
		g := group{Group: spec, window: (spec.Window + spec.BlockSize - 1) / spec.BlockSize}
		c.grid = max(c.grid, spec.BlockSize)
		switch spec.Kind {
		case kvspec.FullAttention:
			c.order, fullSizes = append(c.order, i), append(fullSizes, spec.BlockSize)
		case kvspec.Mamba:
			g.window, c.stateSize, c.windows = 1, spec.BlockSize, append(c.windows, i)
		default:
			c.takenAt, c.windows = make([]int, cache.NumBlocks), append(c.windows, i)
		}
		c.groups = append(c.groups, g)
	}
	if len(fullSizes) > 0 {
		if c.grid = slices.Max(fullSizes); c.grid != slices.Min(fullSizes) {
			c.grid = 0
		}
	}
	slices.SortStableFunc(c.windows, func(a, b int) int { return c.groups[b].window - c.groups[a].window })
	c.order = append(c.order, c.windows...)
	return c
}

// Begin starts to follow a sequence.
func (c *Connector) Begin(s *kvcache.Sequence) *Request {
	r := &Request{Sequence: s, groups: make([]progress, len(c.groups))}
	c.live[s.Handle] = r
	return r
}

// Busy reports whether the connector needs further steps, with or without requests.
func (c *Connector) Busy() bool { return len(c.jobs)+len(c.finished) > 0 }

// keyed returns how many of r's chunks in a group have identities.
func (c *Connector) keyed(r *Request, group int) int {
	return c.cache.Identities(r.Sequence) * c.cache.IdentitySize / c.groups[group].BlockSize
}

func (c *Connector) keyOf(r *Request, group, i int) key {
	return key{r.IDs.At((i+1)*c.groups[group].BlockSize/c.cache.IdentitySize - 1), group}
}

// use notes that r has a use for its i-th chunk of a group. found is that chunk, if the tier has it.
func (c *Connector) use(r *Request, group, i int, found *chunk) {
	p := &r.groups[group]
	if i >= len(p.used) {
		p.used = append(p.used, make([]bool, i+1-len(p.used))...)
	}
	if p.used[i] {
		return
	}
	if p.used[i] = true; !r.claim.isOpen() {
		c.tier.open(&r.claim)
	}
	if found != nil {
		r.claim.promote(found, (i+1)*c.groups[group].BlockSize)
	}
}

func (c *Connector) start(j *job) {
	c.lastJob++
	c.jobs[c.lastJob] = j
	j.request.jobs++
	c.out.Started = append(c.out.Started, event.Transfer{Job: c.lastJob, Req: j.request.Handle, Load: j.load, Chunks: named(nil, j.chunks)})
}

func named(list []event.Chunks, chunks []*chunk) []event.Chunks {
	for _, c := range chunks {
		i := slices.IndexFunc(list, func(other event.Chunks) bool { return other.Group == int(c.group) })
		if i < 0 {
			i, list = len(list), append(list, event.Chunks{Group: int(c.group)})
		}
		list[i].IDs = list[i].IDs.Append(c.id)
	}
	return list
}

// Done ends a transfer. If it was a load, it returns the handle of the request whose blocks it filled.
func (c *Connector) Done(number int) (loaded int) {
	j := c.jobs[number]
	if j == nil {
		return 0
	}
	delete(c.jobs, number)
	j.request.jobs--
	for _, chunk := range j.chunks {
		if chunk.storing = false; j.load {
			chunk.loads, chunk.awaited = chunk.loads-1, false
		}
		c.tier.unpin(chunk)
	}
	if j.load {
		return j.request.Handle
	}
	return 0
}

// Used returns the number of chunks in the tier.
func (c *Connector) Used() int { return c.tier.held }

// Finish notes that r has ended. The next step settles its chunks.
func (c *Connector) Finish(r *Request, aborted bool) {
	if r.endTokens = r.Computed; !aborted {
		r.endTokens = min(r.Computed, max(r.PromptLen, r.Tokens-1))
	}
	c.finished = append(c.finished, r)
	delete(c.live, r.Handle)
}

// EndStep decides the step's stores, and returns all that the step did to the tier; nil if that is nothing.
// scheduled has the requests with tokens in the step, whose Computed includes those, and states what the cache's
// own EndStep returned. vLLM takes the finished requests in no set order: they go as listed in order, or else by handle.
func (c *Connector) EndStep(scheduled []*Request, states []kvcache.State, order []int) *event.Offload {
	slices.SortFunc(c.finished, func(a, b *Request) int {
		return cmp.Or(slices.Index(order, a.Handle)-slices.Index(order, b.Handle), a.Handle-b.Handle)
	})
	for _, r := range scheduled {
		c.noteBlocks(r)
	}
	c.storeStates(states)
	for _, r := range scheduled {
		c.store(r, r.Computed)
	}
	for _, r := range c.finished {
		c.store(r, r.endTokens)
	}
	for _, r := range c.finished {
		c.refresh(r)
		c.out.Finished = append(c.out.Finished, r.Handle)
	}
	c.step++
	if len(c.out.Started)+len(c.finished) == 0 {
		return nil
	}
	out := c.out
	out.Used, c.out, c.finished = c.Used(), event.Offload{}, c.finished[:0]
	return &out
}

// refresh makes the chunks that r used the most recent, its first the most of all.
func (c *Connector) refresh(r *Request) {
	for {
		group, furthest := 0, 0
		for i := range r.groups {
			if end := len(r.groups[i].used) * c.groups[i].BlockSize; end >= furthest {
				group, furthest = i, end
			}
		}
		if furthest == 0 {
			break
		}
		p := &r.groups[group]
		last := len(p.used) - 1
		if p.used[last] {
			if found := c.tier.find(c.keyOf(r, group, last)); found != nil {
				c.tier.renew(found)
			}
		}
		p.used = p.used[:last]
	}
	r.claim.close()
}
