package paint

import "github.com/kvreel/kvreel/recorder/analysis"

// Strip draws what Timeline does, slim and with no text, and a mark over it for each cue.
func (t Times) Strip(s Surface, area Rect, f *Frame, activity *analysis.Series, cues []analysis.Cue) Axis {
	return t.PoolsStrip(s, area, f.Palette, f.pools(&f.Reel.Index.Overview), activity, cues)
}

// PoolsStrip is Strip for any pools.
func (t Times) PoolsStrip(s Surface, area Rect, p *Palette, pools Pools, activity *analysis.Series, cues []analysis.Cue) Axis {
	o := pools.Overview
	mark := clamp(area.H/4, 7, 14)
	area = area.between(mark/2, mark/2)
	area.cutBottom(area.H * 0.1)
	marks := area.cutTop(min(mark+2, area.H/2))
	axis := t.axis(area)
	s = legibleOnly{s}
	s.Fill(area, p.Empty)
	if capacity := pools.Capacity; capacity > 0 {
		s.Clip(Rect{area.X, area.Y, axis.place(pools.End) - area.X, area.H}, func() {
			drawPoolStates(s, axis, p, o, capacity)
			drawLosses(s, axis, p, pools, Rect{area.X, area.Y, area.W, 6})
			t.drawQueue(s, axis, p, o, pools.End)
		})
	} else if activity != nil {
		Activity(s, axis, p, activity)
	}
	if from, to := axis.place(t.Selected.From), axis.place(t.Selected.To); from < to {
		s.Box(Rect{from, area.Y, to - from, area.H}, 0, 0, p.Ink, min(1.5, (to-from)/2))
	}
	for _, cue := range cues {
		s.Box(Rect{axis.place(cue.Time) - mark/2, marks.Y, mark, mark}, mark/2, p.Muted, p.Page, 1)
	}
	return axis
}
