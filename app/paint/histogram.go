package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Histogram draws a distribution under its title, on a log scale of time, and marks its median and 99th percentile.
func Histogram(s Surface, area Rect, p *Palette, h *analysis.Histogram) Targets {
	if len(h.Counts) == 0 || len(h.Edges) <= len(h.Counts) {
		return nil
	}
	noun := map[string]string{"itl_s": "gap", "step_s": "step"}[h.Key]
	if noun == "" {
		noun = "request"
	}
	head, font := drawChartTitle(s, area.cutTop(chartHead-6), p, h.Label), Font{Size: 11, Colour: p.Muted}
	s.Text(head.X, head.Y+8, fit(s, noun+"s, timed by the "+h.TimedBy, font, head.W), font)
	marks := area.cutTop(14).between(chartGutter, 3)
	area.cutBottom(axisHeight)
	area = area.between(chartGutter, 3)
	counts := newScale(area, float64(slices.Max(h.Counts)), analysis.UnitCount)
	counts.draw(s, p)
	var targets Targets
	width := area.W / float64(len(h.Counts))
	for i, count := range h.Counts {
		column := Rect{area.X + float64(i)*width, area.Y, width, area.H}
		height := math.Ceil(area.bottom() - counts.y(float64(count)))
		s.Fill(Rect{column.X, area.bottom() - height, max(width-1, width/2), height}, p.Muted)
		bin := words.Duration(h.Edges[i]) + " to "
		if i == 0 {
			bin = "Up to "
		}
		label := bin + words.Duration(h.Edges[i+1]) + "\n" + words.Plural(count, noun) + ", " + words.Percent(float64(count), float64(h.Count))
		targets = append(targets, Target{column, 0, view.None, label})
	}
	logs := Axis{area, math.Log(h.Edges[0]), math.Log(h.Edges[len(h.Counts)])}
	drawLogTicks(s, logs, p)
	drawPercentiles(s, logs, marks, p, h)
	return targets
}

// drawPercentiles labels the median and the 99th percentile among the marks, and rules a line down from each.
func drawPercentiles(s Surface, logs Axis, marks Rect, p *Palette, h *analysis.Histogram) {
	if !h.P50.Known() || !h.P99.Known() {
		return
	}
	font, right := Font{Size: 10, Colour: p.Ink}, marks.right()
	texts := []string{"p50 " + words.Duration(float64(h.P50)), "p99 " + words.Duration(float64(h.P99))}
	for i, value := range slices.Backward([]analysis.Number{h.P50, h.P99}) {
		x, width, left := logs.place(math.Log(max(float64(value), h.Edges[0]))), s.Measure(texts[i], font), marks.X
		if i == 1 {
			left += s.Measure(texts[0], font) + 8
		}
		s.Fill(Rect{math.Round(x) - 0.5, marks.bottom() - 2, 1, logs.Area.H + 2}, p.Ink)
		right = min(max(x-width/2, left), right-width)
		s.Text(right, marks.Y+5, texts[i], font)
		right -= 8
	}
}

// drawLogTicks labels round durations under an axis whose ends are the logarithms of seconds.
func drawLogTicks(s Surface, logs Axis, p *Palette) {
	low, high := math.Exp(logs.From), math.Exp(logs.To)
	var ticks []float64
	if high < 5*low {
		step := tickStep(high-low, 4)
		for i := math.Ceil(low / step); i*step <= high; i++ {
			ticks = append(ticks, i*step)
		}
	} else {
		factors := []float64{1, 2, 5}
		if logs.Area.W/math.Log10(high/low) < 140 { // pixels a decade
			factors = factors[:1]
		}
		for power := int(math.Floor(math.Log10(low))); math.Pow10(power) <= high; power++ {
			for _, factor := range factors {
				ticks = append(ticks, factor*math.Pow10(power))
			}
		}
	}
	font, free := tickFont(p, Left), math.Inf(-1)
	for _, tick := range ticks {
		x, text := logs.X(math.Log(tick)), scale{top: tick, unit: analysis.UnitSeconds}.label(tick)
		width := s.Measure(text, font)
		if left := min(x-width/2, logs.Area.right()-width); tick >= low && tick <= high && left > free {
			s.Fill(Rect{math.Round(x), logs.Area.bottom(), 1, 3}, p.Muted)
			s.Text(left, logs.Area.bottom()+9, text, font)
			free = left + width + 6
		}
	}
}
