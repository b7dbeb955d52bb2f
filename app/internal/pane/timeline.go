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
	"github.com/kvreel/kvreel/recorder/store"
)

// Timeline is the pool's states and the queue over time, with a scroll bar under its ruler while it is zoomed.
type Timeline struct {
	timed
	closeUp  library.Query[analysis.Range, store.Overview]
	activity library.Query[analysis.Range, analysis.Series] // of a recording whose pool was not seen
	sides    [2]library.Query[analysis.Range, store.Overview]
}

func hasPool(c *Context) bool { return c.Recording.Header().Settings.NumBlocks > 0 }

// Update implements Pane.
func (t *Timeline) Update(c *Context) {
	t.askOfSides(c)
	switch {
	case !hasPool(c):
		t.activity.Ask(c.Asker, work.Series, c.InSight(), c.Recording)
	case c.Zoomed():
		t.closeUp.Ask(c.Asker, work.Overview, onGrid(c.Times().Visible), c.Recording)
	}
}

// onGrid widens a range so that it serves several small pans and zooms, and the picture does not shimmer between them.
func onGrid(visible analysis.Range) analysis.Range {
	grid := math.Exp2(math.Floor(math.Log2(visible.To-visible.From))) / 2
	return analysis.Range{From: grid * math.Floor(visible.From/grid), To: grid * math.Ceil(visible.To/grid)}
}

// pools returns the finest samples that cover what is in sight. The index's always do, without asking.
func (t *Timeline) pools(c *Context) paint.Pools {
	pools := indexedPools(c.Recording)
	pools.Overview = finest(c, pools, t.closeUp.Value)
	return pools
}

func indexedPools(r *library.Recording) paint.Pools {
	index := r.Index()
	return paint.Pools{Overview: &index.Overview, Capacity: r.State().Pool.Capacity(), Start: index.Start, End: index.End}
}

func (t *Timeline) samples(c *Context) *store.Overview { return t.pools(c).Overview }

// finest returns fine, which may be nil, if it is finer than the whole's samples and covers what is in sight.
func finest(c *Context, whole paint.Pools, fine *store.Overview) *store.Overview {
	if fine == nil || !c.Zoomed() || fine.Width >= whole.Overview.Width {
		return whole.Overview
	}
	visible, end := c.Times().Visible, fine.Start+float64(len(fine.Samples))*fine.Width
	if fine.Start-fine.Width > max(visible.From, whole.Start) || end+fine.Width < min(visible.To, whole.End) {
		return whole.Overview
	}
	return fine
}

// firstOf stands for a list of cues in a comparison, since cues are never changed in place.
func firstOf(cues []analysis.Cue) *analysis.Cue {
	if len(cues) == 0 {
		return nil
	}
	return &cues[0]
}

// askOfSides gets the queues of the whole runs that are compared.
func (t *Timeline) askOfSides(c *Context) {
	if !c.ComparingRuns() {
		return
	}
	for i, files := range c.Sides() {
		if len(files) > 1 {
			t.sides[i].Ask(c.Asker, work.RunOverview, analysis.Range{}, files...)
		}
	}
}

// times gives timelines that are side by side one scale for their queues, so that a lower line is a shorter queue.
func (t *Timeline) times(c *Context) paint.Times {
	times, side := c.Times(), *c
	if !c.Comparing() {
		return times
	}
	for _, side.Recording = range c.Shown() {
		times.Queue = max(times.Queue, side.Times().LongestQueue(&side.Recording.Index().Overview))
	}
	for i, files := range c.Sides() {
		if q := &t.sides[i]; q.Value != nil && q.IsAbout(files...) {
			side.Recording = files[0]
			times.Queue = max(times.Queue, side.Times().LongestQueue(q.Value))
		}
	}
	return times
}

// Paint implements Pane.
func (t *Timeline) Paint(c *Context, s Canvas) {
	r, times, samples := c.Recording, t.times(c), t.samples(c)
	if t.Changed(s, [...]any{r.Index(), times, samples, firstOf(r.Cues), t.activity.Value, c.Palette}) {
		t.draw(times.Timeline(s, t.Area, c.Frame(), samples, t.activity.Value, r.Cues))
	}
}

func (t *Timeline) onScrollBar(at paint.Point) bool {
	return t.plot.Track.W > 0 && at.Y >= t.plot.Track.Y-2
}

// Grab implements Pane.
func (t *Timeline) Grab(c *Context, g *Gesture) {
	t.timed.Grab(c, g)
	if !t.onScrollBar(g.Start) {
		return
	}
	track, thumb := t.plot.Track, t.plot.Thumb
	t.drag = func(c *Context, g *Gesture) {
		whole, span := c.Whole(), c.Visible().Span()
		from := whole.From + (whole.Span()-span)*scrolled(track.X, track.W, thumb.X, thumb.W, g.Start.X, g.At.X)
		c.Do(action.ShowTime{From: from, To: from + span})
	}
}

// Click implements Pane.
func (t *Timeline) Click(c *Context, g *Gesture) {
	if t.onScrollBar(g.Start) {
		t.drag(c, g)
		return
	}
	t.timed.Click(c, g)
}

// Hover implements Pane.
func (t *Timeline) Hover(c *Context, at paint.Point) Tip {
	const cueReach = 5 // pixels
	if t.onScrollBar(at) {
		return Tip{Text: "Drag to pan", Pointer: "grab"}
	}
	if !hasPool(c) {
		return t.timed.Hover(c, at)
	}
	own := t.timeAt(c, at) + c.Ahead()
	lines := describeSample(t.pools(c), own)
	for _, cue := range c.Recording.Cues {
		if math.Abs(t.plot.Axis.X(cue.Time)-at.X) <= cueReach {
			lines = append(lines, "Cue: "+cue.Title)
		}
	}
	return t.tip(c, at, strings.Join(lines, "\n"))
}

// describeSample words the sample at a time of the recording's own clock.
func describeSample(pools paint.Pools, time float64) []string {
	o := pools.Overview
	if len(o.Samples) == 0 || time < pools.Start || time > pools.End {
		return []string{words.Clock(time, 1), "outside this recording"}
	}
	i := min(max(int((time-o.Start)/o.Width), 0), len(o.Samples)-1)
	sample, from := &o.Samples[i], o.Start+float64(i)*o.Width
	heading := words.Stretch(from, from+o.Width)
	if sample[store.InGap] > 0 && !pools.OfRun {
		return []string{heading, "events were lost"}
	}
	share := func(measure int) string {
		return words.Percent(float64(sample[measure]), float64(pools.Capacity))
	}
	lines := []string{
		heading + ", at the peak",
		"Blocks: " + share(store.UsedBlocks) + " in use, " + share(store.SharedBlocks) + " shared, " + share(store.CachedBlocks) + " cached",
		"Requests: " + words.Count(int(sample[store.PeakRunning])) + " running, " + words.Count(int(sample[store.PeakWaiting])) + " waiting",
	}
	if n := int(sample[store.Preemptions]); n > 0 {
		lines = append(lines, words.Plural(n, "preemption"))
	}
	if pools.Unseen(i) {
		lines = append(lines, "A replica is unseen, and not counted")
	}
	return lines
}
