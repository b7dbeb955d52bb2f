package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Axis maps a stretch of time onto the width of an area.
type Axis struct {
	Area     Rect
	From, To float64
}

// X returns the place of time t.
func (a Axis) X(t float64) float64 { return a.Area.X + a.Area.W*(t-a.From)/max(a.To-a.From, 1e-9) }

// Time returns the time at x.
func (a Axis) Time(x float64) float64 { return mix(a.From, a.To, (x-a.Area.X)/max(a.Area.W, 1)) }

// place returns the place of time t, or the nearer edge if that is out of sight.
func (a Axis) place(t float64) float64 { return clamp(a.X(t), a.Area.X, a.Area.right()) }

// Sizes around a plot, in CSS pixels. The timeline and the lanes have the same gutters, so that a time is at one place in both.
const (
	axisHeight  = 15
	leftGutter  = 36
	rightGutter = 30
)

// between returns what is left of r between gutters of those widths.
func (r Rect) between(left, right float64) Rect {
	return Rect{r.X + left, r.Y, max(r.W-left-right, 1), max(r.H, 1)}
}

func tickFont(p *Palette, align Align) Font { return Font{Size: 10, Colour: p.Muted, Align: align} }

// clockStep returns an interval that is round on a clock, and parts span into at most about n pieces.
func clockStep(span, n float64) float64 {
	raw := span / max(n, 1)
	if raw <= 10 {
		return tickStep(span, n)
	}
	steps := []float64{15, 30, 60, 120, 300, 600, 900, 1800}
	if i, _ := slices.BinarySearch(steps, raw); i < len(steps) {
		return steps[i]
	}
	return 3600 * max(tickStep(span/3600, n), 1)
}

// drawTicks labels the time under the area, but not across any of the places that are taken.
func (a Axis) drawTicks(s Surface, p *Palette, taken ...float64) {
	if a.To-a.From < 1e-5 {
		return
	}
	step := clockStep(a.To-a.From, max(a.Area.W/85, min(a.Area.W/48, 6), 2))
	decimals := int(clamp(math.Ceil(-math.Log10(step)-1e-9), 0, 6))
	font, free := tickFont(p, Left), a.Area.X-1
	for i := math.Ceil(a.From / step); i*step <= a.To && i+1 > i; i++ {
		x, text := a.place(i*step), words.Clock(i*step, decimals)
		if end := x + 4 + s.Measure(text, font); x >= free && end < a.Area.right() {
			s.Fill(Rect{math.Round(x), a.Area.bottom(), 1, 5}, p.Muted)
			if !slices.ContainsFunc(taken, func(at float64) bool { return x+2 < at && at < end+2 }) {
				s.Text(x+4, a.Area.bottom()+8, text, font)
			}
			free = end + 4
		}
	}
}

// scale maps values from 0 to top onto the height of an area.
type scale struct {
	area      Rect
	top, step float64 // top is a multiple of step
	unit      string
}

// newScale returns a scale with round ticks that has room for the highest value.
func newScale(area Rect, highest float64, unit string) scale {
	const tickPixels = 24
	if highest <= 0 || unit == analysis.UnitShare {
		highest = max(highest, 1)
	}
	step := tickStep(highest, clamp(math.Floor(area.H/tickPixels), 1, 5))
	if unit == analysis.UnitCount {
		step = max(step, 1)
	}
	return scale{area, step * math.Ceil(highest/step-1e-9), step, unit}
}

func (c scale) y(value float64) float64 { return c.area.bottom() - c.area.H*clamp(value/c.top, 0, 1) }

// label writes a tick. All the ticks of a scale have one unit.
func (c scale) label(value float64) string {
	switch {
	case value == 0:
		return "0"
	case c.unit == analysis.UnitShare:
		return words.Number(100*value) + "%"
	case c.unit == analysis.UnitSeconds && c.top < 1e-3:
		return words.Number(1e6*value) + " µs"
	case c.unit == analysis.UnitSeconds && c.top < 1:
		return words.Number(1e3*value) + " ms"
	}
	suffix := map[string]string{analysis.UnitSeconds: " s", analysis.UnitRate: "/s"}[c.unit]
	switch {
	case c.top >= 2e6:
		return words.Number(value/1e6) + "M" + suffix
	case c.top >= 2e3:
		return words.Number(value/1e3) + "k" + suffix
	}
	return words.Number(value) + suffix
}

// draw labels the ticks to the left of the area, and rules a line across it at each.
func (c scale) draw(s Surface, p *Palette) {
	for i := range int(math.Round(c.top/c.step)) + 1 {
		value := float64(i) * c.step
		y := math.Round(c.y(value))
		s.Fill(Rect{c.area.X, y, c.area.W, 1}, p.Panel.towards(p.Line, 0.6))
		s.Text(c.area.X-5, y, c.label(value), tickFont(p, Right))
	}
}

// drawEnds labels only 0 and the top, at x, for an area too low for more.
func (c scale) drawEnds(s Surface, x float64, font Font) {
	s.Text(x, c.area.Y+3, c.label(c.top), font)
	if c.area.H >= 20 {
		s.Text(x, c.area.bottom()-4, "0", font)
	}
}

// staircase returns the outline of values that each last for width seconds from start, as far as it is in sight.
// It begins and ends on the area's bottom, so it can be filled. It is nil if nothing is in sight.
func (a Axis) staircase(start, width float64, n int, y func(i int) float64) []Point {
	first, end := a.inSight(start, width, n)
	if first >= end {
		return nil
	}
	edge := func(i int) float64 { return a.place(start + float64(i)*width) }
	points := []Point{{edge(first), a.Area.bottom()}}
	for i := first; i < end; i++ {
		// A change of less than half a pixel cannot be seen, and each point costs a call into the browser.
		if level, last := math.Round(2*y(i))/2, points[len(points)-1].Y; level != last {
			points = append(points, Point{edge(i), last}, Point{edge(i), level})
		}
	}
	return append(points, Point{edge(end), points[len(points)-1].Y}, Point{edge(end), a.Area.bottom()})
}

// inSight returns which of n buckets, each lasting width seconds from start, overlap the axis: from first up to end.
func (a Axis) inSight(start, width float64, n int) (first, end int) {
	if width <= 0 {
		return 0, 0
	}
	index := func(t float64) float64 { return clamp((t-start)/width, 0, float64(n)) }
	return int(index(a.From)), int(math.Ceil(index(a.To)))
}
