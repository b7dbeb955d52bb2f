package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Heights of a lane, in CSS pixels.
const (
	thinnestLane = 3
	thickestLane = 30
)

// LanesFitting returns how many lanes an area of that height can show.
func LanesFitting(height float64) int { return max(int((height-axisHeight)/thinnestLane), 1) }

// LaneWindow returns the stretch of time that the lanes show at time t. It turns like a page, by half its span, so
// that the lanes need not be drawn again for every frame.
func LaneWindow(start, end, t, span float64) (from, to float64) {
	if span >= end-start {
		return start, max(end, start+1e-3)
	}
	from = clamp(start+(math.Floor((t-start)/span*2-0.5))*span/2, start, end-span)
	return from, from + span
}

// Lanes draws requests over time, from firstRow on. It leaves out the playhead.
func Lanes(s Surface, area Rect, f *Frame, lanes *analysis.Lanes, from, to float64, firstRow int) (Axis, Targets) {
	p := f.Palette
	rows := min(max(lanes.Rows-firstRow, 1), LanesFitting(area.H))
	area.cutBottom(axisHeight)
	axis := Axis{area, from, to}
	axis.drawTicks(s, p, words.Clock)
	height := min(area.H/float64(rows), thickestLane)
	gap := math.Ceil(height / 8)
	place := func(t float64) float64 { return clamp(axis.X(t), area.X, area.right()) }
	var targets Targets
	var byPhase [analysis.PhaseRecompute + 1][]Rect // setting a colour costs more than filling with it
	for _, bar := range lanes.Bars {
		row := bar.Row - firstRow
		if row < 0 || row >= rows || len(bar.Segments) == 0 || bar.Start > to || bar.Segments[len(bar.Segments)-1].End < from {
			continue
		}
		y := math.Round(area.Y + float64(row)*height)
		whole := Rect{X: place(bar.Start), Y: y, H: math.Round(area.Y+float64(row+1)*height) - y - gap}
		for _, segment := range bar.Segments {
			x := whole.right()
			if w := place(segment.End) - x; w > 0 {
				byPhase[segment.Phase] = append(byPhase[segment.Phase], Rect{x, y, max(w, 1), whole.H})
				whole.W += w
			}
		}
		targets = append(targets, Target{whole, bar.Req, view.None, bar.Name})
	}
	for _, phase := range []analysis.Phase{
		analysis.PhaseUnknown, analysis.PhaseDecode, analysis.PhaseWaiting, analysis.PhasePrefill, analysis.PhaseRecompute, analysis.PhasePreempted,
	} {
		for _, r := range byPhase[phase] {
			if idle := phase == analysis.PhaseWaiting || phase == analysis.PhasePreempted; idle && r.H > 6 {
				r.Y, r.H = r.Y+r.H/4, r.H/2 // a thinner bar, so that colour is not the only cue
			}
			s.Fill(r, p.phase(phase.String()))
		}
	}
	for i := range targets {
		t := &targets[i]
		if t.W > 4 {
			s.Fill(Rect{t.right() - 1, t.Y, 1, t.H}, p.Panel)
		}
		if font := (Font{Size: 11, Colour: p.Ink, Bold: true}); t.H >= 15 && s.Measure(t.Label, font)+14 < t.W {
			s.Box(Rect{t.X + 2, t.centre().Y - 7, s.Measure(t.Label, font) + 8, 14}, 3, p.Panel.alpha(0.85), 0, 0)
			s.Text(t.X+6, t.centre().Y, t.Label, font)
		}
		if t.Req == f.View.Req {
			s.Box(t.inset(-1.5), 2, 0, p.Ink, 2)
		}
		t.Rect = Rect{t.X - 1, t.Y, t.W + 2, t.H + gap}
	}
	return axis, targets
}
