package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "lanes", Title: "Lanes", Place: Tab, Order: 10, New: func() Panel { return new(lanes) }})
}

type lanes struct{ picture pane.Lanes }

// Depends implements Still.
func (l *lanes) Depends(c *Context) any {
	_, first, end := l.picture.Shown()
	return [...]any{first, end, c.Zoomed()}
}

func (l *lanes) Render(c *Context) ui.Part {
	shown, first, end := l.picture.Shown()
	note, scrolls := onTheWay, false
	switch {
	case shown == nil:
	case shown.Phases != nil:
		note = words.Plural(shown.Requests, "request") + ", counted by phase; zoom in to see each"
	case end-first < shown.Rows:
		note, scrolls = words.Plural(shown.Requests, "request")+"; rows "+words.Count(first+1)+"–"+words.Count(end)+" of "+words.Count(shown.Rows), true
	default:
		note = words.Plural(shown.Requests, "request")
	}
	return ui.Group{
		ui.Div("tools lane-tools", ui.Span("muted number clip", note, ui.ID("lanes-note")), renderZoom(c)),
		ui.Div("keyed "+when(scrolls, "scrolls"),
			c.TimedPicture("lanes", &l.picture, "Each request's phases over time. The Table tab lists the same requests.", ui.Focusable),
			renderTimeLegend(laneKeys(shown)),
		),
	}
}

// laneKeys takes nil for lanes that have yet to come.
func laneKeys(shown *analysis.Lanes) []classKey {
	thin := when(shown == nil || shown.Phases == nil, " thin")
	keys := []classKey{{"waiting" + thin, "waiting"}, {"preempted flat" + thin, "preempted"}, {"recompute", "recompute"}, {"prefill", "prefill"}, {"used", "decode"}}
	if shown != nil && hasUnknownPhase(shown) {
		keys = append(keys, classKey{"unknown-phase", "unknown"})
	}
	return keys
}

func hasUnknownPhase(lanes *analysis.Lanes) bool {
	if lanes.Phases != nil {
		return slices.ContainsFunc(lanes.Phases.Lines, func(l analysis.Line) bool { return l.Key == analysis.PhaseUnknown.String() })
	}
	return slices.ContainsFunc(lanes.Bars, func(bar analysis.Bar) bool {
		return slices.ContainsFunc(bar.Segments, func(s analysis.Segment) bool { return s.Phase == analysis.PhaseUnknown })
	})
}
