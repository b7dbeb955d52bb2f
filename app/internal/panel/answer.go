package panel

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "answer", Title: "The request's causes", New: func() Panel { return new(answer) }})
}

// answer says why the selected request was slow, and what became of its prompt. None of it depends on the playhead.
type answer struct{ selectedRequest }

func (*answer) Depends(c *Context) any { return [...]any{c.Recording, c.Run(), c.View.Req} }

func (p *answer) Render(c *Context) ui.Part {
	d, _ := p.detail(c)
	if d == nil {
		return ui.P("muted", "Its analysis is on the way.")
	}
	causes := d.Answer.Causes
	var before, after ui.Part // what another replica had comes first, since that is what a router could have changed
	inRun, _ := p.runDetail(c)
	if inRun != nil && inRun.Elsewhere.Holder != nil {
		before = renderElsewhere(c, inRun)
	} else if inRun != nil {
		after = renderElsewhere(c, inRun)
	}
	story, whole := renderStory(c, inRun)
	return ui.Group{
		ui.If(before != nil, before), ui.If(story != nil, story),
		ui.If(!whole, ui.Div("", ui.P("answer", d.Answer.Text, ui.ID("answer")), ui.If(len(causes) > 0, causeBar(d.Answer.Seconds, causes)),
			ui.Div("", ui.ID("causes"), ui.Each(causes, func(_ int, part *analysis.Part) ui.Part {
				if part.Cause == analysis.CauseSmaller { // they have no one moment to go to
					return renderReason(string(part.Cause), words.Duration(part.Seconds), ui.Span("muted", strings.Join(d.Answer.Gathered, ", ")))
				}
				return renderCause(part)
			})))),
		ui.If(len(d.Prompt) > 0, renderPrompt(d, "")),
		ui.If(after != nil, after),
	}
}

func causeBar(seconds float64, parts []analysis.Part) ui.Node {
	shares := make([]ui.Share, len(parts))
	for i, part := range parts {
		shares[i] = ui.Share{Class: string(part.Cause), Size: part.Seconds}
	}
	return ui.Bar("", seconds, shares...)
}

func renderCause(part *analysis.Part, more ...ui.Part) ui.Node {
	link := ui.Link(part.Text, action.Go{Link: part.Link}, ui.Title("Go to "+words.Clock(part.Link.Time, 2)))
	return renderReason(string(part.Cause), words.Duration(part.Seconds), link, ui.Group(more))
}

// renderPrompt splits a prompt by class. in is the ref of the request's file, or "" if that is the current one.
func renderPrompt(d *analysis.Detail, in string) ui.Node {
	shares := make([]ui.Share, len(d.Prompt))
	for i, t := range d.Prompt {
		shares[i] = ui.Share{Class: string(t.Class), Size: float64(t.Tokens)}
	}
	return ui.Div("", ui.ID("prompt"), ui.H3("", slide.PromptTitle(d)), ui.Bar("slim", float64(d.PromptTokens), shares...),
		ui.Each(d.Prompt, func(_ int, t *analysis.Tokens) ui.Part {
			text := ui.Span("muted", t.Text)
			switch {
			case t.Link != nil && t.Class == analysis.ClassEvicted:
				text = ui.Link(t.Text, action.Go{Link: *t.Link, In: in}, ui.Title("Go to the eviction"))
			case t.Link != nil && t.Party != nil:
				text = ui.Link(t.Text, action.Go{Link: *t.Link, In: in}, ui.Title("Go to "+t.Party.Name))
			}
			return renderReason(string(t.Class), words.Count(t.Tokens), text)
		}))
}

// renderReason is a line under a bar: the colour of one of its parts, the size, and what that went to.
func renderReason(class, size string, text ...ui.Part) ui.Node {
	return ui.Div("reason", ui.Key(class, ""), ui.Span("number", size), ui.Div("", text...))
}
