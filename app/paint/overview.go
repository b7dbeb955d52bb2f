package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// Overview draws the timeline between two times, from the recording's index.
func Overview(s Surface, area Rect, f *Frame, from, to float64, cues []analysis.Cue) Axis {
	return timesOf(f.View, from, to).Timeline(s, area, f, &f.Reel.Index.Overview, nil, cues).Axis
}

// Timeline draws the pool's states stacked, the waiting queue as a line, preemptions, gaps and cues. For a recording
// whose pool was not seen it draws the requests running and waiting in activity, which may be nil.
func (t Times) Timeline(s Surface, area Rect, f *Frame, o *store.Overview, activity *analysis.Series, cues []analysis.Cue) Plot {
	return t.PoolsTimeline(s, area, f.Palette, f.pools(o), activity, cues)
}

// pools describes the frame's one pool by those samples.
func (f *Frame) pools(o *store.Overview) Pools {
	return Pools{Overview: o, Capacity: f.State.Pool.Capacity(), Start: f.Reel.Index.Start, End: f.Reel.Index.End}
}

// Pools is the samples of one pool, or of a run's pools added up.
type Pools struct {
	Overview   *store.Overview
	Capacity   int     // blocks; 0 if the pool was not seen
	Start, End float64 // of the recording
	OfRun      bool    // a gap is then of some engines, and the others still count
	// In a run, some engine is not recorded before the first of these times and after the second.
	AllFrom, AllTo float64
}

// Unseen reports whether sample i lacks an engine.
func (p Pools) Unseen(i int) bool {
	o := p.Overview
	middle := o.Start + (float64(i)+0.5)*o.Width
	return o.Samples[i][store.InGap] > 0 || (p.OfRun && (middle < p.AllFrom || middle > p.AllTo))
}

// PoolsTimeline is Timeline for any pools.
func (t Times) PoolsTimeline(s Surface, area Rect, p *Palette, pools Pools, activity *analysis.Series, cues []analysis.Cue) Plot {
	const marksHeight, trackHeight = 6, 5
	o, capacity := pools.Overview, pools.Capacity
	area = area.between(leftGutter, rightGutter)
	marks, track := area.cutTop(marksHeight), area.cutBottom(trackHeight)
	area.H = max(area.H-axisHeight, 1)
	axis := t.axis(area)
	s.Fill(area, p.Empty)
	if capacity > 0 {
		s.Clip(Rect{area.X - 4, marks.Y, max(axis.place(pools.End)-area.X, 0) + 4, marks.H + area.H + 2}, func() { // the last sample may outlast the recording
			drawPoolStates(s, axis, p, o, capacity)
			drawLosses(s, axis, p, pools, marks)
		})
		t.drawQueue(s, axis, p, o, pools.End)
	} else if activity != nil {
		Activity(s, axis, p, activity)
	}
	plot := Plot{Axis: axis}
	if capacity == 0 && activity != nil {
		plot.Targets = bucketTargets(axis, activity, requestLines(activity))
	}
	t.drawRuler(s, axis, p)
	t.drawSelection(s, axis, p)
	for _, cue := range cues {
		if axis.From <= cue.Time && cue.Time <= axis.To {
			s.Box(Rect{axis.X(cue.Time) - 3.5, area.bottom() - 3.5, 7, 7}, 3.5, p.Ink, p.Panel, 1)
		}
	}
	if capacity > 0 {
		newScale(area, 1, analysis.UnitShare).drawEnds(s, area.X-5, tickFont(p, Right))
	}
	if shown, total := axis.To-axis.From, t.Whole.To-t.Whole.From; shown < total {
		x, width := thumb(track.W, axis.From-t.Whole.From, shown, total)
		plot.Track, plot.Thumb = Rect{track.X, track.Y + 1, track.W, 4}, Rect{track.X + x, track.Y + 1, width, 4}
		plot.drawScrollBar(s, p)
	}
	return plot
}

func drawPoolStates(s Surface, axis Axis, p *Palette, o *store.Overview, capacity int) {
	shares := scale{area: axis.Area, top: float64(capacity)}
	layers := []int{store.CachedBlocks, store.UsedBlocks, store.SharedBlocks}
	for n, colour := range []Colour{p.Cached, p.Used, p.Shared} {
		s.Path(axis.staircase(o.Start, o.Width, len(o.Samples), func(i int) float64 {
			blocks := 0.0
			for _, layer := range layers[n:] {
				blocks += float64(o.Samples[i][layer])
			}
			return shares.y(blocks)
		}), colour, 0)
	}
}

// drawLosses blanks the samples in which events were lost, and puts a wedge among the marks over those with a preemption.
// In a run, a line among the marks takes the place of blanking.
func drawLosses(s Surface, axis Axis, p *Palette, pools Pools, marks Rect) {
	o, lastWedge := pools.Overview, math.Inf(-1)
	first, end := axis.inSight(o.Start, o.Width, len(o.Samples))
	for i := first; i < end; i++ {
		from, to := axis.place(o.Start+float64(i)*o.Width), axis.place(o.Start+float64(i+1)*o.Width)
		if lost := pools.Unseen(i); lost && pools.OfRun {
			s.Fill(Rect{from, marks.bottom() - 3, to - from + 1, 2}, p.warning)
		} else if lost {
			s.Fill(Rect{from, axis.Area.Y, to - from + 1, axis.Area.H}, p.Panel)
		}
		if x := (from + to) / 2; o.Samples[i][store.Preemptions] > 0 && x > lastWedge+3 {
			wedge(s, Rect{x - 3.5, marks.Y, 7, marks.H - 0.5}, p.Preempted)
			lastWedge = x
		}
	}
}

// LongestQueue returns the most requests that wait in any sample in sight.
func (t Times) LongestQueue(o *store.Overview) int {
	first, end := t.axis(Rect{}).inSight(o.Start, o.Width, len(o.Samples))
	most := int32(0)
	for _, sample := range o.Samples[first:end] {
		most = max(most, sample[store.PeakWaiting])
	}
	return int(most)
}

// drawQueue draws the waiting requests up to a time as a line, with its scale on the right.
func (t Times) drawQueue(s Surface, axis Axis, p *Palette, o *store.Overview, until float64) {
	most := max(t.LongestQueue(o), t.Queue)
	if first, end := axis.inSight(o.Start, o.Width, len(o.Samples)); most == 0 || first >= end { // the other side's queue may be all that is known
		return
	}
	const leastTop = 5 // so that a queue of one does not look like a full one
	requests, colour := newScale(axis.Area, max(float64(most), leastTop), analysis.UnitCount), p.Waiting.towards(p.Ink, 0.55)
	line := axis.staircase(o.Start, o.Width, len(o.Samples), func(i int) float64 { return requests.y(float64(o.Samples[i][store.PeakWaiting])) })
	line = line[:len(line)-1] // without the sides, which would read as a queue that begins or ends there
	for len(line) > 1 && line[1].X == line[0].X {
		line = line[1:]
	}
	for i := range line {
		line[i].X = min(line[i].X, axis.place(until))
	}
	s.Path(line, p.Page.alpha(0.55), 3.5)
	s.Path(line, colour, 1.5)
	requests.drawEnds(s, axis.Area.right()+5, Font{Size: 10, Colour: colour})
}

// Activity draws on an overview the requests running and waiting, for a recording that has no pool to show there.
func Activity(s Surface, axis Axis, p *Palette, series *analysis.Series) {
	lines := requestLines(series)
	requests := newScale(axis.Area, highest(axis, series, lines), analysis.UnitCount)
	requests.drawEnds(s, axis.Area.X-5, tickFont(p, Right))
	drawLines(s, axis, requests, p, series, lines)
}

func requestLines(series *analysis.Series) []analysis.Line {
	return slices.DeleteFunc(slices.Clone(series.Lines), func(l analysis.Line) bool { return l.Key != "running" && l.Key != "waiting" })
}
