package state

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
)

// patch sets values as an imported file wrote them. Such files do not give the free queue's order, so blocks simply
// join its tail as they become free.
func (s *State) patch(e *event.Event, p *event.Patch) error {
	for _, b := range p.Blocks {
		if err := s.checkBlocks(b.Block); err != nil {
			return err
		}
		if s.Pool.set(b.Block, b.Refs, b.ID); b.Refs != 0 {
			s.Pool.unlink(b.Block)
		} else if !s.Pool.isFree(b.Block) {
			s.Pool.pushBack(b.Block)
		}
	}
	for i := range p.Requests {
		if err := s.patchRequest(&p.Requests[i]); err != nil {
			return err
		}
	}
	if p.Report != nil {
		s.patchStep(e, p.Report)
	}
	if p.Pool != nil {
		s.Totals.Queries, s.Totals.Hits = p.Pool.Lookups, p.Pool.Hits
	}
	for _, handle := range p.Gone {
		r, err := s.find(handle)
		if err != nil {
			return err
		}
		s.remove(r)
	}
	return s.patchLists(p)
}

func (s *State) patchRequest(p *event.RequestPatch) error {
	r, err := s.find(p.Req)
	if err != nil {
		return err
	}
	if err := checkTokens(p.Req, p.PromptLen, p.Generated, p.Computed, p.Cached); err != nil {
		return err
	}
	if err := s.checkBlocks(p.Blocks...); err != nil {
		return fmt.Errorf("in the block table of %.60q: %w", r.ID, err)
	}
	if len(r.Tables) == 0 || p.Keep < 0 || p.Keep > len(r.Tables[0]) {
		return fmt.Errorf("request %d does not have %d table entries to keep", p.Req, p.Keep)
	}
	r.Status, r.PromptLen, r.Generated, r.Computed, r.Cached = p.Status, p.PromptLen, p.Generated, p.Computed, p.Cached
	if r.Computed > 0 {
		s.countAdmission(r)
	}
	return s.splice(r, 0, p.Keep, len(r.Tables[0])-p.Keep, p.Blocks)
}

func (s *State) countAdmission(r *Request) {
	if r.Admissions == 0 {
		r.Admissions = 1
		s.Totals.PromptTokens += r.PromptLen
		s.Totals.CachedPromptTokens += r.Cached
	}
}

func (s *State) patchStep(e *event.Event, report *event.Report) {
	step := s.newStep(e.Step, e.Time)
	step.Seen, step.Done, step.End, step.Report = true, true, e.Time, report
	s.replace(&s.Last, step)
	s.Totals.Steps++
	s.Totals.ScheduledTokens += report.Tokens
	s.Totals.GeneratedTokens += len(report.Deltas)
	s.Totals.Preemptions += len(report.Preempted)
	for _, handle := range report.Admitted {
		if r := s.live[handle]; r != nil {
			s.countAdmission(r)
		}
	}
	for _, handle := range report.Preempted {
		if r := s.live[handle]; r != nil {
			r.Preemptions++
		}
	}
}

func (s *State) patchLists(p *event.Patch) error {
	for _, r := range s.Running {
		r.Running = false
	}
	// Admission, preemption and finishing all keep the order of the two lists joined, which spares most lookups.
	s.joined = append(append(s.joined[:0], s.Running...), s.Waiting...)
	expected := s.joined
	s.Running, s.Waiting, s.patches = s.Running[:0], s.Waiting[:0], s.patches+1
	for i, handles := range [][]int{p.Running, p.Waiting} {
		for _, handle := range handles {
			for len(expected) > 0 && (expected[0].gone || expected[0].listedBy == s.patches) {
				expected = expected[1:]
			}
			var r *Request
			var err error
			if len(expected) > 0 && expected[0].Req == handle {
				r, expected = expected[0], expected[1:]
			} else if r, err = s.find(handle); err != nil {
				return err
			}
			if r.listedBy == s.patches {
				return fmt.Errorf("request %.60q is listed twice in running and waiting", r.ID)
			}
			r.listedBy, r.Running = s.patches, i == 0
			*s.listOf(r) = append(*s.listOf(r), r)
		}
	}
	return nil
}
