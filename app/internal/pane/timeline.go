package pane

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// Timeline is the pool's states and the queue over the whole recording.
type Timeline struct {
	timed
	activity library.Query[analysis.Range, work.Plots] // of a recording whose pool was not seen
}

// Update implements Pane.
func (t *Timeline) Update(c *Context) {
	if c.Recording.Header().Settings.NumBlocks == 0 {
		t.activity.Ask(c.Asker, work.Charts, analysis.Range{}, c.Recording)
	}
}

// Paint implements Pane.
func (t *Timeline) Paint(c *Context, s Canvas) {
	r, ahead := c.Recording, c.Ahead()
	start, end := c.Extent()
	var firstCue *analysis.Cue // cues are never changed in place
	if len(r.Cues) > 0 {
		firstCue = &r.Cues[0]
	}
	if !t.Changed(s, [...]any{r.Index(), start + ahead, end + ahead, c.View.From, c.View.To, firstCue, t.activity.Value, c.Palette}) {
		return
	}
	t.axis = paint.Overview(s, t.Area, c.Frame(), start+ahead, end+ahead, r.Cues)
	if plots := t.activity.Value; plots != nil && r.Header().Settings.NumBlocks == 0 {
		paint.Activity(s, t.axis, c.Palette, &plots.Series)
	}
}

// Grab implements Pane.
func (t *Timeline) Grab(c *Context, g *Gesture) {
	if !g.Shift {
		c.Do(action.Seek{Time: t.timeAt(c, g.Start)})
	}
}

// Click implements Pane. Grab has done the seeking.
func (*Timeline) Click(*Context, *Gesture) {}

// Hover implements Pane.
func (t *Timeline) Hover(c *Context, at paint.Point) Tip {
	r, time := c.Recording, t.timeAt(c, at)
	own, o := time+c.Ahead(), &r.Index().Overview
	text := words.Clock(own, 1)
	if i := int((own - o.Start) / o.Width); o.Width > 0 && i >= 0 && i < len(o.Samples) {
		sample := &o.Samples[i]
		text += "\n" + words.Percent(float64(sample[store.UsedBlocks]+sample[store.SharedBlocks]), float64(r.State().Pool.Capacity())) +
			" of blocks in use\n" + words.Count(int(sample[store.PeakRunning])) + " running, " + words.Count(int(sample[store.PeakWaiting])) + " waiting"
	}
	return Tip{Text: text, Time: &time}
}
