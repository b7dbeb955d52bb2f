package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/fleet"
)

// stageMenu is the dialog that stands for the stage's toolbar on a phone.
const stageMenu = "stage-menu"

const menuIcon ui.Icon = "M4 6h16v2H4zM4 11h16v2H4zM4 16h16v2H4z"

func init() {
	register(Spec{Name: "stage", Title: "The stage", New: plain(renderStage)})
	register(Spec{Name: stageMenu, Title: "Menu", Place: Dialog, New: plain(renderStageMenu)})
}

func renderStage(c *Context) ui.Part {
	footer := "caption"
	switch c.View.Mode {
	case view.Playground:
		footer = "playground"
	case view.Tour:
		footer = "tour"
	}
	return ui.Div("theatre",
		c.Steady("header", func() ui.Node { return renderStageHeader(c) }),
		ui.Tag("main", "", renderNotes(c.Recording, false), c.ShowIf(choosesPicture(c), "stage-chooser"),
			c.Show(either(c.InRecap(), "recap", "stage-picture")), c.Show(footer)),
	)
}

// choosesPicture reports whether the user decides what the stage shows. The tour, the playground and an embed have decided.
func choosesPicture(c *Context) bool { return c.View.Mode == view.Stage && !c.View.Embed }

// stageTitle names the recording or its run, and the replica if the picture is of only one.
func stageTitle(m *model.Model) string {
	if !m.Run().OfReplicas() || m.ShowsFleet() || (m.View.OnStage() && m.PictureOf(&m.View) == slide.Change) {
		return m.WholeTitle()
	}
	return fleet.Name(m.Current().Header()) + " · " + m.WholeTitle()
}

func renderStageHeader(c *Context) ui.Node {
	h, title := c.Recording.Header(), stageTitle(c.Model)
	if c.InIntro() {
		title = "kvreel"
	} else if c.InRecap() {
		title = "What you have seen"
	}
	return ui.Tag("header", "top",
		ui.Tag("h1", "clip", ui.Text(title), ui.Title(title)),
		ui.Div("provenance", badge(h), ui.Span("muted note", h.Note, ui.Title(h.Note))),
		ui.If(!c.View.Embed, ui.Group{
			ui.Div("toolbar offstage",
				ui.Each(stageExits(c), func(_ int, e *stageExit) ui.Part { return ui.If(e.offered, ui.Button("", e.label, e.action)) }),
				ui.If(c.View.Mode == view.Stage, renderTalkButtons(c)),
				ui.IconButton(ui.Theme, "Light or dark", action.ToggleTheme{})),
			ui.Button("icon-button full-screen fades", "", action.ToggleFullscreen{}, ui.Expand, ui.Label("Full screen"), ui.Title("Full screen")),
			ui.Button("icon-button menu-button", "", action.ShowDialog{Name: stageMenu}, menuIcon, ui.Label("Menu")),
		}),
	)
}

// stageExit is a way from the stage to something else.
type stageExit struct {
	label   string
	action  action.Action
	offered bool
}

func stageExits(c *Context) []stageExit {
	hasGallery, inTour := len(c.Config.Gallery) > 0, c.View.Mode == view.Tour
	return []stageExit{
		{"Tour", action.StartTour{}, hasGallery && !inTour},
		{"Playground", action.OpenPlayground{}, inTour},
		{"Gallery", action.OpenGallery{}, hasGallery},
		{"Open", action.ShowDialog{Name: model.OpenDialog}, !hasGallery},
		{"Workbench", action.ToggleStage{}, true},
		{"Share", action.ShowDialog{Name: model.ShareDialog}, !c.InIntro()},
	}
}

func renderStageMenu(c *Context) ui.Part {
	h := c.Recording.Header()
	exits := append(stageExits(c), stageExit{editLabel(c), action.ToggleEditor{}, c.View.Mode == view.Stage}, stageExit{"Light or dark", action.ToggleTheme{}, true}, stageExit{"Full screen", action.ToggleFullscreen{}, true})
	return ui.Div("stack stage-menu",
		ui.Div("menu-items", ui.Each(exits, func(_ int, e *stageExit) ui.Part {
			return ui.If(e.offered, ui.Button("", e.label, action.FromMenu{Action: action.Encode(e.action)}))
		})),
		c.ShowIf(choosesPicture(c), "stage-chooser"),
		ui.P("muted", "", ui.B("", stageTitle(c.Model)+". "), ui.Text(sourceMeanings[h.Source]+" "+h.Note)),
	)
}
