package paint

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
)

// StageBlocks is the largest pool whose blocks the stage shows one by one.
const StageBlocks = slide.SmallPool

// Stage draws the picture that the view names, large enough for the back of a room.
type Stage struct {
	poolMap blockPicture // keeps its buffers
	parts   []stagePart  // of the latest picture
}

// stagePicture returns the painter of a picture, by its name in package slide, or nil. A package variable would link them all
// into the worker's program.
func stagePicture(name string) func(c *staging, area Rect) {
	switch name {
	case slide.Attention:
		return drawAttentionPicture
	case slide.Blocks:
		return drawBlocksPicture
	case slide.Change:
		return drawChangePicture
	case slide.Chart:
		return drawChartPicture
	case slide.Drafts:
		return drawDraftsPicture
	case slide.Fleet:
		return drawFleetPicture
	case slide.Groups:
		return drawGroupsPicture
	case slide.Pool:
		return drawPoolPicture
	case slide.Slabs:
		return drawSlabsPicture
	case slide.Tier:
		return drawTierPicture
	case slide.Time:
		return drawTimePicture
	}
	return nil
}

// staging is one picture of the stage.
type staging struct {
	*cards
	stage     *Stage
	cast      Cast
	s         Surface
	unit      float64 // 1 on a 720-line screen, and about 0.7 on a phone
	leastFont float64 // 11 pixels or more, unless the canvas is smaller than any phone's
	narrow    bool
	targets   Targets
	keys      []legend.Key
}

// Draw paints the stage in area.
func (st *Stage) Draw(s Surface, area Rect, f *Frame, cast Cast) Targets {
	st.parts = st.parts[:0]
	if area.W < 40 || area.H < 40 { // nothing could be read
		return nil
	}
	c := &staging{cards: newCards(cast.informing(f)), stage: st, cast: cast, s: s}
	c.chooseScale(area)
	var texts *textPlaces
	if f.View.Spot != "" {
		texts = &textPlaces{Surface: s}
		c.s = texts
	}
	picture := area.pad(8*c.unit, 6*c.unit) // room for the spotlight's frames
	if c.narrow {
		picture = area.pad(3, 2)
	}
	name := slide.Choose(cmp.Or(cast.Usual, f.View.Picture), len(f.State.Pool.Refs))
	draw := stagePicture(name)
	if cast.Notice != "" {
		draw = drawNoticePicture
	} else if draw == nil {
		draw = drawBlocksPicture
	}
	keys := picture.cutBottom(c.legendHeight(name))
	draw(c, picture)
	c.drawKeys(keys)
	if texts != nil {
		c.drawSpotlight(area, keys, texts.places)
	}
	return c.targets
}

// chooseScale picks the layout for a wide screen or for a phone, and the size of all that is drawn.
func (c *staging) chooseScale(area Rect) {
	c.narrow = area.W < 1.25*area.H || (area.W < 640 && area.W < 2*area.H)
	if c.narrow {
		c.unit = min(area.W/520, area.H/430)
		c.leastFont = leastType * min(1, area.W/330, area.H/260)
		return
	}
	c.unit = min(area.W/1200, area.H/450)
	c.leastFont = max(min(leastType, 16*c.unit), 12*c.unit)
}

// font scales a size that suits a 720-line screen, but never below what can be read.
func (c *staging) font(size float64, colour Colour) Font {
	return Font{Size: max(size*c.unit, c.leastFont), Colour: colour}
}

// shows reports whether a part is to be drawn. The tour hides those that it has yet to explain.
func (c *staging) shows(part string) bool { return !slide.Lists(c.View.Hide, part) }

// explain adds an entry to the legend, unless it has one with that label.
func (c *staging) explain(key legend.Key) {
	if !slices.ContainsFunc(c.keys, func(other legend.Key) bool { return other.Label == key.Label && other.Group == key.Group }) {
		c.keys = append(c.keys, key)
	}
}
