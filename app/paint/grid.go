package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/view"
)

// Sizes of a block on screen, in CSS pixels, from which each level of detail is drawn.
const (
	gapsFrom    = 4
	signsFrom   = 11
	legibleFrom = 20 // below this, the order "auto" groups the pool by owner
	numbersFrom = 26
	cardsFrom   = 46
	largestCell = 130
)

// grid places the pool's blocks in rows.
type grid struct {
	lens
	n, cols, rows int
	cell, fitCell float64
}

func newGrid(n int, area Rect, v *view.View, scale float64) grid {
	g := grid{n: n}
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
	g.lens = newLens(area, g.fitCell*float64(g.cols), g.fitCell*float64(g.rows), g.fitCell, v)
	g.cell = g.fitCell * g.zoom
	return g
}

func (g *grid) rect(place int) Rect {
	return Rect{g.picture.X + float64(place%g.cols)*g.cell, g.picture.Y + float64(place/g.cols)*g.cell, g.cell, g.cell}
}

// at returns the place under p, or view.None.
func (g *grid) at(p Point) int {
	if !g.area.Has(p) || !g.picture.Has(p) {
		return view.None
	}
	if place := int((p.Y-g.picture.Y)/g.cell)*g.cols + int((p.X-g.picture.X)/g.cell); place < g.n {
		return place
	}
	return view.None
}

// visible returns the columns and rows that the area shows, as half-open ranges.
func (g *grid) visible() (col0, col1, row0, row1 int) {
	span := func(start, room, origin float64, count int) (int, int) {
		return max(int((start-origin)/g.cell), 0), min(int(math.Ceil((start+room-origin)/g.cell)), count)
	}
	col0, col1 = span(g.area.X, g.area.W, g.picture.X, g.cols)
	row0, row1 = span(g.area.Y, g.area.H, g.picture.Y, g.rows)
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
