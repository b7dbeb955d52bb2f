package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/view"
)

func init() {
	register(Spec{Name: "detail", Title: "Inspector", Place: Cell, Turn: 2, New: plain(renderInspector)})
}

// renderInspector shows the selected block, or else the selected request, or else the findings.
func renderInspector(c *Context) ui.Part {
	subject := "findings"
	selected, _ := c.Selected()
	switch v := &c.View; {
	case v.Block != view.None:
		subject = "block"
	case v.Req != 0:
		subject = "request"
	case selected != nil:
		subject = "other-request"
	case c.ShowsFleet():
		subject = "run-findings"
	}
	return ui.Group{
		ui.Div("heading", c.Show("trail"),
			ui.If(selected != nil || subject == "block", ui.IconButton(ui.Close, "Clear the selection", action.SelectRequest(0))), c.Controls()),
		c.Show(subject),
	}
}
