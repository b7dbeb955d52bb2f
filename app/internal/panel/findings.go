package panel

import (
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

// findings is what the inspector shows when nothing is selected.
type findings struct {
	digest library.Query[analysis.Range, work.Digest]
}

func (p *findings) Update(c *Context) {
	p.digest.Ask(c.Asker, work.Summary, c.Within(), c.Recording)
	if digest := p.digest.Exact(); digest != nil && len(digest.Findings) > 0 {
		c.Library.Try(c.Recording, c.Within())
	}
}

func (p *findings) Render(c *Context) ui.Part {
	scope := either(c.View.HasRange(), "in the selected range", "in the whole recording")
	heading := ui.Div("heading", ui.H2("", "Findings"), ui.Span("muted clip", either(c.Recording.Done, scope, "so far")))
	digest := p.digest.Value
	if digest == nil {
		return ui.Group{heading, ui.P("muted", onTheWay)}
	}
	return ui.Group{heading, ui.Div("scroll", ui.Focusable, ui.Div("", ui.ID("findings"), renderAdvice(c, digest.Findings)), renderSummary(&digest.Summary))}
}

func renderSummary(sum *analysis.Summary) ui.Group {
	notEnded, noHitCount := sum.LeftOut()
	latency := func(d *analysis.Distribution) string { return d.P50.Format("s") + " / " + d.P99.Format("s") }
	shares := make([]ui.Share, len(sum.PromptClasses))
	for i, class := range sum.PromptClasses {
		shares[i] = ui.Share{Class: string(class.Class), Size: float64(class.Tokens)}
	}
	return ui.Group{
		ui.Div("heading", ui.H3("grow", "Latency, p50 / p99, timed by the "+sum.TTFT.TimedBy), ui.Link("Worst TTFTs", action.SortTable{By: "-ttft_s"})),
		ui.Tag("dl", "figures", ui.ID("summary"),
			ui.Figure("TTFT", latency(&sum.TTFT)), ui.Figure("TPOT", latency(&sum.TPOT)), ui.Figure("End to end", latency(&sum.E2E)),
			ui.Figure("Requests", words.Count(sum.Requests)), ui.Figure("Output", sum.TokenThroughput.Format(analysis.UnitCount)+" tokens/s"),
			ui.Figure("Preemptions", sum.Preemptions.Format(analysis.UnitCount)),
		),
		ui.P("muted", notEnded),
		ui.H3("", "Prompt tokens reused"),
		ui.Tag("dl", "figures",
			ui.Figure("At first admission", sum.HitRate.Format(analysis.UnitShare)),
			ui.Figure("By the engine's counter", sum.EngineHitRate.Format(analysis.UnitShare)),
			ui.Figure("With an unlimited cache", sum.IdealHitRate.Format(analysis.UnitShare)),
		),
		ui.P("muted", noHitCount),
		ui.Bar("", float64(sum.PromptTokens), shares...),
		ui.Div("legend", ui.Each(sum.PromptClasses, func(_ int, class *analysis.ClassShare) ui.Part {
			return ui.Key(string(class.Class), class.Label+" "+class.Share.Format(analysis.UnitShare))
		})),
		ui.P("", sum.DescribeResets()),
		ui.Paragraphs("muted", sum.Caveats),
	}
}
