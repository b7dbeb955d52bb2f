// Package state folds a recording's events into the state of the engine, and checks that it holds together.
//
// Apply knows no scheduler's rules and rejects only what it cannot represent. Judging is the Checker's job.
package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// State is the engine after some events. Callers read its fields; only Apply changes them.
type State struct {
	Header *event.Header
	Time   float64 // of the latest event that changed state; it never goes back
	Pool   Pool
	// Running is in the engine's order, and Waiting in the order in which it would be served.
	Running, Waiting []*Request
	InFlight         []*Step // scheduled and not completed, oldest first
	Last             *Step   // the latest step scheduled, or nil
	// Done is the step that the latest Complete was about, with its Outputs. If its Schedule was never seen, it has
	// no Grants and is not Seen.
	Done   *Step
	Totals event.Totals
	InGap  bool // events were lost and no keyframe has followed, so the rest is stale
	// Paused is event.PauseAll or event.PauseNew during a pause, and otherwise empty.
	Paused event.Pause

	// OnOp, if set, is called just before each op takes effect, once it is known to be valid. r is the op's request
	// or nil, and blocks are those it acts on, in table order, also where the op leaves them implied.
	OnOp func(op *event.Op, r *Request, blocks []int32)

	live   map[int]*Request
	held   map[int32]int32 // block → references that no request owns
	listed int             // entries in all block tables, and held references
	spare  []*Step
	// spareTables is the memory of tables that finished requests had emptied.
	spareTables [][]int32

	patches int        // how many were applied
	joined  []*Request // scratch
}

// Request is a live request. Its fields keep their last values once it has finished.
type Request struct {
	event.Request
	event.Progress
	Tables  [][]int32 // one for each cache group
	Running bool

	gone     bool
	grant    int // scratch, while a Schedule or Complete is applied: 1 + its exception
	listedBy int // the latest patch that listed it
}

// Step is a scheduled step. Apply reuses it once it is neither in flight, Last nor Done.
type Step struct {
	event.StepState
	Seen    bool
	Tokens  int           // the sum of its grants
	Outputs []event.Count // the requests that generated tokens, once it is Done

	requests []*Request // of each grant; nil where it had finished before a keyframe
}

// New returns the state before any event: every block free, in order, and no requests.
func New(h *event.Header) (*State, error) {
	if err := h.Validate(); err != nil {
		return nil, err
	}
	s := &State{Header: h, Pool: newPool(h.Settings.NumBlocks, h.NullBlock), Time: -event.MaxTimeSeconds}
	s.live, s.held = map[int]*Request{}, map[int32]int32{}
	return s, nil
}

// Request returns the live request with that handle, or nil.
func (s *State) Request(handle int) *Request { return s.live[handle] }

// NumTokens returns the length of the sequence so far.
func (r *Request) NumTokens() int { return r.PromptLen + r.Generated }

// UsualOutput returns the tokens that a Complete gives for this grant when it lists no exception.
func (r *Request) UsualOutput(g event.Grant) int {
	if g.End >= r.NumTokens() {
		return 1
	}
	return 0
}

// Apply folds in one event. It keeps no reference to the event's memory.
// After an error, part of the event may have been applied.
func (s *State) Apply(e *event.Event) error {
	var err error
	switch p := e.Payload.(type) {
	case *event.Schedule:
		s.Time = max(s.Time, e.Time)
		return s.schedule(e, p)
	case *event.Complete:
		s.Time = max(s.Time, e.Time)
		return s.complete(e, p)
	case *event.Change:
		s.Time = max(s.Time, e.Time)
		return s.change(p)
	case *event.Request:
		err = s.arrive(e, p)
	case *event.Keyframe:
		err = s.restore(p)
	case *event.Patch:
		err = s.patch(e, p)
	case *event.Gap:
		s.InGap = true
	case *event.Header:
		if s.Time > -event.MaxTimeSeconds {
			return errors.New("a second header: one file holds one recording, so split the file at this line")
		}
	default:
		return nil
	}
	s.Time = max(s.Time, e.Time)
	return err
}

func (s *State) change(p *event.Change) error {
	err := s.applyOps(p.Ops)
	if p.Pause == event.PauseOver {
		s.Paused = ""
	} else if p.Pause != "" {
		s.Paused = p.Pause
	}
	return err
}

func (s *State) arrive(e *event.Event, p *event.Request) error {
	if p.Passes < 0 || p.Passes > len(s.Waiting) {
		return fmt.Errorf("request %d passes %d others, but %d are waiting", p.Req, p.Passes, len(s.Waiting))
	}
	r, err := s.add(p, event.Progress{Queued: e.Time})
	if err != nil {
		return err
	}
	s.Waiting = slices.Insert(s.Waiting, len(s.Waiting)-p.Passes, r)
	s.Totals.Requests++
	return nil
}

// add makes a request live, in no list yet.
func (s *State) add(p *event.Request, progress event.Progress) (*Request, error) {
	switch {
	case p.Req < 1:
		return nil, fmt.Errorf(`a request's "req" is %d: it must be positive`, p.Req)
	case s.live[p.Req] != nil:
		return nil, fmt.Errorf("request %d is already live", p.Req)
	case len(s.live) >= event.MaxLive:
		return nil, fmt.Errorf("more than %d requests are live at once", event.MaxLive)
	}
	err := checkTokens(p.Req, p.PromptLen, progress.Computed, progress.Generated, progress.Cached, progress.Loaded)
	if err != nil {
		return nil, err
	}
	r := &Request{Request: *p, Progress: progress, Tables: make([][]int32, len(s.Header.Groups))}
	r.IDs, r.Passes = slices.Clone(p.IDs), 0
	s.live[r.Req] = r
	return r, nil
}

// remove ends a request that is in no list. References that its tables still name stay in the pool, as a leak.
func (s *State) remove(r *Request) {
	for _, table := range r.Tables {
		s.listed -= len(table)
		const mostSpare, longestSpare = 64, 1 << 13
		if len(table) == 0 && cap(table) > 0 && cap(table) <= longestSpare && len(s.spareTables) < mostSpare {
			s.spareTables = append(s.spareTables, table)
		}
	}
	r.gone = true
	delete(s.live, r.Req)
	s.Totals.Finished++
}

func (s *State) find(handle int) (*Request, error) {
	if r := s.live[handle]; r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("request %d is not live: it has finished, or its request line is missing", handle)
}

func checkTokens(handle int, counts ...int) error {
	for _, n := range counts {
		if n < 0 || n > event.MaxTokens {
			return fmt.Errorf("request %d has a count of %d tokens: it must be from 0 to %d", handle, n, event.MaxTokens)
		}
	}
	return nil
}

func (s *State) checkBlocks(blocks ...int32) error {
	size := uint32(len(s.Pool.Refs))
	for _, b := range blocks {
		if uint32(b) >= size {
			return fmt.Errorf("block %d is outside the pool of %d blocks", b, len(s.Pool.Refs))
		}
	}
	return nil
}

// splice replaces count entries of a table, from at, with blocks.
func (s *State) splice(r *Request, group, at, count int, blocks []int32) error {
	table := r.Tables[group]
	s.listed += len(blocks) - count
	if s.listed > event.MaxListed || len(table)+len(blocks)-count > event.MaxBlocks {
		return fmt.Errorf("block tables are over their limits of %d entries each and %d in all", event.MaxBlocks, event.MaxListed)
	}
	if last := len(s.spareTables) - 1; cap(table) == 0 && len(blocks) > 0 && last >= 0 {
		table, s.spareTables = s.spareTables[last], s.spareTables[:last]
	}
	if at == len(table) && len(blocks) == 1 { // as when a request has filled a block
		r.Tables[group] = append(table, blocks[0])
	} else {
		r.Tables[group] = slices.Replace(table, at, at+count, blocks...)
	}
	return nil
}
