package paint

import (
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// drawChartPicture draws one of the workbench's charts enlarged, with its values at the playhead.
func drawChartPicture(c *staging, area Rect) {
	t, series, chart := c.typesetter(area), c.cast.Series, slide.FindChart(c.View.Chart)
	if series == nil || chart == nil {
		t.drawNotice(area)
		return
	}
	lines, times, p := chart.Lines(series), c.cast.Times, c.Palette
	t.drawChartHead(&area, chart, lines)

	by := max(1.75*t.zoom, leastType/tickFont(p, Left).Size+0.01)
	s := magnified{on: c.s, factor: by, ratio: c.s.Scale() * by}
	small := Rect{area.X / by, area.Y / by, area.W / by, area.H / by}
	small.cutTop(16) // for the peak's label
	small.cutBottom(axisHeight)
	axis := times.axis(small.between(chartGutter, 3))
	plot := s.rect(axis.Area)
	c.s.Fill(plot, p.Panel)
	c.name(slide.Plot, plot)
	if len(lines) == 0 {
		t.write(plot.inset(12*t.zoom), phrase{"Nothing is known in this stretch.", t.plain(20)})
		times.drawRuler(s, axis, p)
		return
	}
	values := newScale(axis.Area, highest(axis, series, lines), lines[0].Unit)
	selected := Rect{axis.place(times.Selected.From), axis.Area.Y, 0, axis.Area.H}
	if selected.W = axis.place(times.Selected.To) - selected.X; selected.W > 0 {
		s.Fill(selected, p.Panel.towards(p.Line, 0.35))
		c.name(slide.Range, s.rect(selected))
	}
	values.draw(s, p)
	drawLines(s, axis, values, p, series, lines)
	times.drawRuler(s, axis, p)
	times.drawSelection(s, axis, p)

	axis.Area, values.area = plot, plot
	c.targets = append(c.targets, bucketTargets(axis, series, lines)...)
	t.drawPlayhead(axis, values, lines)
	if chart.Name != slide.ChartHits || slide.Lists(c.View.Spot, slide.Peak) { // the best hit rate is only some lone request's
		t.drawPeak(axis, values, lines)
	}
}

// chartScope says what a value of a chart covers, in buckets of that many seconds.
func chartScope(name string, width float64) string {
	each := "each " + words.Duration(width)
	switch name {
	case slide.ChartTTFT, slide.ChartHits:
		return "of the arrivals in " + each
	case slide.ChartRequests, slide.ChartPool:
		return "the highest in " + each
	}
	return "over " + each
}

// drawChartHead takes from area the title, and the values at the playhead, which are also the lines' legend.
func (t typesetter) drawChartHead(area *Rect, chart *slide.NamedChart, lines []analysis.Line) {
	series, big := t.cast.Series, t.strong(40)
	title, scope := phrase{chart.Title, t.strong(28)}, phrase{chartScope(chart.Name, series.Width), t.plain(18)}
	var head Rect
	if t.compact {
		t.write(area.cutTop(1.3*title.font.Size), title)
		t.write(area.cutTop(1.4*scope.font.Size), scope)
		head = area.cutTop(1.3*big.Size + 1.3*scope.font.Size)
	} else {
		head = area.cutTop(1.2*big.Size + 1.3*scope.font.Size)
		left := head.cutLeft(0.42 * head.W)
		t.write(left.cutTop(1.2*big.Size), title)
		t.write(left, scope)
	}
	if !t.shows(slide.Value) {
		return
	}
	if t.shows(slide.Clock) {
		clock := head.cutRight(0.22 * head.W)
		used := t.write(clock.cutTop(1.2*big.Size), phrase{words.Clock(t.Time, 1), t.strong(26)})
		t.name(slide.Clock, used)
	}
	for n := range lines {
		line, place := &lines[n], head.cell(n, len(lines), 1, 8*t.zoom)
		value := slide.ValueAt(series, line, t.Time)
		font := big
		if !value.Known() {
			font = t.plain(26)
		}
		used := t.write(place.cutTop(1.2*big.Size), phrase{value.Format(line.Unit), font})
		colour, width := t.Palette.lineStyle(line.Key, n)
		sample := place.cutLeft(1.7 * scope.font.Size)
		t.s.Fill(Rect{sample.X, sample.centre().Y - width*t.zoom, 0.75 * sample.W, 2 * width * t.zoom}, colour)
		label := t.write(place, phrase{line.Label, scope.font})
		t.name(slide.Value, Rect{used.X, used.Y, max(used.W, label.right()-used.X), head.H})
	}
}

// drawPeak writes the highest value over its bucket.
func (t typesetter) drawPeak(axis Axis, values scale, lines []analysis.Line) {
	series := t.cast.Series
	line, i := slide.Highest(lines)
	at := series.From + (float64(i)+0.5)*series.Width
	if line == nil || at < axis.From || at > axis.To || !t.shows(slide.Peak) {
		return
	}
	phrases := []phrase{{"peak", t.plain(18)}, {line.Values[i].Format(line.Unit), t.strong(18)}}
	width, height, y := t.widthOf(phrases...), 1.3*phrases[0].font.Size, values.y(float64(line.Values[i]))
	x := max(min(axis.X(at)-width/2, axis.Area.right()-width), axis.Area.X)
	label := Rect{x, y - height - 3*t.zoom, width + 1, height}
	t.s.Fill(label.within(axis.Area), t.Palette.Panel.alpha(0.85))
	t.write(label, phrases...)
	label.H += 10 * t.zoom
	t.name(slide.Peak, label)
}

func (t typesetter) drawPlayhead(axis Axis, values scale, lines []analysis.Line) {
	if t.Time < axis.From || t.Time > axis.To || !t.shows(slide.Playhead) {
		return
	}
	x, radius := axis.X(t.Time), max(7*t.zoom, 4)
	t.s.Fill(Rect{x - 1, axis.Area.Y, 2, axis.Area.H}, t.Palette.Ink.alpha(0.75))
	t.name(slide.Playhead, Rect{x - radius, axis.Area.Y, 2 * radius, axis.Area.H})
	for n := range lines {
		if v := slide.ValueAt(t.cast.Series, &lines[n], t.Time); v.Known() {
			colour, _ := t.Palette.lineStyle(lines[n].Key, n)
			t.s.Box(Rect{x - radius, values.y(float64(v)) - radius, 2 * radius, 2 * radius}, radius, colour, t.Palette.Panel, 2)
		}
	}
}
