// Package excerpt cuts a range of time out of a recording, and puts in what the analysis remembered of the time before
// it. The prompts that are admitted in an excerpt are then explained as in the whole recording.
package excerpt

import (
	"errors"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// Options say what an excerpt holds.
type Options struct {
	From, To float64 // seconds on the recording's clock; either may be infinite
	// Needs, if set, limits the past to what the range's prompts need. Without it the excerpt has all of the past, and
	// so can be continued, as a rolling window is.
	Needs *Needs
	// Notes are annotations to add, such as a cue. They come last, but before any End.
	Notes []*event.Event
}

// Cut is a store.Cut that keeps the past. With To infinite, it takes live events for as long as they come. Once the
// range has begun it passes every later event on as it is, except for keyframes that repeat the state, so a caller may
// then Close it and write to the destination directly.
type Cut struct {
	Options
	cut   *store.Cut
	write func(*event.Event) error
}

// New returns a Cut of the recording with this header. The header itself is not passed to write.
func New(h *event.Header, o Options, write func(*event.Event) error) (*Cut, error) {
	c := &Cut{Options: o, write: write}
	var err error
	c.cut, err = store.NewCut(h, o.From, o.To, c.pass)
	return c, err
}

// Write takes the next event of the whole recording.
func (c *Cut) Write(e *event.Event) error { return c.cut.Write(e) }

// pass takes the next event of the range.
func (c *Cut) pass(e *event.Event) error {
	if _, isEnd := e.Payload.(*event.End); isEnd {
		if err := c.writeNotes(); err != nil {
			return err
		}
	}
	return c.write(e)
}

func (c *Cut) writeNotes() error {
	for _, note := range c.Notes {
		if err := c.write(note); err != nil {
			return err
		}
	}
	c.Notes = nil
	return nil
}

// Close completes the excerpt. For a range that held nothing, its error matches store.ErrEmptyRange.
func (c *Cut) Close() error {
	if err := c.cut.Close(); err != nil {
		return err
	}
	return c.writeNotes()
}

// Copy passes to write an excerpt of the recording that r has just opened, without its header.
func Copy(r *store.Reader, o Options, write func(*event.Event) error) error {
	if r.Header.Replica != nil && r.Start > o.To { // a Cut does not see the header's time, and would take it for idle
		return store.ErrEmptyRange
	}
	c, err := New(r.Header, o, write)
	if err != nil {
		return err
	}
	return errors.Join(r.Each(c.Write), c.Close())
}
