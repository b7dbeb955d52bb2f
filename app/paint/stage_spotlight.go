package paint

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/slide"
)

// stagePart is a named area of the stage. A part may have several.
type stagePart struct {
	name string
	Rect
}

// name says where a part has been drawn, so that a cue can spotlight it.
func (c *staging) name(part string, r Rect) {
	c.stage.parts = append(c.stage.parts, stagePart{part, r})
}

// Parts yields the name and the area of each part of the latest picture. A name may come several times.
func (st *Stage) Parts(yield func(name string, area Rect) bool) {
	for _, part := range st.parts {
		if !yield(part.name, part.Rect) {
			return
		}
	}
}

// drawSpotlight frames the parts that the view names, and dims the rest of area.
func (c *staging) drawSpotlight(area Rect) {
	var lit []Rect
	for name, r := range c.stage.Parts {
		if slide.Lists(c.View.Spot, name) {
			lit = append(lit, r.inset(-5*c.unit).within(area))
		}
	}
	if len(lit) == 0 {
		return
	}
	for _, r := range around(c.s, area, lit) {
		c.s.Fill(r, c.Palette.Page.alpha(0.5))
	}
	for _, r := range lit {
		c.s.Box(r, 4*c.unit, 0, c.Palette.Ink, max(2.5*c.unit, 1.5))
	}
}

// around returns rectangles that cover all of area but the holes, with no overlap and no seam.
func around(s Surface, area Rect, holes []Rect) (cover []Rect) {
	edges := []float64{snap(s, area.Y), snap(s, area.bottom())}
	for _, hole := range holes {
		edges = append(edges, snap(s, hole.Y), snap(s, hole.bottom()))
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	holes = slices.SortedFunc(slices.Values(holes), func(a, b Rect) int { return cmp.Compare(a.X, b.X) })
	for i, top := range edges[:len(edges)-1] {
		x, height := area.X, edges[i+1]-top
		for _, hole := range holes {
			if snap(s, hole.Y) <= top && top < snap(s, hole.bottom()) {
				cover = append(cover, Rect{x, top, max(hole.X-x, 0), height})
				x = max(x, hole.right())
			}
		}
		cover = append(cover, Rect{x, top, max(area.right()-x, 0), height})
	}
	return cover
}
