package panel

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "charts", Title: "Charts", Place: Tab, Order: 30, New: func() Panel { return new(charts) }})
}

type charts struct {
	plots      library.Query[analysis.Range, work.Plots]
	lines      []*pane.Chart
	histograms []*pane.Histogram
}

func (p *charts) Update(c *Context) {
	p.plots.Ask(c.Asker, work.Charts, c.Within(), c.Recording)
	plots := p.plots.Value
	if plots == nil {
		p.lines, p.histograms = nil, nil
		return
	}
	titles := paint.Charts(&plots.Series)
	p.lines, p.histograms = resized(p.lines, len(titles)), resized(p.histograms, len(plots.Histograms))
	for i, chart := range p.lines {
		chart.Series, chart.Title = &plots.Series, titles[i]
	}
	for i, histogram := range p.histograms {
		histogram.Of = &plots.Histograms[i]
	}
}

// resized returns n panes, of which the first are those given.
func resized[P any](panes []*P, n int) []*P {
	for len(panes) < n {
		panes = append(panes, new(P))
	}
	return panes[:n]
}

func (p *charts) Render(c *Context) ui.Part {
	plots := p.plots.Value
	if plots == nil {
		return ui.P("muted", onTheWay)
	}
	var pictures ui.Group
	for _, chart := range p.lines {
		pictures = append(pictures, ui.Div("", ui.H3("", chart.Title), c.TimedPicture("chart", chart, chart.Title+" over time")))
	}
	for _, histogram := range p.histograms {
		h := histogram.Of
		pictures = append(pictures, ui.Div("", ui.H3("", h.Label+", distribution"),
			c.Picture("histogram", histogram, h.Label+": p50 "+h.P50.Format("s")+", p99 "+h.P99.Format("s"))))
	}
	return ui.Group{
		ui.Span("tools muted", when(plots.Series.StartUTC != "", "From "+plots.Series.StartUTC+". ")+"Shift-drag selects a range."),
		ui.Div("scroll charts", ui.Focusable, pictures),
	}
}
