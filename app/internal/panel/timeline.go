package panel

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/store"
)

// timelineClass marks the picture that is also a slider.
const timelineClass = "overview"

func init() {
	register(Spec{Name: "timeline", Title: "Timeline", Place: Cell, New: func() Panel { return new(timeline) }})
}

type timeline struct {
	picture pane.Timeline
	run     pane.FleetTimeline
}

func (t *timeline) Render(c *Context) ui.Part {
	return ui.Group{ui.Div("heading", renderTransport(c), c.Controls()), renderTimelineWithLegend(c, either[pane.Pane](c.ShowsFleet(), &t.run, &t.picture))}
}

// RenderCollapsed implements Collapser: the other panels still play.
func (*timeline) RenderCollapsed(c *Context) ui.Part {
	return ui.Div("transport", ui.Div("playing", renderStepping(c)), renderMoment(c))
}

func renderTimelineWithLegend(c *Context, picture pane.Pane) ui.Node {
	return ui.Div("keyed", renderTimeline(c, picture), c.Steady("legend", func() ui.Node { return renderTimelineLegend(c) }))
}

func renderTimeline(c *Context, picture pane.Pane) ui.Node {
	start, end := c.Extent()
	now := min(max(c.View.Time, start), end)
	return c.TimedPicture(timelineClass, picture, "Time in the recording", ui.Focusable,
		ui.Attr("aria-valuemin", ftoa(start)), ui.Attr("aria-valuemax", ftoa(end)), ui.Attr("aria-valuenow", ftoa(now)), ui.Attr("aria-valuetext", words.Clock(now, 1)))
}

// classKey is an entry of a legend, with the classes that give its colour and shape.
type classKey struct{ class, label string }

func renderTimeLegend(keys []classKey) ui.Node {
	return ui.Div("legend time-legend", ui.Each(keys, func(_ int, key *classKey) ui.Part { return ui.Key(key.class, key.label) }))
}

func renderTimelineLegend(c *Context) ui.Node { return renderTimeLegend(timelineKeys(c)) }

// timelineKeys covers the timelines of all the recordings on screen. The pool's states are in the order of their layers,
// from the top.
func timelineKeys(c *Context) (keys []classKey) {
	var seen, unseen, cues, gaps bool
	for _, r := range c.Shown() {
		hasPool := r.Header().Settings.NumBlocks > 0
		seen, unseen, cues = seen || hasPool, unseen || !hasPool, cues || len(r.Cues) > 0
		gaps = gaps || (hasPool && slices.ContainsFunc(r.Index().Overview.Samples, func(s store.Sample) bool { return s[store.InGap] > 0 }))
	}
	if c.ShowsFleet() {
		before, after := c.Run().Unrecorded()
		gaps = gaps || (seen && (!math.IsInf(before, 0) || !math.IsInf(after, 0)))
	}
	key := func(drawn bool, class, text string) {
		if drawn {
			keys = append(keys, classKey{class, text})
		}
	}
	key(seen, "empty", "empty")
	key(seen, "cached", "cached, idle")
	key(seen, "used", "in use")
	key(seen, "shared", "shared")
	key(unseen, "used line", "running")
	key(true, "queue", "waiting")
	key(seen, "preempted", "preemption")
	key(cues, "cue-mark", "cue")
	key(gaps && !c.OnRunClock(), "lost", "events lost")
	key(gaps && c.OnRunClock(), "line unseen", "some unseen")
	return keys
}
