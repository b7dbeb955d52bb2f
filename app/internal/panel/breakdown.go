package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "breakdown", Title: "Breakdown", Place: Tab, Order: 25, New: func() Panel { return new(breakdown) }})
}

// breakdown has the selected range's figures by LoRA adapter, cache salt or priority.
type breakdown struct {
	ofFile, ofRun library.Query[analysis.Range, []analysis.Breakdown]
}

func (p *breakdown) Update(c *Context) {
	if c.ShowsFleet() {
		p.ofRun.Ask(c.Asker, work.RunBreakdowns, c.Within(), c.Run().Files...)
	} else {
		p.ofFile.Ask(c.Asker, work.Breakdowns, c.Within(), c.Recording)
	}
}

func (*breakdown) Depends(c *Context) any {
	return [...]any{c.View.By, c.View.HasRange(), c.Recording, c.Run(), c.ShowsFleet()}
}

// answer returns the latest breakdowns, and the one to show if there is any. known is false until they have come.
func (p *breakdown) answer(c *Context) (all []analysis.Breakdown, shown *analysis.Breakdown, known bool) {
	query, about := &p.ofFile, []*library.Recording{c.Recording}
	if c.ShowsFleet() {
		query, about = &p.ofRun, c.Run().Files
	}
	if query.Value == nil || !query.IsAbout(about...) {
		return nil, nil, false
	}
	if all = *query.Value; len(all) > 0 {
		shown = &all[max(slices.IndexFunc(all, func(b analysis.Breakdown) bool { return b.By == c.View.By }), 0)]
	}
	return all, shown, true
}

func describeNoBreakdown(c *Context) string {
	return "The requests" + when(c.isPartial(), " so far") + when(c.View.HasRange(), " of the selected range") + " are not known to differ in LoRA adapter, cache salt or priority. "
}

func (p *breakdown) Render(c *Context) ui.Part {
	all, shown, known := p.answer(c)
	inRange := c.View.HasRange()
	if !known {
		return ui.P("muted", onTheWay)
	} else if shown == nil {
		return ui.P("muted wrap", describeNoBreakdown(c), ui.ID("breakdown-note"), ui.If(inRange, ui.Link("Clear the range", action.SelectRange{})))
	}
	return ui.Group{
		ui.Div("tools toolbar", ui.Each(all, func(_ int, b *analysis.Breakdown) ui.Part {
			return ui.Button("toggle", "By "+b.Label, action.BreakDown{By: b.By}, ui.Pressed(b == shown))
		})),
		ui.Div("scroll", ui.Subject(shown.By), ui.P("warning wrap", shown.Caveat, ui.ID("breakdown-note")), renderGroups(shown, inRange)),
	}
}

func renderGroups(b *analysis.Breakdown, inRange bool) ui.Node {
	headings := []string{
		"By " + b.Label + when(inRange, ", in the range"), "Requests", "Share", "TTFT p50 / p99", "TTFT is mostly", "TPOT p50 / p99", "ITL p50 / p99",
		"Hit rate", "Preemptions",
	}
	return ui.Table("breakdown", headings, ui.Each(b.Groups, func(_ int, g *analysis.Group) ui.Part {
		mostly := "unknown"
		if g.MainCause != nil {
			mostly = g.MainCause.Label
		}
		requests := action.ListRequests{Search: g.Search}
		return ui.Row(ui.Link(g.Label, requests, ui.Title("List the requests of "+g.Label)),
			ui.Text(words.Count(g.Requests)), ui.Text(g.Share.Format(analysis.UnitShare)), ui.Text(describeLatency(&g.TTFT)), ui.Span("muted", mostly),
			ui.Text(describeLatency(&g.TPOT)), ui.Text(describeLatency(&g.ITL)), ui.Text(g.HitRate.Format(analysis.UnitShare)), ui.Text(words.Count(g.Preemptions)))
	}))
}
