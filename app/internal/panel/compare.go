package panel

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "compare", Title: "The comparison", New: plain(renderCompare)})
	register(Spec{Name: "side", Title: "This side", New: func() Panel { return new(side) }})
	register(Spec{Name: "contrast", Title: "Figures", New: func() Panel { return new(contrast) }})
}

func renderCompare(c *Context) ui.Part {
	return ui.Div("workbench compare",
		c.Show("header"),
		ui.Tag("main", "panels",
			ui.Div("panel", ui.Div("heading", renderTransport(c), renderTimelineLegend(c))),
			ui.Div("sides", ui.Each(c.Shown(), func(i int, _ **library.Recording) ui.Part { return c.ShowFor(i, "side") })),
			ui.Div("lower", ui.ID("comparison"), c.Show("contrast")),
		),
	)
}

// side is one of the recordings that are compared, at the playhead.
type side struct {
	timeline pane.Timeline
	pool     pane.Pool
	budget   pane.Budget
}

func (s *side) Render(c *Context) ui.Part {
	r := c.Recording
	st, h := r.State(), r.Header()
	title := either(library.OneRun(c.Recordings), "Rank "+itoa(h.Rank), string(rune('A'+c.Side()))+" · "+r.Name)
	now := ui.Part(ui.P("muted grow", "The pool was not seen."))
	if len(st.Pool.Refs) > 0 {
		now = ui.Group{
			c.Picture("pool", &s.pool, describePool(&st.Pool)),
			c.Picture("budget", &s.budget, words.Plural(paint.StepTokens(paint.CurrentStep(st)), "token")+" in this step"),
			ui.P("muted number", words.Count(len(st.Running))+" running · "+words.Count(len(st.Waiting))+" waiting · hit rate "+
				words.Percent(float64(st.Totals.CachedPromptTokens), float64(st.Totals.PromptTokens))+" · "+words.Plural(st.Totals.Preemptions, "preemption")),
		}
	}
	return ui.Tag("section", "panel", ui.Label(title),
		ui.Div("heading", ui.H2("clip", title), badge(h), ui.Span("muted clip grow engine", describeEngine(h))),
		renderTimeline(c, &s.timeline), now, renderNotes(r, true),
	)
}

// contrast is the figures of the recordings that are compared.
type contrast struct {
	figures library.Query[analysis.Range, work.Contrast]
}

func (p *contrast) Update(c *Context) {
	if c.Comparing() {
		p.figures.Ask(c.Asker, work.Compare, c.Within(), c.Shown()...)
	}
}

func (p *contrast) Render(*Context) ui.Part {
	switch figures := p.figures.Value; {
	case figures == nil:
		return ui.P("panel muted", onTheWay)
	case figures.Imbalance != nil:
		return renderImbalance(figures.Imbalance)
	default:
		return renderComparison(figures.Comparison)
	}
}

func tablePanel(title string, headings []string, rows ui.Group, after ...ui.Part) ui.Node {
	return ui.Tag("section", "panel", ui.Label(title), ui.H2("", title), ui.Div("scroll", ui.Focusable, ui.Table("", headings, rows), ui.Group(after)))
}

func renderComparison(c *analysis.Comparison) ui.Part {
	shift := func(_ int, s *analysis.Shift) ui.Part {
		return ui.Row(ui.Text(s.Label), ui.Text(s.A.Format(s.Unit)), ui.Text(s.B.Format(s.Unit)), ui.Span(s.Verdict, s.Text+when(s.Verdict != "", " "+s.Verdict)))
	}
	return ui.Group{
		tablePanel("What differs", []string{"Name", "A", "B"},
			ui.Each(c.Differences, func(_ int, d *analysis.Difference) ui.Part {
				return ui.Row(ui.Text(d.Name), ui.Text(d.A), ui.Text(d.B))
			}),
			ui.If(len(c.Differences) == 0, ui.P("muted", "Nothing, in version, settings or workload.")), ui.Paragraphs("muted", c.Caveats)),
		tablePanel("Figures", []string{"Figure", "A", "B", "Change"}, ui.Each(c.Figures, shift)),
		tablePanel("The slowest requests' TTFT, by cause", []string{"Cause", "A", "B", "Change"}, ui.Group{shift(0, &c.Slowest), ui.Each(c.SlowestCauses, shift)}),
	}
}

func renderImbalance(b *analysis.Imbalance) ui.Part {
	headings := []string{"Figure"}
	for _, rank := range b.Ranks {
		headings = append(headings, "Rank "+itoa(rank))
	}
	return tablePanel("Balance of the ranks", append(headings, "Highest / mean"), ui.Each(b.Figures, func(_ int, f *analysis.Spread) ui.Part {
		cells := []ui.Part{ui.Text(f.Label)}
		for _, value := range f.Values {
			cells = append(cells, ui.Text(value.Format(f.Unit)))
		}
		return ui.Row(append(cells, ui.Text(either(f.Ratio.Known(), words.Number(float64(f.Ratio)), "–")))...)
	}), ui.P("", b.Text))
}
