package store

import (
	"bytes"
	"errors"
	"math"
	"sort"
	"strconv"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
)

// nearBytes is how much of a frame is worth folding to reach the next, in place of restoring that one's keyframe.
const nearBytes = 128 << 10

// Cursor is a place in a Reel. Wherever it seeks, its state equals that of folding from the start.
type Cursor struct {
	State *state.State // the same pointer for the Cursor's life
	// Steps is how many steps have begun, and so the place of State.Last among them, from 1.
	Steps int
	// Before and After, if set, are called around each event that is folded in, and Jumped when a seek has
	// skipped some or gone back.
	Before, After func(*event.Event)
	Jumped        func()

	reel    *Reel
	decoder event.Decoder
	frame   int // -1 after a failure
	held    *frameText
	text    []byte // held's
	pos     int    // in text
	line    int
	next    *event.Event // decoded and not applied
	highest int          // step number so far
}

// NewCursor returns a cursor before the first event.
func (r *Reel) NewCursor() (*Cursor, error) {
	c := &Cursor{reel: r, State: new(state.State)}
	return c, c.jump(0)
}

// SeekTime moves to just after the last event at or before t.
func (c *Cursor) SeekTime(t float64) error {
	frame := c.lastFrame(func(f *Frame) bool { return f.Time <= t })
	return c.seek(frame, c.State.Time > t, func(e *event.Event) bool { return e.Time <= t })
}

// SeekStep moves to just after step n was scheduled; if there is none, to the next that there is, or else the end.
func (c *Cursor) SeekStep(n int) error {
	frame := c.lastFrame(func(f *Frame) bool { return f.Step < n })
	return c.seek(frame, c.highest >= n, func(*event.Event) bool { return c.highest < n })
}

// SeekNth moves to just after the nth step of the recording was scheduled, counting from 1.
func (c *Cursor) SeekNth(n int) error {
	frame := c.lastFrame(func(f *Frame) bool { return f.Steps < n })
	return c.seek(frame, c.Steps >= n, func(*event.Event) bool { return c.Steps < n })
}

// NextTime returns when the state next changes, or +Inf at the end.
func (c *Cursor) NextTime() (float64, error) {
	e, err := c.peek()
	if e == nil {
		return math.Inf(1), err
	}
	return e.Time, nil
}

// StepEnd looks a little way ahead for the time at which step n, which is in flight, completes.
func (c *Cursor) StepEnd(n int) (t float64, found bool) {
	if e := c.next; e != nil && e.Step == n {
		if _, ok := e.Payload.(*event.Complete); ok {
			return e.Time, true
		}
	}
	ahead := c.text[c.pos:min(len(c.text), c.pos+nearBytes)]
	_, rest, _ := bytes.Cut(ahead, []byte(`{"type":"complete","step":`+strconv.Itoa(n)+`,"timestamp":`))
	number, _, _ := bytes.Cut(rest, []byte{','})
	t, err := strconv.ParseFloat(string(number), 64)
	return t, err == nil
}

// lastFrame returns the last frame that is early enough, or the first.
func (c *Cursor) lastFrame(early func(*Frame) bool) int {
	frames := c.reel.Index.Frames
	return max(0, sort.Search(len(frames), func(i int) bool { return !early(&frames[i]) })-1)
}

func (c *Cursor) seek(frame int, back bool, wanted func(*event.Event) bool) (err error) {
	defer func() {
		if err != nil && !errors.Is(err, ErrPending) {
			c.frame, c.next = -1, nil
		}
	}()
	if back || c.frame < 0 || frame > c.frame+1 || (frame > c.frame && len(c.text)-c.pos > nearBytes) {
		if err := c.jump(frame); err != nil {
			return err
		}
	}
	for {
		e, err := c.peek()
		if e == nil || !wanted(e) {
			return err
		}
		if err := c.apply(e); err != nil {
			return err
		}
	}
}

func (c *Cursor) apply(e *event.Event) error {
	c.next = nil
	if c.Before != nil {
		c.Before(e)
	}
	if err := c.State.Apply(e); err != nil {
		return c.fail(err)
	}
	if startsStep(e) {
		c.Steps, c.highest = c.Steps+1, max(c.highest, e.Step)
	}
	if c.After != nil {
		c.After(e)
	}
	return nil
}

// jump puts the cursor just after the first line of a frame.
func (c *Cursor) jump(i int) error {
	if err := c.enter(i); err != nil {
		return err
	}
	frame, first := c.reel.Index.Frames[i], c.text[:input.LineEnd(c.text, 0)]
	if i == 0 {
		fresh, err := state.New(c.reel.Header)
		if err != nil {
			return err
		}
		fresh.OnOp = c.State.OnOp
		*c.State = *fresh
	} else {
		e, err := c.reel.keyframe(i, first, &c.decoder)
		if err != nil {
			return err
		}
		if err := c.State.Apply(e); err != nil {
			return c.fail(err)
		}
		c.State.Time = frame.Time
	}
	c.pass(first)
	c.Steps, c.highest = frame.Steps, frame.Step
	if c.Jumped != nil {
		c.Jumped()
	}
	return nil
}

func (c *Cursor) enter(i int) error {
	f, err := c.reel.unpack(i)
	if err != nil {
		return err
	}
	c.hold(f)
	c.frame, c.pos, c.line, c.next = i, 0, c.reel.Index.Frames[i].Line-1, nil
	return nil
}

// hold makes f's text the cursor's, and keeps the reel from reusing it.
func (c *Cursor) hold(f *frameText) {
	if c.held != nil {
		c.held.cursors--
	}
	f.cursors++
	c.held, c.text = f, f.text
}

// ReadAhead starts reading the frame after the cursor's, so that playing on does not wait for the file.
func (c *Cursor) ReadAhead() {
	if c.frame >= 0 && c.frame+1 < len(c.reel.Index.Frames) {
		c.reel.fetch(c.frame + 1)
	}
}

func (c *Cursor) takeLine() []byte {
	line := c.text[c.pos:input.LineEnd(c.text, c.pos)]
	c.pass(line)
	return line
}

func (c *Cursor) pass(line []byte) { c.pos, c.line = min(c.pos+len(line)+1, len(c.text)), c.line+1 }

// peek returns the next event that changes the state, or nil at the end.
func (c *Cursor) peek() (*event.Event, error) {
	for c.next == nil && c.frame >= 0 {
		if c.pos == len(c.text) {
			if more, err := c.refill(); !more {
				return nil, err
			}
			continue
		}
		e, err := c.decoder.Decode(c.takeLine())
		if err != nil {
			return nil, c.fail(err)
		}
		if !e.IsAnnotation() {
			c.next = e
		}
	}
	return c.next, nil
}

// refill finds more text, in this frame if it has grown or else in the next.
func (c *Cursor) refill() (more bool, err error) {
	if size := c.reel.Index.frameSize(c.frame); size > c.held.size {
		f, err := c.reel.unpack(c.frame)
		if err == nil && len(f.text) >= c.pos {
			c.hold(f)
		}
		return c.held.size == size, err
	}
	frames := c.reel.Index.Frames
	if c.frame+1 == len(frames) {
		return false, nil
	}
	if err := c.enter(c.frame + 1); err != nil {
		return false, err
	}
	if !frames[c.frame].Sync && !c.State.InGap {
		c.takeLine() // it only repeats the state, and restoring a large pool would cost a frame of the animation
	}
	return true, nil
}

func (c *Cursor) fail(err error) error {
	return &input.Error{File: c.reel.name, Line: c.line, Err: err}
}
