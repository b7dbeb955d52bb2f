package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// linkHoldsPrompts is said wherever a link to the playground is offered.
const linkHoldsPrompts = "The link holds the text that you have typed and sent, for anyone who has it to read."

const tick ui.Icon = "M9.5 16.2L5.3 12l-1.8 1.8 6 6L21 8.3l-1.8-1.8z"

func init() {
	register(Spec{Name: "playground", Title: "The playground", New: func() Panel { return new(playground) }})
	register(Spec{Name: model.StoryDialog, Title: "Goals and story", Place: Dialog, New: func() Panel { return new(wholeStory) }})
}

// narrator keeps the playground's story up to date for a panel that embeds it.
type narrator struct {
	told library.Query[struct{}, story.Story]
}

func (n *narrator) Update(c *Context) { n.told.Ask(c.Asker, work.Story, struct{}{}, c.Recording) }

// soFar returns the story up to the playhead.
func (n *narrator) soFar(c *Context) story.Story {
	if n.told.Value == nil {
		return nil
	}
	return n.told.Value.Until(c.Recording.Player.Time)
}

// playground is what goes under the stage's picture: the narration, the goals, and the controls that send prompts.
type playground struct{ narrator }

func (p *playground) Render(c *Context) ui.Part {
	told := p.soFar(c)
	lines := [2]string{when(p.told.Value != nil, "Nothing has started yet.")}
	latest := told.Latest(c.Recording.Player.Time)
	for i := range latest[:min(len(latest), len(lines))] {
		lines[i] = latest[i].Text
	}
	totals, toCome := &c.Recording.State().Totals, c.PromptsToCome()
	return ui.Div("playground",
		ui.Div("playground-story",
			ui.P("playground-now", lines[0], ui.ID("caption"), ui.Attr("aria-live", "polite"), ui.Attr("aria-atomic", "true"), ui.Focusable),
			ui.P("playground-before muted", lines[1]),
			ui.P("muted number", itoa(len(c.Playground.Sent))+" of "+itoa(model.MostPrompts)+" prompts sent"+when(toCome > 0, " · "+itoa(toCome)+" to come"), ui.ID("sent"),
				wide(" · This page's link holds the text that you type")),
			ui.P("hidden", words.Count(totals.CachedPromptTokens)+" of "+words.Plural(totals.PromptTokens, "token")+" hit · "+ // as the picture shows
				words.Plural(totals.Evictions, "eviction")+" · "+words.Plural(totals.Preemptions, "preemption"), ui.ID("totals")),
		),
		renderGoalButton(told),
		c.Steady("prompt", func() ui.Node { return renderPromptForm(c) }),
		c.Steady("engine", func() ui.Node { return renderEngineControls(c) }),
	)
}

// renderGoalButton lists the goals. On a phone the style sheet keeps only the next one, and the dialog has the rest.
func renderGoalButton(told story.Story) ui.Node {
	goals, reached := renderGoals(told)
	all := len(story.Goals)
	return ui.Div("playground-goals",
		ui.Button("", "", action.ShowDialog{Name: model.StoryDialog}, ui.Title("Goals, surprises to try, and the whole story"),
			ui.Span("playground-score", itoa(reached)+" of "+itoa(all), ui.Span("muted", " goals")), goals,
			ui.If(reached == all, ui.Span("playground-goal next last", "", ui.B("", "All done."), ui.Span("muted", "There are surprises to try here."))),
			ui.Forward),
		ui.P("hidden", when(reached > 0, itoa(reached)+" of "+itoa(all)+" goals reached"), ui.Attr("role", "status"), ui.ID("score")),
	)
}

func renderGoals(told story.Story) (list ui.Node, reached int) {
	foundNext := false
	list = ui.Span("playground-list", "", ui.Each(story.Goals, func(_ int, g *story.Goal) ui.Part {
		done := told.Reaches(g)
		class := either(done, "done", when(!foundNext, "next"))
		if foundNext = foundNext || !done; done {
			reached++
		}
		return ui.Span("playground-goal "+class, "", tick, ui.B("", g.Title), ui.Span("hidden", when(done, "(done)")), ui.Span("muted", g.Hint))
	}))
	return list, reached
}

// wide is words that a phone has no room for.
func wide(text string) ui.Node { return ui.Span("playground-wide", text) }

func renderPromptForm(c *Context) ui.Node {
	return ui.Tag("form", "playground-form", ui.Does(action.SendPrompt{}),
		ui.Field("prompt", c.Playground.Prompt, action.TypePrompt{}, ui.Label("Prompt"), ui.Attr("placeholder", "Type a prompt"),
			ui.Attr("maxlength", itoa(model.LongestPrompt)), ui.Attr("enterkeyhint", "send")),
		ui.Submit("Send"),
		ui.Button("", "", action.SendPrompt{Twice: true}, ui.Label("Send twice"), ui.Span("", "", wide("Send "), ui.Text("twice"))),
		ui.Button("", "", action.SendBurst{}, ui.Label("Send a burst"), ui.Span("", "", wide("Send a "), ui.Text("burst"))),
	)
}

func renderEngineControls(c *Context) ui.Node {
	var sizes []ui.Option
	for _, blocks := range model.PlaygroundPools {
		sizes = append(sizes, ui.Option{Value: itoa(blocks), Label: itoa(blocks) + " blocks", Action: action.SetPlaygroundPool{Blocks: blocks}})
	}
	return ui.Div("playground-engine",
		renderPlaying(c),
		ui.Select("Pool size; a change shows this moment as it would have been", itoa(c.Playground.Blocks), sizes...),
		ui.Button("playground-clear", "Start over", action.ClearPlayground{}),
	)
}

// surprises are pairs of prompts whose second gets fewer hits than one might expect.
var surprises = []struct {
	title string
	action.SendPair
}{
	{"“How are you?”, twice", action.SendPair{First: "How are you?", Second: "How are you?"}},
	{"Another first word", action.SendPair{First: "Please tell me a story about a cat.", Second: "Now tell me a story about a cat."}},
	{"Exactly two blocks, twice", action.SendPair{First: "Name a river that runs through Spain.", Second: "Name a river that runs through Spain."}},
}

// wholeStory is the dialog with every goal, and every line so far.
type wholeStory struct{ narrator }

func (w *wholeStory) Render(c *Context) ui.Part {
	told := w.soFar(c)
	goals, _ := renderGoals(told)
	var tries ui.Group
	for _, s := range surprises {
		tries = append(tries, ui.Button("", s.title, s.SendPair))
	}
	return ui.Div("stack playground-dialog",
		goals,
		ui.H3("", "Surprises to try"), ui.Div("toolbar", tries),
		ui.Div("toolbar",
			ui.P("muted grow", itoa(len(c.Playground.Sent))+" of at most "+words.Plural(model.MostPrompts, "prompt")+" sent. This page's address is a link to them. "+linkHoldsPrompts),
			ui.Button("", "Start over", action.ClearPlayground{})),
		ui.H3("", "The story so far"),
		ui.Div("events", ui.ID("story"), ui.Each(told, func(_ int, l *story.Line) ui.Part {
			goThere := action.FromMenu{Action: action.Encode(action.Go{Link: analysis.Link{Time: l.Time, Req: l.Req}})}
			return ui.Button("entry", "", goThere, ui.Span("muted number", words.Clock(l.Time, 1)), ui.Span("", l.Text))
		})),
	)
}
