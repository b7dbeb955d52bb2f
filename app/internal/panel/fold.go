package panel

import (
	"strconv"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// fold is a title, and under it a body that is rendered only while the user has it open.
func (c *Context) fold(name, title string, body func() ui.Part) ui.Node {
	if !c.Unfolded[name] {
		return ui.Div("fold", c.foldButton(name, title))
	}
	return ui.Div("fold", c.foldButton(name, title), ui.Div("unfolded", ui.ID(name), body()))
}

func (c *Context) foldButton(name, title string) ui.Node {
	open := c.Unfolded[name]
	return ui.Button("fold-title", "", action.Unfold{Name: name, Open: !open},
		ui.Attr("aria-expanded", strconv.FormatBool(open)), ui.Forward, ui.Span("clip", title))
}
