package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

func (s *State) applyOps(ops []event.Op) error {
	for i := range ops {
		if err := s.applyOp(&ops[i]); err != nil {
			return fmt.Errorf("op %d (%.20s): %w", i+1, ops[i].Kind, err)
		}
	}
	return nil
}

func (s *State) applyOp(op *event.Op) (err error) {
	var r *Request
	if op.Req != 0 {
		if r, err = s.find(op.Req); err != nil {
			return err
		}
	}
	switch op.Kind {
	case event.OpHit, event.OpAlloc, event.OpHash, event.OpRelease, event.OpHold, event.OpTable,
		event.OpRequeue, event.OpEvict, event.OpReset:
		blocks, err := s.subjects(op, r)
		if err != nil {
			return err
		}
		if s.OnOp != nil {
			s.OnOp(op, r, blocks)
		}
		return s.blockOp(op, r, blocks)
	case event.OpAdmit, event.OpPreempt, event.OpFinish, event.OpBlock, event.OpMove, event.OpRewind, event.OpIdentify:
		if err := s.validateRequestOp(op, r); err != nil {
			return err
		}
		if s.OnOp != nil {
			s.OnOp(op, r, nil)
		}
		s.requestOp(op, r)
		return nil
	}
	return errors.New("this version of kvreel does not know the op")
}

func (s *State) validateRequestOp(op *event.Op, r *Request) error {
	if r == nil {
		return errNoRequest
	}
	if op.At < 0 {
		return fmt.Errorf(`"at" is %d: it cannot be negative`, op.At)
	}
	switch op.Kind {
	case event.OpAdmit:
		return checkTokens(r.Req, op.Tokens, op.Loaded, op.Tokens+op.Loaded)
	case event.OpRewind:
		return checkTokens(r.Req, r.Computed-op.Tokens)
	case event.OpIdentify:
		return checkTokens(r.Req, r.IDs.Len()+op.IDs.Len())
	}
	return nil
}

func (s *State) requestOp(op *event.Op, r *Request) {
	switch op.Kind {
	case event.OpAdmit:
		s.place(r, true, len(s.Running))
		r.Cached, r.Loaded, r.Computed, r.Blocked = op.Tokens, op.Loaded, op.Tokens+op.Loaded, ""
		if r.Admissions++; r.Admissions == 1 && r.Preemptions == 0 {
			s.Totals.PromptTokens += r.PromptLen
			s.Totals.CachedPromptTokens += r.Cached
			s.Totals.LoadedPromptTokens += r.Loaded
		}
	case event.OpPreempt:
		s.place(r, false, op.At)
		r.Computed = 0
		r.Preemptions++
		s.Totals.Preemptions++
	case event.OpFinish:
		s.unlist(r)
		s.remove(r)
	case event.OpBlock:
		if r.Blocked = op.Reason; r.Running && r.Blocked != "" {
			s.place(r, false, op.At)
		}
	case event.OpMove:
		s.place(r, r.Running, op.At)
	case event.OpRewind:
		r.Computed -= op.Tokens
	case event.OpIdentify:
		r.IDs = r.IDs.AppendRange(op.IDs, 0, event.MaxListed)
	}
}

// place moves r to an index of the running list or the waiting queue. Past the end means the end.
func (s *State) place(r *Request, running bool, at int) {
	s.unlist(r)
	r.Running = running
	list := s.listOf(r)
	*list = slices.Insert(*list, min(at, len(*list)), r)
}

func (s *State) unlist(r *Request) {
	list := s.listOf(r)
	switch i := slices.Index(*list, r); {
	case i == 0: // a long queue is served from its head
		(*list)[0] = nil
		*list = (*list)[1:]
	case i > 0:
		*list = slices.Delete(*list, i, i+1)
	}
}

func (s *State) listOf(r *Request) *[]*Request {
	if r.Running {
		return &s.Running
	}
	return &s.Waiting
}
