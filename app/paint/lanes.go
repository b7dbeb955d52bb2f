package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Heights of a lane with its gap, in CSS pixels. The thinnest can still carry a name.
const (
	thinnestLane = 14
	thickestLane = 26
)

// stackedPhases is the order of a summary's layers, from the bottom, and the order in which bars are painted.
var stackedPhases = []analysis.Phase{
	analysis.PhaseUnknown, analysis.PhaseDecode, analysis.PhasePrefill, analysis.PhaseRecompute, analysis.PhasePreempted, analysis.PhaseWaiting,
}

// LanesFitting returns how many lanes an area of that height can show.
func LanesFitting(height float64) int { return max(int((height-axisHeight)/thinnestLane), 1) }

// LaneWindow returns a stretch of time around t. It turns like a page, by half its span.
func LaneWindow(start, end, t, span float64) (from, to float64) {
	if span >= end-start {
		return start, max(end, start+stretch.Shortest)
	}
	page := stretch.Page(stretch.Stretch{From: start, To: end}, t, span)
	return page.From, page.To
}

// Lanes draws requests between two times, from firstRow on.
func Lanes(s Surface, area Rect, f *Frame, lanes *analysis.Lanes, from, to float64, firstRow int) (Axis, Targets) {
	plot := timesOf(f.View, from, to).Lanes(s, area, f, lanes, firstRow)
	return plot.Axis, plot.Targets
}

// Lanes draws requests over time, from firstRow on, or else their summary.
func (t Times) Lanes(s Surface, area Rect, f *Frame, lanes *analysis.Lanes, firstRow int) Plot {
	p := f.Palette
	rows := min(max(lanes.Rows-firstRow, 1), LanesFitting(area.H))
	area.cutBottom(axisHeight)
	area = area.between(leftGutter, rightGutter)
	if lanes.Phases != nil {
		area.cutTop(min(6, area.H/2)) // for the top tick's label
	}
	plot := Plot{Axis: t.axis(area)}
	if lanes.Phases != nil {
		plot.Targets = drawPhases(s, plot.Axis, p, lanes.Phases)
		drawLifetime(s, plot.Axis, f)
	} else {
		height := min(area.H/float64(rows), thickestLane)
		for row := range rows {
			s.Text(area.X-5, area.Y+(float64(row)+0.5)*height-1, words.Count(firstRow+row+1), tickFont(p, Right))
		}
		plot.Targets = drawBars(s, plot.Axis, f, lanes.Bars, firstRow, rows, height)
	}
	t.drawRuler(s, plot.Axis, p)
	t.drawSelection(s, plot.Axis, p)
	if lanes.Phases == nil && lanes.Rows > rows {
		y, height := thumb(area.H, float64(firstRow), float64(rows), float64(lanes.Rows))
		plot.Track, plot.Thumb = Rect{area.right() + 12, area.Y, 6, area.H}, Rect{area.right() + 12, area.Y + y, 6, height}
		plot.drawScrollBar(s, p)
	}
	return plot
}

// drawBars draws the bars of some rows, each of that height.
func drawBars(s Surface, axis Axis, f *Frame, bars []analysis.Bar, firstRow, rows int, height float64) Targets {
	const gap = 2
	p := f.Palette
	var targets Targets
	var captions []caption
	var byPhase [analysis.PhaseRecompute + 1][]Rect // setting a colour costs more than filling with it
	for _, bar := range bars {
		row := bar.Row - firstRow
		if row < 0 || row >= rows || len(bar.Segments) == 0 || bar.Start > axis.To || bar.Segments[len(bar.Segments)-1].End < axis.From {
			continue
		}
		y := math.Round(axis.Area.Y + float64(row)*height)
		whole := Rect{X: axis.place(bar.Start), Y: y, H: max(math.Round(axis.Area.Y+float64(row+1)*height)-y-gap, 0)}
		c := caption{name: bar.Name}
		for _, segment := range bar.Segments {
			x := whole.right()
			if w := axis.place(segment.End) - x; w > 0 {
				if w > c.widest.W && !isIdle(segment.Phase) {
					c.widest, c.phase = Rect{x, y, w, whole.H}, segment.Phase
				}
				byPhase[segment.Phase] = append(byPhase[segment.Phase], Rect{x, y, max(w, 1), whole.H})
				whole.W += w
			}
		}
		if bar.Merged > 1 {
			c.name = words.Plural(bar.Merged, "request")
		}
		captions = append(captions, c)
		targets = append(targets, Target{whole, bar.Req, view.None, c.name + "\n" + words.Stretch(bar.Start, bar.Segments[len(bar.Segments)-1].End)})
	}
	for _, phase := range stackedPhases {
		for _, r := range byPhase[phase] {
			if isIdle(phase) {
				r.Y, r.H = r.Y+r.H/4, r.H/2 // a thinner bar, so that colour is not the only cue
			}
			s.Fill(r, p.phase(phase.String()))
		}
	}
	for i, t := range targets {
		if t.W > 4 {
			s.Fill(Rect{t.right() - 1, t.Y, 1, t.H}, p.Panel)
		}
		free := axis.Area.right() - t.right()
		if i+1 < len(targets) && targets[i+1].Y == t.Y {
			free = targets[i+1].X - t.right()
		}
		captions[i].draw(s, t.Rect, free, p)
	}
	for i := range targets {
		t := &targets[i]
		if t.Req == f.View.Req {
			s.Box(t.inset(-1.5), 2, 0, p.Ink, 2)
		}
		t.Rect = Rect{t.X - 1, t.Y, t.W + 2, t.H + gap}
	}
	return targets
}

func isIdle(phase analysis.Phase) bool {
	return phase == analysis.PhaseWaiting || phase == analysis.PhasePreempted
}

// caption is a bar's name, and the widest part of the bar that is thick enough to carry it.
type caption struct {
	name   string
	widest Rect
	phase  analysis.Phase
}

// draw writes the name in the first place where it fits: the widest part, the free pixels after the bar, or across the bar.
func (c caption) draw(s Surface, bar Rect, free float64, p *Palette) {
	font := Font{Size: 10, Colour: p.Muted}
	switch width, y := s.Measure(c.name, font), bar.centre().Y; {
	case width+5 < c.widest.W:
		font.Colour = p.phase(c.phase.String()).readable()
		s.Text(c.widest.X+3, y, c.name, font)
	case width+8 < free:
		s.Text(bar.right()+2, y, c.name, font)
	case width+16 < bar.W:
		font.Colour = p.Ink
		s.Fill(Rect{bar.X + 2, y - 5, width + 6, 10}, p.Panel.alpha(0.8))
		s.Text(bar.X+5, y, c.name, font)
	}
}

// drawLifetime outlines the selected request over a summary, where it has no bar.
func drawLifetime(s Surface, axis Axis, f *Frame) {
	if f.View.Req == 0 || f.Details == nil {
		return
	}
	r, p := f.Details.Request(f.View.Req), f.Palette
	if r == nil {
		return
	}
	end := f.Reel.Index.End
	if r.End.Known() {
		end = float64(r.End)
	}
	if r.Start > axis.To || end < axis.From {
		return
	}
	font := Font{Size: 10, Colour: p.Ink, Bold: true}
	bar := Rect{axis.place(r.Start), axis.Area.Y + 3, max(axis.place(end)-axis.place(r.Start), 4), 10}
	label := Rect{bar.right() + 3, bar.Y - 1, s.Measure(r.Name, font) + 6, 12}
	if label.right() > axis.Area.right() {
		label.X = max(bar.X-3-label.W, axis.Area.X)
	}
	s.Box(bar, 2, p.Panel, p.Ink, 2)
	s.Fill(label, p.Panel.alpha(0.8))
	s.Text(label.X+3, bar.centre().Y, r.Name, font)
}

// drawPhases stacks the number of requests in each phase.
func drawPhases(s Surface, axis Axis, p *Palette, series *analysis.Series) Targets {
	var lines []analysis.Line // from the top
	var tops []analysis.Line  // of their layers
	for _, phase := range stackedPhases {
		i := slices.IndexFunc(series.Lines, func(l analysis.Line) bool { return l.Key == phase.String() })
		if i < 0 {
			continue
		}
		top := series.Lines[i]
		top.Values = slices.Clone(top.Values)
		if len(tops) > 0 {
			for at, below := range tops[0].Values {
				top.Values[at] += below
			}
		}
		lines, tops = slices.Insert(lines, 0, series.Lines[i]), slices.Insert(tops, 0, top)
	}
	requests := newScale(axis.Area, highest(axis, series, tops), analysis.UnitCount)
	requests.draw(s, p)
	for _, top := range tops {
		s.Path(axis.staircase(series.From, series.Width, len(top.Values), func(i int) float64 { return requests.y(float64(top.Values[i])) }), p.phase(top.Key), 0)
	}
	return bucketTargets(axis, series, lines)
}
