package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/recorder/event"
)

func init() {
	register(Spec{Name: "gallery", Title: "The gallery", Anytime: true, New: func() Panel { return new(gallery) }})
}

// gallery is the page with a card for each of the site's recordings.
type gallery struct {
	thumbnails []pane.Thumbnail // one for each, in the site's order
}

func (g *gallery) Render(c *Context) ui.Part {
	if g.thumbnails == nil {
		g.thumbnails = make([]pane.Thumbnail, len(c.Config.Gallery))
	}
	var examples, scenes ui.Group
	for i := range c.Config.Gallery {
		e, picture := &c.Config.Gallery[i], &g.thumbnails[i]
		if picture.Name = e.Name; e.Tour {
			scenes = append(scenes, renderCard(c, e, itoa(len(scenes)+1)+". ", picture))
		} else {
			examples = append(examples, renderCard(c, e, "", picture))
		}
	}
	return ui.Div("gallery",
		ui.Tag("header", "",
			ui.Tag("h1", "grow", ui.Span("muted", "kvreel "), ui.Text("Gallery")),
			ui.Div("toolbar",
				ui.Button("", "Playground", action.OpenPlayground{}),
				ui.Button("", "Open your own", action.ShowDialog{Name: model.OpenDialog}),
				ui.IconButton(ui.Theme, "Light or dark", action.ToggleTheme{}),
			),
		),
		ui.Tag("main", "",
			ui.If(len(examples) > 0, ui.Tag("section", "", ui.ID("examples"),
				ui.Div("gallery-heading", ui.H2("", "Recordings to explore"),
					ui.P("muted", "“Recorded” means that a tap inside vLLM saw it happen. “Simulated” follows vLLM's rules with no model.")),
				ui.Div("gallery-cards", examples))),
			ui.If(len(scenes) > 0, ui.Tag("section", "", ui.ID("scenes"),
				ui.Div("gallery-heading", ui.H2("", "The tour's scenes"), ui.P("muted", "One idea at a time, for someone new to the KV cache."),
					ui.Button("primary", "Take the tour", action.StartTour{})),
				ui.Div("gallery-cards", scenes))),
		),
	)
}

func renderCard(c *Context, e *shell.Exhibit, number string, picture *pane.Thumbnail) ui.Node {
	waiting := "Drawing its picture…"
	if p := c.Preview(e.Name); p != nil && p.Err != nil {
		waiting = "No picture: " + p.Err.Error()
	} else if p != nil && p.Settled() {
		waiting = ""
	}
	return ui.Tag("article", "exhibit",
		ui.Div("exhibit-picture", c.Picture("thumbnail", picture, "A moment of “"+e.Title+"”"), ui.P("muted", waiting)),
		ui.Div("heading",
			ui.Tag("h3", "grow", ui.Span("muted", number), ui.Button("", e.Title, action.OpenExhibit{Name: e.Name})),
			ui.Span("badge", e.Source, ui.Title(sourceMeanings[event.Source(e.Source)]))),
		ui.P("muted", e.About),
	)
}
