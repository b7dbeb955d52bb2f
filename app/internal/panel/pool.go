package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "pool", Title: "Block pool", Place: Cell, New: func() Panel { return new(pool) }})
}

type pool struct{ picture pane.Pool }

func (p *pool) Render(c *Context) ui.Part {
	blocks := &c.Recording.State().Pool
	if len(blocks.Refs) == 0 {
		return ui.Group{c.Heading(), ui.P("muted", "The pool was not seen. "+
			"This recording has only what a client can see: when requests were sent, when their tokens came, and the server's metrics.")}
	}
	colour := func(by string) ui.Option {
		return ui.Option{Value: by, Label: "colour by " + by, Action: action.ColourPool{By: by}}
	}
	order := func(by, label string) ui.Option {
		return ui.Option{Value: by, Label: label, Action: action.OrderPool{By: by}}
	}
	return ui.Group{
		c.Heading(
			ui.Select("Colour the pool by", c.View.Colour, colour("state"), colour("request"), colour("age"), colour("reuse")),
			ui.Select("Order the pool by", c.View.Order,
				order("auto", "best fit"), order("owner", "grouped by owner"), order("id", "in block order"), order("eviction", "in eviction order")),
			ui.Span("grow", ""),
			ui.IconButton(ui.Minus, "Zoom out", action.PressKey{Name: "x"}), ui.IconButton(ui.Plus, "Zoom in", action.PressKey{Name: "z"}),
		),
		c.Picture("pool", &p.picture, describePool(blocks)+" Arrow keys pick a block.", ui.Focusable),
		renderPoolLegend(c),
	}
}

func describePool(pool *state.Pool) string {
	return words.Plural(pool.Capacity(), "block") + ": " + words.Count(pool.Used) + " in use, " + words.Count(pool.Shared) + " shared, " +
		words.Count(pool.Cached) + " cached and idle, " + words.Count(pool.Empty) + " empty."
}

func renderPoolLegend(c *Context) ui.Node {
	st, v := c.Recording.State(), &c.View
	pool := &st.Pool
	note := map[string]string{
		"request": "Each request has a colour of its own.", "age": "The stronger, the more recently filled.", "reuse": "The stronger, the more often hit.",
	}[v.Colour]
	if v.Order == "eviction" {
		note += either(c.Recording.Header().Source == event.Imported, " This file does not give the true order.", " The next to be handed out is at the top left.")
	}
	if st.InGap {
		note = "Events were lost here, so this picture is out of date."
	}
	plain := when(v.Colour != "state", " plain")
	return ui.Div("legend", ui.ID("counts"),
		ui.Key("used"+plain, "in use "+words.Count(pool.Used)), ui.Key("shared"+plain, "shared "+words.Count(pool.Shared)),
		ui.Key("cached"+plain, "cached, idle "+words.Count(pool.Cached)), ui.Key("empty", "empty "+words.Count(pool.Empty)),
		ui.Key("hash", "hashed "+words.Count(pool.Hashed)), ui.Key("evicted", "just evicted"), ui.Span("", note),
	)
}
