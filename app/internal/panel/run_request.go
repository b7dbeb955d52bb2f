package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "other-request", Title: "The request", New: func() Panel { return new(otherRequest) }})
}

// renderElsewhere says what another replica had of a request's prompt, and leads there. It comes first if there was any.
func renderElsewhere(c *Context, d *analysis.RunDetail) ui.Part {
	holder := d.Elsewhere.Holder
	if holder == nil {
		return ui.P("muted wrap", d.Elsewhere.Text, ui.ID("elsewhere"))
	}
	there := action.ShowMoment{Ref: c.Run().Files[holder.File].Ref, Time: slide.BeforeLookup(holder.Time)}
	return ui.Div("elsewhere", ui.P("answer", d.Elsewhere.Text, ui.ID("elsewhere")), ui.Div("ways",
		ui.Link("Open "+holder.Engine+" at that moment", there),
		ui.Link("See all replicas then", action.ShowMoment{Time: slide.BeforeLookup(holder.Time)})))
}

// otherRequest is what the inspector shows of a selected request that went to another replica than the one on screen.
type otherRequest struct{ selection pane.Selection }

func (p *otherRequest) Update(c *Context) { p.selection.Update(&c.Context) }

func (*otherRequest) Depends(c *Context) any {
	return [...]any{c.Run(), c.View.Other, c.View.OtherReq, c.ShowsFleet()}
}

func (p *otherRequest) Render(c *Context) ui.Part {
	d, answered := p.selection.Detail(&c.Context)
	if d == nil {
		return ui.Group{ui.Div("subject", ui.H2("", "Request")), ui.P("muted", either(answered && c.Run().Done(), "The run has no such request.", onTheWay))}
	}
	own := c.Run().Files[d.File].Ref
	story, whole := renderStory(c, d)
	return ui.Group{
		ui.Div("subject", ui.H2("clip", d.Name), renderSentTo(d)),
		renderReach(c),
		ui.Div("scroll sections", ui.Focusable, renderElsewhere(c, d), ui.If(story != nil, story),
			ui.Div("", ui.If(!whole, ui.P("wrap", d.Answer.Text, ui.ID("answer"))), ui.Link("Open it on "+d.Engine, action.OpenReplica{Ref: own})),
			ui.If(len(d.Prompt) > 0, renderPrompt(&d.Detail, own)), renderProperties(&d.Detail)),
	}
}

func renderSentTo(d *analysis.RunDetail) ui.Node {
	return ui.Span("muted wrap grow", "sent to "+d.Engine, ui.ID("sent-to"))
}
