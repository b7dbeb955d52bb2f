//go:build js

package app

import (
	"math"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file gathers what each canvas shows, and hands it to the package paint.

func (p *page) paint(skipHugePool bool) {
	const hugePool = 100_000 // blocks
	if p.current() == nil {
		return
	}
	// While a seek waits for its frame, the pool that is drawn is as good as a new one.
	skipPool := (skipHugePool && p.current().header().Settings.NumBlocks > hugePool) || p.seeking()
	for _, c := range p.panes {
		if c.Area.W >= 8 && c.Area.H >= 4 && (c.kind != "pool" || !skipPool || c.drawn == nil) {
			p.paintPane(c)
		}
	}
}

// sessionOf returns the session that a pane shows, and what its clock is ahead of the view's.
func (p *page) sessionOf(c *pane) (s *session, offset float64) {
	if p.view.Mode == view.Compare && c.n < len(p.sessions) && c.kind != "chart" && c.kind != "histogram" {
		return p.sessions[c.n], p.offset(c.n)
	}
	return p.current(), 0
}

func (p *page) paintPane(c *pane) {
	s, offset := p.sessionOf(c)
	f, v := p.frame(s), &p.view
	if s != p.current() { // handles and blocks mean nothing in another recording
		other := *v
		other.Req, other.Block, f.View = 0, view.None, &other
	}
	switch c.kind {
	case "pool":
		c.Clear()
		c.drawn = s
		p.heatPool(s)
		s.pool.Draw(c, c.Area, f)
	case "budget":
		c.Clear()
		c.targets = paint.Budget(c, c.Area, f)
	case "table":
		if c.Clear(); f.State.Request(v.Req) != nil {
			c.targets = paint.Table(c, c.Area, f, f.State.Request(v.Req))
		}
	case "stage":
		c.Clear()
		c.targets = p.stage.Draw(c, c.Area, f, p.cast(s))
	case "overview":
		p.paintOverview(c, s, offset)
	case "lanes":
		if lanes, from, to := p.lanes(s, c.Area); lanes != nil && c.needs([...]any{lanes, from, to, p.firstRow, v.Req, p.palette}) {
			c.axis, c.targets = paint.Lanes(c, c.Area, f, lanes, from, to, p.firstRow)
		}
	case "chart", "histogram":
		p.paintChart(c, s)
	}
	if c.playhead.Truthy() {
		c.movePlayhead(v.Time + offset)
	}
}

func (p *page) paintOverview(c *pane, s *session, offset float64) {
	start, end := p.extent()
	var firstCue *analysis.Cue // cues are never changed in place
	if len(s.cues) > 0 {
		firstCue = &s.cues[0]
	}
	var plots *work.Plots
	if s.header().Settings.NumBlocks == 0 {
		plots, _ = ask(p, "activity", work.Charts, analysis.Range{}, s)
	}
	if !c.needs([...]any{s.index(), start + offset, end + offset, p.view.From, p.view.To, firstCue, plots, p.palette}) {
		return
	}
	if c.axis = paint.Overview(c, c.Area, p.frame(s), start+offset, end+offset, s.cues); plots != nil {
		paint.Activity(c, c.axis, p.palette, &plots.Series)
	}
}

func (p *page) paintChart(c *pane, s *session) {
	plots, _ := ask(p, "charts", work.Charts, p.within(), s)
	if plots == nil || !c.needs([...]any{plots, p.palette}) {
		return
	}
	if titles := paint.Charts(&plots.Series); c.kind == "chart" && c.n < len(titles) {
		c.axis, c.targets = paint.Chart(c, c.Area, p.palette, &plots.Series, titles[c.n])
	} else if c.kind == "histogram" && c.n < len(plots.Histograms) {
		c.targets = paint.Histogram(c, c.Area, p.palette, &plots.Histograms[c.n])
	}
}

// laneSpan returns the seconds across the lanes. Left to itself, it fits a few thousand steps, and a page lasts a while.
func (p *page) laneSpan(s *session) float64 {
	const steps, seconds = 3000, 4
	if p.view.Span > 0 {
		return p.view.Span
	}
	index := s.index()
	span := max((index.End-index.Start)*steps/float64(max(index.Steps, steps)), seconds*p.view.Speed)
	if index.Steps > steps {
		return math.Exp2(math.Ceil(math.Log2(span))) // so that it stays put while a recording grows
	}
	return span
}

// lanes returns the lanes around the playhead, or the latest that arrived, or nil.
func (p *page) lanes(s *session, area paint.Rect) (lanes *analysis.Lanes, from, to float64) {
	const mostBars = 1200
	from, to = paint.LaneWindow(s.index().Start, s.index().End, p.view.Time, p.laneSpan(s))
	rows := paint.LanesFitting(area.H)
	if req := p.view.Req; req != p.laneOf && req != 0 {
		if row := askExactly(p, "lane-of", work.LaneOf, req, s); row != nil {
			if p.laneOf = req; *row < p.firstRow || *row >= p.firstRow+rows {
				p.firstRow = max(*row-rows/2, 0)
			}
		}
	}
	lanes, current := ask(p, "lanes", work.Lanes, analysis.LaneQuery{
		Range: analysis.Range{From: from, To: to}, Width: int(area.W), FirstRow: p.firstRow, Rows: rows, MaxBars: mostBars,
	}, s)
	if lanes != nil && current && p.firstRow > max(lanes.Rows-rows, 0) {
		p.firstRow = max(lanes.Rows-rows, 0)
		p.repaint()
	}
	return lanes, from, to
}

// cast returns the lanes and text that the stage needs for a small recording.
func (p *page) cast(s *session) paint.Cast {
	const mostRequests = 500
	if s.header().Settings.NumBlocks > paint.StageBlocks {
		return paint.Cast{}
	}
	var cast paint.Cast
	if lanes, _ := ask(p, "cast", work.Lanes, analysis.LaneQuery{Width: 1e6, Rows: 4, MaxBars: mostRequests}, s); lanes != nil {
		cast.Bars = lanes.Bars
	}
	cast.Detail = func(req int) *analysis.Detail { return p.detail(s, "actor "+itoa(req), req) }
	return cast
}

// heatPool gives the pool its levels when it is coloured by age or reuse. The brightest are the newest, and the most hit.
func (p *page) heatPool(s *session) {
	colour := p.view.Colour
	if colour != "age" && colour != "reuse" {
		return
	}
	use, _ := ask(p, "pool-use", work.PoolUse, p.sampleTime(s, 0.5), s)
	if use == nil || (use == s.heat && colour == s.heatColour) {
		return
	}
	s.heat, s.heatColour, s.pool.Heat = use, colour, paint.Heat(use, colour == "age")
}

// sampleTime returns the player's time. While playing it changes only so often, in the viewer's seconds.
func (p *page) sampleTime(s *session, every float64) float64 {
	if interval := every * p.view.Speed; p.view.Playing && p.hold <= 0 {
		return math.Floor(s.player.Time/interval) * interval
	}
	return s.player.Time
}
