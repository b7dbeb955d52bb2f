package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
)

// renderPoolLegend lists the counts, and then the rest. Each count has room for the whole pool, so none moves another.
func renderPoolLegend(c *Context, keys []legend.Key) ui.Node {
	all := words.Count(c.Recording.State().Pool.Capacity())
	group := func(g legend.Group) ui.Group {
		keys := slices.DeleteFunc(slices.Clone(keys), func(key legend.Key) bool { return key.Group != g })
		return ui.Each(keys, func(_ int, key *legend.Key) ui.Part {
			sample := c.Steady(itoa(int(g))+key.Label, func() ui.Node { return renderSample(c.Palette, key) })
			text := ui.Span("", key.Label)
			if g == legend.Counted {
				text = ui.Span("widest", key.Label+" "+words.Count(key.Count), ui.Attr("data-widest", key.Label+" "+all))
			}
			return ui.Span("sample-key", "", ui.If(key.Sign != legend.NoSign, sample), text)
		})
	}
	note := either(c.Recording.Header().Source == event.Imported, "this file does not give the true order", "top left is next to be handed out")
	return ui.Div("legend pool-legend"+when(c.View.Zoom > 1, " close-up"), ui.If(!c.Comparing(), ui.ID("counts")), ui.Attr("role", "group"), ui.Label("Legend"), ui.Focusable,
		group(legend.Counted), group(legend.Detail),
		ui.Span("", when(c.View.Order == "eviction", note)),
		ui.Span("recent", "just now:", group(legend.Recent)),
	)
}

// renderSample draws an entry's colours and sign as the canvas does.
func renderSample(p *paint.Palette, key *legend.Key) ui.Node {
	const (
		cross = "M3.4 2.4L6 5l2.6-2.6 1 1L7 6l2.6 2.6-1 1L6 7 3.4 9.6l-1-1L5 6 2.4 3.4z"
		hash  = "M3 0h1.6v12H3zM7.4 0H9v12H7.4zM0 3h12v1.6H0zM0 7.4h12V9H0z"
	)
	if len(key.Colours) == 0 {
		return ui.Drawing("sample")
	}
	first := paint.Colour(key.Colours[0])
	if path, ok := map[legend.Sign]string{
		legend.Hash: hash, legend.Wedge: "M0 0h12L6 12z", legend.Outline: "M0 0h12v12H0zM2 2v8h8V2z",
	}[key.Sign]; ok {
		return ui.Drawing("sample", ui.Shape(path, first.CSS()))
	}
	shapes := ui.Each(key.Colours, func(i int, colour *uint32) ui.Part {
		left := ftoa(12 * float64(i) / float64(len(key.Colours)))
		return ui.Shape("M"+left+" 0H12V12H"+left+"z", paint.Colour(*colour).CSS())
	})
	switch key.Sign {
	case legend.Cross:
		shapes = append(shapes, ui.Shape(cross, paint.Colour(key.Ink).CSS()))
	case legend.Dot:
		shapes = append(shapes, ui.Shape("M4 4h4v4H4z", paint.Colour(key.Ink).CSS()))
	case legend.Hollow:
		shapes = append(shapes, ui.Shape("M3 3h6v6H3z", p.Empty.CSS()))
	case legend.Seam:
		shapes = append(shapes, ui.Shape("M5 0h2v12H5z", p.Panel.CSS()))
	}
	return ui.Drawing("sample framed", shapes)
}
