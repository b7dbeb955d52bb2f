package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/recorder/event"
)

// ownerPicture draws the pool grouped by owner. Its cost follows the number of requests and not of blocks, until
// single blocks are large enough to see or are coloured one by one.
type ownerPicture struct {
	layout   owners.Layout
	lens     lens
	onSlide  bool // the stage names the parts itself
	headings Rect
	fontSize float64
	heldCell float64 // the size of a block in use, as far as that decides the level of detail
	labels   Targets
	marked   []bool // by block; all false between uses
}

// ownerPainting is one picture being drawn.
type ownerPainting struct {
	*ownerPicture
	*Frame
	s      Surface
	scheme *scheme
	signs  signs
	heat   []uint8
	gap    float64 // between tiles
}

// measure places all but the tiles, and returns what to arrange those by.
func (p *ownerPicture) measure(area Rect, f *Frame) owners.Options {
	p.fontSize = math.Round(clamp(min(area.W/75, area.H/30), 11, 20))
	if f.View.OnStage() { // it is read from the back of a room
		p.fontSize = math.Round(max(min(area.W/52, area.H/21), 11))
	}
	p.headings, p.labels = Rect{}, p.labels[:0]
	if area.H > 5*p.fontSize && !p.onSlide {
		p.headings = area.cutTop(math.Round(1.6 * p.fontSize))
	}
	o := owners.Options{Aspect: area.W / area.H, Usual: owners.Usual(&f.Reel.Index.Overview), Pending: f.pending}
	if p.onSlide { // a talk dwells on the busiest moments, at which tiles that suit the usual load would be slivers
		o.Usual = max(o.Usual, owners.Busiest(&f.Reel.Index.Overview)/2)
	}
	if f.Moving {
		o.Marks = f.Marks.List
	}
	p.lens = newLens(area, area.W, area.H, math.Sqrt(area.W*area.H/float64(len(f.State.Pool.Refs))), f.View)
	o.Picture = owners.Rect(p.lens.picture)
	// However much they are enlarged, tiles stay whole until the user zooms in.
	scale := owners.ScaleOf(f.State.Pool.Capacity(), o)
	p.heldCell = max(scale.Cell, min(scale.UsualCell, (legibleFrom-1)*p.lens.zoom))
	return o
}

// layOut returns the size of the largest blocks.
func (p *ownerPicture) layOut(area Rect, f *Frame) float64 {
	p.layout.Arrange(f.State, p.measure(area, f))
	return p.heldCell
}

// cellIn returns the size of block that decides a tile's level of detail. Unlike the tile's own, it holds while playing.
func (p *ownerPicture) cellIn(t *owners.Tile) float64 {
	if t.Free() {
		return p.layout.Cell
	}
	return p.heldCell
}

// pending returns how much of a mark's change the tiles have yet to make. They are in place before its flash has faded.
func (f *Frame) pending(m *player.Mark) float64 {
	left := clamp(1-(1-f.strength(m))*FadeSeconds/GrowSeconds, 0, 1)
	return left * left * (3 - 2*left)
}

func (p *ownerPicture) draw(s Surface, f *Frame, c *scheme, heat []uint8, left []event.BlockState) {
	d := &ownerPainting{ownerPicture: p, Frame: f, s: s, scheme: c, heat: heat, gap: snap(s, clamp(p.heldCell/5, 1, 3))}
	if !f.Moving || p.heldCell >= numbersFrom {
		d.signs = newSigns(f, c)
	}
	d.drawHeadings()
	s.Clip(p.lens.area, func() {
		if p.layout.Cell < cardsFrom {
			d.drawFree()
		}
		if p.heldCell < cardsFrom {
			d.drawInUse()
		} else {
			d.drawCards()
		}
		d.drawSeams()
		d.drawNames()
		d.drawSelection(left)
	})
}

// shown returns the part of r that is in sight, with its edges on device pixels so that neighbours meet without a line.
func (d *ownerPainting) shown(r owners.Rect) (Rect, bool) {
	area := d.lens.area
	left, top := snap(d.s, max(r.X, area.X-8)), snap(d.s, max(r.Y, area.Y-8))
	right, bottom := snap(d.s, min(r.X+r.W, area.right()+8)), snap(d.s, min(r.Y+r.H, area.bottom()+8))
	return Rect{left, top, right - left, bottom - top}, right > left && bottom > top
}

func (d *ownerPainting) fill(r owners.Rect, colour Colour) {
	if r, ok := d.shown(r); ok {
		d.s.Fill(r, colour)
	}
}

func (d *ownerPainting) fillSpan(t *owners.Tile, from, to int, colour Colour) {
	t.Span(from, to, func(r owners.Rect) { d.fill(r, colour) })
}

func (d *ownerPainting) drawFree() {
	l, c := &d.layout, d.scheme
	d.fillSpan(&l.Empty, 0, l.Empty.Blocks, c.empty)
	d.fillSpan(&l.Evicted, 0, l.Evicted.Blocks, c.marks[player.Evicted])
	n, steps := l.Cached.Blocks, len(c.cached)
	for i := range steps {
		d.fillSpan(&l.Cached, i*n/steps, (i+1)*n/steps, c.cached[steps-1-i])
	}
	d.drawHeat(&l.Cached)
	d.drawFreed()
	if l.Cell < gapsFrom {
		return
	}
	lattice := l.Cached.Rect
	lattice.W = l.Empty.X + l.Empty.W - lattice.X
	d.drawLattice(&l.Cached, lattice)
	d.drawSigns(&l.Cached)
	d.drawSigns(&l.Empty)
}

// drawFreed flashes the blocks that have just joined the cached ones, which are the last of those.
func (d *ownerPainting) drawFreed() {
	pool, end := &d.State.Pool, d.State.Pool.Cached
	for i := range slices.Backward(d.Marks.List) {
		m := &d.Marks.List[i]
		strength, start := d.strength(m), end
		if strength == 0 || (m.Kind != player.Released && m.Kind != player.Preempted) {
			continue
		}
		for _, b := range m.Blocks {
			if pool.Refs[b] == 0 && pool.IDs[b] != 0 {
				start--
			}
		}
		d.fillSpan(&d.layout.Cached, start, end, d.scheme.marks[m.Kind].alpha(strength))
		end = start
	}
}

func (d *ownerPainting) drawInUse() {
	if r, ok := d.shown(d.layout.Room); ok && d.layout.Enlarged && r.W > d.gap+2 {
		d.s.Box(Rect{r.X, r.Y, r.W - d.gap, r.H}, 0, 0, d.Palette.Line, 1)
	}
	plain := d.Moving && d.heldCell < numbersFrom && (d.scheme.heat == nil || d.heat == nil)
	for t := range d.layout.Tiles {
		r, ok := d.shown(t.Rect)
		if t.Free() || !ok {
			continue
		}
		inner := d.withoutGaps(r)
		// While time runs a tile keeps changing shape, and cells that are fitted to it would shimmer.
		if plain {
			d.s.Fill(inner, d.colourOf(t))
			continue
		}
		d.drawCells(t, r)
		d.s.Fill(Rect{inner.right(), r.Y, r.W - inner.W, r.H}, d.Palette.Panel)
		d.s.Fill(Rect{r.X, inner.bottom(), r.W, r.H - inner.H}, d.Palette.Panel)
	}
}

// withoutGaps returns what is left of a tile's place after the gaps at its right and its foot.
func (d *ownerPainting) withoutGaps(r Rect) Rect {
	const smallestGapped = 4 // pixels
	if r.W >= smallestGapped {
		r.W -= d.gap
	}
	if r.H >= smallestGapped && r.bottom() < d.lens.picture.bottom()-1 {
		r.H -= d.gap
	}
	return r
}

// drawCells fills a tile, whose visible part is r, with as much of its single blocks as can be seen.
func (d *ownerPainting) drawCells(t *owners.Tile, r Rect) {
	w, h := t.CellSize()
	cells := d.heldCell >= gapsFrom && min(w, h) >= gapsFrom && t.Blocks > 0 && (!d.Moving || d.heldCell >= numbersFrom)
	d.s.Fill(r, d.colourOf(t))
	d.drawHeat(t)
	if cells {
		d.drawLattice(t, t.Rect)
		d.fill(t.Spare(), d.colourOf(t)) // a hole would look like empty blocks
	}
	d.drawSigns(t)
}

// colourOf returns the colour of a tile as a whole.
func (d *ownerPainting) colourOf(t *owners.Tile) Colour {
	c := d.scheme
	switch t.Kind {
	case owners.Shared:
		return c.shared
	case owners.Cached:
		return c.cached[0]
	case owners.Empty:
		return c.empty
	case owners.Evicted:
		return c.marks[player.Evicted]
	case owners.Ended:
		return c.cached[0].towards(c.marks[player.Released], t.Fading)
	case owners.Preempted:
		return c.marks[player.Preempted]
	}
	switch {
	case d.View.Colour == "request" && t.Request != nil:
		return hue(t.Req)
	case d.View.Colour != "state":
		return c.used
	}
	switch d.phaseOf(t) {
	case "decode":
		return c.used
	case "prefill":
		return c.prefill
	case "recompute":
		return c.recompute
	}
	return c.stalled
}

// phaseOf returns what the request of a tile is doing, or "" if it has none.
func (d *ownerPainting) phaseOf(t *owners.Tile) string {
	switch r := t.Request; {
	case r == nil:
		return ""
	case r.Running && r.Generated > 1 && r.Preemptions == 0: // most are, and Phase searches the step for each
		return "decode"
	}
	return d.Phase(t.Request)
}

// blockColour returns the colour of a block in a tile of some colour.
func (d *ownerPainting) blockColour(t *owners.Tile, b int32, tile Colour) Colour {
	if d.scheme.heat == nil || d.heat == nil || t.Kind == owners.Empty {
		return tile
	}
	return d.scheme.heatOf(d.heat[b])
}

// drawHeat colours a tile's blocks by age or reuse. Where there are too many in sight, one stands for those after it.
func (d *ownerPainting) drawHeat(t *owners.Tile) {
	const mostSamples = 6000 // in the whole picture
	if d.scheme.heat == nil || d.heat == nil {
		return
	}
	w, h := t.CellSize()
	stride := int(clamp(d.lens.area.W*d.lens.area.H/mostSamples/max(w*h, 1e-9), 1, event.MaxBlocks))
	t.Within(owners.Rect(d.lens.area), func(from, to int) {
		blocks := d.layout.Blocks(t)
		to = min(to, len(blocks))
		for from < to {
			colour, end := d.scheme.heatOf(d.heat[blocks[from]]), from+stride
			for end < to && d.scheme.heatOf(d.heat[blocks[end]]) == colour {
				end += stride
			}
			d.fillSpan(t, from, min(end, to), colour)
			from = end
		}
	})
}

// drawLattice parts the cells of a tile's lattice within a box.
func (d *ownerPainting) drawLattice(t *owners.Tile, box owners.Rect) {
	r, ok := d.shown(box)
	if !ok {
		return
	}
	w, h := t.CellSize()
	line, colour := snap(d.s, clamp(d.cellIn(t)/20, 1, 2)), d.Palette.Panel.alpha(0.45)
	for x := box.X + w*(math.Floor((r.X+1-box.X)/w)+1); x < r.right()+1; x += w {
		d.s.Fill(Rect{snap(d.s, x) - line, r.Y, line, r.H}, colour)
	}
	for y := box.Y + h*(math.Floor((r.Y+1-box.Y)/h)+1); y < r.bottom()-1; y += h {
		d.s.Fill(Rect{r.X, snap(d.s, y) - line, r.W, line}, colour)
	}
}

// eachCell visits the blocks of a tile that are in sight.
func (d *ownerPainting) eachCell(t *owners.Tile, visit func(b int32, cell Rect)) {
	t.Within(owners.Rect(d.lens.area), func(from, to int) {
		blocks := d.layout.Blocks(t)
		for i := from; i < min(to, len(blocks)); i++ {
			visit(blocks[i], Rect(t.Cell(i)))
		}
	})
}

// drawSigns numbers a tile's cells if they are large enough, and marks those that were just evicted. Smaller cells need
// no other sign, since their place says what they are.
func (d *ownerPainting) drawSigns(t *owners.Tile) {
	w, h := t.CellSize()
	if d.cellIn(t) >= numbersFrom && min(w, h) >= legibleFrom {
		colour := d.colourOf(t)
		d.eachCell(t, func(b int32, cell Rect) {
			d.signs.draw(d.s, Rect{cell.X, cell.Y, w - 1, h - 1}, b, d.blockColour(t, b, colour), true)
		})
		return
	}
	if t.Free() || d.Moving || len(d.signs.evicted) == 0 { // while playing, evictions show at the end of the cache
		return
	}
	// The tile's colour stays around the mark, because a request in prefill often has no other blocks.
	colour := d.scheme.marks[player.Evicted]
	if min(w, h) >= signsFrom {
		d.eachCell(t, func(b int32, cell Rect) {
			if d.signs.evicted[b] {
				d.s.Fill(cell.inset(min(w, h)*0.2), colour)
				cross(d.s, cell.inset(min(w, h)*0.35), colour.readable(), 1.2)
			}
		})
		return
	}
	eachRun(d.layout.Blocks(t), func(b int32) bool { return d.signs.evicted[b] }, func(from, to int) {
		t.Span(from, to, func(r owners.Rect) { d.fill(owners.Rect(Rect(r).inset(min(r.W, r.H)*0.2)), colour) })
	})
}

// eachRun calls visit with each half-open range of blocks that pass a test.
func eachRun(blocks []int32, test func(int32) bool, visit func(from, to int)) {
	for from := 0; from < len(blocks); from++ {
		to := from
		for to < len(blocks) && test(blocks[to]) {
			to++
		}
		if to > from {
			visit(from, to)
			from = to
		}
	}
}

func (d *ownerPainting) drawCards() {
	cards := newCards(d.Frame)
	for t := range d.layout.Tiles {
		if d.cellIn(t) < cardsFrom {
			continue
		}
		colour := d.colourOf(t)
		if w, h := t.CellSize(); !t.Free() && min(w, h) < legibleFrom {
			d.fill(t.Rect, colour)
			continue
		}
		d.eachCell(t, func(b int32, cell Rect) {
			cards.draw(d.s, cell.inset(min(cell.W, cell.H)*0.08), b, d.blockColour(t, b, colour))
		})
		if r, ok := d.shown(t.Rect); ok && !t.Free() {
			d.s.Box(r, 0, 0, d.Palette.Line, 1)
		}
	}
}

// drawSeams parts the cached blocks by the request that left them, so that they can be seen to move towards eviction.
func (d *ownerPainting) drawSeams() {
	const narrowest = 4 // pixels
	t := &d.layout.Cached
	if !hasSeams(d.Frame) {
		return
	}
	w, _ := t.CellSize()
	colour, line := d.Palette.Panel, snap(d.s, clamp(d.layout.Cell/8, 1, 3))
	if d.layout.Cell >= cardsFrom {
		colour = d.Palette.Line
	}
	d.layout.Seams(func(from, to int) {
		if from == 0 || from >= t.Blocks || float64(to-from)/float64(t.Rows())*w < narrowest {
			return
		}
		cell := t.Cell(from) // the cells above it are the older stretch's
		d.fill(owners.Rect{X: cell.X + w - line, Y: cell.Y, W: line, H: t.Y + t.H - cell.Y}, colour)
		if cell.Y > t.Y {
			d.fill(owners.Rect{X: cell.X - line, Y: cell.Y - line, W: w + line, H: line}, colour)
			d.fill(owners.Rect{X: cell.X - line, Y: t.Y, W: line, H: cell.Y - t.Y}, colour)
		}
	})
}
