// Package pane has a type for each of the viewer's canvases, with its painting, hit test, dragging and wheel. It has no
// browser code. A pane reads the model, and changes it only through Context.Do.
package pane

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
)

// Pane is a canvas. Embedding Base gives it every method but Paint.
type Pane interface {
	// Update asks the worker for what the next picture needs. It is called before each frame.
	Update(c *Context)
	// Paint is called at every frame. A still picture begins with Base.Changed, and any other with Clear.
	Paint(c *Context, s Canvas)
	// Lines returns where the playhead and the shared cursor are, in pixels from the left, or Hidden.
	Lines(c *Context) (playhead, cursor float64)
	// Hover describes what is at a point.
	Hover(c *Context, at paint.Point) Tip
	// Grab is called when the first finger or the mouse's button goes down.
	Grab(c *Context, g *Gesture)
	// Drag is called for each move once the gesture is no longer a click.
	Drag(c *Context, g *Gesture)
	// Click is called when a gesture ends that was no drag.
	Click(c *Context, g *Gesture)
	// Wheel reports whether it has taken a turn of the wheel.
	Wheel(c *Context, w Wheel) bool
	// Key reports whether it has taken a key, which action.KeyName names. Keys reach the pane that has the keyboard's
	// focus first, and the others only if no shortcut has that key.
	Key(c *Context, name string, focused bool) bool
	// Resize gives the canvas's size, which has cleared it.
	Resize(width, height float64)
}

// Canvas is a surface that keeps its picture until it is cleared.
type Canvas interface {
	paint.Surface
	Clear()
}

// Context is what a pane or a panel can see and do.
type Context struct {
	*model.Model
	Recording *library.Recording // that it shows: Current, or one side of a comparison; nil if none is open
	Asker     *library.Asker
	Palette   *paint.Palette
	Do        func(action.Action)
}

// Ahead returns by how many seconds Recording's clock is ahead of the view's.
func (c *Context) Ahead() float64 { return c.Offset(c.Recording) }

// Frame returns what to paint of Recording.
func (c *Context) Frame() *paint.Frame {
	v := c.View // a copy, so that painting cannot change the model
	if c.Recording != c.Current() {
		v.Req, v.Block = 0, view.None // they mean nothing in another recording
	}
	return &paint.Frame{
		Player: c.Recording.Player, View: &v, Palette: c.Palette, Calm: c.ReducedMotion,
		Moving: c.Moving(), StoppedAt: c.StoppedAt, Rested: c.Rested,
	}
}

// Tip is what the pointer is over.
type Tip struct {
	Text    string   // its first line is a heading; "" for nothing
	Time    *float64 // on the view's clock, for the shared cursor
	Pointer string   // a CSS cursor; "" for the style sheet's
}

// Wheel is a turn of the wheel, or a swipe on a touchpad.
type Wheel struct {
	At          paint.Point
	DX, DY      float64 // pixels; DY is positive when turned towards the user
	Shift, Ctrl bool    // browsers report a pinch on a touchpad with Ctrl
}

// Hidden is the place of a line that is not shown.
const Hidden = -10000
