package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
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

const axisHeight = 15

// drawTicks labels the time under the area. label words a time with that many decimals.
func (a Axis) drawTicks(s Surface, p *Palette, label func(t float64, decimals int) string) {
	if a.To-a.From < 1e-5 {
		return
	}
	step := tickStep(a.To-a.From, a.Area.W/110)
	if step > 20 {
		step = 60 * max(tickStep((a.To-a.From)/60, a.Area.W/110), 1)
	}
	decimals := int(clamp(math.Ceil(-math.Log10(step)), 0, 6))
	font := Font{Size: 10, Colour: p.Muted}
	for i := math.Ceil(a.From / step); i*step <= a.To && i+1 > i; i++ {
		x, text := a.X(i*step), label(i*step, decimals)
		if x+4+s.Measure(text, font) < a.Area.right() {
			s.Fill(Rect{math.Round(x), a.Area.bottom(), 1, 5}, p.Muted)
			s.Text(x+4, a.Area.bottom()+9, text, font)
		}
	}
}

// Overview draws the recording between two times: the pool's states stacked, the waiting queue as a line, preemptions, gaps and cues.
// It leaves out the playhead, so that it need not be drawn again while playing.
func Overview(s Surface, area Rect, f *Frame, from, to float64, cues []analysis.Cue) Axis {
	p, index := f.Palette, f.Reel.Index
	top := area.cutTop(9)
	area.cutBottom(axisHeight)
	axis := Axis{area, from, to}
	s.Fill(area, p.Empty)
	axis.drawTicks(s, p, words.Clock)
	o := &index.Overview
	edge := func(i int) float64 {
		if i == len(o.Samples) {
			return clamp(axis.X(index.End), area.X, area.right())
		}
		return clamp(axis.X(o.Start+float64(i)*o.Width), area.X, area.right())
	}
	outline := func(height func(*store.Sample) float64) []Point {
		points := []Point{{edge(0), area.bottom()}}
		for i := range o.Samples {
			if y := area.bottom() - area.H*clamp(height(&o.Samples[i]), 0, 1); y != points[len(points)-1].Y {
				points = append(points, Point{edge(i), points[len(points)-1].Y}, Point{edge(i), y})
			}
		}
		end := edge(len(o.Samples))
		return append(points, Point{end, points[len(points)-1].Y}, Point{end, area.bottom()})
	}
	layers := []int{store.CachedBlocks, store.UsedBlocks, store.SharedBlocks}
	for i, colour := range []Colour{p.Cached, p.Used, p.Shared} {
		s.Path(outline(func(sample *store.Sample) (sum float64) {
			for _, layer := range layers[i:] {
				sum += float64(sample[layer])
			}
			return sum / float64(max(f.State.Pool.Capacity(), 1))
		}), colour, 0)
	}
	mostWaiting, lastWedge := int32(0), math.Inf(-1)
	for i, sample := range o.Samples {
		mostWaiting = max(mostWaiting, sample[store.PeakWaiting])
		if sample[store.InGap] > 0 {
			s.Fill(Rect{edge(i), area.Y, edge(i+1) - edge(i) + 1, area.H}, p.Panel)
		}
		if x := edge(i); sample[store.Preemptions] > 0 && x > lastWedge+3 {
			wedge(s, Rect{x - 3.5, top.Y, 7, 8}, p.Preempted)
			lastWedge = x
		}
	}
	if mostWaiting > 0 {
		line := outline(func(sample *store.Sample) float64 {
			return 0.85 * float64(sample[store.PeakWaiting]) / float64(max(mostWaiting, 8))
		})
		s.Path(line[:len(line)-1], p.Page.alpha(0.55), 3.5)
		s.Path(line[:len(line)-1], p.Waiting.towards(p.Ink, 0.55), 1.5)
	}
	for _, cue := range cues {
		s.Box(Rect{axis.X(cue.Time) - 3.5, area.bottom() - 3.5, 7, 7}, 3.5, p.Ink, p.Panel, 1)
	}
	if f.View.HasRange() {
		from, to := clamp(axis.X(f.View.From), area.X, area.right()), clamp(axis.X(f.View.To), area.X, area.right())
		s.Fill(Rect{area.X, area.Y, from - area.X, area.H}, p.Panel.alpha(0.65))
		s.Fill(Rect{to, area.Y, area.right() - to, area.H}, p.Panel.alpha(0.65))
		s.Box(Rect{from, area.Y, to - from, area.H}, 0, 0, p.Ink, 1)
	}
	return axis
}

// Activity draws on an overview the requests running and waiting, for a recording that has no pool to show there.
func Activity(s Surface, axis Axis, p *Palette, series *analysis.Series) {
	lines := slices.DeleteFunc(slices.Clone(series.Lines), func(l analysis.Line) bool { return l.Key != "running" && l.Key != "waiting" })
	drawLines(s, axis, p, series, lines)
}
