package paint

import (
	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
)

// legendSample names the legend's samples, so that the spotlight's pointer keeps clear of them.
const legendSample = "legend"

// legendHeight returns the room that a picture's legend has, however many entries there are at the moment.
func (c *staging) legendHeight(picture string) float64 {
	switch {
	case picture == slide.Time || picture == slide.Chart || picture == slide.Change: // they label their colours where they are
		return 0
	case c.narrow:
		return 2*c.lineHeight(15) + 1
	}
	return max(30*c.unit, c.lineHeight(15))
}

// drawKeys flows the legend through r, in the largest type that fits.
func (c *staging) drawKeys(r Rect) {
	font := c.font(18, c.Palette.Muted)
	if c.narrow {
		font = c.font(15, c.Palette.Muted)
	}
	places, lines := c.placeKeys(r.W, font)
	for float64(lines)*1.2*font.Size > r.H && font.Size > 4 {
		font.Size = smaller(font.Size, c.leastFont)
		places, lines = c.placeKeys(r.W, font)
	}
	side, top := 0.9*font.Size, r.centre().Y-float64(lines-1)*0.6*font.Size+min(2*c.unit, r.H/20)
	for i, key := range c.keys {
		x, y := r.X+places[i].X, top+places[i].Y
		switch {
		case key.Sign == legend.Hash:
			c.s.Text(x+side/2, y, "#", Font{Size: font.Size, Colour: c.Palette.Ink, Bold: true, Align: Centre})
		case key.Sign == legend.Hatched:
			hatch(c.s, Rect{x, y - side/2, side, side}, Colour(key.Colours[0]), side/2.5)
		case len(key.Colours) > 0:
			drawSample(c.s, Rect{x, y - side/2, side, side}, c.Palette, key)
		}
		c.name(legendSample, Rect{x, y - side/2, side, side})
		c.s.Text(x+1.25*font.Size, y, keyLabel(key), font)
	}
}

func (c *staging) placeKeys(width float64, font Font) (places []Point, lines int) {
	var at Point
	for _, key := range c.keys {
		need := 1.25*font.Size + c.s.Measure(keyLabel(key), font)
		if at.X > 0 && at.X+need > width {
			at, lines = Point{0, at.Y + 1.2*font.Size}, lines+1
		}
		places = append(places, at)
		at.X += need + 0.95*font.Size
	}
	return places, lines + 1
}

func keyLabel(key legend.Key) string {
	if key.Group == legend.Recent {
		return "just " + key.Label
	}
	return key.Label
}
