package panel

import (
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: "lanes", Title: "Lanes", Place: Tab, Order: 10, New: func() Panel { return new(lanes) }})
}

type lanes struct{ picture pane.Lanes }

func (l *lanes) Render(c *Context) ui.Part {
	first, shown, all := l.picture.Rows()
	more := when(all > shown, "rows "+words.Count(first+1)+"–"+words.Count(min(first+shown, all))+" of "+words.Count(all))
	return ui.Group{
		ui.Div("tools legend", ui.Span("", more, ui.Title("Drag up or down for the others")),
			ui.Key("waiting", "waiting"), ui.Key("prefill", "prefill"), ui.Key("used", "decode"), ui.Key("preempted flat", "preempted"), ui.Key("recompute", "recompute"),
			ui.IconButton(ui.Minus, "Show more time", l.picture.Zoomed(&c.Context, 0.5)), ui.IconButton(ui.Plus, "Show less time", l.picture.Zoomed(&c.Context, 2))),
		c.TimedPicture("lanes", &l.picture, "Each request's phases over time. The Table tab lists the same requests."),
	}
}
