package scene

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// cue is a caption that waits for the Nth time that something happens to Req, or to anyone if Req is "".
type cue struct {
	On      string `json:"on"`
	Req     string `json:"req"`
	Nth     int    `json:"nth"`
	Title   string `json:"title"`
	Caption string `json:"caption"`

	// What the stage shows, as the viewer's parameters of the same names. A part names a request by its id.
	Picture string `json:"picture,omitempty"`
	Spot    string `json:"spot,omitempty"`
	Hide    string `json:"hide,omitempty"`
	Chart   string `json:"chart,omitempty"`
	Try     string `json:"try,omitempty"`

	// Instead holds the fields that differ under some choices of the scene's control, by their names between commas.
	Instead map[string]json.RawMessage `json:"instead,omitempty"`

	seen   int
	blocks int // that the op which set it off acted on
	handle int
}

// happenings lists what a cue can wait for: these, and the ops of the same names.
var happenings = []string{
	"arrive", "wait", "grant", "computed", "token", "evict", "end", "reject", "store", "load",
	"admit", "hit", "alloc", "hash", "release", "preempt", "finish",
}

// narrator passes events on and adds the cues. It writes a caption only once time has moved past its moment, so
// that its numbers are those of the state that a viewer shows there.
type narrator struct {
	emit     func(*event.Event) error
	state    *state.State
	cues     []cue
	due      []*cue
	step     int
	requests map[string]*story // by id
	tierUsed int               // blocks in the CPU tier
	chorus   *chorus           // nil unless the scene has replicas
}

// story is a request, with what its state does not keep.
type story struct {
	*state.Request
	admitted, firstToken float64
	drafted, accepted    int // so far
	lost                 int // the tokens that had been computed at its latest preemption

	replica int // that it was sent to
	// The tokens of its prompt that were cached there, the other replica that had most, and how many that had.
	heldHere, holder, heldElsewhere int
}

func newNarrator(h *event.Header, cues []cue, emit func(*event.Event) error) (*narrator, error) {
	for i, c := range cues {
		if !slices.Contains(happenings, c.On) {
			return nil, fmt.Errorf(`cues[%d]: "on" is %.40q: it must be one of %s`, i, c.On, strings.Join(happenings, ", "))
		}
	}
	s, err := state.New(h)
	if err != nil {
		return nil, err
	}
	n := &narrator{emit: emit, state: s, cues: slices.Clone(cues), requests: map[string]*story{}}
	s.OnOp = n.onOp
	return n, nil
}

func (n *narrator) hear(e *event.Event) error {
	_, ended := e.Payload.(*event.End)
	if ended {
		n.happen("end", nil, 0)
	}
	if ended || e.Time > n.state.Time {
		if err := n.speak(); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(n.cues, func(c cue) bool { return c.seen < max(c.Nth, 1) }); ended && i >= 0 {
		return fmt.Errorf("cues[%d] waits for %s %s, which happens only %d times", i, n.cues[i].On, n.cues[i].Req, n.cues[i].seen)
	}
	if err := n.state.Apply(e); err != nil {
		return err
	}
	n.step = max(n.step, e.Step)
	n.notice(e)
	return n.emit(e)
}

func (n *narrator) onOp(op *event.Op, r *state.Request, blocks []int32) {
	n.happen(string(op.Kind), r, len(blocks))
	switch op.Kind {
	case event.OpAdmit:
		if r.Admissions == 0 {
			n.requests[r.ID].admitted = n.state.Time
		}
		if r.Admissions == 0 && n.chorus != nil {
			n.chorus.lookUp(n.requests[r.ID], n)
		}
	case event.OpPreempt:
		n.requests[r.ID].lost = r.Computed
	case event.OpAlloc:
		evicted := 0
		for _, b := range blocks {
			if n.state.Pool.IDs[b] != 0 {
				evicted++
			}
		}
		if evicted > 0 {
			n.happen("evict", r, evicted)
		}
	}
}

// notice finds the happenings that are not ops, in an event that was just applied.
func (n *narrator) notice(e *event.Event) {
	s := n.state
	switch p := e.Payload.(type) {
	case *event.Request:
		n.requests[p.ID] = &story{Request: s.Request(p.Req), replica: s.Header.Rank}
		if n.chorus != nil {
			n.chorus.lookUp(n.requests[p.ID], n)
		}
		n.happen("arrive", s.Request(p.Req), 0)
	case *event.Schedule:
		if p.Stop.Req != 0 {
			n.happen("wait", s.Request(p.Stop.Req), 0)
		}
		for _, g := range s.Last.Grants {
			n.happen("grant", s.Request(g.Req), 0)
		}
	case *event.Complete:
		for _, g := range s.Done.Grants {
			if r := s.Request(g.Req); r != nil {
				n.happen("computed", r, 0)
			}
		}
		for _, out := range s.Done.Outputs {
			if r := s.Request(out.Req); r != nil {
				if n.happen("token", r, 0); r.Generated == 1 {
					n.requests[r.ID].firstToken = s.Time
				}
			}
		}
		n.noticeDrafts()
	case *event.Offload:
		n.noticeTier(p)
	}
}

func (n *narrator) happen(what string, r *state.Request, blocks int) {
	for i := range n.cues {
		c := &n.cues[i]
		if c.On != what || c.Req != "" && (r == nil || r.ID != c.Req) {
			continue
		}
		if c.seen++; c.seen == max(c.Nth, 1) {
			if c.blocks = blocks; r != nil && (c.Req != "" || what == "preempt") {
				c.handle = r.Req
			}
			n.due = append(n.due, c)
		}
	}
}

func (n *narrator) speak() error {
	for _, c := range n.due {
		caption, err := n.fill(c)
		if err != nil {
			return fmt.Errorf("the cue %.60q: %w", c.Title, err)
		}
		view, err := n.view(c)
		if err != nil {
			return fmt.Errorf("the cue %.60q: %w", c.Title, err)
		}
		payload := &event.Cue{Title: c.Title, Caption: caption, Req: c.handle, View: view}
		if err := n.emit(&event.Event{Step: n.step, Time: n.state.Time, Payload: payload}); err != nil {
			return err
		}
	}
	n.due = n.due[:0]
	return nil
}
