package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
)

// StageBlocks is the largest pool whose blocks the stage shows one by one.
const StageBlocks = slide.SmallPool

// Stage draws the picture that the view names, large enough for the back of a room.
type Stage struct {
	miniature Pool
	parts     []stagePart // of the latest picture
}

// stagePictures holds the painter of each picture, by its name in package slide.
var stagePictures = map[string]func(c *staging, area Rect){}

// staging is one picture of the stage.
type staging struct {
	*cards
	stage   *Stage
	cast    Cast
	s       Surface
	unit    float64 // 1 on a 720-line screen
	narrow  bool
	places  map[int32]Rect
	poolTop float64
	poolEnd float64
	targets Targets
	keys    []legend.Key
}

// Draw paints the stage in area.
func (st *Stage) Draw(s Surface, area Rect, f *Frame, cast Cast) Targets {
	st.parts = st.parts[:0]
	if area.W < 40 || area.H < 40 { // nothing could be read
		return nil
	}
	c := &staging{cards: newCards(cast.informing(f)), stage: st, cast: cast, s: s, narrow: area.W < 1.25*area.H}
	c.unit = min(area.W/1200, area.H/450)
	if c.narrow {
		c.unit = min(area.W/520, area.H/640)
	}
	u := c.unit
	picture := Rect{area.X + 14*u, area.Y + 6*u, area.W - 28*u, area.H - 12*u} // room for the signs on a block's corner
	draw := stagePictures[slide.Choose(f.View.Picture, len(f.State.Pool.Refs))]
	if draw == nil {
		draw = drawBlocksPicture
	}
	keys := picture.cutBottom(min(40, 0.15*picture.H))
	draw(c, picture)
	drawLegend(s, keys, f.Palette, c.keys)
	c.drawSpotlight(area)
	return c.targets
}

func (c *staging) font(size float64, colour Colour) Font {
	return Font{Size: size * c.unit, Colour: colour}
}

// shows reports whether a part is to be drawn. The tour hides those that it has yet to explain.
func (c *staging) shows(part string) bool { return !slide.Lists(c.View.Hide, part) }

// explain adds an entry to the legend, unless it has one with that label.
func (c *staging) explain(key legend.Key) {
	if !slices.ContainsFunc(c.keys, func(other legend.Key) bool { return other.Label == key.Label && other.Group == key.Group }) {
		c.keys = append(c.keys, key)
	}
}
