package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "pool", Title: "Block pool", Place: Cell, Turn: 2, New: func() Panel { return new(pool) }})
}

type pool struct {
	picture pane.Pool
	tier    library.Query[float64, analysis.TierLevel]
}

func (p *pool) Update(c *Context) {
	if analysis.Offloads(c.Recording.Header()) {
		p.tier.Ask(c.Asker, work.Tier, c.SampleTime(0.25), c.Recording)
	}
}

func (p *pool) Render(c *Context) ui.Part {
	blocks := &c.Recording.State().Pool
	if len(blocks.Refs) == 0 {
		return ui.Group{c.Heading(), ui.P("muted", "The pool was not seen. "+
			"This recording has only what a client can see: when requests were sent, when their tokens came, and the server's metrics.")}
	}
	keys, byOwner := p.picture.Legend(&c.Context)
	var tier ui.Part
	if analysis.Offloads(c.Recording.Header()) {
		tier = renderTier(p.tier.Value)
	}
	return ui.Group{
		c.Steady("heading", func() ui.Node { return c.Heading(renderPoolChoices(c, byOwner)...) }),
		c.Picture("pool", &p.picture, describePool(blocks)+" Arrow keys pick a block.", ui.Focusable),
		renderPoolLegend(c, keys),
		tier,
		ui.P("lost warning", when(c.Recording.State().InGap, "Events were lost here, so this picture is out of date.")),
	}
}

func renderPoolChoices(c *Context, byOwner bool) ui.Group {
	colour := func(by string) ui.Option {
		return ui.Option{Value: by, Label: "colour by " + by, Action: action.ColourPool{By: by}}
	}
	order := func(by, label string) ui.Option {
		return ui.Option{Value: by, Label: label, Action: action.OrderPool{By: by}}
	}
	auto := "automatic order"
	if c.View.Order == "auto" {
		auto = either(byOwner, "grouped by owner", "in block order") + " (auto)"
	}
	return ui.Group{
		ui.Select("Order the pool by", c.View.Order,
			order("auto", auto), order("owner", "grouped by owner"), order("id", "in block order"), order("eviction", "in eviction order")),
		ui.Select("Colour the pool by", c.View.Colour, colour("state"), colour("request"), colour("age"), colour("reuse")),
		ui.Span("grow", ""),
		ui.IconButton(ui.Minus, "Zoom out", action.PressKey{Name: "x"}), ui.IconButton(ui.Plus, "Zoom in", action.PressKey{Name: "z"}),
	}
}

func describePool(pool *state.Pool) string {
	return words.Plural(pool.Capacity(), "block") + ": " + words.Count(pool.Used) + " in use, " + words.Count(pool.Shared) + " shared, " +
		words.Count(pool.Cached) + " cached and idle, " + words.Count(pool.Empty) + " empty."
}
