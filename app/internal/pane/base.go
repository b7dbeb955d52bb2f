package pane

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
)

// Base is a pane whose Targets can be pointed at and selected, and that does nothing else.
type Base struct {
	Area    paint.Rect // empty until the page has measured it
	Targets paint.Targets
	shown   any
}

// Resize implements Pane.
func (b *Base) Resize(width, height float64) { b.Area, b.shown = paint.Rect{W: width, H: height}, nil }

// Changed reports whether the canvas shows something other than picture, and if so clears it. picture is a comparable
// value that holds all that the painting depends on.
func (b *Base) Changed(s Canvas, picture any) bool {
	if b.shown == picture {
		return false
	}
	b.shown = picture
	s.Clear()
	return true
}

// Update implements Pane.
func (*Base) Update(*Context) {}

// Lines implements Pane.
func (*Base) Lines(*Context) (playhead, cursor float64) { return Hidden, Hidden }

// Hover implements Pane.
func (b *Base) Hover(c *Context, at paint.Point) Tip { return describe(c, b.Targets.At(at)) }

// Grab implements Pane.
func (*Base) Grab(*Context, *Gesture) {}

// Drag implements Pane.
func (*Base) Drag(*Context, *Gesture) {}

// Click implements Pane.
func (b *Base) Click(c *Context, g *Gesture) { selectTarget(c, b.Targets.At(g.Start)) }

// Wheel implements Pane.
func (*Base) Wheel(*Context, Wheel) bool { return false }

// Key implements Pane.
func (*Base) Key(*Context, string, bool) bool { return false }

// selectTarget selects what was clicked. A click on nothing, or on the selected block, takes a selection away.
func selectTarget(c *Context, target *paint.Target) {
	switch v := &c.View; {
	case target == nil:
		c.Do(action.SelectRequest(0))
	case c.Comparing():
		c.Do(action.SelectIn{File: slices.Index(c.Recordings, c.Recording), Select: action.Select{Req: target.Req, Block: target.Block}})
	case target.Req != 0:
		c.Do(action.Select{Req: target.Req, Block: target.Block})
	case target.Block == v.Block:
		c.Do(action.Select{Req: v.Req, Block: view.None})
	default:
		c.Do(action.Select{Req: v.Req, Block: target.Block})
	}
}

// Zoom returns the factor by which a turn magnifies.
func (w Wheel) Zoom() float64 { return math.Exp(-min(max(w.DY, -200), 200) / 250) }
