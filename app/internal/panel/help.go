package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
)

func init() {
	register(Spec{Name: model.HelpDialog, Title: "Keys and panels", Place: Dialog, Anytime: true, New: plain(renderHelp)})
}

func renderHelp(c *Context) ui.Part {
	notices := ui.Tag("a", "", ui.Attr("href", shell.NoticesFile), ui.Attr("target", "_blank"), ui.Text("licences"))
	if c.Host.IsSingleFile() {
		notices = ui.Link("licences", action.SaveNotices{})
	}
	return ui.Group{
		ui.Tag("dl", "shortcuts", ui.Each(action.Shortcuts, func(_ int, s *action.Shortcut) ui.Part {
			return ui.Div("", ui.Tag("dt", "", ui.Tag("kbd", "", ui.Text(s.Shown))), ui.Tag("dd", "", ui.Text(s.About)))
		})),
		renderPanelChoice(c),
		ui.P("muted", "Drag the gap between two panels to resize them, or Tab to it and use the arrows. This browser remembers the layout. ",
			ui.Link("Reset the layout", action.ResetLayout{})),
		ui.P("muted", privacyPromise+" kvreel is under Apache-2.0; see the ", notices, ui.Text(" of what it uses.")),
	}
}

// renderPanelChoice picks the panels that the view has, which a link, an embed and a cue keep.
func renderPanelChoice(c *Context) ui.Node {
	return ui.Div("toolbar", ui.Attr("role", "group"), ui.Label("Panels"), ui.Span("muted", "Panels"), ui.Each(view.Panels, func(_ int, name *string) ui.Part {
		return ui.Button("toggle", registry[*name].Title, action.TogglePanel{Name: *name}, ui.Pressed(c.ShowsPanel(*name)))
	}))
}
