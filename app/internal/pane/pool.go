package pane

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Pool is the block pool, which zooms and pans.
type Pool struct {
	Base
	Picture paint.Pool

	use        library.Query[float64, analysis.PoolUse]
	heat       *analysis.PoolUse // what Picture.Heat was made from
	heatColour string
}

// Update implements Pane. It gets the levels for colouring by age or reuse.
func (p *Pool) Update(c *Context) {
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
	p.Picture.Draw(s, p.Area, c.Frame())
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

// Pose implements Pane.
func (p *Pool) Pose(c *Context, poster *paint.Poster) {
	if c.Recording == c.Current() {
		poster.Pool.Heat = p.Picture.Heat
	}
}
