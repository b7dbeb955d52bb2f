package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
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
	hasGallery := len(c.Config.Gallery) > 0
	return ui.Group{
		ui.Div("toolbar",
			ui.Button("primary", "Open a file…", action.PickFiles{}),
			ui.If(c.Config.Saves != nil && !c.InSaves(), ui.Button("", "Saves", action.ShowSaves{})),
			ui.If(c.Recording != nil, ui.Button("", "Compare with a file…", action.PickFiles{Add: true})),
		),
		ui.P("muted", "Or drop recordings, a run’s folder, or a trace to simulate, anywhere on the page. "+privacyPromise),
		ui.H3("", "No recording at hand?"),
		ui.Div("toolbar",
			ui.If(hasGallery, ui.Button("", "Gallery", action.OpenGallery{})),
			ui.If(hasGallery, ui.Button("", "Take the tour", action.StartTour{})),
			ui.Button("", "Playground", action.OpenPlayground{}),
		),
	}
}
