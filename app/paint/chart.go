package paint

import (
	"math"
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

// Chart draws the lines of a series that belong to one title. It leaves out the playhead.
func Chart(s Surface, area Rect, p *Palette, series *analysis.Series, title string) (Axis, Targets) {
	legend := area.cutTop(18)
	area.cutBottom(axisHeight)
	axis := Axis{area, series.From, series.To}
	s.Fill(area, p.Panel.towards(p.Empty, 0.5))
	axis.drawTicks(s, p, words.Clock)
	lines := slices.DeleteFunc(slices.Clone(series.Lines), func(l analysis.Line) bool { return l.Chart != title })
	top := drawLines(s, axis, p, series, lines)
	font, x := Font{Size: 11, Colour: p.Muted}, legend.X
	var targets Targets
	for n, line := range lines {
		s.Fill(Rect{x, legend.Y + 7, 12, 2}, p.lineColour(line.Key, n))
		s.Text(x+16, legend.Y+8, line.Label, font)
		x += s.Measure(line.Label, font) + 28
		for i, v := range line.Values {
			if t := series.From + float64(i)*series.Width; i == len(targets) {
				targets = append(targets, Target{Rect{axis.X(t), area.Y, axis.X(t+series.Width) - axis.X(t), area.H}, 0, view.None, words.Clock(t, 1)})
			}
			targets[i].Label += "\n" + line.Label + ": " + v.Format(line.Unit)
		}
	}
	if font.Align = Right; len(lines) > 0 {
		s.Text(legend.right(), legend.Y+8, fit(s, "top "+analysis.Number(top).Format(lines[0].Unit), font, legend.right()-x+10), font)
	}
	return axis, targets
}

// drawLines draws lines on one scale, leaving blank what is unknown, and returns the value at the top.
func drawLines(s Surface, axis Axis, p *Palette, series *analysis.Series, lines []analysis.Line) (top float64) {
	for _, line := range lines {
		for _, v := range line.Values {
			if v.Known() {
				top = max(top, float64(v))
			}
		}
	}
	for n, line := range lines {
		var points []Point
		for i, v := range line.Values {
			if t := series.From + float64(i)*series.Width; v.Known() {
				y := axis.Area.bottom() - 1 - (axis.Area.H-4)*float64(v)/max(top, 1e-12)
				points = append(points, Point{axis.X(t + 0.1*series.Width), y}, Point{axis.X(t + 0.9*series.Width), y})
			}
			if (!v.Known() || i == len(line.Values)-1) && len(points) > 0 {
				s.Path(points, p.lineColour(line.Key, n), 1.8-0.6*float64(min(n, 1)))
				points = points[:0]
			}
		}
	}
	return top
}

func (p *Palette) lineColour(key string, n int) Colour {
	switch key {
	case "running", "pool_usage", "generated_tokens_per_s":
		return p.Used
	case "waiting":
		return p.Waiting.towards(p.Ink, 0.3)
	}
	return [...]Colour{p.Ink, p.Waiting}[n%2]
}

// Histogram draws a distribution, with its median and 99th percentile.
func Histogram(s Surface, area Rect, p *Palette, h *analysis.Histogram) Targets {
	if len(h.Counts) == 0 || len(h.Edges) <= len(h.Counts) {
		return nil
	}
	font := Font{Size: 11, Colour: p.Muted}
	head := area.cutTop(18)
	s.Text(head.X, head.Y+8, fit(s, "p50 "+h.P50.Format("s")+" · p99 "+h.P99.Format("s")+" · timed by the "+h.TimedBy, font, head.W), font)
	foot := area.cutBottom(axisHeight)
	s.Fill(area, p.Panel.towards(p.Empty, 0.5))
	font.Size = 10
	s.Text(foot.X, foot.Y+9, words.Duration(h.Edges[0]), font)
	font.Align = Right
	s.Text(foot.right(), foot.Y+9, words.Duration(h.Edges[len(h.Counts)]), font)
	font.Align = Centre
	s.Text(foot.centre().X, foot.Y+9, "log scale", font)
	var targets Targets
	most, width := float64(max(slices.Max(h.Counts), 1)), area.W/float64(len(h.Counts))
	for i, count := range h.Counts {
		column := Rect{area.X + float64(i)*width, area.Y, width, area.H}
		height := math.Ceil((area.H - 3) * float64(count) / most)
		s.Fill(Rect{column.X, area.bottom() - height, width - 1, height}, p.Muted)
		label := words.Duration(h.Edges[i]) + " to " + words.Duration(h.Edges[i+1]) + ": " + words.Count(count)
		targets = append(targets, Target{column, 0, view.None, label})
	}
	return targets
}
