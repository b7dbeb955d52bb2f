package paint

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
)

// drawOneRequest is the picture Blocks for a large pool: one request's block table, and where its blocks lie.
func drawOneRequest(c *staging, area Rect) {
	var card Rect
	if c.narrow {
		card = area.cutTop(area.H * 0.6)
		area.cutTop(4 * c.unit)
	} else {
		card = area.cutLeft(area.W * 0.5)
		area.cutLeft(16 * c.unit)
	}
	req := lesson.Featured(c.State, c.View.Req)
	a := c.newActor(req)
	switch {
	case a == nil:
		text := "No request is running."
		if detail := c.detailOf(req); detail != nil {
			text = detail.Name + " has not arrived yet."
		} else if req != 0 {
			text = "The selected request is not in the engine."
		}
		font := c.font(22, c.Palette.Muted)
		font.Align = Centre
		c.s.Box(card, 10*c.unit, c.Palette.Panel, c.Palette.Line, 1)
		c.drawFirstFit(card, font, text)
	case c.shows(slide.Request(req)):
		size := 20.0
		if c.narrow {
			size = 15
		}
		inner := c.drawCardFrame(a, card)
		c.drawHeading(a, &inner, size)
		if c.shows(slide.Table(req)) {
			c.drawLongTable(a, inner, size)
		}
	}
	c.explainAs("its own block", "its own", legend.Square, c.Palette.Used)
	c.explainAs("hit: found in the cache", "hit", legend.Square, c.Palette.Shared)
	c.explainAs("shared with another request", "shared", legend.Dot, c.Palette.Shared)
	if c.shows(slide.Memory) {
		c.drawPoolMap(a, area)
	}
}

// drawLongTable counts the table's entries by kind, spells out the first and the last, and draws a cell for each.
func (c *staging) drawLongTable(a *actor, r Rect, size float64) {
	p, pool, u := c.Palette, &c.State.Pool, c.unit
	r.cutTop(0.3 * size * u)
	c.name(slide.Table(a.req), r)
	var hit, own, shared int
	for i, b := range a.table {
		switch {
		case b == pool.Null: // out of a sliding window
			continue
		case c.isHit(a, i):
			hit++
		default:
			own++
		}
		if pool.Refs[b] > 1 {
			shared++
		}
	}
	line := r.cutTop(c.lineHeight(size))
	c.drawTitle(&line, size, "block table")
	c.drawFigures(line, size, pluralOf("", hit+own, "block"), countOf(slide.Hits, hit, "hit"), countOf(slide.Held, own, "its own"),
		countOf(slide.Shared, shared, "shared"))
	font := c.font(size-2, p.Ink)
	if font.Align = Centre; len(a.table) == 0 {
		text := "It holds no block yet."
		if a.live == nil || a.live.Preemptions > 0 {
			text = "It has given its blocks back."
		}
		font.Colour = p.Muted
		c.drawFirstFit(r, font, text)
		return
	}
	r.cutTop(4 * u)
	line = r.cutTop(1.15 * c.lineHeight(size))
	n, width := len(a.table), line.W/3
	for column, i := range []int{0, 1, n - 1}[:min(n, 3)] {
		cell := line.cutLeft(width)
		if column == 2 && n > 3 {
			c.drawFirstFit(cell.cutLeft(1.2*font.Size), font, "…")
		}
		c.s.Box(cell, 0, p.Panel.towards(c.entryColour(a, i), 0.22), p.Muted, 1)
		index, block := words.Count(i), strconv.Itoa(int(a.table[i]))
		c.drawFirstFit(cell, font, index+" → block "+block, index+" → "+block)
	}
	r.cutTop(8 * u)
	r.cutBottom(4 * u)
	c.drawEntries(a, r)
}

func (c *staging) isHit(a *actor, entry int) bool { return entry < a.live.Cached/c.blockSize() }

func (c *staging) entryColour(a *actor, i int) Colour {
	switch {
	case a.table[i] == c.State.Pool.Null:
		return c.Palette.Empty
	case c.isHit(a, i):
		return c.Palette.Shared
	}
	return c.Palette.Used
}

// drawEntries sizes the cells for the request's final length, so that they stay put as it grows.
func (c *staging) drawEntries(a *actor, r Rect) {
	if r.W < 1 || r.H < 1 {
		return
	}
	n := max(ceilDiv(a.final, c.blockSize()), len(a.table))
	cols := max(int(math.Ceil(math.Sqrt(float64(n)*r.W/r.H))), int(r.W/(72*c.unit)), 1)
	for r.W/float64(cols)*float64(ceilDiv(n, cols)) > r.H {
		cols++
	}
	side, font := r.W/float64(cols), c.font(14, 0)
	numbered := side > 0.65*font.Size*float64(len(strconv.Itoa(len(c.State.Pool.Refs))))+6 && side > 2.5*font.Size
	for i, b := range a.table {
		cell := Rect{r.X + side*float64(i%cols), r.Y + side*float64(i/cols), side, side}.inset(min(side*0.07, 2))
		colour, dot := c.entryColour(a, i), cell.inset(0.36*cell.W)
		c.s.Fill(cell, colour)
		if font.Colour, font.Align = colour.readable(), Centre; numbered {
			c.name(slide.Block(int(b)), cell)
			c.s.Text(cell.centre().X, cell.Y+0.4*cell.H, strconv.Itoa(int(b)), font)
			dot = Rect{cell.centre().X, cell.Y + 0.78*cell.H, 0, 0}.inset(-0.07 * side)
		}
		if c.State.Pool.Refs[b] > 1 && side > 4 {
			c.s.Fill(dot, font.Colour)
		}
		if int(b) == c.View.Block {
			ringBlock(c.s, cell, c.Palette)
		}
		c.targets = append(c.targets, Target{Rect: cell, Block: int(b)})
	}
}

// drawPoolMap draws every block faintly in the order of their numbers, and the request's in full.
func (c *staging) drawPoolMap(a *actor, r Rect) {
	p, u, pool := c.Palette, c.unit, &c.State.Pool
	c.s.Box(r, 10*u, p.Panel, p.Line, 1)
	c.name(slide.Memory, r)
	inner, size := r.pad(12*u, 8*u), 20.0
	if c.narrow {
		inner, size = r.pad(6*u, 4*u), 15
	}
	line := inner.cutTop(c.lineHeight(size * 1.15))
	c.drawTitle(&line, size*1.15, "GPU memory")
	c.drawFigures(line, size, pluralOf("", len(pool.Refs), "block"), countOf(slide.Free, pool.Empty+pool.Cached, "free"))
	line = inner.cutTop(c.lineHeight(size))
	c.drawFigures(line, size, countOf("", len(c.State.Running), "running"), countOf(slide.Queue, len(c.State.Waiting), "waiting"),
		figure{part: slide.Clock, before: "clock", value: words.Clock(c.Time, 1)})
	if inner.cutTop(4 * u); inner.W < 8 || inner.H < 8 {
		return
	}
	frame, v := *c.Frame, view.Default()
	if frame.View = &v; c.View.Colour == "request" {
		v.Colour = c.View.Colour
	}
	faint := func(colour Colour) Colour { return colour.towards(p.Panel, 0.62) }
	held := p.Waiting
	picture := &c.stage.poolMap
	picture.grid = newGrid(len(pool.Refs), inner, &v, c.s.Scale())
	picture.colour(&frame, &scheme{empty: p.Empty, cached: []Colour{p.Cached}, unhashed: held, used: held, shared: held}, nil)
	g := &picture.grid
	c.s.Image(picture.colours, g.cols, g.picture)
	c.s.Fill(g.picture, p.Panel.alpha(0.62))
	if g.cell >= gapsFrom {
		for i := range g.cols {
			c.s.Fill(Rect{g.picture.X + float64(i)*g.cell, g.picture.Y, 1, g.picture.H}, p.Panel)
		}
		for i := range g.rows {
			c.s.Fill(Rect{g.picture.X, g.picture.Y + float64(i)*g.cell, g.picture.W, 1}, p.Panel)
		}
	}
	if v.Colour == "request" {
		label := "other requests"
		c.explain(legend.Key{Group: legend.Detail, Label: label, Colours: []uint32{uint32(faint(hue(1))), uint32(faint(hue(2))), uint32(faint(hue(3)))}})
		c.explainAs("shared by others", "shared by others", legend.Square, faint(held))
	} else {
		c.explainAs("other requests", "others", legend.Square, faint(held))
	}
	c.explainAs("free, still cached", "cached", legend.Square, faint(p.Cached))
	c.explainAs("empty", "empty", legend.Square, faint(p.Empty))
	if a == nil || !c.shows(slide.BlocksOf(a.req)) {
		return
	}
	var all Rect
	for i, b := range a.table {
		if b != pool.Null {
			cell := g.rect(int(b)).inset(min((g.cell-4*u)/2, 0.5)) // large enough to be seen, however large the pool
			c.s.Fill(cell, c.entryColour(a, i))
			all = all.joined(cell)
		}
	}
	if all != (Rect{}) {
		c.name(slide.BlocksOf(a.req), all)
	}
}
