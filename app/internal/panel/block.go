package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "block", Title: "The block", New: func() Panel { return new(block) }})
}

// block is what the inspector shows of the selected block.
type block struct {
	selectedRequest // only for its name, since it may have ended
	life            library.Query[work.BlockAt, analysis.BlockLife]
}

func (p *block) Update(c *Context) {
	p.selectedRequest.Update(c)
	if b := c.View.Block; b != view.None && b < len(c.Recording.State().Pool.Refs) {
		p.life.Ask(c.Asker, work.Block, work.BlockAt{Block: int32(c.View.Block), Time: c.SampleTime(0.5)}, c.Recording)
	}
}

func (p *block) Render(c *Context) ui.Part {
	st, b := c.Recording.State(), c.View.Block
	if b >= len(st.Pool.Refs) {
		return ui.Group{ui.Div("subject", ui.H2("", "Block "+itoa(b))), ui.P("muted", "The recording has no such block.")}
	}
	var toRequest ui.Part
	if d, _ := p.detail(c); d != nil {
		toRequest = ui.Link("Show "+d.Name, action.SelectRequest(d.Req))
	}
	return ui.Group{
		ui.Div("subject", ui.H2("grow", "Block "+itoa(b)), toRequest),
		renderReach(c),
		ui.Div("scroll sections", ui.Focusable, ui.Subject(itoa(b)),
			ui.Div("", ui.P("answer", pane.BlockState(&st.Pool, b), ui.ID("status")), renderOwners(st, int32(b))),
			p.renderLives(c),
		),
	}
}

func renderOwners(st *state.State, b int32) ui.Node {
	const mostShown = 6
	owners := paint.Owners(st, b)
	return ui.Div("", ui.ID("owners"),
		ui.Each(owners[:min(len(owners), mostShown)], func(_ int, r **state.Request) ui.Part {
			return ui.P("", "", ui.Link(paint.Name(*r), action.SelectRequest((*r).Req)),
				ui.Span("muted", describePlace(st, *r, b)))
		}),
		ui.If(len(owners) > mostShown, ui.P("muted", "and "+words.Count(len(owners)-mostShown)+" more")))
}

func (p *block) renderLives(c *Context) ui.Part {
	life := p.life.Value
	switch {
	case life == nil || int(life.Block) != c.View.Block || (len(life.Events) == 0 && c.isPartial()):
		return ui.P("muted", onTheWay)
	case len(life.Events) == 0:
		return ui.P("muted", "The recording shows no use of this block.")
	case life.Earlier != nil:
		return ui.Div("lives", ui.ID("block-life"), renderLife(c, "The contents that it has just lost", life.Earlier), renderLife(c, "Its new contents", life))
	}
	return ui.Div("lives", ui.ID("block-life"), renderLife(c, either(life.Past > 0, "The life of its contents", "Its first contents, later on"), life))
}

func renderLife(c *Context, title string, life *analysis.BlockLife) ui.Node {
	now := c.Recording.Player.Time
	return ui.Div("life", ui.H3("", title),
		ui.Each(life.Events, func(i int, e *analysis.BlockEvent) ui.Part {
			entry := renderEntry(e.Link, e.Kind+when(e.Time > now, " future"), e.Text)
			if i == 0 && life.Skipped > 0 {
				return ui.Group{entry, ui.P("muted small", words.Plural(life.Skipped, "event")+" left out")}
			}
			return entry
		}),
		ui.P("muted small", when(life.More, "Some later events are left out.")),
	)
}
