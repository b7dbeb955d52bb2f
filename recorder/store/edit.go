package store

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Cut keeps a time range of a recording. What was live at its start arrives in a keyframe, as after attaching.
type Cut struct {
	from, to float64
	write    func(*event.Event) error
	state    *state.State // nil once the range has begun
	skipped  bool         // some event before the range changed the state
	step     int
	kept     bool
	past     bool
}

// NewCut returns a Cut that passes on to write the events between two times, which may be infinite.
func NewCut(h *event.Header, from, to float64, write func(*event.Event) error) (*Cut, error) {
	s, err := state.New(h)
	return &Cut{from: from, to: to, write: write, state: s}, err
}

// Write takes the next event of the whole recording.
func (c *Cut) Write(e *event.Event) error {
	if e.IsAnnotation() {
		if _, forgets := e.Payload.(*event.Forget); e.Time > c.to || (e.Time < c.from && !forgets) {
			return nil
		}
		c.kept = c.kept || e.Time >= c.from
		return c.write(e)
	}
	if c.state != nil && e.Time < c.from {
		c.skipped, c.step = true, e.Step
		return c.state.Apply(e)
	}
	if err := c.begin(); err != nil {
		return err
	}
	if c.past = c.past || e.Time > c.to; c.past {
		return nil
	}
	c.kept = true
	if k, ok := e.Payload.(*event.Keyframe); ok && c.skipped {
		if !k.Sync {
			return nil // its totals count from the old start, and the Writer makes its own
		}
		k.Totals = nil
	}
	return c.write(e)
}

func (c *Cut) begin() error {
	s := c.state
	if c.state = nil; s == nil || !c.skipped {
		return nil
	}
	k := s.Keyframe()
	k.Sync, k.Totals = true, nil
	for _, list := range [][]event.RequestState{k.Running, k.Waiting, k.Aside} {
		for i := range list {
			list[i].Unseen, list[i].Queued = true, c.from
		}
	}
	if err := c.write(&event.Event{Step: c.step, Time: c.from, Payload: k}); err != nil || !s.InGap {
		return err
	}
	return c.write(&event.Event{Step: c.step, Time: c.from, Payload: &event.Gap{}})
}

// Close reports a range that held nothing.
func (c *Cut) Close() error {
	switch {
	case c.kept || (math.IsInf(c.from, -1) && math.IsInf(c.to, 1)):
		return nil
	case c.state != nil && c.skipped:
		return fmt.Errorf("the recording ends at %.3f s, before the range begins", c.state.Time)
	}
	return errors.New("nothing happens in that range of time")
}

// Redactor strips text and request ids from events. The zero value is ready to use.
type Redactor struct{ clients int }

// Redact changes e in place, and reports whether to keep it. Requests are renamed after their handles. Cues and unknown
// annotations go, because they may quote anything.
func (r *Redactor) Redact(e *event.Event) bool {
	switch p := e.Payload.(type) {
	case *event.Header:
		p.Title = ""
	case *event.Request:
		redactRequest(p)
	case *event.Keyframe:
		for _, list := range [][]event.RequestState{p.Running, p.Waiting, p.Aside} {
			for i := range list {
				redactRequest(&list[i].Request)
			}
		}
		for i := range p.Steps {
			p.Steps[i].Report = redactReport(p.Steps[i].Report)
		}
	case *event.Patch:
		p.Report = redactReport(p.Report)
	case *event.Client:
		r.clients++
		if p.ID = fmt.Sprintf("client-%d", r.clients); p.Error != "" {
			p.Error = "failed"
		}
	case *event.Text, *event.Cue, *event.Unknown:
		return false
	}
	return true
}

func redactRequest(r *event.Request) {
	r.ID, r.Prompt, r.Pieces = "", "", nil
	r.ID = r.Name()
}

func redactReport(report *event.Report) *event.Report {
	if report == nil {
		return nil
	}
	bare := *report
	bare.Deltas = slices.Clone(report.Deltas)
	for i := range bare.Deltas {
		bare.Deltas[i].Text = ""
	}
	return &bare
}
