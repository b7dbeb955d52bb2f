package paint

import (
	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/recorder/event"
)

// scheme holds the colours of one picture of the pool, and its legend. A colour is set only by entering it in the
// legend, so that the two cannot differ.
type scheme struct {
	keys []legend.Key

	shared, used, unhashed, empty Colour
	cached                        []Colour // from the last to be evicted to the next
	prefill, recompute, stalled   Colour
	heat                          []Colour // from the lowest level; nil unless the pool is coloured by age or reuse
	selected                      Colour
	marks                         [player.Preempted + 1]Colour
}

// picture says which of the pool's pictures is drawn, and how large its largest blocks are.
type picture struct {
	byOwner bool
	cell    float64
}

// hasSigns reports whether shared and cached blocks are also told apart by shape.
func (pic picture) hasSigns() bool {
	if pic.byOwner {
		return pic.cell >= numbersFrom && pic.cell < cardsFrom
	}
	return pic.cell >= signsFrom && pic.cell < cardsFrom
}

func newScheme(f *Frame, pic picture) scheme {
	var c scheme
	c.addStates(f, pic)
	c.addDetails(f, pic)
	for kind, label := range [...]string{"taken", "hit", "freed", "evicted", "preempted"} {
		kind, sign := player.Kind(kind), legend.Square
		switch {
		case pic.byOwner && pic.cell < cardsFrom && kind < player.Released:
			continue
		case kind == player.Evicted && pic.cell >= signsFrom:
			sign = legend.Cross
		case kind == player.Preempted && pic.cell >= cardsFrom:
			sign = legend.Wedge
		}
		c.marks[kind] = c.add(legend.Key{Group: legend.Recent, Label: label, Sign: sign}, f.markColour(kind))
	}
	return c
}

// add enters colours in the legend, and returns the first.
func (c *scheme) add(key legend.Key, colours ...Colour) Colour {
	for _, colour := range colours {
		key.Colours = append(key.Colours, uint32(colour))
	}
	key.Ink = uint32(colours[0].readable())
	c.keys = append(c.keys, key)
	return colours[0]
}

func detail(label string, sign legend.Sign) legend.Key {
	return legend.Key{Group: legend.Detail, Label: label, Sign: sign}
}

func (c *scheme) addStates(f *Frame, pic picture) {
	pal, pool := f.Palette, &f.State.Pool
	fade := func(colour Colour) Colour { return colour }
	if !pic.byOwner && pic.cell < signsFrom && f.State.Request(f.View.Req) != nil { // so that its blocks stand out
		fade = func(colour Colour) Colour { return colour.towards(pal.Panel, 0.4) }
	}
	used, shared := legend.Key{Label: "in use", Count: pool.Used}, legend.Key{Label: "shared", Count: pool.Shared}
	cached := legend.Key{Label: "cached, idle", Count: pool.Cached}
	neutral := fade(pal.Empty.towards(pal.Waiting, 0.35))
	if pic.hasSigns() {
		shared.Sign, cached.Sign = legend.Dot, legend.Hollow
	}
	switch f.View.Colour {
	case "age", "reuse":
		for _, key := range []legend.Key{used, shared, cached} {
			if key.Sign == legend.Square { // its colour says something else here
				key.Sign = legend.NoSign
				c.keys = append(c.keys, key)
			} else {
				c.add(key, neutral)
			}
		}
		c.heat = ramp(pal.Empty.towards(pal.Ink, 0.3), pal.Ink, heatSteps)
		c.add(detail(map[string]string{"age": "older to newer", "reuse": "least to most hit"}[f.View.Colour], legend.Square), c.heat...)
		c.used = c.add(detail("not known", legend.Square), neutral)
		c.unhashed, c.shared, c.cached = c.used, c.used, []Colour{c.used}
	case "request":
		c.add(used, hue(1), hue(2), hue(3))
		c.shared = c.add(shared, fade(pal.Shared))
		c.cached = []Colour{c.add(cached, neutral)}
		c.used = c.add(detail("held by no request", legend.Square), fade(pal.Waiting))
		c.unhashed = c.used
	default:
		c.used = c.add(used, fade(pal.Used))
		c.shared = c.add(shared, fade(pal.Shared))
		c.cached = []Colour{fade(pal.Cached)}
		if pic.byOwner && knowsEvictionOrder(f) {
			c.cached = ramp(pal.Cached, pal.Cached.towards(pal.Empty, 0.5), 8)
		}
		c.add(cached, c.cached...)
		if !pic.byOwner && pic.cell < cardsFrom {
			c.unhashed = c.add(detail("not hashed", legend.Square), fade(pal.Used.towards(pal.Panel, 0.25)))
		}
	}
	c.empty = c.add(legend.Key{Label: "empty", Count: pool.Empty}, fade(pal.Empty))
}

func (c *scheme) addDetails(f *Frame, pic picture) {
	pal := f.Palette
	if pic.cell >= cardsFrom {
		c.add(legend.Key{Label: "hashed", Count: f.State.Pool.Hashed, Sign: legend.Hash}, pal.Ink)
	}
	phases := pic.byOwner && f.View.Colour == "state"
	if phases || pic.cell >= cardsFrom {
		c.prefill = c.add(detail("prefill", legend.Square), pal.Prefill)
	}
	if phases {
		c.recompute = c.add(detail("recompute", legend.Square), pal.phase("recompute"))
		c.stalled = c.add(detail("not running", legend.Square), pal.Waiting)
	}
	if pic.byOwner && hasSeams(f) {
		c.add(detail("between requests", legend.Seam), c.cached[0])
	}
	if !pic.byOwner && f.State.Pool.Null >= 0 && pic.cell < cardsFrom {
		c.add(detail("null", legend.Square), pal.Panel)
	}
	sign := legend.Outline
	if !pic.byOwner && pic.cell < signsFrom {
		sign = legend.Square
	}
	c.selected = c.add(detail("selected", sign), pal.Ink)
}

// heatSteps is how many shades the levels of Pool.Heat are drawn in.
const heatSteps = 16

// heatOf returns the colour of a level of Pool.Heat.
func (c *scheme) heatOf(level uint8) Colour {
	if level == 0 {
		return c.used
	}
	return c.heat[int(level)*heatSteps/256]
}

func ramp(from, to Colour, steps int) []Colour {
	colours := make([]Colour, steps)
	for i := range colours {
		colours[i] = from.towards(to, float64(i)/float64(steps-1))
	}
	return colours
}

func knowsEvictionOrder(f *Frame) bool { return f.State.Header.Source != event.Imported }

// hasSeams reports whether the cached blocks are parted by the request that left them. In a larger pool the parts would be
// thinner than the lines, and finding them too slow.
func hasSeams(f *Frame) bool { return knowsEvictionOrder(f) && len(f.State.Pool.Refs) <= 40_000 }
