// Package sched makes the decisions of vLLM's V1 scheduler and KV cache manager, for one full-attention cache group,
// and states them as events. It knows nothing of time or of the GPU.
//
// scheduler.go follows vLLM's scheduler.py, cache.go its kv_cache_manager.py, and pool.go its block_pool.py.
package sched

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Scheduler is the engine's queues and block pool. What its methods return is valid until the next call.
type Scheduler struct {
	Config
	pool     pool
	running  []*Request
	waiting  queue
	inFlight []batch // oldest first

	out    event.Schedule // the step being decided
	ops    []event.Op     // what the current call has done
	hits   []int32        // the latest lookup
	tokens int            // what is left of the step's budget
}

// batch is a step in flight: the requests for which it will sample a token.
type batch []*Request

// Work is what a step asks of the GPU.
type Work struct {
	Seqs    int // requests with tokens
	Tokens  int
	Context int // the sum of those requests' lengths: the KV that attention reads
	Pairs   int // query-key pairs in prefill attention
}

// Add counts a request that computes that many tokens, and so reaches the length end.
func (w *Work) Add(tokens, end int) {
	w.Seqs, w.Tokens, w.Context = w.Seqs+1, w.Tokens+tokens, w.Context+end
	if tokens > 1 {
		w.Pairs += tokens * (end - tokens/2)
	}
}

// New returns a scheduler with an empty pool.
func New(c Config) (*Scheduler, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return &Scheduler{Config: c, pool: newPool(c.NumBlocks)}, nil
}

// Live returns the number of requests that are running or waiting.
func (s *Scheduler) Live() int { return len(s.running) + s.waiting.len() }

// Fits reports whether the prompt can ever run. One that cannot must be ended with Finish right after Add.
func (s *Scheduler) Fits(r *Request) bool {
	return r.PromptLen < s.MaxModelLen && (r.Patient || r.PromptLen <= s.PoolTokens())
}

// Add queues a new request, and returns how many waiting requests it is put ahead of.
func (s *Scheduler) Add(r *Request) (passes int) {
	s.begin(r)
	at := s.enqueue(r, s.waiting.len())
	return s.waiting.len() - 1 - at
}

func (s *Scheduler) begin(r *Request) {
	r.tokens, r.named = r.PromptLen, r.PromptLen/s.BlockSize
	r.endAt, r.reason = min(r.PromptLen+r.MaxTokens, s.MaxModelLen), event.FinishLength
	if full := s.PoolTokens() + 1; full < r.endAt && !r.Patient { // its last token needs no slot
		r.endAt, r.reason = full, event.FinishRejected
	}
}

// enqueue puts r in the waiting queue and returns its place: at, unless the priority policy decides.
func (s *Scheduler) enqueue(r *Request, at int) int {
	if s.Policy == Priority {
		at, _ = slices.BinarySearchFunc(s.waiting.all(), r, byPriority)
	}
	r.status = waiting
	s.waiting.insert(at, r)
	return at
}

// Schedule decides one step. With async scheduling, call it once more before completing the step before.
func (s *Scheduler) Schedule() (*event.Schedule, Work) {
	s.out, s.ops, s.tokens = event.Schedule{Grants: s.out.Grants[:0]}, s.ops[:0], s.budget()
	chunk := s.longestChunk()
	if preempted := s.scheduleRunning(chunk); preempted {
		s.stop(event.StopPreempted, s.waiting.all()[0])
	} else if s.waiting.len() > 0 {
		s.scheduleWaiting(chunk)
	}
	s.out.Ops = s.ops
	return &s.out, s.launch()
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

// scheduleRunning lets each running request catch up with its tokens. Prefill and decode are the same to it.
func (s *Scheduler) scheduleRunning(chunk int) (preempted bool) {
	for i := 0; i < len(s.running) && s.tokens > 0; i++ {
		r := s.running[i]
		n := min(r.tokens+r.pending-r.computed, chunk, s.tokens, s.MaxModelLen-1-r.computed)
		if n <= 0 || r.pending > 0 && s.Rules.NoSpareStep && r.Generated()+r.pending >= r.MaxTokens {
			continue
		}
		for r.computed+n > r.slots && !s.grow(r, r.computed+n) {
			preempted = true
			victim := s.victim()
			if victim <= i && (s.running[victim].granted > 0 || !s.Rules.SkipAfterUnservedVictim) {
				i-- // r has moved up one place
			}
			s.preempt(victim, r)
			if r.status != running {
				break
			}
		}
		if r.status == running {
			s.grant(r, n)
		} else if !s.Rules.GoOnAfterSelfPreemption {
			break
		}
	}
	return preempted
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
	s.tokens += r.granted
	s.free(r)
	r.computed, r.granted, r.preempted = 0, 0, true
	op := s.op(event.OpPreempt, r)
	op.At, op.For = s.enqueue(r, 0), forWhom.Handle
}

// scheduleWaiting admits from the head of the queue. It never preempts.
func (s *Scheduler) scheduleWaiting(chunk int) {
	passed := 0
	for passed < s.waiting.len() && s.out.Stop.Reason == "" {
		switch r := s.waiting.all()[passed]; {
		case s.tokens == 0:
			s.stop(event.StopTokenBudget, r)
		case len(s.running) >= s.seats():
			s.stop(event.StopMaxNumSeqs, r)
		case s.admit(r, chunk):
			s.waiting.remove(passed)
		case s.out.Stop.Reason == "":
			passed++
		}
	}
	if passed > 1 && s.Policy == FCFS { // vLLM puts those it passed over back in reverse
		slices.Reverse(s.waiting.all()[:passed])
		for at, r := range s.waiting.all()[:passed-1] {
			s.op(event.OpMove, r).At = at
		}
	}
	if passed > 0 && s.out.Stop.Reason == "" {
		s.stop(event.StopPassedOver, s.waiting.all()[0])
	}
}

// admit starts r if it can. If not, it either stops admission or leaves r to be passed over.
func (s *Scheduler) admit(r *Request, chunk int) bool {
	idle := s.lookup(r)
	cached := len(s.hits) * s.BlockSize
	if !s.Rules.CountAtAdmission && (!r.preempted || !s.Rules.ResumesUncounted) {
		s.count(r, cached)
	}
	n := min(r.tokens-cached, chunk)
	if n > s.tokens && !s.EnableChunkedPrefill {
		if s.Rules.StopAtUnchunkable {
			s.stop(event.StopTokenBudget, r)
		}
		return false
	}
	n = min(n, s.tokens)

	mustFit := cached + n
	if s.Rules.ReserveFullISL {
		mustFit = r.tokens
	}
	need := s.blocksFor(mustFit) - len(s.hits) + idle
	if len(s.running) > 0 {
		need += int(s.Watermark * float64(s.NumBlocks))
	}
	if need > s.pool.free {
		s.out.Stop = event.Stop{Reason: event.StopNoBlocks, Req: r.Handle, Need: need, Have: s.pool.free}
		return false
	}

	if s.Rules.CountAtAdmission && !r.preempted {
		s.count(r, cached)
	}
	if !r.admitted {
		r.admitted, r.cached = true, cached
	}
	r.status, r.computed = running, cached
	s.running = append(s.running, r)
	s.op(event.OpAdmit, r).Tokens = cached
	s.adoptHits(r)
	s.grow(r, cached+n)
	s.grant(r, n)
	return true
}

// grant gives r tokens that it has slots for. Blocks are hashed now, before they are computed, so that a request
// later in the same step can hit them.
func (s *Scheduler) grant(r *Request, n int) {
	r.granted = n
	s.tokens -= n
	if r.computed+n >= r.hashAt {
		s.hash(r, r.computed+n)
	}
}

func (s *Scheduler) stop(reason event.StopReason, next *Request) {
	s.out.Stop = event.Stop{Reason: reason, Req: next.Handle}
}

// launch makes the step's grants final and puts it in flight.
func (s *Scheduler) launch() (w Work) {
	s.inFlight = slices.Grow(s.inFlight, 1)[:len(s.inFlight)+1]
	sampling := s.inFlight[len(s.inFlight)-1][:0] // the memory of a completed batch
	for _, r := range s.running {
		n := r.granted
		if n != 1 {
			s.out.Grants = append(s.out.Grants, event.Count{Req: r.Handle, Tokens: n})
			if n == 0 {
				continue
			}
		}
		r.computed, r.granted = r.computed+n, 0
		w.Add(n, r.computed)
		if r.computed == r.tokens+r.pending {
			r.pending++
			sampling = append(sampling, r)
		}
	}
	s.inFlight[len(s.inFlight)-1] = sampling
	return w
}

// Complete applies the model's output for the oldest step in flight. It returns what that led to, and the requests
// that got a token. A request that was preempted in the meantime still gets its token.
func (s *Scheduler) Complete() (ops []event.Op, sampled []*Request) {
	done := s.inFlight[0]
	last := copy(s.inFlight, s.inFlight[1:])
	s.inFlight[last], s.inFlight = done, s.inFlight[:last]
	s.ops, sampled = s.ops[:0], done[:0]
	for _, r := range done {
		if r.status == finished {
			continue
		}
		sampled = append(sampled, r)
		r.pending--
		if r.tokens++; r.status == running && r.computed-r.pending >= r.hashAt {
			s.hash(r, r.computed-r.pending) // async: the token that fills the block was unknown when it was scheduled
		}
		if r.tokens >= r.endAt {
			s.finish(r, r.reason)
		}
	}
	return s.ops, sampled
}

// Finish ends a live request from outside, as when its client aborts it.
func (s *Scheduler) Finish(r *Request, reason string) []event.Op {
	s.ops = s.ops[:0]
	s.finish(r, reason)
	return s.ops
}

func (s *Scheduler) finish(r *Request, reason string) {
	if r.status == running {
		at := slices.Index(s.running, r)
		s.running = slices.Delete(s.running, at, at+1)
	} else {
		s.waiting.remove(slices.Index(s.waiting.all(), r))
	}
	s.identify(r)
	s.free(r)
	r.status, r.reason = finished, reason
	s.op(event.OpFinish, r).Reason = reason
}

// op notes a decision. Each place in the list keeps the memory of its IDs from call to call.
func (s *Scheduler) op(kind event.OpKind, r *Request) *event.Op {
	s.ops = slices.Grow(s.ops, 1)[:len(s.ops)+1]
	op := &s.ops[len(s.ops)-1]
	*op = event.Op{Kind: kind, Req: r.Handle, IDs: op.IDs[:0]}
	return op
}
