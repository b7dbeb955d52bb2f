// Package sched makes the decisions of vLLM's V1 scheduler, and states them as events. It knows nothing of time or of
// the GPU, and leaves blocks to the cache manager.
//
// scheduler.go decides a step, in the order of vLLM's scheduler.py, and output.go applies its result. transfer.go has
// what CPU offloading adds to both, and decode.go and coast.go have short cuts for requests that only decode.
package sched

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/sim/internal/kvcache"
)

// Scheduler is the engine's queues and block pool. What its methods return is valid until the next call.
type Scheduler struct {
	Config
	// Accept returns how many of a step's drafts the model accepts, of those that are no mere padding.
	// If it is nil, none is accepted.
	Accept func(r *Request, drafts int) int

	cache    *kvcache.Manager
	running  []*Request
	waiting  queue
	inFlight []batch    // oldest first
	cpu      *transfers // nil unless the engine offloads
	log      kvcache.Log

	// Both short cuts need a decode to be one token, with no transfers. launchDecodes also needs a victim never to be ahead
	// of the request being served. Coast needs blocks without numbers, and every layer to read the whole context.
	simpleDecodes, coasts bool

	// The step being decided:
	out        event.Schedule
	work       Work
	grants     []grant // in the memory of the latest batch to complete
	tokens     int     // what is left of its budget
	inputs     int     // the same for max_num_batched_tokens, of which a drafter may take some for each request
	served     int     // running requests that have tokens in it
	hasPrefill bool    // one of those is not decoding

	sampled    []*Request
	outputs    []event.Count
	emptySteps int      // in a row, with nothing under way that could change that
	stalled    *Request // one that keeps preempting itself
}

// New returns a scheduler with an empty pool.
func New(c Config) (*Scheduler, error) { return newScheduler(c, false, false) }

// NewIndexed returns a scheduler that decides as New's does, in less time. Every request must have all its identities, and
// they must rise along it, as those of a workload.Index do. Without blockOps, ops on blocks may be missing from its events.
func NewIndexed(c Config, blockOps bool) (*Scheduler, error) {
	return newScheduler(c, c.OffloadChunks == 0, !blockOps)
}

func newScheduler(c Config, extents, silent bool) (*Scheduler, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	s, cache := &Scheduler{Config: c}, c.cacheConfig()
	cache.Extents, cache.Silent = extents, silent
	s.cache = kvcache.New(cache, &s.log)
	oneToken := c.Speculation == kvspec.Speculation{} && c.OffloadChunks == 0
	s.simpleDecodes = oneToken && c.Policy == FCFS
	s.coasts = oneToken && !s.cache.NumbersBlocks() && c.Reach.Tokens == 0
	if c.OffloadChunks > 0 {
		s.cpu = newTransfers(c.OffloadChunks, s.cache)
	}
	return s, nil
}

// Live returns the number of requests that are running or waiting.
func (s *Scheduler) Live() int { return len(s.running) + s.waiting.len() }

// Load returns how many requests wait and run, and the share of the pool that they hold.
func (s *Scheduler) Load() (waiting, running int, usage float64) {
	return s.waiting.len(), len(s.running), 1 - float64(s.cache.FreeBlocks())/float64(s.NumBlocks-1)
}

// Fits reports whether the prompt can ever run. One that cannot must be ended with Finish right after Add.
func (s *Scheduler) Fits(r *Request) bool {
	return r.PromptLen < s.MaxModelLen && (r.Patient || r.PromptLen <= s.PoolTokens())
}

// Add queues a new request, and returns how many waiting requests it is put ahead of.
func (s *Scheduler) Add(r *Request) (passes int) {
	s.begin(r)
	at := s.enqueue(r, s.waiting.len())
	s.emptySteps = 0
	return s.waiting.len() - 1 - at
}

func (s *Scheduler) begin(r *Request) {
	r.kv = kvcache.Sequence{Handle: r.Handle, PromptLen: r.PromptLen, IDs: &r.IDs}
	s.cache.Begin(&r.kv)
	r.endAt, r.reason = min(r.PromptLen+r.MaxTokens, s.MaxModelLen), event.FinishLength
	if full := s.PoolTokens() + 1; full < r.endAt && !r.Patient { // its last token needs no slot
		r.endAt, r.reason = full, event.FinishRejected
	}
	if s.cpu != nil {
		r.transfer = &transfer{Request: s.cpu.Begin(&r.kv)}
	}
}

// enqueue puts r in the waiting queue and returns its place: at, unless the priority policy decides.
// Requests that hold blocks stay ahead of it.
func (s *Scheduler) enqueue(r *Request, at int) int {
	if s.Policy == Priority {
		at, _ = slices.BinarySearchFunc(s.waiting.all()[s.waiting.holding:], r, byPriority)
		at += s.waiting.holding
	}
	at, r.status = max(at, s.waiting.holding), waiting
	s.waiting.insert(at, r)
	return at
}

// Schedule decides one step. With async scheduling, call it once more before completing the step before.
func (s *Scheduler) Schedule() (*event.Schedule, Work) {
	s.out = event.Schedule{Grants: s.out.Grants[:0]}
	s.tokens, s.inputs, s.served, s.hasPrefill = s.budget(), s.MaxNumBatchedTokens, 0, false
	s.work = Work{Reach: s.Reach}
	s.log.Reset()
	s.cache.StartStep()
	decodes, chunk := s.launchDecodes(), s.longestChunk()
	if preempted := s.scheduleRunning(decodes, chunk); preempted {
		s.stop(event.StopPreempted, s.waiting.all()[0])
	} else if s.waiting.len() > 0 {
		s.scheduleWaiting(chunk)
	}
	states := s.cache.EndStep()
	s.launch(decodes)
	if s.cpu != nil {
		s.planTransfers(states)
	}
	s.noteProgress()
	s.out.Ops = s.log.Ops
	return &s.out, s.work
}

// longestChunk returns the most tokens that one request may have in this step.
func (s *Scheduler) longestChunk() int {
	unchunked := !s.EnableChunkedPrefill && !s.Rules.ThresholdWithoutChunking
	lifted := s.Rules.ThresholdOnlyIfContended && (s.Live() <= 1 || unchunked)
	switch {
	case s.LongPrefillTokenThreshold == 0 || lifted:
		return event.MaxTokens
	case s.AdaptiveThreshold:
		return max(s.LongPrefillTokenThreshold, s.MaxNumBatchedTokens/max(s.Live(), 1))
	}
	return s.LongPrefillTokenThreshold
}

// tokensLeft returns the most that the step can still give one request.
func (s *Scheduler) tokensLeft() int { return min(s.tokens, s.inputs-s.Speculation.InputSlots) }

// scheduleRunning lets each running request, from that place on, catch up with its tokens and drafts. Prefill and decode
// are the same to it.
func (s *Scheduler) scheduleRunning(from, chunk int) (preempted bool) {
	for i := from; i < len(s.running) && s.tokensLeft() > 0; i++ {
		r := s.running[i]
		kv := &r.kv
		n := min(kv.Tokens+r.drafts+r.pending-kv.Computed, chunk, s.tokensLeft(), s.MaxModelLen-1-kv.Computed)
		if r.prefilling {
			n = s.spareDrafter(r, kv.Computed, s.cutForMamba(r, kv.Computed, n))
		}
		if n <= 0 || s.endsInFlight(r) {
			continue
		}
		for kv.Computed+n >= kv.Due && r.status == running && !s.cache.Extend(kv, n) {
			victim := s.victim()
			if s.inUse(s.running[victim]) {
				return preempted
			}
			if victim <= i && (s.running[victim].granted > 0 || !s.Rules.SkipAfterUnservedVictim) {
				i-- // r has moved up one place
			}
			s.preempt(victim, r)
			preempted = true
		}
		if r.status != running && s.Rules.GoOnAfterSelfPreemption {
			continue
		} else if r.status != running {
			break
		}
		s.grant(r, n)
		s.served, s.hasPrefill = s.served+1, s.hasPrefill || r.prefilling
	}
	return preempted
}

// endsInFlight reports whether r is left alone because a step in flight will yield its last token.
func (s *Scheduler) endsInFlight(r *Request) bool {
	return r.pending > 0 && s.Rules.NoSpareStep && r.Generated()+1 >= r.MaxTokens
}

// cutForMamba ends a chunk of n tokens from start where a Mamba state is to be cached.
func (s *Scheduler) cutForMamba(r *Request, start, n int) int {
	longest := s.budget()
	if s.LongPrefillTokenThreshold > 0 {
		longest = min(longest, s.LongPrefillTokenThreshold)
	}
	return s.cache.CutChunk(&r.kv, start, n, longest)
}

// spareDrafter shortens a chunk that would leave fewer prompt tokens after it than the drafter reads.
func (s *Scheduler) spareDrafter(r *Request, start, n int) int {
	if left := r.kv.Tokens - start - n; left > 0 && left < s.Speculation.PrefillLookahead {
		return max(n+left-s.Speculation.PrefillLookahead, 0)
	}
	return n
}

// victim returns the place in the running list of the request to preempt.
func (s *Scheduler) victim() int {
	if s.Policy == Priority {
		return slices.Index(s.running, slices.MaxFunc(s.running, byUrgency))
	}
	return len(s.running) - 1
}

// preempt sends a running request back to wait, with its output but none of its KV. If it already had tokens in this
// step they are refunded; up to 0.11.0 vLLM forgets to, which is a defect and not a rule.
func (s *Scheduler) preempt(victim int, forWhom *Request) {
	r := s.running[victim]
	s.running = slices.Delete(s.running, victim, victim+1)
	if r.granted > 0 {
		s.tokens, s.inputs, s.served = s.tokens+r.granted, s.inputs+r.granted+s.Speculation.InputSlots, s.served-1
	}
	s.cache.Free(&r.kv, false)
	r.kv.Computed, r.granted, r.pending, r.drafts, r.preempted = 0, 0, 0, 0, true
	s.noteStall(r)
	at := s.enqueue(r, 0)
	op := s.log.Add(event.OpPreempt, r.Handle)
	op.At, op.For = at, forWhom.Handle
}

// scheduleWaiting admits from the head of the queue. It never preempts.
func (s *Scheduler) scheduleWaiting(chunk int) {
	passed := 0
	for passed < s.waiting.len() && s.out.Stop.Reason == "" {
		switch r := s.waiting.all()[passed]; {
		case s.tokensLeft() <= 0:
			s.stop(event.StopTokenBudget, r)
		case len(s.running) >= s.seats():
			s.stop(event.StopMaxNumSeqs, r)
		case s.admit(r, chunk):
			s.waiting.remove(passed)
		case s.out.Stop.Reason == "":
			s.keepAheadIfLoading(passed)
			passed++
		}
	}
	if passed > 1 && s.Policy == FCFS && !s.Rules.StopAtUnchunkable { // vLLM puts those it passed over back in reverse
		slices.Reverse(s.waiting.all()[:passed])
		for at, r := range s.waiting.all()[:passed-1] {
			s.log.Add(event.OpMove, r.Handle).At = at
		}
	}
	if passed > 0 && s.out.Stop.Reason == "" {
		s.stop(event.StopPassedOver, s.waiting.all()[0])
	}
}

// admit starts r if it can. If not, it either stops admission or leaves r to be passed over.
func (s *Scheduler) admit(r *Request, chunk int) bool {
	var ask kvcache.Ask
	if s.awaitsLoad(r) {
		return false
	}
	if r.kv.Computed == 0 {
		if r.preempted && !s.plain() { // it may hit, or load, generated blocks that it never hashed
			s.cache.Identify(&r.kv)
		}
		if s.EnablePrefixCaching && !r.NoLookup {
			ask.Hit = s.cache.Lookup(&r.kv)
		}
		if !s.Rules.CountAtAdmission && (!r.preempted || !s.Rules.ResumesUncounted) {
			s.count(r, ask.Hit)
		}
		if s.cpu != nil && s.loadFirst(r, ask) {
			return false
		}
	}
	start := r.kv.Computed + ask.Hit
	if ask.Tokens = s.firstChunk(r, start, chunk); ask.Tokens == 0 || !s.hasBlocks(r, ask, 0) {
		return false
	}
	hit := s.noteAdmission(r, ask.Hit)
	op := s.log.Add(event.OpAdmit, r.Handle)
	op.Tokens, op.Loaded = hit, start-hit
	s.cache.Allocate(&r.kv, ask)
	r.status, r.kv.Computed, r.prefilling = running, start, start+ask.Tokens < r.kv.Tokens
	if r.padded = start+ask.Tokens > r.kv.Tokens; r.padded {
		r.drafts = ask.Tokens - 1
	}
	s.running = append(s.running, r)
	s.grant(r, ask.Tokens)
	return true
}

// firstChunk returns the tokens with which r is admitted, from start. With 0, it has stopped admission or passes r over.
func (s *Scheduler) firstChunk(r *Request, start, chunk int) int {
	n, left, drafts := r.kv.Tokens-start, s.tokensLeft(), s.Speculation.Drafts
	// Among decodes alone, one token is padded to their size, so that the step stays uniform.
	pad := drafts > 0 && n == 1 && !s.hasPrefill && (s.served > 0 || start > 0) && start+drafts+2 <= s.MaxModelLen
	if pad {
		n += drafts
	}
	if pad && n > left || min(n, chunk) > left && !s.EnableChunkedPrefill {
		if s.Rules.StopAtUnchunkable {
			s.stop(event.StopTokenBudget, r)
		}
		return 0
	}
	if n = s.cutForMamba(r, start, min(n, chunk, left)); n == 0 {
		s.stop(event.StopTokenBudget, r)
	} else if pad && n <= drafts {
		n = 1
	}
	return s.spareDrafter(r, start, n)
}

// hasBlocks reports whether the pool has what a waiting r asks for, besides reserved blocks. If not, admission stops.
func (s *Scheduler) hasBlocks(r *Request, ask kvcache.Ask, reserved int) bool {
	spare, free := 0, s.cache.FreeBlocks()
	if len(s.running) > 0 {
		spare = int(s.Watermark * float64(s.NumBlocks))
	}
	need := 0
	if s.Rules.ReserveFullISL {
		need = s.cache.NeedForRest(&r.kv, ask, 0)
	}
	if !s.Rules.ReserveFullISL || need <= free-spare {
		need = s.cache.Need(&r.kv, ask)
	}
	switch free = s.cache.FreeBlocks(); {
	case need == kvcache.Busy:
		s.stop(event.StopMambaState, r)
	case need+spare+reserved > free:
		s.out.Stop = event.Stop{Reason: event.StopNoBlocks, Req: r.Handle, Need: need + spare + reserved, Have: free}
	}
	return s.out.Stop.Reason == ""
}

// noteAdmission counts r's admission, and returns the tokens that it hit in the pool.
func (s *Scheduler) noteAdmission(r *Request, hit int) int {
	if r.kv.Computed > 0 { // it was counted when its load began
		hit = min(r.transfer.localHit, r.kv.Computed)
		s.unpark(r)
	} else if s.Rules.CountAtAdmission && !r.preempted {
		s.count(r, hit)
	}
	if !r.admitted {
		r.admitted, r.cached, r.loaded = true, hit, max(r.kv.Computed-hit, 0)
	}
	return hit
}

// count adds a lookup to the engine's prefix-cache counters.
func (s *Scheduler) count(r *Request, hit int) {
	if s.EnablePrefixCaching && !r.NoLookup {
		s.out.Lookups++
		s.out.Queries += r.kv.Tokens
		s.out.Hits += hit
	}
}

func (s *Scheduler) grant(r *Request, n int) {
	r.granted = n
	s.tokens -= n
	s.inputs -= n + s.Speculation.InputSlots
}

func (s *Scheduler) stop(reason event.StopReason, next *Request) {
	s.out.Stop = event.Stop{Reason: reason, Req: next.Handle}
}

// ResetPrefixCache empties the prefix cache. Like vLLM, it does nothing and returns false while a block is in use.
func (s *Scheduler) ResetPrefixCache() bool { return s.cache.Reset() }
