package paint

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
)

// Pool draws the block pool, as a grid of blocks or grouped by owner, and answers for its latest picture.
type Pool struct {
	// Heat colours the pool by age or reuse: for each block, 0 if unknown or else a level up to 255.
	Heat []uint8
	// Left is the cached blocks that the selected request left when it ended. Grouped by owner, those that still have
	// that identity are outlined, so that it can be followed until it is evicted.
	Left []event.BlockState

	blocks blockPicture
	owners ownerPicture
	latest poolPicture // one of those two, or nil if there was no room
	scheme scheme
	cell   float64
	scale  float64 // of the latest surface
	area   Rect    // of the latest picture
	frame  Frame   // of the latest picture
}

// poolPicture is a picture of the pool that has been drawn.
type poolPicture interface {
	view() *lens
	at(Point) *Target
	// cellOf returns where a block is, if the picture has it.
	cellOf(b int) (Rect, bool)
	// neighbour returns the block some columns and rows from b, or a first one if the picture does not have b.
	neighbour(b, cols, rows int) int
}

// Draw paints the pool in area.
func (p *Pool) Draw(s Surface, area Rect, f *Frame) {
	n := len(f.State.Pool.Refs)
	p.latest, p.cell, p.scheme, p.scale = nil, 0, scheme{}, s.Scale()
	if n == 0 || area.W < 8 || area.H < 8 {
		return
	}
	p.area, p.frame = area, *f
	heat := p.Heat
	if len(heat) != n {
		heat = nil
	}
	if groupsByOwner(area, f) {
		p.latest, p.cell = &p.owners, p.owners.layOut(area, f)
		p.scheme = newScheme(f, picture{byOwner: true, cell: p.cell})
		p.owners.draw(s, f, &p.scheme, heat, p.Left)
		return
	}
	p.latest, p.cell = &p.blocks, p.blocks.measure(area, f, s.Scale())
	p.scheme = newScheme(f, picture{cell: p.cell})
	p.blocks.draw(s, f, &p.scheme, heat)
}

func groupsByOwner(area Rect, f *Frame) bool {
	return f.View.Order == "owner" || (f.View.Order == "auto" && newGrid(len(f.State.Pool.Refs), area, f.View, 1).fitCell < legibleFrom)
}

// Preview returns what Legend and ByOwner will, once a frame has been drawn in area. It changes nothing, and is cheap.
func (p *Pool) Preview(area Rect, f *Frame) (keys []legend.Key, byOwner bool) {
	var pic picture
	switch {
	case len(f.State.Pool.Refs) == 0 || area.W < 8 || area.H < 8: // the counts are right all the same
	case groupsByOwner(area, f):
		var tiles ownerPicture
		tiles.measure(area, f)
		pic = picture{byOwner: true, cell: tiles.heldCell}
	default:
		pic.cell = new(blockPicture).measure(area, f, cmp.Or(p.scale, 1))
	}
	return newScheme(f, pic).keys, pic.byOwner
}

// Legend lists every colour and sign that the latest picture can have. The list changes with the view and the size of
// the picture, and not with time.
func (p *Pool) Legend() []legend.Key { return p.scheme.keys }

// ByOwner reports whether the latest picture was grouped by owner.
func (p *Pool) ByOwner() bool { return p.latest == &p.owners }

// CloseUp reports whether the latest picture showed token slots, which go on filling after the player has stopped.
func (p *Pool) CloseUp() bool { return p.cell >= cardsFrom }

// At returns what the latest picture has at a point, or nil.
func (p *Pool) At(point Point) *Target {
	if p.latest == nil {
		return nil
	}
	return p.latest.at(point)
}

// Move zooms the view by a factor about a point of the latest picture, and then shifts it.
func (p *Pool) Move(v *view.View, factor float64, about, shift Point) {
	if p.latest != nil {
		p.latest.view().move(v, factor, about, shift)
		p.follow(v)
	}
}

// Zoom zooms the view by a factor, about the selected block if there is one, or grouped by owner the selected request.
func (p *Pool) Zoom(v *view.View, factor float64) {
	if p.latest == nil {
		return
	}
	l := p.latest.view()
	about := l.area.centre()
	if cell, ok := p.latest.cellOf(v.Block); ok {
		about = cell.centre()
	} else if p.ByOwner() {
		about = p.owners.focus(v.Req)
	}
	l.centreOn(v, factor, about)
	p.follow(v)
}

// Neighbour returns the block that is some columns and rows from b, and brings it into sight.
func (p *Pool) Neighbour(v *view.View, b, cols, rows int) int {
	if p.latest == nil {
		return view.None
	}
	b = p.latest.neighbour(b, cols, rows)
	l := p.latest.view()
	if cell, ok := p.latest.cellOf(b); ok && !l.area.inset(min(cell.W, cell.H)/2-0.01).Has(cell.centre()) {
		l.centreOn(v, 1, cell.centre())
		p.follow(v)
	}
	return b
}

// follow places the blocks as the next picture will, since a click or another move may come before that is drawn.
func (p *Pool) follow(v *view.View) {
	p.frame.View = v
	if p.ByOwner() {
		p.cell = p.owners.layOut(p.area, &p.frame)
	} else {
		p.cell = p.blocks.measure(p.area, &p.frame, p.scale)
	}
}
