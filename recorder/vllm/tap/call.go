package tap

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/traceid"
	"github.com/kvreel/kvreel/recorder/state"
)

// translate returns the events of one call on the scheduler, which it has folded into the state.
func (s *Stream) translate(m *message, now float64) ([]*event.Event, error) {
	s.ops = nil
	e := &event.Event{Step: max(s.step, 0), Time: now}
	var err error
	switch m.Kind {
	case "request":
		return s.arrive(m, e)
	case "schedule":
		err = s.schedule(m, e)
	case "complete":
		err = s.complete(m, e)
	default:
		err = errors.Join(s.rawOps(m.Ops), s.reorder(m.Front))
		e.Payload, s.state.Time = &event.Change{Ops: s.ops, Pause: pauses[m.Pause]}, now
	}
	if err != nil {
		return nil, err
	}
	if p, scheduled := e.Payload.(*event.Schedule); scheduled {
		if offloaded := s.decidedOffload(m.Offload); offloaded != nil {
			s.step, s.lastStop = e.Step, p.Stop
			return []*event.Event{e, s.event(now, offloaded)}, nil
		}
	}
	return s.withoutPolls(e), nil
}

// withoutPolls returns the events to write for e. While a transfer is under way, an engine with a KV connector polls it
// with empty steps. One that decides nothing is left out, and what its completion brings becomes a change.
func (s *Stream) withoutPolls(e *event.Event) []*event.Event {
	switch p := e.Payload.(type) {
	case *event.Schedule:
		empty := s.state.Last.Tokens == 0 && len(p.Ops) == 0 && p.Lookups == 0 && p.Queries == 0
		if empty && s.state.Header.Settings.KVConnector != "" && (p.Stop == s.lastStop || p.Stop == event.Stop{}) {
			s.polls = append(s.polls, e.Step)
			return nil
		}
		s.step, s.lastStop = e.Step, p.Stop
	case *event.Complete:
		i := slices.Index(s.polls, e.Step)
		if i < 0 {
			break
		}
		s.polls = slices.Delete(s.polls, i, i+1)
		if len(p.Ops) == 0 {
			return nil
		}
		e.Step, e.Payload = max(s.step, 0), &event.Change{Ops: p.Ops}
	}
	return []*event.Event{e}
}

func (s *Stream) arrive(m *message, e *event.Event) ([]*event.Event, error) {
	raw := m.Request
	if raw == nil {
		return nil, errors.New("a request is missing")
	}
	if err := s.rawOps(m.Ops); err != nil {
		return nil, err
	}
	if s.live[raw.ID] != nil {
		return nil, errors.New("a live request's id was used again")
	}
	before := s.ops
	s.ops = nil
	s.handles++
	request := s.describe(raw, s.handles)
	r := &tracked{Request: &state.Request{Request: request}, arrival: raw.Arrival}
	place := s.placeOf(r, len(s.state.Waiting))
	if !slices.Contains(m.Front, raw.ID) { // those hold blocks, and stay ahead of it whatever its priority
		place = max(place, min(len(m.Front), len(s.state.Waiting)))
	}
	request.Passes = len(s.state.Waiting) - place
	e.Payload = &request
	if err := s.state.Apply(e); err != nil {
		return nil, err
	}
	r.Request, s.live[raw.ID] = s.state.Request(request.Req), r
	err := errors.Join(s.setStatus(r, raw.Status), s.reorder(m.Front))
	change := func(ops []event.Op) []*event.Event {
		if len(ops) == 0 {
			return nil
		}
		return []*event.Event{{Step: e.Step, Time: e.Time, Payload: &event.Change{Ops: ops}}}
	}
	return slices.Concat(change(before), []*event.Event{e}, change(s.ops)), err
}

func (s *Stream) describe(raw *rawRequest, handle int) event.Request {
	ids, known := s.ids.listAfter(raw.Hashes)
	r := event.Request{
		Req: handle, ID: raw.ID, PromptLen: raw.PromptLen, MaxTokens: raw.MaxTokens, Priority: raw.Priority,
		IDs: ids, NoLookup: raw.NoLookup, Prompt: raw.Prompt, Half: raw.Half.half(), TraceID: traceid.FromHeader(raw.Traceparent),
	}
	r.Sketch = s.sketchOf(raw, r.IDs, known)
	// An arrival that is a year away was not read from a clock.
	if arrival := raw.Arrival + s.wall; math.Abs(arrival-max(s.state.Time, 0)) < 365*86400 {
		r.Arrival = new(event.Round(arrival))
	}
	return r
}

// placeOf returns where r joins the waiting queue: in sorted order under the priority policy, and otherwise at fcfs.
func (s *Stream) placeOf(r *tracked, fcfs int) int {
	if s.state.Header.Settings.Policy != "priority" {
		return fcfs
	}
	// From the tail, because requests that hold blocks may be at the head whatever their priority.
	for i, other := range slices.Backward(s.state.Waiting) {
		if other.Priority < r.Priority || (other.Priority == r.Priority &&
			cmp.Or(cmp.Compare(s.live[other.ID].arrival, r.arrival), strings.Compare(other.ID, r.ID)) < 0) {
			return i + 1
		}
	}
	return 0
}

func (s *Stream) schedule(m *message, e *event.Event) error {
	ops, err := s.withGrowth(m)
	if err == nil {
		err = s.rawOps(ops)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(s.setStatuses(m.Statuses), s.reorder(m.Front), s.spellGrants(m)); err != nil {
		return err
	}
	p := &event.Schedule{Stop: s.stop(m), Lookups: m.Counters[0], Queries: m.Counters[1], Hits: m.Counters[2]}
	for id, tokens := range m.CountsByID {
		r, err := s.find(id)
		if err != nil {
			return err
		}
		p.Grants = append(p.Grants, event.Count{Req: r.Req, Tokens: tokens})
	}
	slices.SortFunc(p.Grants, byHandle)
	e.Step, e.Payload = m.Step+s.stepOffset, p
	err = s.state.Apply(e)
	p.Ops = s.ops
	return err
}

func byHandle(a, b event.Count) int { return a.Req - b.Req }

func (s *Stream) complete(m *message, e *event.Event) error {
	e.Step = m.Step + s.stepOffset
	i := slices.IndexFunc(s.state.InFlight, func(step *state.Step) bool { return step.Step == e.Step })
	if i < 0 {
		return errors.New("a step completed that was not scheduled")
	}
	p := new(event.Complete)
	for _, g := range s.state.InFlight[i].Grants {
		r := s.state.Request(g.Req)
		if r == nil || m.Usual != nil {
			continue
		}
		tokens := m.generated(r.ID)
		if t := s.live[r.ID]; t != nil && tokens > 1 {
			t.bursts = append(t.bursts, burst{r.Generated, r.Generated + tokens})
		}
		if tokens != r.UsualOutput(g) {
			p.Tokens = append(p.Tokens, event.Count{Req: g.Req, Tokens: tokens})
		}
	}
	e.Payload = p
	if err := s.state.Apply(e); err != nil {
		return err
	}
	if m.Usual != nil && *m.Usual != len(s.state.Done.Outputs) {
		return fmt.Errorf("%d requests had output, and not %d", *m.Usual, len(s.state.Done.Outputs))
	}
	err := errors.Join(s.rawOps(m.Ops), s.reorder(m.Front), s.rewind(m.Computed), s.endTransfers(m.Received))
	p.Ops = s.ops
	return err
}

// rewind takes back what the engine no longer counts as computed.
func (s *Stream) rewind(computed []int) error {
	if len(computed) != len(s.state.Running) {
		return nil
	}
	for i, r := range s.state.Running {
		if r.Computed != computed[i] {
			if err := s.op(event.Op{Kind: event.OpRewind, Req: r.Req, Tokens: r.Computed - computed[i]}); err != nil {
				return err
			}
		}
	}
	return nil
}

// reorder puts those requests at the head of the waiting queue.
func (s *Stream) reorder(front []string) error {
	for at, id := range front {
		r, err := s.find(id)
		if err != nil {
			return err
		}
		if at < len(s.state.Waiting) && s.state.Waiting[at] != r.Request {
			if err := s.op(event.Op{Kind: event.OpMove, Req: r.Req, At: at}); err != nil {
				return err
			}
		}
	}
	return nil
}

func finishReason(status string) string {
	switch status {
	case "FINISHED_STOPPED":
		return event.FinishStop
	case "FINISHED_LENGTH_CAPPED":
		return event.FinishLength
	case "FINISHED_ABORTED":
		return event.FinishAbort
	case "FINISHED_IGNORED":
		return event.FinishRejected
	}
	return strings.ToLower(strings.TrimPrefix(status, "FINISHED_"))
}

func (s *Stream) find(id string) (*tracked, error) {
	if r := s.live[id]; r != nil {
		return r, nil
	}
	return nil, errors.New("a request that is not live was named")
}
