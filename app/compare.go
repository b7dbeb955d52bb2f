//go:build js

package app

import (
	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func (p *page) renderCompare() goapp.UI {
	c := p.contrast()
	var tables []goapp.UI
	switch {
	case c == nil:
		tables = []goapp.UI{para("panel muted", "The analysis is on the way.")}
	case c.Imbalance != nil:
		tables = renderImbalance(c.Imbalance)
	case c.Comparison != nil:
		tables = renderComparison(c.Comparison)
	}
	return div("workbench compare",
		p.renderHeader(p.current(), -1),
		tag("main", "panels",
			div("panel", div("heading", p.renderTransport(p.current()), renderOverviewLegend())),
			div("sides", each(p.sessions, func(i int, s **session) goapp.UI { return p.renderSide(i, *s, c == nil || c.Imbalance == nil) })),
			div("lower", attr{"id", "comparison"}, tables),
		),
	)
}

func (p *page) renderSide(i int, s *session, lettered bool) goapp.UI {
	st, h := s.player.State, s.header()
	title := either(lettered, string(rune('A'+i%26))+" · "+s.name, "Rank "+itoa(h.Rank))
	seen := len(st.Pool.Refs) > 0
	return tag("section", "panel", label(title),
		div("heading", tag("h2", "clip", title), badge(h), span("muted clip grow engine", describeEngine(h))),
		p.renderOverview(i),
		either(seen, canvas("pool", i, describePool(&st.Pool)), goapp.UI(para("muted grow", "The pool was not seen."))),
		only(seen, canvas("budget", i, words.Plural(paint.StepTokens(paint.CurrentStep(st)), "token")+" in this step")),
		only(seen, para("muted number", words.Count(len(st.Running))+" running · "+words.Count(len(st.Waiting))+" waiting · hit rate "+
			words.Percent(float64(st.Totals.CachedPromptTokens), float64(st.Totals.PromptTokens))+" · "+words.Plural(st.Totals.Preemptions, "preemption"))),
		renderNotes(s, true),
	)
}

func tablePanel(title string, head goapp.UI, rows []goapp.UI, after ...any) goapp.UI {
	table := tag("table", "", tag("thead", "", head), tag("tbody", "", rows))
	return tag("section", "panel", label(title), tag("h2", "", title), div("scroll", append([]any{attr{"tabindex", "0"}, table}, after...)...))
}

func renderComparison(c *analysis.Comparison) []goapp.UI {
	shift := func(_ int, s *analysis.Shift) goapp.UI {
		return row("td", s.Label, s.A.Format(s.Unit), s.B.Format(s.Unit), span(s.Verdict, s.Text+when(s.Verdict != "", " "+s.Verdict)))
	}
	return []goapp.UI{
		tablePanel("What differs", row("th", "Name", "A", "B"),
			each(c.Differences, func(_ int, d *analysis.Difference) goapp.UI { return row("td", d.Name, d.A, d.B) }),
			only(len(c.Differences) == 0, para("muted", "Nothing, in version, settings or workload.")), paragraphs("muted", c.Caveats)),
		tablePanel("Figures", row("th", "Figure", "A", "B", "Change"), each(c.Figures, shift)),
		tablePanel("The slowest requests' TTFT, by cause", row("th", "Cause", "A", "B", "Change"),
			append([]goapp.UI{shift(0, &c.Slowest)}, each(c.SlowestCauses, shift)...)),
	}
}

func renderImbalance(b *analysis.Imbalance) []goapp.UI {
	head := []any{"Figure"}
	for _, rank := range b.Ranks {
		head = append(head, "Rank "+itoa(rank))
	}
	return []goapp.UI{tablePanel("Balance of the ranks", row("th", append(head, "Highest / mean")...),
		each(b.Figures, func(_ int, f *analysis.Spread) goapp.UI {
			cells := []any{f.Label}
			for _, value := range f.Values {
				cells = append(cells, value.Format(f.Unit))
			}
			return row("td", append(cells, either(f.Ratio.Known(), words.Number(float64(f.Ratio)), "–"))...)
		}), para("", b.Text))}
}
