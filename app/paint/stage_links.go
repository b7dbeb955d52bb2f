package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/player"
)

func (c *staging) linkWidth() float64 { return max(2*c.unit, 1.2) }

// drawLinks joins the entries of a request's table to their blocks. On a phone the blocks' labels do that.
func (m *memory) drawLinks(a *actor, exits map[int]Point) {
	if m.narrow {
		return
	}
	for i, b := range a.table {
		from, hasExit := exits[i]
		if _, placed := m.places[b]; !hasExit || !placed || !m.showsLinkTo(a.req, b) {
			continue
		}
		share := 1.0
		for _, mark := range m.Marks.List {
			if mark.Req == a.req && mark.Kind <= player.Hit && slices.Contains(mark.Blocks, b) {
				share = m.grown(mark.Time)
			}
		}
		m.drawLink(from, b, share)
	}
}

// drawLink draws the first share of a curve to the pool's edge that goes on straight to the block.
func (m *memory) drawLink(from Point, b int32, share float64) {
	const pieces = 16
	block, width := m.places[b], m.linkWidth()
	y := block.centre().Y
	edge, end := m.grid.X-6*m.unit, block.X
	if from.X > block.X {
		edge, end = m.grid.right()+6*m.unit, block.right()
	}
	points := make([]Point, 0, pieces+2)
	for i := range pieces + 1 {
		t := min(share/0.8, 1) * float64(i) / pieces
		points = append(points, Point{mix(from.X, edge, t*(1.5-t*(1.5-t))), mix(from.Y, y, t*t*(3-2*t))})
	}
	if share > 0.8 {
		points = append(points, Point{mix(edge, end, (share-0.8)/0.2), y})
	}
	tip := points[len(points)-1]
	m.s.Path(points, m.shownColour(b), width)
	m.s.Box(Rect{tip.X, tip.Y, 0, 0}.inset(-1.8*width), 1.8*width, m.shownColour(b), 0, 0)
}
