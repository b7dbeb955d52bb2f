package scene

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/state"
)

// cue is a caption that waits for the Nth time that something happens to Req, or to anyone if Req is "".
type cue struct {
	On      string `json:"on"`
	Req     string `json:"req"`
	Nth     int    `json:"nth"`
	Title   string `json:"title"`
	Caption string `json:"caption"`

	seen   int
	blocks int // that the op which set it off acted on
	handle int
}

// happenings lists what a cue can wait for: these, and the ops of the same names.
var happenings = []string{
	"arrive", "wait", "grant", "computed", "token", "evict", "end",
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
}

// story is a request, with the times that its state does not keep.
type story struct {
	*state.Request
	admitted, firstToken float64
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
		n.requests[p.ID] = &story{Request: s.Request(p.Req)}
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
		payload := &event.Cue{Title: c.Title, Caption: caption, Req: c.handle}
		if err := n.emit(&event.Event{Step: n.step, Time: n.state.Time, Payload: payload}); err != nil {
			return err
		}
	}
	n.due = n.due[:0]
	return nil
}

// fill replaces each {figure} in the caption. {figure noun} adds the noun, in the singular or the plural.
func (n *narrator) fill(c *cue) (string, error) {
	var out strings.Builder
	for rest := c.Caption; rest != ""; {
		before, after, found := strings.Cut(rest, "{")
		if out.WriteString(before); !found {
			break
		}
		var inside string
		inside, rest, _ = strings.Cut(after, "}")
		name, noun, _ := strings.Cut(inside, " ")
		value, ok := n.figure(c, name)
		if !ok {
			return "", fmt.Errorf("there is no figure %.40q at that moment", name)
		}
		if out.WriteString(number(value)); noun != "" {
			if out.WriteString(" " + noun); value != 1 {
				out.WriteByte('s')
			}
		}
	}
	return out.String(), nil
}

// number writes a count with commas, and seconds to a tenth.
func number(value float64) string {
	whole, tenths, _ := strings.Cut(strconv.FormatFloat(value, 'f', 1, 64), ".")
	whole = digits.Group(whole)
	if tenths != "0" {
		return whole + "." + tenths
	}
	return whole
}

func (n *narrator) figure(c *cue, name string) (float64, bool) {
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		if r := n.requests[name[:dot]]; r != nil {
			return n.requestFigure(r, name[dot+1:])
		}
		return 0, false
	}
	s := n.state
	if name == "seconds" {
		return s.Time, true
	}
	settings, pool, totals := &s.Header.Settings, &s.Pool, &s.Totals
	figures := map[string]int{
		"blocks": c.blocks, "block_size": settings.BlockSize, "capacity": pool.Capacity(),
		"budget": settings.MaxNumBatchedTokens, "seats": settings.MaxNumSeqs,
		"free": pool.NumFree(), "empty": pool.Empty, "cached": pool.Cached, "shared": pool.Shared, "used": pool.Used + pool.Shared,
		"running": len(s.Running), "waiting": len(s.Waiting), "requests": totals.Requests, "steps": totals.Steps,
		"evictions": totals.Evictions, "preemptions": totals.Preemptions, "generated": totals.GeneratedTokens,
		"prompt_tokens": totals.PromptTokens, "hit_tokens": totals.CachedPromptTokens,
	}
	if s.Last != nil {
		figures["step_tokens"], figures["need"] = s.Last.Tokens, s.Last.Stop.Need
	}
	value, ok := figures[name]
	return float64(value), ok
}

func (n *narrator) requestFigure(r *story, name string) (float64, bool) {
	switch name {
	case "waited":
		return r.admitted - r.Queued, r.Admissions > 0
	case "ttft":
		return r.firstToken - r.Queued, r.firstToken > 0
	}
	grant := 0
	if step := n.state.Last; step != nil {
		if i := slices.IndexFunc(step.Grants, func(g event.Grant) bool { return g.Req == r.Req }); i >= 0 {
			grant = step.Grants[i].Tokens
		}
	}
	value, ok := map[string]int{
		"prompt": r.PromptLen, "generated": r.Generated, "tokens": r.NumTokens(), "computed": r.Computed,
		"left": r.NumTokens() - r.Computed, "hit": r.Cached, "grant": grant, "blocks": len(r.Tables[0]),
		"spare": len(r.Tables[0])*n.state.Header.Settings.BlockSize - r.Computed,
	}[name]
	return float64(value), ok
}
