package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
)

func init() { register(Spec{Name: "tour", Title: "The tour", New: plain(renderTour)}) }

func renderTour(c *Context) ui.Part {
	if c.InIntro() {
		return renderIntro(c)
	}
	tour, _ := c.Tour()
	var scenes []ui.Option
	for i, e := range tour {
		scenes = append(scenes, ui.Option{Value: e.Name, Label: itoa(i+1) + " of " + itoa(len(tour)) + ": " + e.Title, Action: action.OpenExhibit{Name: e.Name}})
	}
	return ui.Div("", c.Show("caption"), ui.Select("Scene", c.View.Scene, scenes...))
}

func renderIntro(c *Context) ui.Node {
	return ui.Div("caption intro",
		ui.Div("grow", ui.ID("caption"),
			ui.H2("", "This is an LLM server sharing out its GPU memory."),
			ui.P("muted", "kvreel records what vLLM's scheduler and KV cache do, and plays it back step by step. "+privacyPromise)),
		ui.Div("toolbar", ui.Button("primary", "Take the tour", action.StartTour{}), ui.Button("", "Open your recording", action.PickFiles{}), renderPlayButton(c)),
	)
}
