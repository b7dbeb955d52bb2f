package paint

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/order"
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

// textPlaces is a Surface that notes where text is, for the spotlight's pointer to keep clear of.
type textPlaces struct {
	Surface
	places []Rect
}

func (s *textPlaces) Text(x, y float64, text string, font Font) {
	width := s.Measure(text, font)
	s.places = append(s.places, Rect{x - width*float64(font.Align)/2, y - font.Size/2, width, font.Size})
	s.Surface.Text(x, y, text, font)
}

// drawSpotlight frames the parts that the view names, and dims the rest of area, except for the legend.
func (c *staging) drawSpotlight(area, keys Rect, texts []Rect) {
	line, margin := max(2.5*c.unit, 1.5), 5*c.unit
	if c.narrow { // where lines of text are close together
		margin = 3.5 * c.unit
	}
	var lit []Rect
	for name, r := range c.stage.Parts {
		if slide.Lists(c.View.Spot, name) && r.overlaps(area) {
			lit = append(lit, r.inset(-margin).within(area))
		}
	}
	if len(lit) == 0 {
		return
	}
	lit = joinNeighbours(lit, margin)
	shape := bridge(lit, margin+line)
	for _, r := range around(c.s, area, append([]Rect{keys}, shape...)) {
		c.s.Fill(r, c.Palette.Page.alpha(0.42))
	}
	drawOutline(c.s, shape, 6*c.unit, c.Palette.Ink, line)
	if from, found := c.pointerStart(lit, area, texts); found {
		c.s.Path([]Point{from, {from.X, area.bottom()}}, c.Palette.Ink, line)
	}
}

// joinNeighbours makes one rectangle of any two that are within reach of each other and nearly fill the one around both.
func joinNeighbours(rects []Rect, reach float64) []Rect {
	for joining := true; joining; {
		joining = false
		for i := 0; i < len(rects); i++ {
			for j := len(rects) - 1; j > i; j-- {
				a, b := rects[i].inset(-reach/2), rects[j].inset(-reach/2)
				both, common := a.joined(b), a.within(b)
				if a.overlaps(b) && both.W*both.H-(a.W*a.H+b.W*b.H-common.W*common.H) < 12*reach*reach {
					rects[i] = rects[i].joined(rects[j])
					rects, joining = slices.Delete(rects, j, j+1), true
				}
			}
		}
	}
	return rects
}

// bridge returns rects, and a further one across each narrow gap between two that lie side by side.
func bridge(rects []Rect, reach float64) []Rect {
	all := slices.Clone(rects)
	for i, a := range rects {
		for _, b := range rects[:i] {
			across, down := a.pad(-reach, 0).within(b.pad(-reach, 0)), a.pad(0, -reach).within(b.pad(0, -reach))
			if across.W > reach && across.W < 4*reach && across.H > 2*reach {
				all = append(all, across)
			} else if down.H > reach && down.H < 4*reach && down.W > 2*reach {
				all = append(all, down)
			}
		}
	}
	return all
}

// drawOutline draws one line around the shape that overlapping rectangles make together.
func drawOutline(s Surface, rects []Rect, radius float64, colour Colour, width float64) {
	for _, r := range rects {
		var insides []Rect
		for _, other := range rects {
			if other.overlaps(r) {
				insides = append(insides, other.inset(width).within(r))
			}
		}
		if len(insides) <= 1 {
			s.Box(r, radius, 0, colour, width)
			continue
		}
		for _, piece := range around(s, r, slices.DeleteFunc(insides, func(r Rect) bool { return r.W == 0 || r.H == 0 })) {
			if piece.W > 0 {
				s.Fill(piece, colour)
			}
		}
	}
}

// pointerStart finds a place under a frame from which a line down to the caption crosses no text and no other part.
// It tries the lowest frame first, from its middle outwards.
func (c *staging) pointerStart(lit []Rect, area Rect, texts []Rect) (Point, bool) {
	const tries = 13
	order.Sort(lit, func(a, b Rect) int { return cmp.Compare(b.bottom(), a.bottom()) })
	for _, frame := range lit[:min(len(lit), 3)] {
		obstacles := slices.Concat(texts, lit)
		for _, part := range c.stage.parts {
			if !part.Has(frame.centre()) && part.name != slide.Counts { // the texts of the counts are enough
				obstacles = append(obstacles, part.Rect)
			}
		}
		for i := range tries {
			x := frame.centre().X + float64((i+1)/2*(1-i%2*2))*frame.W/(tries+1)
			path := Rect{x - 4*c.unit, frame.bottom() + 0.5, 8 * c.unit, area.bottom() - frame.bottom()}
			if !slices.ContainsFunc(obstacles, path.overlaps) {
				return Point{x, frame.bottom()}, true
			}
		}
	}
	return Point{}, false
}

// around returns rectangles that cover all of area but the holes, with no overlap and no seam.
func around(s Surface, area Rect, holes []Rect) (cover []Rect) {
	edges := []float64{snap(s, area.Y), snap(s, area.bottom())}
	for _, hole := range holes {
		edges = append(edges, snap(s, hole.Y), snap(s, hole.bottom()))
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	holes = order.Sorted(holes, func(a, b Rect) int { return cmp.Compare(a.X, b.X) })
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
