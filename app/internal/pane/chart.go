package pane

import (
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Chart is the lines of a series that belong to one title. Its panel asks for the series.
type Chart struct {
	timed
	Series *analysis.Series
	Title  string
}

// Paint implements Pane.
func (ch *Chart) Paint(c *Context, s Canvas) {
	if times := c.Times(); ch.Changed(s, [...]any{ch.Series, ch.Title, times, c.Palette}) {
		ch.draw(times.Chart(s, ch.Area, c.Palette, ch.Series, ch.Title))
	}
}

// Wheel implements Pane. A plain turn is left to the list of charts, which scrolls.
func (ch *Chart) Wheel(c *Context, w Wheel) bool {
	return (w.Ctrl || w.sideways()) && ch.timed.Wheel(c, w)
}

// Histogram is the distribution of a latency. Its panel asks for it.
type Histogram struct {
	Base
	Of *analysis.Histogram
}

// Paint implements Pane.
func (h *Histogram) Paint(c *Context, s Canvas) {
	if h.Changed(s, [...]any{h.Of, c.Palette}) {
		h.Targets = paint.Histogram(s, h.Area, c.Palette, h.Of)
	}
}

// Click implements Pane. A bin is nothing that can be selected.
func (*Histogram) Click(*Context, *Gesture) {}
