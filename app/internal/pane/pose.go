package pane

import (
	"github.com/kvreel/kvreel/app/paint"
)

// This file draws the workbench's panes into a saved picture. None of it disturbs what is on screen.

// Posed draws a pane in an area of a saved picture.
type Posed = func(s paint.Surface, area paint.Rect)

// uncleared is a Canvas that already has a background.
type uncleared struct{ paint.Surface }

func (uncleared) Clear() {}

// Replica returns a pane's picture exactly as it is on a canvas of that size, larger or smaller. What a zoomed pool
// shows depends on the size. The pane must be one that paints anew at every frame.
func Replica(c *Context, p Pane, canvas paint.Rect, pixelRatio float64) Posed {
	return func(s paint.Surface, area paint.Rect) {
		if canvas.W >= 8 && canvas.H >= 4 {
			magnified := paint.Magnify(s, area, canvas, pixelRatio)
			magnified.Clip(canvas, func() { p.Paint(c, uncleared{magnified}) })
		}
	}
}

// Posed returns the timeline for a saved picture.
func (t *Timeline) Posed(c *Context) Posed {
	return func(s paint.Surface, area paint.Rect) {
		t.times(c).Timeline(s, area, c.Frame(), t.samples(c), t.activity.Value, c.Recording.Cues).Axis.DrawPlayhead(s, c.Frame())
	}
}

// Posed returns the lanes for a saved picture. It has no more rows than the screen, since no others have been asked for.
func (l *Lanes) Posed(c *Context) Posed {
	const mostMagnified = 1.5
	return func(s paint.Surface, area paint.Rect) {
		lanes, first, _ := l.Shown()
		if lanes == nil {
			return
		}
		if lanes.Phases == nil && paint.LanesFitting(area.H) > paint.LanesFitting(l.Area.H) && l.hiddenRows() > 0 {
			factor := min(area.H/l.Area.H, mostMagnified)
			canvas := paint.Rect{W: area.W / factor, H: l.Area.H}
			s, area = paint.Magnify(s, area, canvas, s.Scale()*factor), canvas
		}
		frame := c.Frame()
		frame.Details = paint.DetailsFunc(l.detail)
		c.Times().Lanes(s, area, frame, lanes, first).Axis.DrawPlayhead(s, frame)
	}
}

// Posed returns the chart for a saved picture.
func (ch *Chart) Posed(c *Context) Posed {
	return func(s paint.Surface, area paint.Rect) {
		c.Times().Chart(s, area, c.Palette, ch.Series, ch.Title).Axis.DrawPlayhead(s, c.Frame())
	}
}
