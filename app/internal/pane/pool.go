package pane

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Pool is the block pool, which zooms and pans.
type Pool struct {
	Base
	Picture paint.Pool

	use        library.Query[float64, analysis.PoolUse]
	heat       *analysis.PoolUse // what Picture.Heat was made from
	heatColour string
	details    Details
	left       library.Query[int, work.Leavings]
	other      Selection // if that is a request of another replica
}

// Update implements Pane.
func (p *Pool) Update(c *Context) {
	p.updateHeat(c)
	if req := endedSelection(c); req != 0 {
		p.details.Want(req) // for its name
		p.left.Ask(c.Asker, work.Left, req, c.Recording)
	}
	if c.View.Req == 0 {
		p.other.Update(c)
	}
	p.details.UpdatePhases(c)
}

// endedSelection returns the selected request if it is not live and the picture may show what it left, or else 0.
func endedSelection(c *Context) int {
	v, st := &c.View, c.Recording.State()
	if c.Recording != c.Current() || (v.Order != "auto" && v.Order != "owner") || st.Request(v.Req) != nil {
		return 0
	}
	return v.Req
}

// leftBehind returns the blocks that the selected request has left in the cache by now.
func (p *Pool) leftBehind(c *Context) []event.BlockState {
	if left := p.left.Value; left != nil && p.left.Args == endedSelection(c) && left.Time <= c.Recording.Player.Time {
		return left.Blocks
	}
	return nil
}

// updateHeat gets the levels for colouring by age or reuse.
func (p *Pool) updateHeat(c *Context) {
	colour := c.View.Colour
	if colour != "age" && colour != "reuse" {
		return
	}
	p.use.Ask(c.Asker, work.PoolUse, c.SampleTime(0.5)+c.Ahead(), c.Recording)
	if use := p.use.Value; use != nil && (use != p.heat || colour != p.heatColour) {
		p.heat, p.heatColour, p.Picture.Heat = use, colour, paint.Heat(use, colour == "age")
	}
}

// Paint implements Pane.
func (p *Pool) Paint(c *Context, s Canvas) {
	s.Clear()
	p.Picture.Left = p.leftBehind(c)
	frame := p.details.Frame(c)
	if c.View.Req == 0 {
		frame.Prefix = p.other.Prefix(c)
	}
	p.Picture.Draw(s, p.Area, frame)
}

// Legend returns the legend of the next picture, and whether that is grouped by owner.
func (p *Pool) Legend(c *Context) (keys []legend.Key, byOwner bool) {
	return p.Picture.Preview(p.Area, c.Frame())
}

// Hover implements Pane.
func (p *Pool) Hover(c *Context, at paint.Point) Tip { return describe(c, p.Picture.At(at)) }

// Click implements Pane.
func (p *Pool) Click(c *Context, g *Gesture) { selectTarget(c, p.Picture.At(g.Start)) }

// Drag implements Pane.
func (p *Pool) Drag(c *Context, g *Gesture) {
	p.move(c, func(v *view.View) {
		if g.Other != nil {
			p.Picture.Move(v, g.Pinch(), *g.Other, paint.Point{})
			return
		}
		p.Picture.Move(v, 1, g.At, paint.Point{X: g.At.X - g.Before.X, Y: g.At.Y - g.Before.Y})
	})
}

// Wheel implements Pane.
func (p *Pool) Wheel(c *Context, w Wheel) bool {
	p.move(c, func(v *view.View) { p.Picture.Move(v, w.Zoom(), w.At, paint.Point{}) })
	return true
}

var arrows = map[string][2]int{"ArrowLeft": {-1, 0}, "ArrowRight": {1, 0}, "ArrowUp": {0, -1}, "ArrowDown": {0, 1}}

// Key implements Pane.
func (p *Pool) Key(c *Context, name string, focused bool) bool {
	by, isArrow := arrows[name]
	switch {
	case name == "z":
		p.move(c, func(v *view.View) { p.Picture.Zoom(v, 2) })
	case name == "x":
		p.move(c, func(v *view.View) { p.Picture.Zoom(v, 0.5) })
	case isArrow && focused && c.Recording == c.Current():
		p.move(c, func(v *view.View) { c.Do(action.PickBlock{Block: p.Picture.Neighbour(v, v.Block, by[0], by[1])}) })
	default:
		return false
	}
	return true
}

// move lets change work on a copy of the view, and then takes over that copy's place in the pool.
func (p *Pool) move(c *Context, change func(*view.View)) {
	v := c.View
	change(&v)
	c.Do(action.MovePool{Zoom: v.Zoom, X: v.X, Y: v.Y})
}
