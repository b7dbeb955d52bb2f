package paint

import (
	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
)

func (p *ownerPicture) view() *lens { return &p.lens }

// tileOf returns the tile of a live request, or nil.
func (p *ownerPicture) tileOf(req int) *owners.Tile {
	for i := range p.layout.Held {
		if t := &p.layout.Held[i]; t.Request != nil && t.Req == req {
			return t
		}
	}
	return nil
}

// at finds a request as a whole, until its blocks are large enough to be numbered.
func (p *ownerPicture) at(point Point) *Target {
	if !p.lens.area.Has(point) {
		return nil
	}
	t, i := p.layout.At(point.X, point.Y)
	if label := p.labels.At(point); label != nil {
		t, i = p.tileOf(label.Req), -1
		if t == nil {
			return label
		}
	}
	if t == nil {
		return nil
	}
	if t.Request != nil && (i < 0 || p.heldCell < numbersFrom) {
		return &Target{Rect(t.Rect), t.Req, view.None, Name(t.Request) + "\n" + words.Plural(t.Blocks, "block") + " of its own"}
	}
	if b := p.blockIn(t, i); b != view.None {
		return &Target{Rect: Rect(t.Cell(i)), Block: b}
	}
	return nil
}

func (p *ownerPicture) blockIn(t *owners.Tile, i int) int {
	if t == nil || i < 0 {
		return view.None
	}
	if blocks := p.layout.Blocks(t); i < len(blocks) {
		return int(blocks[i])
	}
	return view.None
}

func (p *ownerPicture) cellOf(b int) (Rect, bool) {
	if b < 0 || b != int(int32(b)) {
		return Rect{}, false
	}
	t, i := p.layout.Find(int32(b))
	if t == nil {
		return Rect{}, false
	}
	return Rect(t.Cell(i)), true
}

// focus returns the point to zoom about: a request's tile, or at first the tiles of all.
func (p *ownerPicture) focus(req int) Point {
	if t := p.tileOf(req); t != nil {
		return Rect(t.Rect).centre()
	}
	if len(p.layout.Held) > 0 && p.lens.zoom == 1 {
		return Rect(p.layout.HeldArea).centre()
	}
	return p.lens.area.centre()
}

func (p *ownerPicture) neighbour(b, cols, rows int) int {
	if _, ok := p.cellOf(b); !ok {
		return p.firstBlock()
	}
	for range max(cols, -cols) {
		b = p.nextBlock(b, Point{clamp(float64(cols), -1, 1), 0})
	}
	for range max(rows, -rows) {
		b = p.nextBlock(b, Point{0, clamp(float64(rows), -1, 1)})
	}
	return b
}

// firstBlock returns the block at the top left, or about there.
func (p *ownerPicture) firstBlock() int {
	first, x := view.None, p.lens.picture.right()
	for t := range p.layout.Tiles {
		if t.Blocks > 0 && t.X < x && p.blockIn(t, 0) != view.None {
			first, x = p.blockIn(t, 0), t.X
		}
	}
	return first
}

// nextBlock returns the first other block in a direction, across any gap, or b at the edge.
func (p *ownerPicture) nextBlock(b int, direction Point) int {
	cell, _ := p.cellOf(b)
	step, at := p.layout.Cell/4, cell.centre()
	at = Point{at.X + direction.X*cell.W*0.501, at.Y + direction.Y*cell.H*0.501}
	for ; p.lens.picture.Has(at); at = (Point{at.X + direction.X*step, at.Y + direction.Y*step}) {
		if other := p.blockIn(p.layout.At(at.X, at.Y)); other != view.None && other != b {
			return other
		}
	}
	return b
}
