package panel

import (
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
)

// timelineClass marks the picture that is also a slider.
const timelineClass = "overview"

func init() {
	register(Spec{Name: "timeline", Title: "Timeline", Place: Cell, New: func() Panel { return new(timeline) }})
}

type timeline struct{ picture pane.Timeline }

func (t *timeline) Render(c *Context) ui.Part {
	return ui.Group{ui.Div("heading", renderTransport(c), renderTimelineLegend(c), c.Controls()), renderTimeline(c, &t.picture)}
}

func renderTimeline(c *Context, picture *pane.Timeline) ui.Node {
	start, end := c.Extent()
	now := min(max(c.View.Time, start), end)
	return c.TimedPicture(timelineClass, picture, "Time in the recording", ui.Focusable,
		ui.Attr("aria-valuemin", ftoa(start)), ui.Attr("aria-valuemax", ftoa(end)), ui.Attr("aria-valuenow", ftoa(now)), ui.Attr("aria-valuetext", words.Clock(now, 1)))
}

func renderTimelineLegend(c *Context) ui.Node {
	if c.Recording.Header().Settings.NumBlocks == 0 {
		return ui.Div("legend", ui.Key("used", "running"), ui.Key("queue", "waiting"))
	}
	return ui.Div("legend", ui.Key("used", "in use"), ui.Key("shared", "shared"), ui.Key("cached", "cached, idle"),
		ui.Key("queue", "waiting"), ui.Key("preempted", "preemption"))
}
