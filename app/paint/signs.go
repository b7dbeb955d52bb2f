package paint

import (
	"strconv"

	"github.com/kvreel/kvreel/app/player"
)

// signs tells blocks apart by shape: a cached one is hollow, a shared one has a dot, and one just evicted a cross.
type signs struct {
	*Frame
	scheme  *scheme
	evicted map[int32]bool
}

func newSigns(f *Frame, c *scheme) signs {
	evicted := map[int32]bool{}
	for i := range f.Marks.List {
		if m := &f.Marks.List[i]; m.Kind == player.Evicted && f.strength(m) > 0.5 {
			for _, b := range m.Blocks {
				evicted[b] = true
			}
		}
	}
	return signs{f, c, evicted}
}

// draw marks a cell that has been filled with a colour. The sign goes under the block's number, if that is wanted and fits.
func (g signs) draw(s Surface, r Rect, b int32, colour Colour, numbered bool) {
	const digitWidth = 0.63 // of the font's size
	pool, side := &g.State.Pool, min(r.W, r.H)
	if g.evicted[b] {
		colour = g.scheme.marks[player.Evicted]
		s.Fill(r, colour)
	}
	ink, middle := colour.readable(), r.centre()
	sign := Rect{middle.X, middle.Y, 0, 0}.inset(-side * 0.17)
	if numbered {
		text, size := strconv.Itoa(int(b)), 9.0
		if side >= 34 && len(pool.Refs) <= 10_000 {
			size = 11
		}
		if float64(len(text))*digitWidth*size < r.W {
			s.Text(middle.X, r.Y+r.H*0.3, text, Font{Size: size, Colour: ink, Align: Centre})
			sign = Rect{middle.X - 3, r.Y + r.H*0.62, 6, 6}
		}
	}
	switch {
	case g.evicted[b]:
		cross(s, sign.inset(-sign.W*0.1), ink, 1.3)
	case pool.Refs[b] > 1:
		s.Fill(sign.inset(sign.W*0.1), ink)
	case pool.Refs[b] == 0 && pool.IDs[b] != 0:
		s.Fill(sign.inset(-sign.W*0.2), g.scheme.empty)
	}
}

// ringBlock marks the selected block, however small its cell is.
func ringBlock(s Surface, cell Rect, p *Palette) {
	r := cell.inset(-max(2, 7-min(cell.W, cell.H)/2))
	s.Box(r.inset(-1.5), 5, 0, p.Page, 5)
	s.Box(r, 4, 0, p.Ink, 2.5)
}
