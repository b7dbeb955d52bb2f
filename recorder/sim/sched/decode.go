package sched

import "github.com/kvreel/kvreel/recorder/event"

// launchDecodes is scheduleRunning and launch in one pass, for the requests at the front of the running list that decode
// and find their block. That is most of what a simulation does. It returns how many it has dealt with.
func (s *Scheduler) launchDecodes() (done int) {
	if !s.simpleDecodes {
		return 0
	}
	grants, context := s.grants, 0
	for _, r := range s.running[:min(len(s.running), s.tokensLeft())] {
		kv := &r.kv
		end := kv.Computed + 1
		if r.prefilling || end != kv.Tokens+r.pending {
			break
		}
		if end >= r.endAt && (end >= s.MaxModelLen || s.endsInFlight(r)) {
			s.out.Grants = append(s.out.Grants, event.Count{Req: r.Handle})
			done++
			continue
		}
		if end >= kv.Due && !s.cache.Extend(kv, 1) {
			break
		}
		kv.Computed, kv.InFlight, r.pending = end, kv.InFlight+1, r.pending+1
		grants, context = append(grants, grant{r: r, tokens: 1}), context+end
		if done++; s.Reach.Tokens > 0 {
			s.work.addNear(1, end)
		}
	}
	n := len(grants)
	s.grants, s.tokens, s.inputs, s.served = grants, s.tokens-n, s.inputs-n, n
	s.work.Seqs, s.work.Tokens, s.work.Context = n, n, context
	return done
}
