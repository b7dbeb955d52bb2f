package pane

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Lanes is each request's phases over time, or where they are too many to tell apart, how many are in each phase.
// A drag pans it, in time and through its rows.
type Lanes struct {
	timed
	lanes    library.Query[analysis.LaneQuery, analysis.Lanes]
	laneOf   library.Query[int, int]
	selected library.Query[int, *analysis.Detail] // for a summary, which has no bars
	revealed int                                  // the request whose lane was last brought into sight
	firstRow int
}

// Update implements Pane.
func (l *Lanes) Update(c *Context) {
	const mostBars = 1200
	if l.Area.W == 0 {
		return
	}
	r, rows := c.Recording, paint.LanesFitting(l.Area.H)
	if req := c.View.Req; req != l.revealed && req != 0 {
		l.laneOf.Ask(c.Asker, work.LaneOf, req, r)
		if row := l.laneOf.Exact(); row != nil {
			l.revealed = req
			if *row < l.firstRow || *row >= l.firstRow+rows {
				l.firstRow = max(*row-rows/2, 0)
			}
		}
	}
	ask := func() {
		l.lanes.Ask(c.Asker, work.Lanes, analysis.LaneQuery{
			Range: c.InSight(), Width: int(l.Area.W), FirstRow: l.firstRow, Rows: rows, MaxBars: mostBars, Summarise: true,
		}, r)
	}
	ask()
	// Only the answer for this stretch knows how many rows it has.
	if lanes := l.lanes.Exact(); lanes != nil && l.firstRow > max(lanes.Rows-rows, 0) {
		l.firstRow = max(lanes.Rows-rows, 0)
		ask()
	}
	if lanes := l.lanes.Value; lanes != nil && lanes.Phases != nil && c.View.Req != 0 {
		l.selected.Ask(c.Asker, work.Request, c.View.Req, r)
	}
}

// Shown returns the lanes that are drawn, or nil, and which of their rows are in sight: from first up to end.
func (l *Lanes) Shown() (lanes *analysis.Lanes, first, end int) {
	if l.lanes.Value == nil {
		return nil, 0, 0
	}
	lanes, first = l.lanes.Value, min(l.firstRow, l.hiddenRows())
	return lanes, first, min(first+paint.LanesFitting(l.Area.H), lanes.Rows)
}

// hiddenRows returns by how many rows it can scroll.
func (l *Lanes) hiddenRows() int {
	if lanes := l.lanes.Value; lanes != nil && lanes.Phases == nil {
		return max(lanes.Rows-paint.LanesFitting(l.Area.H), 0)
	}
	return 0
}

func (l *Lanes) scrollTo(row int) {
	if hidden := l.hiddenRows(); hidden > 0 {
		l.firstRow = min(max(row, 0), hidden)
	}
}

// Paint implements Pane.
func (l *Lanes) Paint(c *Context, s Canvas) {
	lanes, first, _ := l.Shown()
	if times := c.Times(); l.Changed(s, [...]any{lanes, times, first, c.View.Req, l.selected.Value, c.Palette}) && lanes != nil {
		frame := c.Frame()
		frame.Details = paint.DetailsFunc(l.detail)
		l.draw(times.Lanes(s, l.Area, frame, lanes, first))
	}
}

func (l *Lanes) detail(req int) *analysis.Detail {
	if l.selected.Value == nil || l.selected.Args != req {
		return nil
	}
	return *l.selected.Value
}

func (l *Lanes) onScrollBar(at paint.Point) bool {
	area := l.plot.Axis.Area
	return l.plot.Track.H > 0 && at.X > area.X+area.W && !l.onRuler(at)
}

// Hover implements Pane.
func (l *Lanes) Hover(c *Context, at paint.Point) Tip {
	if l.onScrollBar(at) {
		return Tip{Text: "Drag or scroll for other rows", Pointer: "grab"}
	}
	target := l.Targets.At(at)
	if target == nil || target.Req == 0 {
		return l.timed.Hover(c, at)
	}
	return l.tip(c, at, target.Label+l.describePhase(target.Req, l.timeAt(c, at)))
}

// describePhase returns a line on what a request was doing at a time, or "" if its bar stands for several.
func (l *Lanes) describePhase(req int, t float64) string {
	lanes, _, _ := l.Shown()
	if lanes == nil {
		return ""
	}
	for _, bar := range lanes.Bars {
		if bar.Req != req || bar.Merged > 1 {
			continue
		}
		start := bar.Start
		for _, segment := range bar.Segments {
			if t < segment.End {
				return "\nhere: " + segment.Phase.String() + " for " + words.Duration(segment.End-start)
			}
			start = segment.End
		}
	}
	return ""
}

// Grab implements Pane.
func (l *Lanes) Grab(c *Context, g *Gesture) {
	row, visible, plot := l.firstRow, c.Visible(), l.plot
	pan := func(c *Context, g *Gesture) {
		rowHeight := max(plot.Axis.Area.H/float64(paint.LanesFitting(l.Area.H)), 1)
		l.scrollTo(row + int(math.Round((g.Start.Y-g.At.Y)/rowHeight)))
		c.Do(action.ShowTime(visible.Shift((g.Start.X - g.At.X) / max(plot.Axis.Area.W, 1) * visible.Span())))
	}
	l.grab(c, g, pan)
	if l.onScrollBar(g.Start) {
		l.drag = func(_ *Context, g *Gesture) {
			share := scrolled(plot.Track.Y, plot.Track.H, plot.Thumb.Y, plot.Thumb.H, g.Start.Y, g.At.Y)
			l.scrollTo(int(math.Round(share * float64(l.hiddenRows()))))
		}
	}
}

// Click implements Pane.
func (l *Lanes) Click(c *Context, g *Gesture) {
	switch target := l.Targets.At(g.Start); {
	case l.onScrollBar(g.Start):
		l.drag(c, g)
	case target == nil || target.Req == 0:
		l.timed.Click(c, g)
	case c.Recording.State().Request(target.Req) == nil: // it has no blocks to show at any other time
		c.Do(action.Go{Link: analysis.Link{Time: l.timeAt(c, g.Start), Req: target.Req}})
	default:
		selectTarget(c, target)
	}
}

// Wheel implements Pane. Over the rows' numbers or their scroll bar it scrolls them.
func (l *Lanes) Wheel(c *Context, w Wheel) bool {
	const pixelsARow = 30
	beside := w.At.X < l.plot.Axis.Area.X || l.onScrollBar(w.At)
	if !beside || w.Ctrl || w.sideways() || l.hiddenRows() == 0 {
		return l.timed.Wheel(c, w)
	}
	l.scrollTo(l.firstRow + int(math.Copysign(math.Ceil(math.Abs(w.DY)/pixelsARow), w.DY)))
	return true
}

// Key implements Pane.
func (l *Lanes) Key(_ *Context, name string, focused bool) bool {
	page := paint.LanesFitting(l.Area.H)
	by, scrolls := map[string]int{"ArrowUp": -1, "ArrowDown": 1, "Shift+ArrowUp": -page, "Shift+ArrowDown": page}[name]
	if !scrolls || !focused {
		return false
	}
	l.scrollTo(l.firstRow + by)
	return true
}
