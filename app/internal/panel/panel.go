// Package panel has a go-app component for each of the viewer's panels and dialogs, and their registry. It has no browser
// code, so a test can render any of them.
//
// A panel is one file: a type with Render, and a call of register. docs/internals/contributing.md has an example.
package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// Panel is a part of the page. It holds only its queries and its panes: all other state is in the model.
type Panel interface {
	// Render describes the panel. It changes nothing and asks nothing.
	Render(c *Context) ui.Part
}

// Updater is a panel that asks the worker.
type Updater interface {
	// Update is called after every change and before every frame while the panel is shown, but its first Render may come
	// before it.
	Update(c *Context)
}

// Still is a panel that is costly to render, and shows no other panel.
type Still interface {
	// Depends returns a comparable value. The panel is rendered again only when that changes, or one of its answers.
	Depends(c *Context) any
}

// Place says where a panel goes.
type Place int

// The places.
const (
	Inline Place = iota // wherever another panel shows it, with no box of its own
	Cell                // a box of the workbench, which can collapse and fill the window
	Tab                 // among the tabs under the pool; View.Tab names the one that is shown
	Dialog              // over the page, while Model.Dialog names it
)

// Collapser is a Cell that keeps something beside its title while it is collapsed.
type Collapser interface {
	RenderCollapsed(c *Context) ui.Part
}

// Spec describes a panel.
type Spec struct {
	Name    string
	Title   string
	Place   Place
	Order   int  // among the tabs
	Anytime bool // it makes sense with no recording open
	// Turn is 1 or 2 for a panel that follows the playhead only at every other rendering, since all do not fit in a frame.
	Turn int
	New  func() Panel
}

var registry = map[string]*Spec{}

func register(s Spec) {
	if registry[s.Name] != nil {
		panic("two panels are called " + s.Name)
	}
	registry[s.Name] = &s
}

// placed returns the panels of one place, in order.
func placed(place Place) []*Spec {
	var specs []*Spec
	for _, s := range registry {
		if s.Place == place {
			specs = append(specs, s)
		}
	}
	order.Sort(specs, func(a, b *Spec) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Name, b.Name)) })
	return specs
}

// plain makes a panel of a function, for one with no queries and no panes.
func plain(render func(c *Context) ui.Part) func() Panel {
	return func() Panel { return renderFunc(render) }
}

type renderFunc func(c *Context) ui.Part

func (f renderFunc) Render(c *Context) ui.Part { return f(c) }
