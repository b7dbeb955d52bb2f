package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
)

// Board holds the panels of one page, and stands between them and it: whatever goes wrong in one costs only that one.
type Board struct {
	Model   *model.Model
	Palette *paint.Palette
	// PixelRatio is the device pixels in a CSS pixel, or 0 for 1.
	PixelRatio float64
	// Changed is called when something has happened that should be rendered at once.
	Changed func()

	pacing
	poster paint.Poster
	root   *slot
	serial int // of the latest slot or canvas
}

// Render returns the whole page. Each panel in it is rendered when go-app comes to it.
func (b *Board) Render() ui.Node {
	if b.root == nil {
		b.root = b.newSlot(registry[pagePanel], 0)
	}
	b.pace()
	return b.root.component()
}

// each visits the panels that were last rendered, from the outside in.
func (b *Board) each(visit func(*slot)) {
	var walk func(*slot)
	walk = func(s *slot) {
		visit(s)
		for _, child := range s.shown {
			walk(child)
		}
	}
	if b.root != nil {
		walk(b.root)
	}
}

// Update lets the panels and panes on screen ask the worker. Call it after every change, and after rendering.
func (b *Board) Update() { b.each((*slot).update) }

// Do performs an action.
func (b *Board) Do(a action.Action) {
	if key, isKey := a.(action.PressKey); isKey {
		b.offerKey(key.Name)
	}
	action.Perform(b.Model, a)
	b.Changed()
}

// Key performs what a key does, and reports whether it does anything. focus is the canvas that the keyboard is on, or nil.
func (b *Board) Key(name string, focus *Canvas) (taken bool) {
	if b.Model.Filming != nil { // a pane might scroll, which is no action
		return action.ForKey(name) != nil
	}
	if focus != nil {
		focus.Use(func(c *pane.Context) { taken = focus.Pane.Key(c, name, true) })
	}
	if a := action.ForKeyNow(b.Model, name); a != nil && !taken && action.Applies(b.Model, a) { // or else the key may scroll the page
		b.Do(a)
		return true
	}
	return taken || b.offerKey(name)
}

func (b *Board) offerKey(name string) (taken bool) {
	for _, canvas := range b.Canvases() {
		canvas.Use(func(c *pane.Context) { taken = taken || canvas.Pane.Key(c, name, false) })
	}
	return taken
}

// Canvases returns the canvases that were last rendered.
func (b *Board) Canvases() []*Canvas {
	var all []*Canvas
	b.each(func(s *slot) { all = append(all, s.canvases...) })
	return all
}

// CanvasAttr is the attribute that holds a canvas's ID.
const CanvasAttr = "data-paint"

// Canvas is a pane that a panel shows.
type Canvas struct {
	ID   string
	Pane pane.Pane
	slot *slot
}

// Use runs f, which calls the pane, unless its panel has failed or its recording has been closed.
func (c *Canvas) Use(f func(*pane.Context)) {
	s := c.slot
	if context := s.context(); s.failure() == nil && (context.Recording != nil || s.spec.Anytime) {
		context.Asker, context.Do = &s.asker, s.board.Do
		s.guard(func() { f(&context.Context) })
	}
}
