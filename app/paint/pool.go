package paint

import (
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/state"
)

// Pool draws the block pool. At every size it colours one pixel a block and stretches that, which keeps 500,000 blocks
// within a frame's time; detail goes on top when there is room for it.
type Pool struct {
	// Heat colours the pool by age or reuse: for each block, 0 if unknown or else a level up to 255.
	Heat []uint8

	plain   bool // a map, without tables
	grid    grid
	colours []Colour // by block
	pixels  []Colour // by place
	order   []int32  // the block at each place; empty when they are the same
	targets Targets
}

// Draw paints the pool in area.
func (p *Pool) Draw(s Surface, area Rect, f *Frame) {
	n := len(f.State.Pool.Refs)
	p.grid, p.targets = grid{}, p.targets[:0]
	if n == 0 || area.W < 8 || area.H < 8 {
		return
	}
	g, above := newGrid(n, area, f.View, s.Scale()), area
	strip := above.cutBottom(min(tableStrip, area.H/2))
	if small := newGrid(n, above, f.View, s.Scale()); small.fitCell >= cardsFrom && !p.plain {
		g, area = small, above // a small pool always has room for tables, so that selecting moves nothing
	}
	p.grid = g
	p.colour(f)
	p.arrange(f)
	s.Clip(area, func() {
		if g.cell >= cardsFrom {
			p.drawCards(s, f)
		} else {
			p.drawPixels(s, f)
		}
		p.drawSelection(s, f)
		p.drawEvictions(s, f)
	})
	if g.cell >= cardsFrom && !p.plain && (area == above || f.View.Zoom > 1) {
		p.drawTables(s, strip, f)
	}
}

// colour gives each block its colour, before marks.
func (p *Pool) colour(f *Frame) {
	pal, pool := f.Palette, &f.State.Pool
	p.colours = slices.Grow(p.colours[:0], p.grid.cols*p.grid.rows)[:p.grid.cols*p.grid.rows]
	clear(p.colours[p.grid.n:])
	shades := shades{pal.Empty, pal.Cached, pal.Used.towards(pal.Panel, 0.25), pal.Used, pal.Shared, pal.Shared, pal.Shared, pal.Shared}
	if f.View.Colour != "state" {
		dim := pal.Empty.towards(pal.Waiting, 0.35)
		shades[1], shades[2], shades[3] = dim, dim, dim
	}
	if f.State.Request(f.View.Req) != nil && p.grid.cell < signsFrom { // so that its blocks stand out
		for i := range shades {
			shades[i] = shades[i].towards(pal.Panel, 0.4)
		}
	}
	colours, ids := p.colours[:len(pool.Refs)], pool.IDs[:len(pool.Refs)]
	shadeAll(colours, pool.Refs, ids, &shades)
	if pool.Null >= 0 {
		colours[pool.Null] = pal.Panel
	}
	switch {
	case f.View.Colour == "request":
		p.colourByRequest(f)
	case f.View.Colour != "state" && len(p.Heat) == len(colours):
		var ramp [256]Colour
		for level := range ramp {
			ramp[level] = pal.Empty.towards(pal.Ink, 0.12+0.88*float64(level)/255)
		}
		for b, level := range p.Heat {
			if level > 0 && (pool.Refs[b] > 0 || ids[b] != 0) {
				colours[b] = ramp[level]
			}
		}
	}
}

func (p *Pool) colourByRequest(f *Frame) {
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
func (p *Pool) arrange(f *Frame) {
	pool := &f.State.Pool
	if p.order = p.order[:0]; f.View.Order != "eviction" {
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

func (p *Pool) blockAt(place int) int32 {
	if len(p.order) > 0 {
		return p.order[place]
	}
	return int32(place)
}

func (p *Pool) placeOf(b int32) int {
	if len(p.order) > 0 {
		return slices.Index(p.order, b)
	}
	return int(b)
}

func (p *Pool) drawPixels(s Surface, f *Frame) {
	g := &p.grid
	for i := range f.Marks.List {
		m := &f.Marks.List[i]
		if strength, colour := f.strength(m), f.markColour(m.Kind); strength > 0 {
			for _, b := range m.Blocks {
				p.colours[b] = p.colours[b].towards(colour, strength)
			}
		}
	}
	if r := f.State.Request(f.View.Req); r != nil && g.cell < signsFrom {
		for _, b := range slices.Concat(r.Tables...) {
			p.colours[b] = f.Palette.Ink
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
	w, _ := g.size()
	shown := Rect{g.origin.X, g.rect(row0 * g.cols).Y, w, g.cell * float64(row1-row0)}
	s.Image(pixels[row0*g.cols:row1*g.cols], g.cols, shown)
	if g.cell < gapsFrom {
		return
	}
	gap := math.Ceil(g.cell / 14)
	snap := func(v float64) float64 { return math.Round(v*s.Scale()) / s.Scale() }
	for col := col0 + 1; col <= col1; col++ {
		s.Fill(Rect{snap(g.origin.X+float64(col)*g.cell) - gap, shown.Y, gap, shown.H}, f.Palette.Panel)
	}
	for row := row0 + 1; row <= row1; row++ {
		s.Fill(Rect{g.area.X, snap(g.origin.Y+float64(row)*g.cell) - gap, g.area.W, gap}, f.Palette.Panel)
	}
	if g.cell >= signsFrom {
		p.drawSigns(s, f, gap)
	}
}

// drawSigns tells states apart by shape: a cached block is hollow, and a shared one has a dot. Larger cells get numbers.
func (p *Pool) drawSigns(s Surface, f *Frame, gap float64) {
	g, pool := &p.grid, &f.State.Pool
	dot := f.Palette.Shared.readable()
	g.eachVisible(func(place int) {
		b, r := p.blockAt(place), g.rect(place)
		r.W, r.H = r.W-gap, r.H-gap
		sign := r.inset(r.W * 0.33)
		if font := (Font{Size: 9, Colour: p.colours[b].readable(), Align: Centre}); g.cell >= numbersFrom {
			if text := strconv.Itoa(int(b)); float64(len(text))*5.7 < r.W {
				s.Text(r.centre().X, r.Y+r.H*0.3, text, font)
				sign = Rect{r.centre().X - 3, r.Y + r.H*0.6, 6, 6}
			}
		}
		if pool.Refs[b] > 1 {
			s.Fill(sign.inset(sign.W*0.1), dot)
		} else if pool.Refs[b] == 0 && pool.IDs[b] != 0 {
			s.Fill(sign.inset(-sign.W*0.2), f.Palette.Empty)
		}
	})
}

// drawEvictions crosses out the cells just evicted. They go on top, because their new owner is often the selection.
func (p *Pool) drawEvictions(s Surface, f *Frame) {
	g := &p.grid
	if len(p.order) > 0 || g.cell < signsFrom || g.cell >= cardsFrom {
		return
	}
	for i := range f.Marks.List {
		if m := &f.Marks.List[i]; m.Kind == player.Evicted && f.strength(m) > 0.5 {
			for _, b := range m.Blocks {
				if r := g.rect(int(b)); g.area.Has(r.centre()) {
					s.Fill(r, f.Palette.Evicted.alpha(f.strength(m)))
					cross(s, r.inset(r.W*0.3), f.Palette.Evicted.readable(), 1.2)
				}
			}
		}
	}
}

func (p *Pool) cardRect(place int) Rect { return p.grid.rect(place).inset(p.grid.cell * 0.06) }

func (p *Pool) drawCards(s Surface, f *Frame) {
	c := newCards(f)
	p.grid.eachVisible(func(place int) {
		b, tint := p.blockAt(place), Colour(0)
		if f.View.Colour != "state" {
			tint = p.colours[b]
		}
		c.draw(s, p.cardRect(place), b, tint)
	})
}

func (p *Pool) drawSelection(s Surface, f *Frame) {
	g := &p.grid
	if r := f.State.Request(f.View.Req); r != nil && g.cell >= signsFrom {
		own := map[int32]bool{}
		for _, b := range slices.Concat(r.Tables...) {
			own[b] = b != f.State.Pool.Null
		}
		g.eachVisible(func(place int) {
			if own[p.blockAt(place)] {
				s.Box(g.rect(place).inset(g.cell*0.01-0.5), g.cell*0.11, 0, f.Palette.Ink, 2)
			}
		})
	}
	if b := f.View.Block; b >= 0 && b < g.n {
		r := g.rect(p.placeOf(int32(b))).inset(-max(2, 7-g.cell/2))
		s.Box(r.inset(-1.5), 5, 0, f.Palette.Page, 5)
		s.Box(r, 4, 0, f.Palette.Ink, 2.5)
	}
}

const tableStrip = 64

// drawTables shows the block tables of the selection, as far as they point at blocks in sight, with lines to those.
func (p *Pool) drawTables(s Surface, strip Rect, f *Frame) {
	pal := f.Palette
	requests := Owners(f.State, int32(f.View.Block))
	if r := f.State.Request(f.View.Req); r != nil && len(requests) == 0 {
		requests = []*state.Request{r}
	}
	if len(requests) == 0 && p.grid.n <= StageBlocks {
		requests = f.State.Running
	}
	if len(requests) == 0 {
		if p.grid.fitCell >= cardsFrom {
			s.Text(strip.centre().X, strip.centre().Y, "Select a request or a block to see its block tables.", Font{Size: 12, Colour: pal.Muted, Align: Centre})
		}
		return
	}
	requests = requests[:min(len(requests), max(int(strip.W/200), 1))]
	s.Fill(strip, pal.Panel)
	inSight := map[int32]Rect{}
	p.grid.eachVisible(func(place int) {
		if r := p.cardRect(place); r.bottom() <= strip.Y+1 && p.grid.area.Has(r.centre()) {
			inSight[p.blockAt(place)] = r
		}
	})
	delete(inSight, f.State.Pool.Null)
	width := strip.W / float64(len(requests))
	for i, r := range requests {
		x, y := strip.X+float64(i)*width+2, strip.bottom()-40
		font := Font{Size: 11, Colour: pal.Muted}
		s.Text(x, y+32, fit(s, "block table of "+Name(r), font, width-12), font)
		p.targets = append(p.targets, Target{Rect: Rect{x, y, width, 40}, Req: r.Req, Block: view.None, Label: Name(r)})
		font.Colour, font.Align = pal.Ink, Centre
		for _, b := range slices.Concat(r.Tables...) {
			card, ok := inSight[b]
			if !ok {
				continue
			}
			label := strconv.Itoa(int(b))
			entry := Rect{x, y, max(s.Measure(label, font)+10, 24), 21}
			if x = entry.right() + 3; x > strip.X+float64(i+1)*width-6 {
				break
			}
			colour, faint := f.blockColour(b), 0.45
			if r.Req == f.View.Req || int(b) == f.View.Block {
				faint = 1
			}
			end := link(s, Point{entry.centre().X, y}, Point{card.centre().X, card.bottom()}, 1, colour.alpha(faint), 1.5)
			s.Box(Rect{end.X - 3, end.Y - 3, 6, 6}, 3, colour, 0, 0)
			s.Box(entry, 4, pal.Panel, colour, 1.5)
			s.Text(entry.centre().X, entry.centre().Y, label, font)
			p.targets = append(p.targets, Target{Rect: entry, Req: r.Req, Block: int(b)})
		}
	}
}

// CloseUp reports whether the latest picture showed token slots, which go on filling after the player has stopped.
func (p *Pool) CloseUp() bool { return p.grid.cell >= cardsFrom }

// At returns what the latest picture has at a point, or nil.
func (p *Pool) At(point Point) *Target {
	if target := p.targets.At(point); target != nil || p.grid.n == 0 {
		return target
	}
	place := p.grid.at(point)
	if place == view.None {
		return nil
	}
	return &Target{Rect: p.grid.rect(place), Block: int(p.blockAt(place))}
}

// Move zooms the view by a factor about a point of the latest picture, and then shifts it.
func (p *Pool) Move(v *view.View, factor float64, about, shift Point) {
	p.grid.move(v, factor, about, shift)
}

// Zoom zooms the view by a factor, about the selected block if there is one.
func (p *Pool) Zoom(v *view.View, factor float64) {
	g := &p.grid
	about, middle := g.area.centre(), g.area.centre()
	if v.Block >= 0 && v.Block < g.n {
		about = g.rect(p.placeOf(int32(v.Block))).centre()
	}
	g.move(v, factor, about, Point{middle.X - about.X, middle.Y - about.Y})
}

// Neighbour returns the block that is some columns and rows from b, and brings it into sight.
func (p *Pool) Neighbour(v *view.View, b, cols, rows int) int {
	g := &p.grid
	if g.n == 0 {
		return view.None
	}
	place := 0
	if b >= 0 && b < g.n {
		place = min(max(p.placeOf(int32(b))+cols+rows*g.cols, 0), g.n-1)
	}
	if at, middle := g.rect(place).centre(), g.area.centre(); !g.area.inset(g.cell / 2).Has(at) {
		g.move(v, 1, middle, Point{middle.X - at.X, middle.Y - at.Y})
	}
	return int(p.blockAt(place))
}
