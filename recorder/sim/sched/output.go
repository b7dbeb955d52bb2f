package sched

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// batch is a step in flight.
type batch struct {
	grants []grant
	held   [][]int32 // blocks of finished requests, which are freed once it is done
}

// grant has no more than four fields, so that the compiler keeps it in registers.
type grant struct {
	r      *Request
	tokens int32
	drafts int32 // among those; negative if the step does not reach the request's last token
	padded bool
}

// launch makes final the grants of the running requests from that place on, and puts the step in flight.
func (s *Scheduler) launch(from int) {
	grants, w := s.grants, &s.work
	for _, r := range s.running[from:] {
		n, kv := r.granted, &r.kv
		if n != 1 {
			s.out.Grants = append(s.out.Grants, event.Count{Req: r.Handle, Tokens: n})
			if n == 0 {
				continue
			}
		}
		kv.Computed, kv.InFlight, r.granted = kv.Computed+n, kv.InFlight+n, 0
		w.Add(n, kv.Computed)
		drafts := kv.Computed - kv.Tokens - r.pending
		grants = append(grants, grant{r, int32(n), int32(drafts), r.padded})
		if r.prefilling = drafts < 0; !r.prefilling {
			r.pending, r.drafts, r.padded = r.pending+1+drafts, s.Speculation.Drafts, false
		}
	}
	s.inFlight, s.grants = append(s.inFlight, batch{grants: grants}), nil
}

// Complete applies the model's output for the oldest step in flight. It returns what that led to, and the requests
// that got a token or more. A request that was preempted in the meantime still gets its tokens.
func (s *Scheduler) Complete() (ops []event.Op, sampled []*Request) {
	done := s.inFlight[0]
	for i := range s.inFlight[1:] {
		s.inFlight[i] = s.inFlight[i+1]
	}
	s.inFlight, s.grants = s.inFlight[:len(s.inFlight)-1], done.grants[:0]
	s.log.Reset()
	sampled, s.outputs = s.sampled[:0], s.outputs[:0]
	for _, blocks := range done.held {
		s.cache.Release(blocks)
	}
	for i := range done.grants {
		g := &done.grants[i]
		r, kv := g.r, &g.r.kv
		if kv.InFlight -= int(g.tokens); g.drafts < 0 || r.status == finished {
			continue
		}
		sampled = append(sampled, r)
		if kv.Tokens++; g.drafts > 0 {
			s.verify(g)
		}
		if r.status == running {
			r.pending -= 1 + int(g.drafts)
			if verified := kv.Computed - kv.InFlight; verified >= kv.Due {
				s.cache.Hash(kv, verified) // the token that fills a block may have been unknown when it was scheduled
			}
		}
		if kv.Tokens >= r.endAt {
			s.finish(r, r.reason)
		}
	}
	if s.sampled = sampled; s.cpu != nil {
		s.endTransfers()
	}
	return s.log.Ops, sampled
}

// verify adds the drafts that the model accepts to the request's tokens, and takes back what was computed for the rest.
// Their blocks stay.
func (s *Scheduler) verify(g *grant) {
	r, drafts, accepted := g.r, int(g.drafts), 0
	if proposed := drafts; s.Accept != nil {
		if g.padded {
			proposed = 0
		}
		accepted = max(min(s.Accept(r, proposed), drafts, r.endAt-r.kv.Tokens), 0)
	}
	if r.kv.Tokens += accepted; accepted > 0 {
		s.outputs = append(s.outputs, event.Count{Req: r.Handle, Tokens: 1 + accepted})
	}
	if r.status == running && accepted < drafts {
		r.kv.Computed -= drafts - accepted
		s.log.Add(event.OpRewind, r.Handle).Tokens = drafts - accepted
	}
}

// Outputs returns, of the requests that the latest Complete sampled, those that got more than one token.
func (s *Scheduler) Outputs() []event.Count { return s.outputs }

// Finish ends a live request from outside, as when its client aborts it.
func (s *Scheduler) Finish(r *Request, reason string) []event.Op {
	s.log.Reset()
	s.finish(r, reason)
	s.emptySteps = 0
	return s.log.Ops
}

func (s *Scheduler) finish(r *Request, reason string) {
	if r.status == running {
		at := slices.Index(s.running, r)
		s.running = slices.Delete(s.running, at, at+1)
	} else {
		s.waiting.remove(slices.Index(s.waiting.all(), r))
	}
	s.cache.Identify(&r.kv)
	if completed := r.kv.Tokens >= r.endAt && reason == r.reason; s.cpu != nil {
		s.freeAfterTransfers(r, completed)
	} else {
		s.cache.Free(&r.kv, completed)
	}
	r.status, r.reason = finished, reason
	s.log.Add(event.OpFinish, r.Handle).Reason = reason
}
