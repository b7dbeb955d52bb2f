package sched

// PoolTokens bounds what fits only from above. Whether a request just below that bound can finish depends on its
// chunks, its drafts and what its windows keep, so the scheduler finds out by trying. vLLM refuses to start with a pool
// in which this could happen at max_model_len.

// tries is how often in a row a request may fail, with nothing else under way, before it counts as stuck.
const tries = 4

// Stuck returns a request that will never get further and keeps the engine from going on, or nil. The caller must end it.
func (s *Scheduler) Stuck() *Request {
	var r *Request
	switch {
	case s.emptySteps >= tries && len(s.running) > 0:
		r = s.running[len(s.running)-1]
	case s.emptySteps >= tries && s.waiting.len() > 0:
		r = s.waiting.all()[0]
	case s.stalled != nil && s.stalled.status != finished:
		r = s.stalled
	}
	if r == nil || r.Patient {
		return nil
	}
	return r
}

// noteProgress follows a step that has just been decided.
func (s *Scheduler) noteProgress() {
	if s.emptySteps++; s.work.Tokens > 0 || s.Transferring() {
		s.emptySteps = 0
	}
}

// noteStall follows a request that has just been preempted.
func (s *Scheduler) noteStall(r *Request) {
	if len(s.running) > 0 || s.waiting.holding > 0 || r.stalledAt != r.kv.Tokens {
		r.stalls, r.stalledAt = 0, r.kv.Tokens
		return
	}
	if r.stalls++; r.stalls >= tries {
		s.stalled = r
	}
}
