package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "prefixes", Title: "Prefixes", Place: Tab, Order: 40, New: func() Panel { return new(prefixes) }})
}

// prefixes lists what holds the cache at the playhead.
type prefixes struct {
	list library.Query[float64, []analysis.Prefix]
}

func (p *prefixes) Update(c *Context) {
	p.list.Ask(c.Asker, work.Prefixes, c.SampleTime(2), c.Recording)
}

func (*prefixes) Depends(*Context) any { return nil }

func (p *prefixes) Render(c *Context) ui.Part {
	switch {
	case p.list.Value == nil:
		return ui.P("muted", onTheWay)
	case len(*p.list.Value) == 0:
		return ui.P("muted", either(c.isPartial(), onTheWay, "No block is known to be cached at this moment."))
	}
	largest := 0
	for _, prefix := range *p.list.Value {
		largest = max(largest, prefix.Blocks)
	}
	return ui.Group{
		ui.Span("tools muted", "What holds the cache now, most useful first"),
		ui.Div("scroll", ui.ID("prefixes"), ui.Each(*p.list.Value, func(_ int, prefix *analysis.Prefix) ui.Part {
			return ui.Button("entry prefix", "", action.Go{Link: prefix.Link}, ui.Title("Its share of the cached blocks. Click to select one of them"),
				ui.Span("number", prefix.Share.Format(analysis.UnitShare)),
				ui.Bar("thin", float64(largest), ui.Share{Class: "share-of-cache", Size: float64(prefix.Blocks)}), ui.Span("", prefix.Text))
		})),
	}
}
