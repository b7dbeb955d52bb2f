package pane

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Lanes is each request's phases over time.
type Lanes struct {
	timed
	lanes    library.Query[analysis.LaneQuery, analysis.Lanes]
	laneOf   library.Query[int, int]
	revealed int // the request whose lane was last brought into sight
	firstRow int
	from, to float64

	grabbedRow  int
	grabbedTime float64
}

// span returns the seconds across. Left to itself, it fits a few thousand steps, and a page lasts a while.
func (l *Lanes) span(c *Context) float64 {
	const steps, seconds = 3000, 4
	if c.View.Span > 0 {
		return c.View.Span
	}
	index := c.Recording.Index()
	span := max((index.End-index.Start)*steps/float64(max(index.Steps, steps)), seconds*c.View.Speed)
	if index.Steps > steps {
		return math.Exp2(math.Ceil(math.Log2(span))) // so that it stays put while a recording grows
	}
	return span
}

// Update implements Pane.
func (l *Lanes) Update(c *Context) {
	const mostBars = 1200
	r, rows := c.Recording, paint.LanesFitting(l.Area.H)
	l.from, l.to = paint.LaneWindow(r.Index().Start, r.Index().End, r.Player.Time, l.span(c))
	if req := c.View.Req; req != l.revealed && req != 0 {
		l.laneOf.Ask(c.Asker, work.LaneOf, req, r)
		if row := l.laneOf.Exact(); row != nil {
			l.revealed = req
			if *row < l.firstRow || *row >= l.firstRow+rows {
				l.firstRow = max(*row-rows/2, 0)
			}
		}
	}
	if lanes := l.lanes.Exact(); lanes != nil {
		l.firstRow = min(l.firstRow, max(lanes.Rows-rows, 0))
	}
	l.lanes.Ask(c.Asker, work.Lanes, analysis.LaneQuery{
		Range: analysis.Range{From: l.from, To: l.to}, Width: int(l.Area.W), FirstRow: l.firstRow, Rows: rows, MaxBars: mostBars,
	}, r)
}

// Rows returns which rows are in sight, counted from 0, and how many there are.
func (l *Lanes) Rows() (first, shown, all int) {
	if l.lanes.Value == nil {
		return 0, 0, 0
	}
	return l.firstRow, l.lanes.Args.Rows, l.lanes.Value.Rows
}

// Paint implements Pane.
func (l *Lanes) Paint(c *Context, s Canvas) {
	lanes := l.lanes.Value
	if l.Changed(s, [...]any{lanes, l.from, l.to, l.firstRow, c.View.Req, c.Palette}) && lanes != nil {
		l.axis, l.Targets = paint.Lanes(s, l.Area, c.Frame(), lanes, l.from, l.to, l.firstRow)
	}
}

// Grab implements Pane.
func (l *Lanes) Grab(c *Context, _ *Gesture) { l.grabbedRow, l.grabbedTime = l.firstRow, c.View.Time }

// Drag implements Pane.
func (l *Lanes) Drag(c *Context, g *Gesture) {
	const pixelsARow = 3
	if g.Shift {
		l.timed.Drag(c, g)
		return
	}
	l.firstRow = max(l.grabbedRow+int((g.Start.Y-g.At.Y)/pixelsARow), 0)
	c.Do(action.Seek{Time: event.Round(l.grabbedTime + (g.Start.X-g.At.X)/l.Area.W*(l.axis.To-l.axis.From))})
}

// Click implements Pane.
func (l *Lanes) Click(c *Context, g *Gesture) {
	switch target := l.Targets.At(g.Start); {
	case target == nil:
		l.timed.Click(c, g)
	case c.Recording.State().Request(target.Req) == nil: // it has no blocks to show at any other time
		c.Do(action.Go{Link: analysis.Link{Time: l.timeAt(c, g.Start), Req: target.Req}})
	default:
		selectTarget(c, target)
	}
}

// Wheel implements Pane.
func (l *Lanes) Wheel(c *Context, w Wheel) bool {
	c.Do(l.Zoomed(c, w.Zoom()))
	return true
}

// Zoomed returns the action of magnifying the lanes by a factor.
func (l *Lanes) Zoomed(c *Context, factor float64) action.Action {
	whole := c.Recording.Index().End - c.Recording.Index().Start
	return action.SetLaneSpan{Seconds: event.Round(max(min(min(l.span(c), whole)/factor, whole+1e-6), 1e-3))}
}

// Pose implements Pane.
func (l *Lanes) Pose(_ *Context, poster *paint.Poster) {
	poster.Lanes, poster.From, poster.To, poster.FirstRow = l.lanes.Value, l.from, l.to, l.firstRow
}
