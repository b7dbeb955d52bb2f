package panel

import (
	"cmp"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// Context is what a panel can see. Its Asker is set only for Update, and its Do never: a panel's controls name actions.
type Context struct {
	pane.Context
	slot *slot
}

// Show returns the registered panel of that name, about this panel's recording.
func (c *Context) Show(name string) ui.Node { return c.ShowFor(c.slot.side, name) }

// ShowFor returns a panel about one of the recordings that Model.Shown lists.
func (c *Context) ShowFor(side int, name string) ui.Node {
	s, key := c.slot, childKey{name, side}
	if s.children[key] == nil {
		s.children[key] = s.board.newSlot(registry[name], side)
	}
	s.shown = append(s.shown, s.children[key])
	return s.children[key].component()
}

// ShowIf is Show if the condition holds. Unlike ui.If around Show, it leaves a hidden panel's queries unasked.
func (c *Context) ShowIf(condition bool, name string) ui.Part {
	if !condition {
		return ui.If(false, ui.Node{})
	}
	return c.Show(name)
}

// Side returns the place of this panel's recording among those that Model.Shown lists.
func (c *Context) Side() int { return c.slot.side }

// Picture returns a canvas that a pane paints. about is its text equivalent, and parts are more of its attributes.
func (c *Context) Picture(class string, p pane.Pane, about string, parts ...ui.Part) ui.Node {
	return ui.Div("picture "+class, c.canvas(class, p, about, parts))
}

// TimedPicture is a Picture with the playhead and the shared cursor over it, where pane.Pane.Lines puts them.
func (c *Context) TimedPicture(class string, p pane.Pane, about string, parts ...ui.Part) ui.Node {
	// Their tag is their own, so go-app cannot turn them into other elements, which would keep their offsets.
	return ui.Div("picture "+class, c.canvas(class, p, about, parts), ui.Tag("kvreel-line", "playhead"), ui.Tag("kvreel-line", "cursor"))
}

func (c *Context) canvas(class string, p pane.Pane, about string, parts ui.Group) ui.Node {
	s := c.slot
	if s.known[p] == nil {
		s.board.serial++
		s.known[p] = &Canvas{ID: class + " " + strconv.Itoa(s.board.serial), Pane: p, slot: s}
	}
	s.canvases = append(s.canvases, s.known[p])
	role := ui.Attr("role", "img")
	if class == timelineClass {
		role = ui.Attr("role", "slider")
	}
	return ui.Tag("canvas", "", ui.Attr(CanvasAttr, s.known[p].ID), role, ui.Label(about), parts)
}

// The attributes of a List. The page reports which part of it is in sight, and sets the padding.
const (
	ListAttr = "data-list"
	PadAttr  = "data-pad"
	// RevealAttr holds the selected request, and the top and bottom of its row in pixels. The page scrolls there when
	// the first changes.
	RevealAttr = "data-reveal"
)

// List renders only those of n rows that are in sight. Each is rowHeight pixels high, as the style sheet must make it.
// selected is the row of the selected request, or -1.
func (c *Context) List(id string, n, rowHeight, selected int, row func(i int) ui.Part) ui.Node {
	const unmeasured = 120 // pixels
	viewport := c.Lists[id]
	shown := int(cmp.Or(viewport.Height, unmeasured))/rowHeight + 2
	first := min(int(viewport.Top)/rowHeight, max(n-shown, 0))
	rows := make(ui.Group, min(shown, n-first))
	for i := range rows {
		rows[i] = row(first + i)
	}
	pad := itoa(first*rowHeight) + "px 0 " + itoa((n-first-len(rows))*rowHeight) + "px"
	reveal := itoa(when(selected >= 0, c.View.Req)) + " " + itoa(selected*rowHeight) + " " + itoa((selected+1)*rowHeight)
	return ui.Div("scroll list", ui.ID(id), ui.Attr(ListAttr, id), ui.Attr(RevealAttr, reveal), ui.Div("padded", ui.Attr(PadAttr, pad), rows))
}
