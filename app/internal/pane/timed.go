package pane

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/recorder/event"
)

// timed is a pane with a time axis. A click or a drag seeks, and a drag with Shift selects a range.
type timed struct {
	Base
	axis paint.Axis // on the clock of the recording that it shows
}

// timeAt returns the view's time at a point.
func (t *timed) timeAt(c *Context, at paint.Point) float64 {
	if t.axis.Area.W <= 0 {
		return c.View.Time
	}
	return event.Round(min(max(t.axis.Time(at.X), t.axis.From), t.axis.To) - c.Ahead())
}

// Lines implements Pane.
func (t *timed) Lines(c *Context) (playhead, cursor float64) {
	place := func(time float64) float64 {
		time += c.Ahead()
		if time < t.axis.From || time > t.axis.To || t.axis.Area.W == 0 {
			return Hidden
		}
		return t.axis.X(time)
	}
	if c.Cursor == nil {
		return place(c.View.Time), Hidden
	}
	return place(c.View.Time), place(*c.Cursor)
}

// Click implements Pane.
func (t *timed) Click(c *Context, g *Gesture) { c.Do(action.Seek{Time: t.timeAt(c, g.Start)}) }

// Drag implements Pane.
func (t *timed) Drag(c *Context, g *Gesture) {
	from, to := t.timeAt(c, g.Start), t.timeAt(c, g.At)
	if g.Shift {
		c.Do(action.SelectRange{From: min(from, to), To: max(from, to)})
		return
	}
	c.Do(action.Seek{Time: to})
}
