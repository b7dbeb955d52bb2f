package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: "stage", Title: "The stage", New: plain(renderStage)})
	register(Spec{Name: "stage-picture", Title: "The stage's picture", New: func() Panel { return new(stagePicture) }})
}

func renderStage(c *Context) ui.Part {
	r, v := c.Recording, &c.View
	h, hasGallery := r.Header(), len(c.Config.Gallery) > 0
	var footer ui.Node
	switch {
	case v.Mode == view.Playground:
		footer = c.Show("playground")
	case v.Mode == view.Tour:
		footer = c.Show("tour")
	default:
		footer = c.Show("caption")
	}
	return ui.Div("theatre",
		ui.Tag("header", "top",
			ui.Tag("h1", "clip", ui.Text(either(c.InIntro(), "kvreel", either(c.InRecap(), "What you have seen", r.Title())))), badge(h), ui.Span("muted note grow", h.Note, ui.Title(h.Note)),
			ui.If(!v.Embed, ui.Div("toolbar",
				ui.If(v.Mode != view.Tour && hasGallery, ui.Button("", "Tour", action.StartTour{})),
				ui.If(v.Mode == view.Tour, ui.Button("", "Playground", action.OpenPlayground{})),
				ui.Button("", either(hasGallery, "Gallery", "Open"), action.ShowDialog{Name: model.OpenDialog}),
				ui.Button("", "Workbench", action.ToggleStage{}),
				ui.If(v.Mode == view.Stage, renderTalkButtons(c)),
				ui.If(!c.InIntro(), ui.Button("", "Share", action.ShowDialog{Name: model.ShareDialog})),
				ui.IconButton(ui.Theme, "Light or dark", action.ToggleTheme{}),
				ui.IconButton(ui.Expand, "Full screen", action.ToggleFullscreen{}),
			)),
		),
		ui.Tag("main", "", renderNotes(r, false), c.Show(either(c.InRecap(), "recap", "stage-picture")), footer),
	)
}

type stagePicture struct{ picture pane.Stage }

func (s *stagePicture) Render(c *Context) ui.Part {
	if c.Recording.Header().Settings.NumBlocks == 0 {
		return ui.P("picture stage", "The pool was not seen, so the stage has nothing to show.")
	}
	return c.Picture("stage", &s.picture, describeStage(s.picture.Actors.Frame(&c.Context)))
}

// describeStage is the stage's text equivalent.
func describeStage(f *paint.Frame) string {
	const mostRequests, mostBlocks = 4, 12
	st := f.State
	text := describePool(&st.Pool)
	live := slices.Concat(st.Running[:min(len(st.Running), mostRequests)], st.Waiting[:min(len(st.Waiting), mostRequests)])
	for _, r := range live {
		var blocks []string
		for _, b := range slices.Concat(r.Tables...) {
			blocks = append(blocks, itoa(int(b)))
		}
		text += " " + paint.Name(r) + ": " + f.Phase(r) + ", " +
			either(len(blocks) == 0 || len(blocks) > mostBlocks, words.Plural(len(blocks), "block"), "blocks "+strings.Join(blocks, ", ")) + "."
	}
	return text
}
