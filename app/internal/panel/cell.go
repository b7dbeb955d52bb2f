package panel

import (
	"math"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/layout"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// This file has the frame of a workbench's panel, and what lies between two.

// DividerAttr is the attribute that holds the name of a divider in layout.Dividers.
const DividerAttr = "data-divider"

func (c *Context) cell(class string, body ui.Part) ui.Node {
	spec := c.slot.spec
	return ui.Tag("section", strings.TrimSpace("panel "+spec.Name+" "+class), ui.ID(spec.Name), ui.Label(spec.Title), body)
}

// isCollapsed reports whether a panel shows only its title. An embed has the panels that its author chose.
func (c *Context) isCollapsed(name string) bool { return c.Layout.IsCollapsed(name) && !c.View.Embed }

func (c *Context) collapsed() bool { return c.isCollapsed(c.slot.spec.Name) }

func (c *Context) expandButton() ui.Node {
	spec := c.slot.spec
	return ui.Button("expand", "", action.Collapse{Panel: spec.Name}, ui.Attr("aria-expanded", "false"), ui.Forward, ui.Span("", spec.Title))
}

// Heading is the first line of a Cell: its title, the parts, and its Controls.
func (c *Context) Heading(parts ...ui.Part) ui.Node {
	return ui.Div("heading", ui.H2("", c.slot.spec.Title), ui.Group(parts), c.Controls())
}

// Controls is the buttons that collapse a Cell, and make it fill the window.
func (c *Context) Controls() ui.Node { return c.Steady("controls", c.buildControls) }

func (c *Context) buildControls() ui.Node {
	spec := c.slot.spec
	fill := ui.IconButton(ui.Expand, "Fill the window with "+spec.Title, action.Fill{Panel: spec.Name})
	if c.Layout.Filling == spec.Name {
		fill = ui.IconButton(ui.Shrink, "Bring back the other panels", action.Fill{})
	}
	collapse := ui.IconButton(ui.Collapse, "Collapse "+spec.Title, action.Collapse{Panel: spec.Name, Collapsed: true})
	return ui.Div("window-controls", ui.If(!c.View.Embed, ui.Group{collapse, fill}))
}

// divider lies beside the panel that it sizes. If it cannot move, it is only the gap.
func (c *Context) divider(name string, movable bool) ui.Node {
	d := layout.Find(name)
	if !movable || c.View.Embed {
		return ui.Tag("span", "gap")
	}
	percent := func(share float64) string { return ftoa(math.Round(100 * share)) }
	return ui.Div("divider", ui.Attr(DividerAttr, name), ui.Attr("role", "separator"), ui.Focusable,
		ui.Label("Size of "+registry[name].Title), ui.Title("Drag to resize; double-click for the usual size"),
		ui.Attr("aria-orientation", either(d.Vertical, "vertical", "horizontal")),
		ui.Attr("aria-valuenow", percent(c.Layout.Share(d))), ui.Attr("aria-valuemin", percent(d.Least)), ui.Attr("aria-valuemax", percent(d.Most)),
	)
}
