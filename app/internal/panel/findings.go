package panel

import (
	"cmp"
	"fmt"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "findings", Title: "Findings", New: func() Panel { return new(findings) }})
}

const slowestFirst = "-ttft_s"

// findings is what the inspector shows when nothing is selected: the slowest requests, what went wrong, and the figures.
type findings struct {
	rangeDigest
	slowest library.Query[analysis.TableQuery, analysis.Table]
}

func (p *findings) Update(c *Context) {
	p.slowest.Ask(c.Asker, work.Requests, slowestQuery(c), c.Recording)
	p.rangeDigest.Update(c)
}

func slowestQuery(c *Context) analysis.TableQuery {
	const mostShown = 5 // a low window has room for fewer, and the style sheet hides the others
	return analysis.TableQuery{Range: c.Within(), Sort: slowestFirst[1:], Descending: true, Limit: mostShown, Glances: true}
}

func (*findings) Depends(c *Context) any { return [...]any{c.trialsVersion(), fmt.Sprint(c.Unfolded)} }

func (p *findings) Render(c *Context) ui.Part {
	digest := p.digest.Value
	if digest == nil || p.slowest.Value == nil {
		return ui.P("muted", onTheWay)
	}
	inRange := p.digest.Args != analysis.Range{}
	return ui.Group{
		ui.Div("subject", ui.H2("", words.Plural(digest.Summary.Requests, "request")), ui.Span("muted clip grow", p.scope(c)),
			ui.If(inRange, ui.Link("Show all", action.SelectRange{}))),
		renderReach(c),
		ui.Div("scroll sections", ui.Focusable, renderSlowRequests(c, rowsOf(p.slowest.Value)), renderAdvice(c, digest.Findings), renderSummary(c, &digest.Summary, nil, true)),
	}
}

func (p *findings) scope(c *Context) string {
	return describeCounted(c, p.digest.Args, "recording", c.Recording)
}

func describeLatency(d *analysis.Distribution) string {
	return d.P50.Format(analysis.UnitSeconds) + " / " + d.P99.Format(analysis.UnitSeconds)
}

func renderSlowRequests(c *Context, t *tableRows) ui.Part {
	var rows ui.Group
	for i := range t.rows {
		if r, g := &t.rows[i], t.rows[i].glance; r.TTFT.Known() {
			rows = append(rows, ui.Button("slow", "", r.goTo(),
				ui.Span("clip name-link", cmp.Or(r.FullName, r.Name)), ui.B("number", r.TTFT.Format(analysis.UnitSeconds)),
				ui.Span("muted clip", g.Mostly), glanceBar(g, float64(t.rows[0].TTFT))))
		}
	}
	return ui.If(len(rows) > 0, ui.Div("",
		ui.Div("heading", ui.H3("clip", "Slowest to their first token"), ui.Link("Worst TTFTs in the table", action.SortTable{By: slowestFirst})),
		ui.Div("", ui.ID("slow-requests"), rows), ui.P("muted", describeEarlier(c, t.rows[:len(rows)]), ui.ID("slow-note"))))
}

func classShares(sum *analysis.Summary) []ui.Share {
	shares := make([]ui.Share, len(sum.PromptClasses))
	for i, class := range sum.PromptClasses {
		shares[i] = ui.Share{Class: string(class.Class), Size: float64(class.Tokens)}
	}
	return shares
}

// renderSummary shows the figures, with one more if that is not nil, and perhaps the classes of the prompts' tokens.
func renderSummary(c *Context, sum *analysis.Summary, more ui.Part, withClasses bool) ui.Group {
	_, noHitCount := sum.LeftOut()
	classes := ui.Group{
		ui.Bar("slim", float64(sum.PromptTokens), classShares(sum)...),
		ui.Div("legend", ui.Each(sum.PromptClasses, func(_ int, class *analysis.ClassShare) ui.Part {
			return ui.Key(string(class.Class), class.Label+" "+class.Share.Format(analysis.UnitShare))
		})),
	}
	return ui.Group{
		ui.Div("", ui.H3("", "Latency, p50 / p99, timed by the "+sum.TTFT.TimedBy),
			ui.Tag("dl", "figures", ui.ID("summary"),
				ui.Figure("TTFT", describeLatency(&sum.TTFT)), ui.Figure("TPOT", describeLatency(&sum.TPOT)), ui.Figure("End to end", describeLatency(&sum.E2E)),
				ui.Figure("Requests", words.Count(sum.Requests)), ui.Figure("Output", sum.TokenThroughput.Format(analysis.UnitCount)+" tokens/s"),
				ui.Figure("Preemptions", sum.Preemptions.Format(analysis.UnitCount)), more,
			),
			ui.P("muted", describeNotEnded(c, sum))),
		ui.Div("", ui.H3("", "Prompt tokens reused"),
			ui.Tag("dl", "figures",
				ui.Figure("At first admission", sum.HitRate.Format(analysis.UnitShare)),
				ui.Figure("By the engine's counter", sum.EngineHitRate.Format(analysis.UnitShare)),
				ui.Figure("With an unlimited cache", sum.IdealHitRate.Format(analysis.UnitShare)),
			),
			ui.P("muted", noHitCount),
			when(withClasses, classes),
			ui.P("", sum.DescribeResets())),
		renderFeatures(sum),
		ui.Paragraphs("muted", sum.Caveats),
	}
}
