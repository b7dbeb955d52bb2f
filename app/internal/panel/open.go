package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
)

const privacyPromise = "Your file stays in this browser: nothing is uploaded."

func init() {
	register(Spec{Name: model.OpenDialog, Title: "Open", Place: Dialog, Anytime: true, New: plain(renderOpenChoices)})
	register(Spec{Name: "welcome", Title: "Welcome", Anytime: true, New: plain(renderWelcome)})
}

func renderWelcome(c *Context) ui.Part {
	return ui.Tag("main", "welcome",
		ui.Tag("h1", "", ui.Text("kvreel")),
		ui.P("", "Watch an LLM server schedule requests and manage its KV cache, step by step."),
		ui.If(!c.Opening(), ui.Div("stack", renderOpenChoices(c))),
	)
}

func renderOpenChoices(c *Context) ui.Part {
	gallery := c.Config.Gallery
	return ui.Group{
		ui.Div("toolbar",
			ui.Button("primary", "Open a file…", action.PickFiles{}),
			ui.If(c.Recording != nil, ui.Button("", "Compare with a file…", action.PickFiles{Add: true})),
			ui.If(len(gallery) > 0, ui.Button("", "Take the tour", action.StartTour{})),
			ui.Button("", "Playground", action.OpenPlayground{}),
		),
		ui.P("muted", "Or drop recordings, or a trace to simulate, anywhere on the page. "+privacyPromise),
		ui.If(len(gallery) > 0, ui.H3("", "Gallery")),
		ui.Div("gallery", ui.Each(gallery, func(_ int, e *shell.Exhibit) ui.Part {
			return ui.Button("exhibit", "", action.OpenExhibit{Name: e.Name},
				ui.Span("heading", "", ui.B("grow", e.Title), ui.Span("badge", e.Source)), ui.Span("muted", e.About))
		})),
	}
}
