package panel

import (
	"strconv"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/view"
)

// This file keeps rendering cheap while a recording plays, when most of the page stays as it is.

type pacing struct {
	partial bool // this rendering leaves out the steady elements, and the panels whose turn it is not
	turn    int  // as in Spec.Turn
	version int  // counts the full renderings
	valid   bool // Invalidate has not been called since the last of those
	subject subject
}

// subject is what a page shows, apart from the moment.
type subject struct {
	view      view.View
	recording *library.Recording
}

// Invalidate makes the next rendering a full one. So does any change of the view but its time, and being paused.
func (b *Board) Invalidate() { b.valid = false }

// Partial reports whether the latest rendering left something out, which stays as it was until a later one.
func (b *Board) Partial() bool { return b.partial }

func (b *Board) present() subject {
	now := subject{b.Model.View, b.Model.Current()}
	now.view.Time, now.view.Step, now.view.Left = 0, 0, 0
	return now
}

func (b *Board) pace() {
	now := b.present()
	b.partial = b.valid && now.view.Playing && now == b.subject
	b.turn, b.valid, b.subject = b.turn%2+1, true, now
	if !b.partial {
		b.version++
	}
}

// Steady is an element that does not depend on the playhead, so it is not built again just because time has passed.
// name tells it from the panel's other steady elements. It must hold no panel and no picture.
func (c *Context) Steady(name string, build func() ui.Node) ui.Node {
	s := c.slot
	s.steady[name] = build
	return ui.Node{UI: &steadyComponent{Version: s.board.version, name: name, serial: s.serial, slot: s}}
}

// steadyComponent is rendered again by go-app when its exported field changes.
type steadyComponent struct {
	goapp.Compo
	Version int
	name    string
	serial  int
	slot    *slot
}

// CompoID implements go-app's DismountEnforcer.
func (c *steadyComponent) CompoID() string { return strconv.Itoa(c.serial) + c.name }

// Render implements go-app's Composer.
func (c *steadyComponent) Render() goapp.UI {
	node := ui.Div("")
	c.slot.guard(func() { node = c.slot.steady[c.name]() })
	return node.UI
}
