package pane

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// timed is a pane with a time axis and a ruler under it. A click or a drag seeks, a drag on the ruler or with Shift
// selects a range, and the wheel or two fingers zoom and pan.
type timed struct {
	Base
	plot paint.Plot
	drag func(*Context, *Gesture) // what the gesture under way does at each move
	// pinching means that the gesture has had two fingers. The one that is lifted last must not seek.
	pinching bool
}

// Times returns what is in sight and what is selected, on Recording's clock.
func (c *Context) Times() paint.Times {
	own := func(s stretch.Stretch) analysis.Range { return analysis.Range(s.Shift(c.Ahead())) }
	return paint.Times{Visible: own(c.Visible()), Selected: own(stretch.Stretch(c.Within())), Whole: own(c.Whole())}
}

// InSight returns the visible range for a query. Unless zoomed it is the zero range, which stands for all, so that a
// recording that grows is not a new question each time.
func (c *Context) InSight() analysis.Range {
	if !c.Zoomed() {
		return analysis.Range{}
	}
	return c.Times().Visible
}

func (t *timed) draw(plot paint.Plot) { t.plot, t.Targets = plot, plot.Targets }

// axis is on the view's clock. It is that of the model and not of the latest picture, since several events may come
// between two frames.
func (t *timed) axis(c *Context) paint.Axis {
	visible := c.Visible()
	return paint.Axis{Area: t.plot.Axis.Area, From: visible.From, To: visible.To}
}

// timeAt returns the time in sight that is nearest to a point, on the view's clock.
func (t *timed) timeAt(c *Context, at paint.Point) float64 {
	if t.plot.Axis.Area.W <= 0 {
		return c.Whole().Clamp(c.View.Time)
	}
	return c.Visible().Clamp(event.Round(t.axis(c).Time(at.X)))
}

func (t *timed) onRuler(at paint.Point) bool {
	area := t.plot.Axis.Area
	return area.W > 0 && at.Y >= area.Y+area.H
}

// edgeAt reports whether a point is on the grip of one of the selected range's edges, and returns the other edge.
func (t *timed) edgeAt(c *Context, at paint.Point) (other float64, found bool) {
	const reach = 8 // pixels
	v := &c.View
	if !v.HasRange() || !t.onRuler(at) {
		return 0, false
	}
	axis, edge, other := t.axis(c), v.From, v.To
	if math.Abs(axis.X(other)-at.X) < math.Abs(axis.X(edge)-at.X) {
		edge, other = other, edge
	}
	return other, c.Visible().Has(edge) && math.Abs(axis.X(edge)-at.X) <= reach
}

// Lines implements Pane.
func (t *timed) Lines(c *Context) (playhead, cursor float64) {
	axis := t.axis(c)
	place := func(time float64) float64 {
		if time < axis.From || time > axis.To || axis.Area.W == 0 {
			return Hidden
		}
		return axis.X(time)
	}
	if c.Cursor == nil {
		return place(c.View.Time), Hidden
	}
	return place(c.View.Time), place(*c.Cursor)
}

// Hover implements Pane.
func (t *timed) Hover(c *Context, at paint.Point) Tip {
	return t.tip(c, at, t.Base.Hover(c, at).Text)
}

// tip shows a text over the plot, and over the ruler what a drag would do there.
func (t *timed) tip(c *Context, at paint.Point, text string) Tip {
	tip := Tip{Text: text, Time: new(t.timeAt(c, at))}
	if _, found := t.edgeAt(c, at); found {
		tip.Text, tip.Pointer = "Drag to move this edge", "col-resize"
	} else if t.onRuler(at) {
		tip.Text, tip.Pointer = "Drag to select a range", "text"
	}
	return tip
}

// Grab implements Pane.
func (t *timed) Grab(c *Context, g *Gesture) { t.grab(c, g, t.seek) }

// grab decides what a gesture does. onPlot is for one that does not select.
func (t *timed) grab(c *Context, g *Gesture, onPlot func(*Context, *Gesture)) {
	t.drag, t.pinching = onPlot, false
	if other, found := t.edgeAt(c, g.Start); found {
		t.drag = t.selectFrom(other)
	} else if g.Shift || t.onRuler(g.Start) {
		t.drag = t.selectFrom(t.timeAt(c, g.Start))
	}
}

// Drag implements Pane.
func (t *timed) Drag(c *Context, g *Gesture) {
	if g.Other != nil && !t.pinching {
		t.drag, t.pinching = t.pinch(c, g), true
	}
	t.drag(c, g)
}

// Click implements Pane.
func (t *timed) Click(c *Context, g *Gesture) { c.Do(action.Seek{Time: t.timeAt(c, g.Start)}) }

func (t *timed) seek(c *Context, g *Gesture) { c.Do(action.Seek{Time: t.timeAt(c, g.At)}) }

// selectFrom selects from a time to the pointer. It holds a time and not a place, since playing may move the axis.
func (t *timed) selectFrom(anchor float64) func(*Context, *Gesture) {
	return func(c *Context, g *Gesture) {
		if to := t.timeAt(c, g.At); to != anchor {
			c.Do(action.SelectRange{From: min(anchor, to), To: max(anchor, to)})
		}
	}
}

// pinch keeps the time that lay between two fingers there, and magnifies by as much as they have spread.
func (t *timed) pinch(c *Context, g *Gesture) func(*Context, *Gesture) {
	const closest = 10 // pixels
	began := t.axis(c)
	middle, apart := began.Time((g.Before.X+g.Other.X)/2), max(distance(g.Before, *g.Other), closest)
	return func(c *Context, g *Gesture) {
		if g.Other == nil {
			return
		}
		span := max((began.To-began.From)*apart/max(distance(g.At, *g.Other), closest), stretch.Shortest)
		from := middle - span*((g.At.X+g.Other.X)/2-began.Area.X)/max(began.Area.W, 1)
		c.Do(action.ShowTime{From: from, To: from + span})
	}
}

// sideways reports whether a turn of the wheel pans. Some systems turn Shift and a wheel into DX, and others do not.
func (w Wheel) sideways() bool { return !w.Ctrl && (w.Shift || math.Abs(w.DX) > math.Abs(w.DY)) }

// Wheel implements Pane.
func (t *timed) Wheel(c *Context, w Wheel) bool {
	if !w.sideways() {
		c.Do(action.ZoomTimeAt{Factor: w.Zoom(), Time: t.timeAt(c, w.At)})
		return true
	}
	pixels := w.DX
	if math.Abs(w.DY) > math.Abs(w.DX) {
		pixels = w.DY
	}
	c.Do(action.PanTime{Share: pixels / max(t.plot.Axis.Area.W, 1)})
	return true
}

// scrolled returns how far along a scroll bar a pointer puts its thumb, from 0 to 1. The lengths are pixels along the
// bar. A thumb that was grabbed keeps its place under the pointer, and any other comes to be centred there.
func scrolled(track, trackLength, thumb, thumbLength, grabbed, pointer float64) float64 {
	held := grabbed - thumb
	if held < 0 || held > thumbLength {
		held = thumbLength / 2
	}
	return min(max((pointer-held-track)/max(trackLength-thumbLength, 1), 0), 1)
}
