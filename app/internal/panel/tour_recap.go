package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
)

func init() { register(Spec{Name: "recap", Title: "The recap", New: plain(renderRecap)}) }

// renderRecap takes the picture's place on the tour's last page. Each idea leads back to its scene.
func renderRecap(c *Context) ui.Part {
	tour, _ := c.Tour()
	return ui.Div("recap", ui.Each(tour, func(i int, e *shell.Exhibit) ui.Part {
		return ui.Button("", "", action.OpenExhibit{Name: e.Name}, ui.B("", itoa(i+1)+". "+e.Title), ui.Span("muted", e.About))
	}))
}

func recapPage(c *Context) tourPage {
	return tourPage{
		class: "tour-end", title: "Now watch your own engine", next: "Playground", place: renderScenes(c),
		text: "Record vLLM while it serves, then open the file. Or send prompts of your own in the playground.",
		aside: ui.Group{
			renderCommand("record", "kvreel record -o events.jsonl -- vllm serve MODEL"),
			renderCommand("view", "kvreel view events.jsonl"),
		},
	}
}

func renderCommand(name, command string) ui.Node {
	id := name + "-command"
	return ui.Div("tour-command",
		ui.Tag("textarea", "", ui.ID(id), ui.Label("The "+name+" command"), ui.Attr("readonly", "true"), ui.Attr("rows", "1"), ui.Holds(command)),
		ui.Button("", "Copy", action.Copy{ID: id}, ui.Label("Copy the "+name+" command")))
}
