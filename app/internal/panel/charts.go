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
	register(Spec{Name: "charts", Title: "Charts", Place: Tab, Order: 30, New: func() Panel { return new(charts) }})
}

// charts shows figures over the time in sight, and the distributions of latencies in the selected range.
type charts struct {
	whole, closeUp library.Query[analysis.Range, analysis.Series]
	distributions  library.Query[analysis.Range, []analysis.Histogram]
	lines          []*pane.Chart
	histograms     []*pane.Histogram
}

func (p *charts) Update(c *Context) {
	p.whole.Ask(c.Asker, work.Series, analysis.Range{}, c.Recording)
	series := p.whole.Value
	if series == nil {
		p.lines, p.histograms = nil, nil
		return
	}
	titles := paint.Charts(series) // of the whole, so that no chart comes or goes under the pointer
	if c.Zoomed() {
		p.closeUp.Ask(c.Asker, work.Series, c.InSight(), c.Recording)
		series = either(p.closeUp.Value != nil, p.closeUp.Value, series)
	}
	p.lines = resized(p.lines, len(titles))
	for i, chart := range p.lines {
		chart.Series, chart.Title = series, titles[i]
	}
	p.distributions.Ask(c.Asker, work.Histograms, c.Within(), c.Recording)
	var histograms []analysis.Histogram
	if p.distributions.Value != nil {
		histograms = *p.distributions.Value
	}
	p.histograms = resized(p.histograms, len(histograms))
	for i, histogram := range p.histograms {
		histogram.Of = &histograms[i]
	}
}

// resized returns n panes, of which the first are those given.
func resized[P any](panes []*P, n int) []*P {
	for len(panes) < n {
		panes = append(panes, new(P))
	}
	return panes[:n]
}

// Depends implements Still.
func (p *charts) Depends(c *Context) any { return c.Zoomed() }

func (p *charts) Render(c *Context) ui.Part {
	if p.whole.Value == nil {
		return ui.P("muted", onTheWay)
	}
	var pictures ui.Group
	for _, chart := range p.lines {
		pictures = append(pictures, c.TimedPicture("chart", chart, chart.Title+" over time"))
	}
	if len(p.histograms) > 0 {
		within := p.distributions.Args
		pictures = append(pictures, ui.H3("", "Distributions, "+either(within.From < within.To, words.Stretch(within.From, within.To), either(c.isPartial(), "so far", describeWhole("over", "recording", c.Recording)))))
	}
	for _, histogram := range p.histograms {
		h := histogram.Of
		pictures = append(pictures, c.Picture("histogram", histogram, h.Label+": p50 "+h.P50.Format("s")+", p99 "+h.P99.Format("s")))
	}
	start := p.whole.Value.StartUTC
	return ui.Group{
		ui.Div("tools lane-tools", ui.Span("muted clip", when(start != "", "From "+start+" · ")+"Drag a ruler to select"), renderZoom(c)),
		ui.Div("scroll charts", ui.Focusable, pictures),
	}
}
