// Package excerpt cuts a range of time out of a recording, and puts in what the analysis remembered of the time before
// it. The prompts that are admitted in an excerpt are then explained as in the whole recording.
package excerpt

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// Options say what an excerpt holds.
type Options struct {
	From, To float64 // seconds on the recording's clock; either may be infinite
	// Needs, if set, limits the past to what the range's prompts need. Without it the excerpt has all of the past, and
	// so can be continued, as a rolling window is.
	Needs *Needs
}

// Cut is a store.Cut that keeps the past. With To infinite, it takes live events for as long as they come. Once the
// range has begun it passes every later event on as it is, except for keyframes that repeat the state, so a caller may
// then Close it and write to the destination directly.
type Cut struct {
	Options
	cut   *store.Cut
	write func(*event.Event) error

	// before has folded the events before the range. It is nil once the range has begun, or if it could not take one.
	before *analysis.Analysis
	folded int // events, since before was new
	// generation is how many events one analysis folds before a fresh one takes over, which bounds the memory.
	generation int
	// partial is set while prompts depend on a past, this file's or another's of the run, that has only the Needs.
	partial bool
}

// New returns a Cut of the recording with this header. The header itself is not passed to write.
func New(h *event.Header, o Options, write func(*event.Event) error) (*Cut, error) {
	c := &Cut{Options: o, write: write, generation: 1 << 18}
	c.partial = o.Needs != nil && h.Replica != nil
	var err error
	c.cut, err = store.NewCut(h, o.From, o.To, c.pass)
	if err == nil && !math.IsInf(o.From, -1) && (h.Source == event.Recorded || h.Source == event.Simulated) {
		c.before, err = analysis.New(h)
	}
	return c, err
}

// Write takes the next event of the whole recording.
func (c *Cut) Write(e *event.Event) error {
	if err := c.cut.Write(e); err != nil {
		return err
	}
	// An excerpt with no past calls its prompts unknown, which is better than no excerpt.
	if c.before != nil && e.Time < c.From && c.fold(e) != nil {
		c.before = nil
	}
	return nil
}

func (c *Cut) fold(e *event.Event) error {
	switch e.Payload.(type) {
	case *event.Text, *event.Metrics: // they are bulky, and say nothing of the cache
		return nil
	}
	if err := c.before.Apply(e); err != nil {
		return err
	}
	c.folded++
	if c.folded < c.generation || e.IsAnnotation() {
		return nil
	}
	old := c.before
	fresh, err := analysis.New(old.Header())
	if err != nil {
		return err
	}
	c.before, c.folded = fresh, 0
	return old.Handover(fresh.Apply)
}

// pass takes the next event of the range.
func (c *Cut) pass(e *event.Event) error {
	var first []event.Payload
	if c.before != nil && !e.IsAnnotation() {
		if past := c.past(); past != nil {
			first, c.partial = append(first, past), c.Needs != nil
		}
		c.before = nil
	}
	if c.partial && !c.Needs.covers(e) {
		first, c.partial = append(first, &event.Forget{}), false
	}
	for _, p := range first {
		if err := c.write(&event.Event{Step: e.Step, Time: e.Time, Payload: p}); err != nil {
			return err
		}
	}
	return c.write(e)
}

// past returns nil if nothing happened before the range. Any past that the recording began with is then in the range.
func (c *Cut) past() *event.Past {
	if c.Needs == nil {
		all := func(int64) bool { return true }
		return c.before.Past(all, all)
	}
	p := c.before.Past(c.Needs.identities.has, c.Needs.samples.has)
	if p == nil {
		return nil
	}
	ranks := slices.Clone(c.Needs.ranks)
	if len(p.For) > 0 { // it was cut before, perhaps with fewer of the run's files
		ranks = slices.DeleteFunc(ranks, func(rank int) bool { return !slices.Contains(p.For, rank) })
	}
	if len(ranks) == 0 {
		return nil
	}
	p.For = ranks
	return p
}

// Close completes the excerpt. For a range that held nothing, its error matches store.ErrEmptyRange.
func (c *Cut) Close() error { return c.cut.Close() }
