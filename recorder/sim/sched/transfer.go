package sched

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/internal/kvcache"
	"github.com/kvreel/kvreel/recorder/sim/internal/offload"
)

// blockedLookup is why a request is passed over while the CPU tier cannot yet say what it has of it.
const blockedLookup = "kv_lookup"

// transfers is the scheduler's side of CPU offloading.
type transfers struct {
	*offload.Connector
	reserved int               // free blocks that waiting requests with a load will need to finish their prompts
	orphans  map[int][][]int32 // by handle: the blocks of aborted requests, into which a load is still writing
	ended    []int             // transfers that the next output reports
	order    []int             // see OrderFinished
	decided  *event.Offload
	// skipped has the requests that are blocked by blockedLookup, and skippedNow those of them that this step looked at.
	skipped, skippedNow []*Request
	scheduled           []*offload.Request // scratch
}

// transfer is a request's side of it.
type transfer struct {
	*offload.Request
	localHit int
	reserved int
	loading  bool // it holds blocks and waits for them to be filled
	arrived  bool // they are, which the next step to look at it will find
	// justLoaded lasts from its admission to the end of that step.
	justLoaded bool
}

func newTransfers(chunks int, cache *kvcache.Manager) *transfers {
	return &transfers{Connector: offload.New(chunks, cache), orphans: map[int][][]int32{}}
}

// Transferring reports whether the CPU tier needs further steps, even if there is no request.
func (s *Scheduler) Transferring() bool { return s.cpu != nil && s.cpu.Busy() }

// Offloaded returns what the latest Schedule did to the CPU tier, or nil.
func (s *Scheduler) Offloaded() *event.Offload {
	if s.cpu == nil {
		return nil
	}
	return s.cpu.decided
}

// Transferred says that the next Complete reports those transfers as ended.
func (s *Scheduler) Transferred(jobs []int) { s.cpu.ended = append(s.cpu.ended, jobs...) }

// Poll is Complete for a step that did nothing but ask after transfers, and that was not passed to Schedule.
func (s *Scheduler) Poll() []event.Op {
	s.log.Reset()
	s.endTransfers()
	return s.log.Ops
}

// OrderFinished gives the order, by handle, in which the next step tells the CPU tier of the requests that have
// finished. vLLM's is that of a Python set.
func (s *Scheduler) OrderFinished(handles []int) { s.cpu.order = handles }

// loadFirst asks the CPU tier for what follows r's local hit, and reports whether that keeps r from running in this step.
// A request that loads holds blocks but no seat.
func (s *Scheduler) loadFirst(r *Request, ask kvcache.Ask) bool {
	t, ready := r.transfer, false
	mayLoad := !r.NoLookup && r.kv.Tokens > 1 // vLLM would load a lone token, drop it as the last, and start again for ever
	if ask.Loaded, ready = s.cpu.Lookup(t.Request, ask.Hit, mayLoad); !ready {
		s.cpu.skippedNow = append(s.cpu.skippedNow, r)
		return true
	}
	if ask.Loaded == 0 {
		return false
	}
	if !s.hasBlocks(r, ask, s.reservedBlocks()) {
		return true
	}
	if !r.preempted {
		s.count(r, ask.Hit)
	}
	s.block(r, event.BlockedRemoteKV)
	s.cache.Allocate(&r.kv, ask)
	s.cpu.Load(t.Request, ask.Loaded)
	r.kv.Computed, t.localHit, t.loading, t.arrived = ask.Hit+ask.Loaded, ask.Hit, true, false
	s.park(r)
	return true
}

func (s *Scheduler) block(r *Request, reason string) {
	s.log.Add(event.OpBlock, r.Handle).Reason = reason
}

// reservedBlocks returns the free blocks that a load must leave. It cannot be preempted, so it must not take what
// prefills under way still need, nor what its own first drafts will.
func (s *Scheduler) reservedBlocks() int {
	blocks := s.cpu.reserved
	for _, r := range s.running {
		if r.prefilling || r.transfer.justLoaded {
			blocks += s.cache.NeedForRest(&r.kv, kvcache.Ask{}, s.draftTokens())
		}
	}
	for _, g := range s.cache.Groups {
		if g.Kind != kvspec.Mamba {
			blocks += (s.draftTokens() + g.BlockSize - 1) / g.BlockSize
		}
	}
	return blocks
}

// draftTokens returns the slots that a decode with drafts needs.
func (s *Scheduler) draftTokens() int {
	if s.Speculation.Drafts == 0 {
		return 0
	}
	return 1 + s.Speculation.Drafts + s.Speculation.Lookahead
}

func (s *Scheduler) park(r *Request) {
	blocks := s.cache.NeedForRest(&r.kv, kvcache.Ask{}, s.draftTokens())
	s.cpu.reserved, r.transfer.reserved = s.cpu.reserved+blocks-r.transfer.reserved, blocks
}

func (s *Scheduler) unpark(r *Request) {
	s.cpu.reserved, r.transfer.reserved, r.transfer.justLoaded = s.cpu.reserved-r.transfer.reserved, 0, true
}

// keepAheadIfLoading moves the request at that place of the queue, if it has just begun a load, among those that
// hold blocks. They are served first, so that none waits behind a request that wants the blocks which it holds.
func (s *Scheduler) keepAheadIfLoading(at int) {
	q := &s.waiting
	r, to := q.all()[at], q.holding
	if at < q.holding || r.kv.Computed == 0 {
		return
	}
	if s.Policy == Priority {
		to, _ = slices.BinarySearchFunc(q.all()[:q.holding], r, byPriority)
	}
	q.remove(at)
	q.insert(to, r)
	if q.holding++; to != at {
		s.log.Add(event.OpMove, r.Handle).At = to
	}
}

// awaitsLoad reports whether r's load is still under way. Once it is not, the loaded blocks enter the prefix cache.
func (s *Scheduler) awaitsLoad(r *Request) bool {
	t := r.transfer
	if t == nil || !t.loading || !t.arrived {
		return t != nil && t.loading
	}
	s.cache.Hash(&r.kv, r.kv.Computed)
	r.kv.Computed, t.loading = min(r.kv.Computed, r.kv.Tokens-1), false
	s.park(r)
	s.block(r, "")
	return false
}

// planTransfers ends the decisions of a step that has been launched.
func (s *Scheduler) planTransfers(states []kvcache.State) {
	c := s.cpu
	for _, r := range c.skipped {
		if r.status == waiting && !r.transfer.loading && !slices.Contains(c.skippedNow, r) {
			s.block(r, "")
		}
	}
	for _, r := range c.skippedNow {
		if !slices.Contains(c.skipped, r) {
			s.block(r, blockedLookup)
		}
	}
	c.skipped, c.skippedNow, c.scheduled = c.skippedNow, c.skipped[:0], c.scheduled[:0]
	for _, g := range s.inFlight[len(s.inFlight)-1].grants {
		g.r.transfer.justLoaded = false
		s.cache.IdentifyPrompt(&g.r.kv)
		c.scheduled = append(c.scheduled, g.r.transfer.Request)
	}
	c.decided, c.order = c.EndStep(c.scheduled, states, c.order), nil
}

// inUse reports whether r's blocks cannot be freed yet: a load into them would not wait for the step in flight.
// Under sync scheduling it would, so a request that is aborted during a step is freed at once.
func (s *Scheduler) inUse(r *Request) bool {
	return s.cpu != nil && s.AsyncScheduling && r.kv.InFlight > 0
}

func (s *Scheduler) freeAfterTransfers(r *Request, completed bool) {
	t := r.transfer
	s.unpark(r)
	s.cache.DropSkipped(&r.kv)
	s.cpu.Finish(t.Request, !completed)
	switch {
	case t.loading && !t.arrived:
		s.cpu.orphans[r.Handle] = s.cache.Hold(&r.kv, completed)
	case s.inUse(r):
		latest := len(s.inFlight) - 1
		for len(s.inFlight[latest].grants) == 0 {
			latest--
		}
		s.inFlight[latest].held = append(s.inFlight[latest].held, slices.Concat(s.cache.Hold(&r.kv, completed)...))
	default:
		s.cache.Free(&r.kv, completed)
	}
}

func (s *Scheduler) endTransfers() {
	if s.cpu == nil {
		return
	}
	for _, job := range s.cpu.ended {
		handle := s.cpu.Done(job)
		for _, blocks := range s.cpu.orphans[handle] {
			s.cache.Release(blocks)
		}
		delete(s.cpu.orphans, handle)
		for _, r := range s.waiting.all()[:s.waiting.holding] {
			r.transfer.arrived = r.transfer.arrived || r.Handle == handle
		}
	}
	s.cpu.ended = s.cpu.ended[:0]
}
