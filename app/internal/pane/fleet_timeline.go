package pane

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// FleetTimeline is Timeline with all the pools and queues of Recording's run added up.
type FleetTimeline struct {
	Timeline
	whole library.Query[analysis.Range, store.Overview]
}

// Update implements Pane.
func (t *FleetTimeline) Update(c *Context) {
	t.askOfSides(c)
	if run := c.Recording.Run; run != nil {
		t.whole.Ask(c.Asker, work.RunOverview, analysis.Range{}, run.Files...)
		if c.Zoomed() {
			t.closeUp.Ask(c.Asker, work.RunOverview, onGrid(c.Times().Visible), run.Files...)
		}
	}
}

// pools returns the finest samples that cover what is in sight. They are empty until the worker has answered.
func (t *FleetTimeline) pools(c *Context) paint.Pools {
	pools := t.wholePools(c)
	if pools.Overview != &noSamples && t.closeUp.IsAbout(c.Recording.Run.Files...) {
		pools.Overview = finest(c, pools, t.closeUp.Value)
	}
	return pools
}

// wholePools is pools for the whole run.
func (t *FleetTimeline) wholePools(c *Context) paint.Pools {
	run := c.Recording.Run
	pools := paint.Pools{Overview: &noSamples, OfRun: true}
	if run == nil {
		return pools
	}
	pools.AllFrom, pools.AllTo = run.Unrecorded()
	for _, engine := range run.Engines {
		largest := 0
		for _, file := range engine.Files {
			largest = max(largest, run.Files[file].State().Pool.Capacity())
		}
		pools.Capacity += largest
	}
	if whole := t.whole.Value; whole != nil && t.whole.IsAbout(run.Files...) {
		pools.Overview, pools.Start, pools.End = whole, whole.Start, whole.Start+float64(len(whole.Samples))*whole.Width
	}
	return pools
}

var noSamples = store.Overview{Width: 1}

// Paint implements Pane.
func (t *FleetTimeline) Paint(c *Context, s Canvas) {
	times, pools, cues := t.times(c), t.pools(c), c.Recording.Cues
	if t.Changed(s, [...]any{pools, times, firstOf(cues), c.Palette}) {
		t.draw(times.PoolsTimeline(s, t.Area, c.Palette, pools, nil, cues))
	}
}

// Posed returns the timeline for a saved picture.
func (t *FleetTimeline) Posed(c *Context) Posed {
	return func(s paint.Surface, area paint.Rect) {
		frame, playhead := c.Frame(), *c.Recording.Player
		playhead.Time = c.View.Time + c.Ahead() // the file's own stops at its end
		frame.Player = &playhead
		t.times(c).PoolsTimeline(s, area, c.Palette, t.pools(c), nil, c.Recording.Cues).Axis.DrawPlayhead(s, frame)
	}
}

// Hover implements Pane.
func (t *FleetTimeline) Hover(c *Context, at paint.Point) Tip {
	if t.onScrollBar(at) {
		return t.Timeline.Hover(c, at)
	}
	return t.tip(c, at, strings.Join(describeSample(t.pools(c), t.timeAt(c, at)+c.Ahead()), "\n"))
}
