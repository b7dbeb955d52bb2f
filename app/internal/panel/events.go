package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "events", Title: "Events", Place: Tab, Order: 50, New: func() Panel { return new(events) }})
	register(Spec{Name: model.EventsPanel, Title: "Events", Place: Cell, New: plain(func(c *Context) ui.Part {
		return ui.Group{c.Heading(), c.Show("events")}
	})})
}

// eventLog is the notable events up to the playhead. A panel that embeds it keeps it up to date.
type eventLog struct {
	log library.Query[float64, analysis.Log]
}

func (e *eventLog) Update(c *Context) { e.log.Ask(c.Asker, work.Log, c.SampleTime(0.25), c.Recording) }

// latest returns the latest event in words, or "".
func (e *eventLog) latest() string {
	if log := e.log.Value; log != nil && log.Past > 0 {
		return log.Entries[log.Past-1].Text
	}
	return ""
}

type events struct{ eventLog }

func (*events) Depends(c *Context) any { return c.View.Req }

func (e *events) Render(c *Context) ui.Part {
	log := e.log.Value
	switch {
	case log == nil:
		return ui.P("muted", onTheWay)
	case len(log.Entries) == 0:
		return ui.P("muted", either(c.isPartial(), onTheWay, "The recording has no events to list."))
	}
	var entries ui.Group
	for i, entry := range slices.Backward(log.Entries) {
		next, selected := i >= log.Past, entry.Req != 0 && entry.Req == c.View.Req
		entries = append(entries, renderEntry(entry.Link, entry.Kind+when(next, " future")+when(selected, " current"), when(next, "Next: ")+entry.Text))
	}
	return ui.Group{ui.Span("tools muted", "The latest, newest first"), ui.Div("scroll events", entries)}
}

// renderEntry is one event that can be jumped to. Its class begins with the event's kind.
func renderEntry(link analysis.Link, class, text string) ui.Node {
	return ui.Button("entry "+class, "", action.Go{Link: link}, ui.Span("muted number", words.Clock(link.Time, 2)), ui.Span("", text))
}
