package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Times is what the timeline, the lanes and the charts share, on the clock of the recording that they draw.
// They leave out the playhead, so that they need not be drawn again while playing.
type Times struct {
	Visible  analysis.Range
	Selected analysis.Range // none unless From < To
	Whole    analysis.Range // all that can be panned to
	Queue    int            // requests that the timeline's scale for the queue reaches at least
}

// Plot tells where the parts of a picture with a time axis were drawn.
type Plot struct {
	Axis    Axis
	Targets Targets
	// Track is the scroll bar, and Thumb its part that stands for what is in sight. They are empty if all is.
	Track, Thumb Rect
}

// timesOf returns the times of a picture that shows a view from one time to another, and cannot be panned.
func timesOf(v *view.View, from, to float64) Times {
	visible := analysis.Range{From: from, To: to}
	return Times{Visible: visible, Selected: analysis.Range{From: v.From, To: v.To}, Whole: visible}
}

func (t Times) axis(area Rect) Axis { return Axis{area, t.Visible.From, t.Visible.To} }

// drawRuler labels the time under a plot, and marks the selected range there.
func (t Times) drawRuler(s Surface, a Axis, p *Palette) {
	if from, to := a.place(t.Selected.From), a.place(t.Selected.To); from < to {
		s.Box(Rect{from, a.Area.bottom() + 1, max(to-from, 1), axisHeight - 2}, 3, p.Panel.towards(p.Line, 0.8), 0, 0)
	}
	var grips []float64
	if t.Selected.From < t.Selected.To {
		grips = []float64{a.X(t.Selected.From), a.X(t.Selected.To)}
	}
	a.drawTicks(s, p, grips...)
}

// drawSelection dims what is outside the selected range, and gives the range's edges grips.
func (t Times) drawSelection(s Surface, a Axis, p *Palette) {
	if t.Selected.From >= t.Selected.To {
		return
	}
	area, from, to := a.Area, a.place(t.Selected.From), a.place(t.Selected.To)
	s.Fill(Rect{area.X, area.Y, from - area.X, area.H}, p.Panel.alpha(0.45))
	s.Fill(Rect{to, area.Y, area.right() - to, area.H}, p.Panel.alpha(0.45))
	for _, edge := range []float64{t.Selected.From, t.Selected.To} {
		if x := math.Round(a.X(edge)); a.From <= edge && edge <= a.To {
			s.Fill(Rect{x - 0.5, area.Y, 1, area.H}, p.Muted)
			s.Box(Rect{x - 2, area.bottom() + 1, 4, axisHeight - 2}, 2, p.Muted, 0, 0)
		}
	}
}

// thumb returns the start and length of a scroll bar's thumb, in a track of that length, for showing some of a total
// from an offset on. It is never too short to grab.
func thumb(track, offset, shown, total float64) (start, length float64) {
	length = min(max(track*shown/total, 20), track)
	return (track - length) * clamp(offset/(total-shown), 0, 1), length
}

func (o *Plot) drawScrollBar(s Surface, p *Palette) {
	s.Box(o.Track, 2, p.Empty, 0, 0)
	s.Box(o.Thumb, 2, p.Muted, 0, 0)
}
