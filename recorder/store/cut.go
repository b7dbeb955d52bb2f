package store

import (
	"errors"
	"fmt"
	"math"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/state"
)

// ErrEmptyRange is matched by the error for a cut that would hold nothing.
var ErrEmptyRange = errors.New("nothing happens in that range of time")

// Cut keeps a time range of a recording. What was live at its start arrives in a keyframe, as after attaching.
// Annotations mark its edges and give the times of the requests that cross them, so that the cut has the same figures
// as that range of the original.
type Cut struct {
	from, to float64
	write    func(*event.Event) error
	state    *state.State // of the original
	follower follow.Follower

	skipped   bool // some event before the range changed the state
	begun     bool // the range's first change of state has come
	past      bool // so has the first after it
	broken    bool // an event after the range could not be applied
	late      bool // the recorder first looked at the engine after the range
	kept      bool
	closed    bool
	step      int          // of the latest change of state up to the range's end
	offloaded int          // chunks in the CPU tier at the range's start
	forgot    *event.Event // the sum of the Forgets before the range, or nil

	// In the original: all that happened, and the time from the first arrival to the last end.
	extent, busy figure.Span
	later        []*event.Life // of the requests whose end the range's own events do not show
}

// NewCut returns a Cut that passes on to write the events between two times, which may be infinite.
func NewCut(h *event.Header, from, to float64, write func(*event.Event) error) (*Cut, error) {
	s, err := state.New(h)
	c := &Cut{from: from, to: to, write: write, state: s}
	c.follower.OnEnd = c.noteEnd
	return c, err
}

func (c *Cut) whole() bool { return math.IsInf(c.from, -1) && math.IsInf(c.to, 1) }

// Write takes the next event of the whole recording.
func (c *Cut) Write(e *event.Event) error {
	switch {
	case c.whole():
		return c.write(e)
	case e.IsAnnotation():
		c.follower.Apply(c.state, e)
		return c.annotate(e)
	case !c.begun && e.Time < c.from:
		c.skipped, c.step = true, e.Step
		return c.fold(e)
	case !c.begun && !c.skipped && e.Time > c.to:
		k, ok := e.Payload.(*event.Keyframe)
		_, isGap := e.Payload.(*event.Gap)
		c.late = isGap || (ok && k.Sync)
	}
	if err := c.begin(); err != nil {
		return err
	}
	c.past = c.past || e.Time > c.to
	if c.past {
		// Cutting is a way to save the sound part of a file, so a fault after the range only ends the following.
		c.broken = c.broken || c.fold(e) != nil
		return nil
	}
	if err := c.fold(e); err != nil {
		return err
	}
	c.kept, c.step = true, max(c.step, e.Step)
	if k, ok := e.Payload.(*event.Keyframe); ok && c.skipped {
		if !k.Sync {
			return nil // its totals count from the old start, and the Writer makes its own
		}
		k.Totals = nil
	}
	return c.write(e)
}

func (c *Cut) fold(e *event.Event) error {
	if err := c.state.Apply(e); err != nil {
		return err
	}
	if c.state.Header.Source != event.Observed { // whose keyframes only part the frames
		c.extent.Include(e.Time)
	}
	c.follower.Apply(c.state, e)
	return nil
}

// annotate passes on an annotation if it bears on the range.
func (c *Cut) annotate(e *event.Event) error {
	first, last := e.Time, e.Time
	switch p := e.Payload.(type) {
	case *event.Forget: // it holds for all that follows
		if e.Time < c.from && !c.begun {
			c.noteForget(e, p)
			return nil
		}
		if e.Time < c.from {
			return c.write(e)
		}
	case *event.Past: // it is true only of the keyframe that it came with
		if c.skipped || c.begun {
			return nil
		}
	case *event.Client: // it is written when it ends, which for a slow one is after the range
		timed := follow.Client(p)
		first, last = timed.Arrival, timed.End
	case *event.Metrics:
		if c.state.Header.Source == event.Observed {
			c.extent.Include(e.Time)
		}
	case *event.Offload: // it goes with the events around it, so it must not come before the keyframe
		if !c.begun && e.Time < c.from {
			c.offloaded = p.Used
			return nil
		}
		if e.Time > c.to {
			return nil
		}
		if err := c.begin(); err != nil {
			return err
		}
	case *event.Edge:
		c.noteEdge(e.Time, p)
	case *event.Life:
		if !p.Later {
			break
		}
		// The follower has it, and noteEnd keeps it if the request arrived in the range.
		if p.Start < c.from && p.End != nil && *p.End <= c.to {
			c.later = append(c.later, follow.FromLife(p, c.state.Header).Life())
		}
		return nil
	case *event.End:
		if c.state.Header.Replica != nil && e.Time >= c.from { // an idle replica's cache was there all the while
			c.extent.Include(e.Time)
			if err := c.begin(); err != nil {
				return err
			}
		}
		if e.Time >= c.from && e.Time <= c.to {
			if err := c.finish(); err != nil {
				return err
			}
		}
	}
	if last < c.from || first > c.to {
		return nil
	}
	c.kept = true
	inside := *e
	inside.Time = max(c.from, min(e.Time, c.to))
	return c.write(&inside)
}

// noteForget joins the Forgets before the range into one, since in a rolling window they would pile up.
func (c *Cut) noteForget(e *event.Event, p *event.Forget) {
	sum := *p
	if c.forgot != nil {
		earlier := c.forgot.Payload.(*event.Forget)
		sum = event.Forget{Count: earlier.Count + p.Count, IdleSince: max(earlier.IdleSince, p.IdleSince)}
	}
	c.forgot = &event.Event{Step: e.Step, Time: e.Time, Payload: &sum}
}

// noteEdge takes in an edge of an original that is itself a cut. One that lies in the range stays as it is.
func (c *Cut) noteEdge(at float64, edge *event.Edge) {
	c.extent.Include(at)
	if edge.Busy {
		c.busy.Include(at)
	}
}

func (c *Cut) noteEnd(r *follow.Request) {
	end := r.End
	if math.IsNaN(end) {
		end = c.state.Time
	}
	for _, t := range []float64{r.Start, end} {
		c.busy.Include(t)
		if !r.Told {
			c.extent.Include(t)
		}
	}
	outlived := r.Told || r.Left > c.to || (math.IsNaN(r.Left) && c.past)
	// Only when a request leaves does the engine learn that it had ended, on a stop string, some tokens ago.
	endedAcrossEdge := r.Start < c.from && r.End <= c.to && r.End < r.Left && r.Left >= c.from
	arrived := r.Start >= c.from && r.Start <= c.to
	if r.Handle != 0 && ((arrived && outlived) || endedAcrossEdge) {
		c.later = append(c.later, r.Life())
	}
}

// begin writes the state at the range's start, once.
func (c *Cut) begin() error {
	first := !c.begun
	c.begun = true
	// An idle replica is kept too: another engine's miss may have been cached here, or be known not to have been.
	c.kept = c.kept || (c.state.Header.Replica != nil && !c.late)
	if first && c.forgot != nil {
		if err := c.write(c.forgot); err != nil {
			return err
		}
	}
	if !first || !c.skipped {
		return nil
	}
	return c.writeAt(c.from, follow.Opening(c.state, c.from, c.offloaded, c.follower.Live())...)
}

func (c *Cut) writeAt(t float64, payloads ...event.Payload) error {
	for _, p := range payloads {
		if err := c.write(&event.Event{Step: c.step, Time: t, Payload: p}); err != nil {
			return err
		}
	}
	return nil
}

// finish writes what is known only once the whole original has been read.
func (c *Cut) finish() error {
	if c.closed || !c.kept {
		return nil
	}
	c.closed = true
	c.follower.Close()
	if c.extent.Known && c.extent.From < c.from {
		if err := c.writeAt(c.from, &event.Edge{Busy: c.busy.Known && c.busy.From < c.from}); err != nil {
			return err
		}
	}
	for _, life := range c.later {
		life.Later = true
		if err := c.writeAt(min(c.to, c.extent.To), life); err != nil {
			return err
		}
	}
	if c.extent.Known && c.extent.To > c.to {
		return c.writeAt(c.to, &event.Edge{End: true, Busy: c.busy.Known && c.busy.To > c.to})
	}
	return nil
}

// Close completes the cut, and reports a range that held nothing.
func (c *Cut) Close() error {
	switch {
	case c.whole():
		return nil
	case c.kept:
		return c.finish()
	case !c.begun && c.skipped:
		return endsEarlier(c.state.Time)
	}
	return ErrEmptyRange
}

// endsEarlier is the ErrEmptyRange of a recording that ends at this time, before the range.
type endsEarlier float64

func (e endsEarlier) Error() string {
	return fmt.Sprintf("the recording ends at %.3f s, before the range begins", float64(e))
}

func (endsEarlier) Unwrap() error { return ErrEmptyRange }
