package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/view"
)

// Sizes of a block on screen, in CSS pixels, from which each level of detail is drawn.
const (
	gapsFrom    = 4
	signsFrom   = 11
	numbersFrom = 26
	cardsFrom   = 46
	largestCell = 130
)

// grid places the pool's blocks in rows.
type grid struct {
	area          Rect
	n, cols, rows int
	cell, fitCell float64
	origin        Point
}

func newGrid(n int, area Rect, v *view.View, scale float64) grid {
	g := grid{area: area, n: n}
	guess := int(math.Sqrt(float64(n) * area.W / area.H))
	for cols := max(guess-1, 1); cols <= guess+3; cols++ {
		if cell := min(area.W/float64(cols), area.H/float64(ceilDiv(n, cols))); cell > g.fitCell {
			g.cols, g.fitCell = cols, cell
		}
	}
	// Uneven cells show as stripes, so give up a little room for whole device pixels.
	if whole := math.Floor(g.fitCell*scale) / scale; whole > 0.86*g.fitCell && g.fitCell < numbersFrom {
		g.fitCell, g.cols = whole, int(area.W/whole)
	}
	g.fitCell = min(g.fitCell, largestCell)
	g.rows = ceilDiv(n, g.cols)
	g.cell = min(g.fitCell*v.Zoom, largestCell)
	place := func(start, room, size, centre float64) float64 {
		if size <= room {
			return start + math.Round((room-size)/2)
		}
		return start + clamp(room/2-centre*size, room-size, 0)
	}
	w, h := g.size()
	g.origin = Point{place(area.X, area.W, w, v.X), place(area.Y, area.H, h, v.Y)}
	return g
}

func (g *grid) size() (w, h float64) { return g.cell * float64(g.cols), g.cell * float64(g.rows) }

func (g *grid) rect(place int) Rect {
	return Rect{g.origin.X + float64(place%g.cols)*g.cell, g.origin.Y + float64(place/g.cols)*g.cell, g.cell, g.cell}
}

// at returns the place under p, or view.None.
func (g *grid) at(p Point) int {
	w, h := g.size()
	if !g.area.Has(p) || !(Rect{g.origin.X, g.origin.Y, w, h}).Has(p) {
		return view.None
	}
	if place := int((p.Y-g.origin.Y)/g.cell)*g.cols + int((p.X-g.origin.X)/g.cell); place < g.n {
		return place
	}
	return view.None
}

// visible returns the columns and rows that the area shows, as half-open ranges.
func (g *grid) visible() (col0, col1, row0, row1 int) {
	span := func(start, room, origin float64, count int) (int, int) {
		return max(int((start-origin)/g.cell), 0), min(int(math.Ceil((start+room-origin)/g.cell)), count)
	}
	col0, col1 = span(g.area.X, g.area.W, g.origin.X, g.cols)
	row0, row1 = span(g.area.Y, g.area.H, g.origin.Y, g.rows)
	return col0, col1, row0, row1
}

func (g *grid) eachVisible(visit func(place int)) {
	col0, col1, row0, row1 := g.visible()
	for row := row0; row < row1; row++ {
		for place := row*g.cols + col0; place < min(row*g.cols+col1, g.n); place++ {
			visit(place)
		}
	}
}

// move zooms v by a factor about a point, and then shifts the picture.
func (g *grid) move(v *view.View, factor float64, about, shift Point) {
	if g.n == 0 {
		return
	}
	v.Zoom = tidy(clamp(g.cell/g.fitCell*factor, 1, min(largestCell/g.fitCell, view.MaxZoom)))
	grow := g.fitCell * v.Zoom / g.cell
	w, h := g.size()
	centre := func(about, origin, shift, middle, size, room float64) float64 {
		half := min(room/2/(size*grow), 0.5)
		return tidy(clamp((middle-(about-(about-origin)*grow+shift))/(size*grow), half, 1-half))
	}
	v.X = centre(about.X, g.origin.X, shift.X, g.area.centre().X, w, g.area.W)
	v.Y = centre(about.Y, g.origin.Y, shift.Y, g.area.centre().Y, h, g.area.H)
	g.cell *= grow // several moves may come before the next picture
	g.origin = Point{g.area.centre().X - v.X*w*grow, g.area.centre().Y - v.Y*h*grow}
}

// tidy keeps links short, and is still finer than a pixel at the closest zoom.
func tidy(v float64) float64 { return math.Round(v*1e5) / 1e5 }
