package pane

import (
	"math"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Strip is the stage's slim timeline. It always has the whole recording, so that every cue's mark is in sight.
type Strip struct {
	Base
	axis     paint.Axis
	activity library.Query[analysis.Range, analysis.Series] // of a recording whose pool was not seen
	run      FleetTimeline                                  // only for its samples
}

// Update implements Pane.
func (t *Strip) Update(c *Context) {
	if c.ShowsFleet() {
		t.run.Update(c)
	} else if !hasPool(c) {
		t.activity.Ask(c.Asker, work.Series, analysis.Range{}, c.Recording)
	}
}

// Paint implements Pane.
func (t *Strip) Paint(c *Context, s Canvas) {
	r, times := c.Recording, c.Times()
	times.Visible = times.Whole
	if c.ShowsFleet() {
		if pools := t.run.wholePools(c); t.Changed(s, [...]any{pools, times, firstOf(r.Cues), c.Palette}) {
			t.axis = times.PoolsStrip(s, t.Area, c.Palette, pools, nil, r.Cues)
		}
	} else if t.Changed(s, [...]any{r.Index(), times, firstOf(r.Cues), t.activity.Value, c.Palette}) {
		t.axis = times.Strip(s, t.Area, c.Frame(), t.activity.Value, r.Cues)
	}
}

// Lines implements Pane.
func (t *Strip) Lines(c *Context) (playhead, cursor float64) {
	if t.axis.Area.W == 0 {
		return Hidden, Hidden
	}
	return t.axis.X(min(max(c.View.Time, t.axis.From), t.axis.To)), Hidden
}

func (t *Strip) timeAt(c *Context, at paint.Point) float64 {
	return c.Whole().Clamp(event.Round(t.axis.Time(at.X)))
}

// cueAt returns the place of the cue whose mark is nearest to a point, or -1 if none is within reach.
func (t *Strip) cueAt(c *Context, at paint.Point) int {
	found, reach := -1, 7.0 // pixels
	for i, cue := range c.Recording.Cues {
		if apart := math.Abs(t.axis.X(cue.Time) - at.X); apart < reach {
			found, reach = i, apart
		}
	}
	return found
}

// Hover implements Pane.
func (t *Strip) Hover(c *Context, at paint.Point) Tip {
	if i := t.cueAt(c, at); i >= 0 {
		return Tip{Text: "Cue " + words.Count(i+1) + "\n" + c.Recording.Cues[i].Title, Pointer: "pointer"}
	}
	if c.ShowsFleet() {
		return Tip{Text: strings.Join(describeSample(t.run.wholePools(c), t.timeAt(c, at)), "\n")}
	}
	if !hasPool(c) {
		return Tip{Text: words.Clock(t.timeAt(c, at), 1) + "\nRequests running and waiting"}
	}
	return Tip{Text: strings.Join(describeSample(indexedPools(c.Recording), t.timeAt(c, at)), "\n")}
}

// Drag implements Pane.
func (t *Strip) Drag(c *Context, g *Gesture) { c.Do(action.Seek{Time: t.timeAt(c, g.At)}) }

// Click implements Pane.
func (t *Strip) Click(c *Context, g *Gesture) {
	if i := t.cueAt(c, g.Start); i >= 0 {
		c.Do(action.GoToCue{Index: i})
		return
	}
	c.Do(action.Seek{Time: t.timeAt(c, g.Start)})
}
