package panel

import (
	"fmt"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "run-findings", Title: "Findings", New: func() Panel { return new(runFindings) }})
	register(Spec{Name: "replica-figures", Title: "The replicas' figures", New: func() Panel { return new(replicaFigures) }})
}

// runDigest is the summary and findings of the run in the selected range. A panel that embeds it keeps it up to date.
type runDigest struct {
	digest library.Query[analysis.Range, *work.RunDigest]
}

func (p *runDigest) Update(c *Context) {
	if run := c.Run(); run != nil {
		p.digest.Ask(c.Asker, pane.RunDigestMethod(run), c.Within(), run.Files...)
	}
}

// known returns nil until the worker has answered about the run that is open.
func (p *runDigest) known(c *Context) *work.RunDigest {
	if run := c.Run(); run == nil || p.digest.Value == nil || !p.digest.IsAbout(run.Files...) {
		return nil
	}
	return *p.digest.Value
}

// runFindings is what the inspector shows of a run when nothing is selected: where its prompts' tokens went, what went
// wrong, the slowest requests and the figures.
type runFindings struct {
	runDigest
	slowest library.Query[analysis.TableQuery, analysis.RunTable]
}

func (p *runFindings) Update(c *Context) {
	p.runDigest.Update(c)
	if digest := p.known(c); digest != nil && p.digest.Args == c.Within() && len(digest.Findings) > 0 {
		c.tryAdvice()
	}
	if run := c.Run(); run != nil {
		p.slowest.Ask(c.Asker, work.RunRequests, slowestQuery(c), run.Files...)
	}
}

func (*runFindings) Depends(c *Context) any {
	return [...]any{c.Run(), c.trialsVersion(), fmt.Sprint(c.Unfolded)}
}

func (p *runFindings) scope(c *Context) string {
	return describeCounted(c, p.digest.Args, "run", c.Run().Files...)
}

func (p *runFindings) Render(c *Context) ui.Part {
	digest := p.known(c)
	if digest == nil || p.slowest.Value == nil || !p.slowest.IsAbout(c.Run().Files...) {
		return ui.P("muted", onTheWay)
	}
	sum, inRange := &digest.Summary, p.digest.Args != analysis.Range{}
	return ui.Group{
		ui.Div("subject", ui.H2("", words.Plural(sum.Requests, "request")), ui.Span("muted clip grow", p.scope(c)),
			ui.If(inRange, ui.Link("Show all", action.SelectRange{}))),
		renderReach(c),
		ui.Div("scroll sections", ui.Focusable,
			ui.If(!c.isPartial(), renderRunTokens(sum, inRange)), renderAdvice(c, digest.Findings), renderSlowRequests(c, rowsOfRun(c.Run(), p.slowest.Value)),
			renderSummary(c, &sum.Summary, ui.Figure("Busiest replica’s share", either(c.isPartial(), notYet, sum.BusiestShare.Format(analysis.UnitShare))), false)),
	}
}

// renderRunTokens is the bar of all prompt tokens, and why some caches cannot be compared.
func renderRunTokens(sum *analysis.RunSummary, inRange bool) ui.Node {
	var lines ui.Group
	for _, class := range sum.PromptClasses {
		lines = append(lines, renderReason(string(class.Class), class.Share.Format(analysis.UnitShare), ui.Span("muted", slide.RunClassLabel(&class))))
	}
	if doubt := slide.ElsewhereDoubt(sum); doubt != "" {
		lines = append(lines, ui.P("muted", doubt))
	}
	return ui.Div("", ui.ID("run-tokens"), ui.H3("", "All prompt tokens of the "+either(inRange, "range", "run")),
		ui.Bar("", float64(sum.PromptTokens), classShares(&sum.Summary)...), lines,
		ui.Each(sum.Apart, func(_ int, apart *analysis.Apart) ui.Part {
			return ui.P("warning wrap apart", "Caches cannot be compared: "+apart.Why+" "+apart.Mend)
		}))
}

// replicaFigures is a table with a row for each engine.
type replicaFigures struct{ runDigest }

func (*replicaFigures) Depends(c *Context) any { return c.Run() }

func (p *replicaFigures) Render(c *Context) ui.Part {
	digest := p.known(c)
	if digest == nil {
		return ui.P("muted", onTheWay)
	}
	if c.isPartial() { // their files have been read to different times
		return ui.P("muted", "The replicas are compared once all their files have been read.")
	}
	headings := []string{"Replica", "Requests", "Share", "Hit rate", "Tokens cached elsewhere", "TTFT p50 / p99", "TPOT p50 / p99", "Preemptions"}
	rows := ui.Each(digest.Summary.Engines, func(_ int, e *analysis.EngineSummary) ui.Part {
		return ui.Row(ui.Link("", action.OpenEngine{Rank: e.Rank}, ui.Title(e.Name), ui.KeepEnd(e.Name)),
			ui.Text(words.Count(e.Requests)), ui.Text(e.Share.Format(analysis.UnitShare)), ui.Text(e.HitRate.Format(analysis.UnitShare)),
			ui.Text(e.ElsewhereTokens.Format(analysis.UnitCount)), ui.Text(describeLatency(&e.TTFT)), ui.Text(describeLatency(&e.TPOT)),
			ui.Text(e.Preemptions.Format(analysis.UnitCount)))
	})
	return ui.Div("scroll", ui.ID("replica-figures"), ui.Focusable, ui.Table("", headings, rows))
}
