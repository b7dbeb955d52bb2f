package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// pagePanel is the outermost panel.
const pagePanel = "page"

// DialogID is the id of the one dialog element, which the page opens while Model.Dialog names a panel.
const DialogID = "dialog"

func init() {
	register(Spec{Name: pagePanel, Title: "The page", Anytime: true, New: plain(renderPage)})
}

func renderPage(c *Context) ui.Part {
	mode := "workbench"
	switch {
	case c.InGallery():
		mode = "gallery"
	case c.InSaves():
		mode = "saves"
	case c.Recording == nil:
		mode = "welcome"
	case c.View.OnStage():
		mode = "stage"
	case c.ShowsFleet():
		mode = "fleet"
	case c.Comparing():
		mode = "compare"
	}
	return ui.Div("page "+when(c.View.Embed, "embed"), c.Show(mode), renderSideEditor(c), c.Show("messages"), renderDialog(c), renderBlank(c))
}

func renderDialog(c *Context) ui.Node {
	title, spec := "Dialog", registry[c.Dialog]
	shown := spec != nil && (spec.Anytime || c.Recording != nil)
	if shown {
		title = spec.Title
	}
	return ui.Tag("dialog", "", ui.ID(DialogID), ui.Label(title), ui.Div("stack",
		ui.Div("heading", ui.H2("grow", title), ui.IconButton(ui.Close, "Close", action.ShowDialog{})),
		ui.Div("stack", c.ShowIf(shown, c.Dialog)),
	))
}
