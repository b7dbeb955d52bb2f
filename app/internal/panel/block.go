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
	life library.Query[work.BlockAt, analysis.BlockLife]
}

func (p *block) Update(c *Context) {
	if c.View.Block != view.None {
		p.life.Ask(c.Asker, work.Block, work.BlockAt{Block: int32(c.View.Block), Time: c.SampleTime(0.5)}, c.Recording)
	}
}

func (p *block) Render(c *Context) ui.Part {
	const mostOwners = 12
	st, b := c.Recording.State(), c.View.Block
	owners := paint.Owners(st, int32(b))
	return ui.Group{
		ui.Div("heading", ui.H2("grow", "Block "+itoa(b)),
			ui.If(c.View.Req != 0, ui.Link("Show "+nameOf(st, c.View.Req), action.SelectRequest(c.View.Req)))),
		ui.Div("scroll", ui.Focusable,
			ui.P("", pane.BlockState(&st.Pool, b), ui.ID("status")),
			ui.Div("", ui.ID("owners"), ui.Each(owners[:min(len(owners), mostOwners)], func(_ int, r **state.Request) ui.Part {
				return ui.P("", "", ui.Link(paint.Name(*r), action.SelectRequest((*r).Req)),
					ui.Span("muted", " has it at place "+words.Count(paint.Position(*r, int32(b)))+" of its table"))
			}), ui.If(len(owners) > mostOwners, ui.P("muted", "and "+words.Count(len(owners)-mostOwners)+" more"))),
			p.renderLives(c),
		),
	}
}

func (p *block) renderLives(c *Context) ui.Part {
	life := p.life.Value
	if life == nil || int(life.Block) != c.View.Block || len(life.Events) == 0 {
		return nil
	}
	var earlier ui.Part
	if life.Earlier != nil {
		earlier = renderLife(c, "The contents that it has just lost", life.Earlier)
	}
	return ui.Div("", ui.ID("block-life"), earlier, renderLife(c, "The life of its contents", life))
}

func renderLife(c *Context, title string, life *analysis.BlockLife) ui.Node {
	return ui.Div("", ui.H3("", title),
		ui.Each(life.Events, func(i int, e *analysis.BlockEvent) ui.Part {
			return renderEntry(e.Link, e.Kind, e.Text, i >= life.Past || e.Time > c.Recording.Player.Time)
		}),
		ui.P("muted", when(life.Skipped > 0, words.Plural(life.Skipped, "event")+" after the first left out. ")+when(life.More, "More follow.")),
	)
}
