package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/view"
)

// blockPicture draws the pool as a grid, in block order or eviction order. At every size it colours one pixel a block and
// stretches that, which keeps 500,000 blocks within a frame's time; detail goes on top when there is room for it.
type blockPicture struct {
	plain   bool // a map, without tables
	grid    grid
	strip   Rect     // for block tables; empty if there are none
	colours []Colour // by block
	pixels  []Colour // by place
	order   []int32  // the block at each place; empty when they are the same
	targets Targets
}

// measure returns the size of a block.
func (p *blockPicture) measure(area Rect, f *Frame, scale float64) float64 {
	n, above := len(f.State.Pool.Refs), area
	strip := above.cutBottom(min(tableStrip, area.H/2))
	p.grid, p.strip, p.targets = newGrid(n, area, f.View, scale), Rect{}, p.targets[:0]
	if small := newGrid(n, above, f.View, scale); small.fitCell >= cardsFrom && !p.plain {
		p.grid, p.strip = small, strip // a small pool always has room for tables, so that selecting moves nothing
	} else if p.grid.cell >= cardsFrom && !p.plain && f.View.Zoom > 1 {
		p.strip = strip
	}
	return p.grid.cell
}

func (p *blockPicture) draw(s Surface, f *Frame, c *scheme, heat []uint8) {
	p.arrange(f)
	p.colour(f, c, heat)
	s.Clip(p.grid.area, func() {
		if p.grid.cell >= cardsFrom {
			p.drawCards(s, f)
		} else {
			p.drawPixels(s, f, c)
		}
		p.drawSelection(s, f, c)
	})
	if p.strip.H > 0 {
		p.drawTables(s, f)
	}
}

// colour gives each block its colour, before marks.
func (p *blockPicture) colour(f *Frame, c *scheme, heat []uint8) {
	pool := &f.State.Pool
	p.colours = slices.Grow(p.colours[:0], p.grid.cols*p.grid.rows)[:p.grid.cols*p.grid.rows]
	clear(p.colours[p.grid.n:])
	colours, ids := p.colours[:len(pool.Refs)], pool.IDs[:len(pool.Refs)]
	shadeAll(colours, pool.Refs, ids, &shades{c.empty, c.cached[0], c.unhashed, c.used, c.shared, c.shared, c.shared, c.shared})
	if pool.Null >= 0 {
		colours[pool.Null] = f.Palette.Panel
	}
	if f.View.Colour == "request" {
		p.colourByRequest(f)
	} else if c.heat != nil {
		for b, level := range heat {
			if pool.Refs[b] > 0 || ids[b] != 0 {
				colours[b] = c.heatOf(level)
			}
		}
	}
}

func (p *blockPicture) colourByRequest(f *Frame) {
	for _, r := range slices.Concat(f.State.Running, f.State.Waiting) {
		colour := hue(r.Req)
		for _, table := range r.Tables {
			for _, b := range table {
				if f.State.Pool.Refs[b] == 1 {
					p.colours[b] = colour
				}
			}
		}
	}
}

// arrange puts the free queue first, from its head, when the view asks for eviction order.
func (p *blockPicture) arrange(f *Frame) {
	pool := &f.State.Pool
	p.order = p.order[:0]
	if f.View.Order != "eviction" {
		return
	}
	p.order = slices.AppendSeq(p.order, pool.Free())
	queued := make([]bool, len(pool.Refs))
	for _, b := range p.order {
		queued[b] = true
	}
	for b, isQueued := range queued {
		if !isQueued {
			p.order = append(p.order, int32(b))
		}
	}
}

func (p *blockPicture) blockAt(place int) int32 {
	if len(p.order) > 0 {
		return p.order[place]
	}
	return int32(place)
}

func (p *blockPicture) placeOf(b int32) int {
	if len(p.order) > 0 {
		return slices.Index(p.order, b)
	}
	return int(b)
}

func (p *blockPicture) drawPixels(s Surface, f *Frame, c *scheme) {
	g := &p.grid
	for i := range f.Marks.List {
		m := &f.Marks.List[i]
		if strength := f.strength(m); strength > 0 {
			for _, b := range m.Blocks {
				p.colours[b] = p.colours[b].towards(c.marks[m.Kind], strength)
			}
		}
	}
	if g.cell < signsFrom {
		for _, b := range f.selectedBlocks() {
			p.colours[b] = c.selected
		}
	}
	pixels := p.colours
	if len(p.order) > 0 {
		p.pixels = append(p.pixels[:0], p.colours...)
		for place, b := range p.order {
			p.pixels[place] = p.colours[b]
		}
		pixels = p.pixels
	}
	col0, col1, row0, row1 := g.visible()
	shown := Rect{g.picture.X, g.rect(row0 * g.cols).Y, g.picture.W, g.cell * float64(row1-row0)}
	s.Image(pixels[row0*g.cols:row1*g.cols], g.cols, shown)
	if g.cell < gapsFrom {
		return
	}
	gap := p.gap()
	for col := col0 + 1; col <= col1; col++ {
		s.Fill(Rect{snap(s, g.picture.X+float64(col)*g.cell) - gap, shown.Y, gap, shown.H}, f.Palette.Panel)
	}
	for row := row0 + 1; row <= row1; row++ {
		s.Fill(Rect{g.area.X, snap(s, g.picture.Y+float64(row)*g.cell) - gap, g.area.W, gap}, f.Palette.Panel)
	}
	if g.cell >= signsFrom {
		signs := newSigns(f, c)
		g.eachVisible(func(place int) {
			b, r := p.blockAt(place), g.rect(place)
			signs.draw(s, Rect{r.X, r.Y, r.W - gap, r.H - gap}, b, p.colours[b], g.cell >= numbersFrom)
		})
	}
}

// gap returns the room at the right and the bottom of a block that is not a card.
func (p *blockPicture) gap() float64 { return math.Ceil(p.grid.cell / 14) }

// frameOf returns the outline around a block, which lies in the gaps.
func (p *blockPicture) frameOf(place int) Rect {
	r := p.grid.rect(place).inset(p.grid.cell*0.01 - 0.5)
	if p.grid.cell < cardsFrom {
		r.X, r.Y = r.X-p.gap()/2, r.Y-p.gap()/2
	}
	return r
}

func (p *blockPicture) cardRect(place int) Rect { return p.grid.rect(place).inset(p.grid.cell * 0.06) }

func (p *blockPicture) drawCards(s Surface, f *Frame) {
	c := newCards(f)
	p.grid.eachVisible(func(place int) {
		b, tint := p.blockAt(place), Colour(0)
		if f.View.Colour != "state" {
			tint = p.colours[b]
		}
		c.draw(s, p.cardRect(place), b, tint)
	})
}

func (p *blockPicture) drawSelection(s Surface, f *Frame, c *scheme) {
	g := &p.grid
	var selected []int32
	if g.cell >= signsFrom { // drawPixels has coloured smaller cells, and finding a prefix takes a pass over the pool
		selected = f.selectedBlocks()
	}
	if len(selected) > 0 {
		own := map[int32]bool{}
		for _, b := range selected {
			own[b] = b != f.State.Pool.Null
		}
		g.eachVisible(func(place int) {
			if own[p.blockAt(place)] {
				s.Box(p.frameOf(place), g.cell*0.11, 0, c.selected, 2)
			}
		})
	}
	if cell, ok := p.cellOf(f.View.Block); ok {
		ringBlock(s, cell, f.Palette)
	}
}

func (p *blockPicture) view() *lens { return &p.grid.lens }

func (p *blockPicture) at(point Point) *Target {
	if target := p.targets.At(point); target != nil {
		return target
	}
	place := p.grid.at(point)
	if place == view.None {
		return nil
	}
	return &Target{Rect: p.grid.rect(place), Block: int(p.blockAt(place))}
}

func (p *blockPicture) cellOf(b int) (Rect, bool) {
	if b < 0 || b >= p.grid.n {
		return Rect{}, false
	}
	return p.grid.rect(p.placeOf(int32(b))), true
}

func (p *blockPicture) neighbour(b, cols, rows int) int {
	g, place := &p.grid, 0
	if b >= 0 && b < g.n {
		place = min(max(p.placeOf(int32(b))+cols+rows*g.cols, 0), g.n-1)
	}
	return int(p.blockAt(place))
}
