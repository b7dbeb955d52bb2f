package panel

import (
	"cmp"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
)

func init() {
	register(Spec{Name: "playground", Title: "The playground", New: func() Panel { return new(playground) }})
}

// playground is the form under the stage that sends prompts to the simulator.
type playground struct{ eventLog }

func (p *playground) Render(c *Context) ui.Part {
	totals, story := &c.Recording.State().Totals, p.latest()
	if strings.Contains(story, event.FinishRejected) {
		story += ": it needs more blocks than the whole pool has."
	}
	var sizes []ui.Option
	for _, blocks := range model.PlaygroundPools {
		sizes = append(sizes, ui.Option{Value: itoa(blocks), Label: "Pool of " + itoa(blocks) + " blocks", Action: action.SetPlaygroundPool{Blocks: blocks}})
	}
	return ui.Div("",
		ui.Div("caption short", ui.ID("caption"),
			ui.P("", cmp.Or(story, "Send a prompt, and then send it again: the second one finds its blocks in the cache.")),
			ui.P("muted number", words.Count(totals.CachedPromptTokens)+" of "+words.Plural(totals.PromptTokens, "prompt token")+
				" came from the cache · "+words.Plural(totals.Evictions, "block")+" evicted · "+words.Plural(totals.Preemptions, "preemption"), ui.ID("totals")),
		),
		ui.Tag("form", "controls", ui.Does(action.SendPrompt{}),
			ui.Field("prompt", c.Playground.Prompt, action.TypePrompt{}, ui.Label("Prompt"), ui.Attr("maxlength", "160")),
			ui.Submit("Send"), ui.Button("", "Send twice", action.SendPrompt{Twice: true}), ui.Button("", "Send a burst", action.SendBurst{}),
			ui.Select("Pool size; a change replays what you sent", itoa(c.Playground.Blocks), sizes...),
			renderPlayButton(c), ui.Button("", "Clear", action.OpenPlayground{}),
		),
	)
}
