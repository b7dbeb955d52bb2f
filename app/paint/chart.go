package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Charts returns the titles of a series' charts, in order.
func Charts(series *analysis.Series) []string {
	var titles []string
	for _, line := range series.Lines {
		if !slices.Contains(titles, line.Chart) {
			titles = append(titles, line.Chart)
		}
	}
	return titles
}

// Chart draws the lines of a series that belong to one title, over the series' own range.
func Chart(s Surface, area Rect, p *Palette, series *analysis.Series, title string) (Axis, Targets) {
	plot := Times{Visible: series.Range}.Chart(s, area, p, series, title)
	return plot.Axis, plot.Targets
}

// Sizes around the plot of a chart or a histogram, in CSS pixels.
const (
	chartGutter = 44
	chartHead   = 24
)

// Chart draws the lines of a series that belong to one title, under that title and their legend.
func (t Times) Chart(s Surface, area Rect, p *Palette, series *analysis.Series, title string) Plot {
	lines := slices.DeleteFunc(slices.Clone(series.Lines), func(l analysis.Line) bool { return l.Chart != title })
	head := drawChartTitle(s, area.cutTop(chartHead), p, title)
	font := Font{Size: 11, Colour: p.Muted}
	for n, line := range lines {
		if label := fit(s, line.Label, font, head.W-16); label != "" {
			colour, width := p.lineStyle(line.Key, n)
			s.Fill(Rect{head.X, head.Y + 8 - width/2, 12, width}, colour)
			s.Text(head.X+16, head.Y+8, label, font)
			head = head.between(s.Measure(label, font)+26, 0)
		}
	}
	area.cutBottom(axisHeight)
	axis := t.axis(area.between(chartGutter, 3))
	if len(lines) > 0 {
		values := newScale(axis.Area, highest(axis, series, lines), lines[0].Unit)
		values.draw(s, p)
		drawLines(s, axis, values, p, series, lines)
	} else {
		s.Text(axis.Area.X, axis.Area.centre().Y, fit(s, "Nothing is known in this stretch.", font, axis.Area.W), font)
	}
	t.drawRuler(s, axis, p)
	t.drawSelection(s, axis, p)
	return Plot{Axis: axis, Targets: bucketTargets(axis, series, lines)}
}

// drawChartTitle returns what is left of head beside the title.
func drawChartTitle(s Surface, head Rect, p *Palette, title string) Rect {
	font := Font{Size: 12, Colour: p.Ink, Bold: true}
	title = fit(s, title, font, head.W)
	s.Text(head.X, head.Y+8, title, font)
	return head.between(s.Measure(title, font)+12, 0)
}

// bucketTargets gives each bucket in sight its times and values.
func bucketTargets(axis Axis, series *analysis.Series, lines []analysis.Line) Targets {
	if len(lines) == 0 {
		return nil
	}
	var targets Targets
	first, end := axis.inSight(series.From, series.Width, len(lines[0].Values))
	for i := first; i < end; i++ {
		from, to := series.From+float64(i)*series.Width, series.From+float64(i+1)*series.Width
		label := words.Stretch(from, to)
		for _, line := range lines {
			label += "\n" + line.Label + ": " + line.Values[i].Format(line.Unit)
		}
		targets = append(targets, Target{Rect{axis.place(from), axis.Area.Y, axis.place(to) - axis.place(from), axis.Area.H}, 0, view.None, label})
	}
	return targets
}

// highest returns the highest of the lines' values that are in sight, or 0.
func highest(axis Axis, series *analysis.Series, lines []analysis.Line) (top float64) {
	for _, line := range lines {
		first, end := axis.inSight(series.From, series.Width, len(line.Values))
		for _, v := range line.Values[first:end] {
			if v.Known() {
				top = max(top, float64(v))
			}
		}
	}
	return top
}

// drawLines draws lines on one scale, leaving blank what is unknown.
func drawLines(s Surface, axis Axis, values scale, p *Palette, series *analysis.Series, lines []analysis.Line) {
	for n, line := range lines {
		colour, width := p.lineStyle(line.Key, n)
		var points []Point
		first, end := axis.inSight(series.From, series.Width, len(line.Values))
		for i := first; i < end; i++ {
			v := line.Values[i]
			if t := series.From + float64(i)*series.Width; v.Known() {
				y := values.y(float64(v))
				points = append(points, Point{axis.place(t + 0.1*series.Width), y}, Point{axis.place(t + 0.9*series.Width), y})
			}
			if (!v.Known() || i == end-1) && len(points) > 0 {
				s.Path(points, colour, width)
				points = points[:0]
			}
		}
	}
}

// lineStyle returns how the nth line of a chart is drawn. The first is thicker, so that colour is not the only cue.
func (p *Palette) lineStyle(key string, n int) (colour Colour, width float64) {
	width = [...]float64{2, 1}[min(n, 1)]
	switch key {
	case "running", "pool_usage", "generated_tokens_per_s", "draft_acceptance_rate":
		return p.Used, width
	case "cpu_tier_blocks":
		return p.Cached, width
	case "hit_rate":
		return p.Shared, width
	case "evictions_per_s":
		return p.Evicted, width
	case "waiting":
		return p.Waiting.towards(p.Ink, 0.55), width
	}
	return [...]Colour{p.Ink, p.Muted}[n%2], width
}
