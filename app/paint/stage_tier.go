package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// drawTierPicture draws the pool beside the CPU tier, the copies between them, and what they gave one request.
func drawTierPicture(c *staging, area Rect) {
	p, size, level := c.Palette, c.typeSize(), c.cast.Tier
	if level == nil {
		drawNoticePicture(c, area)
		return
	}
	c.explainAs("in use", "in use", legend.Square, p.Used)
	c.explainAs("shared", "shared", legend.Square, p.Shared)
	c.explainAs("cached: it can give a hit", "cached", legend.Hollow, p.Cached)
	c.explainAs("being loaded", "loading", legend.Square, p.Of("loaded"))
	c.explainAs("empty", "empty", legend.Square, p.Empty)
	a := c.newActor(lesson.Featured(c.State, c.View.Req))
	c.drawMiss(a, &area)
	if line := area.cutBottom(c.lineHeight(1.2 * size)); a != nil && a.live != nil && c.shows(slide.Numbers(a.req)) {
		c.name(slide.Numbers(a.req), line)
		c.drawTitle(&line, size, words.Short(a.title, 10))
		c.drawFigures(line, size, pluralOf("", a.prompt, "prompt token").or("prompt"), countOf("", a.live.Cached, "hit on the GPU").or("hit"),
			countOf("", a.live.Loaded, "loaded from the CPU").or("loaded"), figure{value: "waiting for a load"}.unless(a.live.Blocked != event.BlockedRemoteKV || c.narrow))
	}
	var gpu, between Rect
	if c.narrow {
		gpu, between = area.cutTop((area.H-c.lineHeight(size))/2), area.cutTop(c.lineHeight(size))
	} else {
		gpu, between = area.cutLeft(0.42*area.W), area.cutLeft(0.16/0.58*area.W)
	}
	c.drawGPUSide(gpu)
	c.drawCPUSide(area, level)
	if level.Used.Known() && c.shows(slide.Transfers) {
		c.drawTransfers(between, level)
	}
}

// drawMemoryCard draws a frame with a title and figures, and returns the room under them.
func (c *staging) drawMemoryCard(r Rect, part, title string, figures ...figure) Rect {
	c.s.Box(r, 10*c.unit, c.Palette.Panel, c.Palette.Line, 1)
	c.name(part, r)
	inner, size := r.pad(12*c.unit, 6*c.unit), c.typeSize()
	line := inner.cutTop(c.lineHeight(1.15 * size))
	if c.drawTitle(&line, 1.15*size, title); !c.narrow {
		line = inner.cutTop(c.lineHeight(size))
	}
	c.drawFigures(line, size, figures...)
	inner.cutTop(4 * c.unit)
	return inner
}

// tierCell returns the place of the ith of n blocks in r.
func (c *staging) tierCell(r Rect, i, n int) Rect {
	columns := int(clamp(math.Ceil(math.Sqrt(float64(n)*r.W/max(1.4*r.H, 1))), 1, float64(n)))
	return r.cell(i, columns, ceilDiv(n, columns), 6*c.unit)
}

// drawTierBlock draws a block with the name of the request whose tokens it has. A cached one is hollow.
func (c *staging) drawTierBlock(r Rect, colour Colour, wordings ...string) {
	font := c.font(c.typeSize(), colour.readable())
	if font.Align = Centre; colour == c.Palette.Cached {
		font.Colour = c.Palette.Ink
		c.s.Box(r, 5*c.unit, c.Palette.Empty, colour, max(6*c.unit, 2))
	} else {
		c.s.Box(r, 5*c.unit, colour, 0, 0)
	}
	if r.H >= font.Size {
		c.drawFirstFit(r, font, wordings...)
	}
}

// drawShares fills r from the left with parts of a whole.
func (c *staging) drawShares(r Rect, whole float64, parts []int, colours ...Colour) {
	c.s.Fill(r, c.Palette.Empty)
	width := r.W / max(whole, 1)
	for i, n := range parts {
		if part := r.cutLeft(width * float64(n)); colours[i] == c.Palette.Cached {
			c.s.Box(part, 0, c.Palette.Empty.towards(colours[i], 0.45), colours[i], min(6*c.unit, part.W/2, part.H/2))
		} else {
			c.s.Fill(part, colours[i])
		}
	}
}

func (c *staging) drawGPUSide(r Rect) {
	p, pool := c.Palette, &c.State.Pool
	r = c.drawMemoryCard(r, slide.Memory, "GPU memory",
		countOf("", pool.Shared, "shared"), countOf("", pool.Used, "in use"), countOf("", pool.Cached, "cached"), countOf("", c.State.Totals.Evictions, "evicted"))
	if len(pool.Refs) > StageBlocks {
		c.drawShares(r, float64(pool.Capacity()), []int{pool.Shared, pool.Used, pool.Cached}, p.Shared, p.Used, p.Cached)
		return
	}
	place := 0
	for b := range int32(len(pool.Refs)) {
		if b == pool.Null {
			continue
		}
		cell, colour, name := c.tierCell(r, place, pool.Capacity()), c.blockColour(b), ""
		place++
		switch owners := Owners(c.State, b); {
		case len(owners) > 1:
			name = "×" + words.Count(len(owners))
		case len(owners) == 1 && owners[0].Blocked == event.BlockedRemoteKV && pool.IDs[b] == 0:
			colour, name = p.Of("loaded"), "for "+Name(owners[0])
		case len(owners) == 1:
			name = Name(owners[0])
		default:
			if d := c.detailOf(c.cast.Origins[pool.IDs[b]].Req); d != nil {
				name = d.Name
			}
		}
		c.drawTierBlock(cell, colour, name)
		c.targets = append(c.targets, Target{Rect: cell, Block: int(b)})
	}
}

func (c *staging) drawCPUSide(r Rect, level *analysis.TierLevel) {
	p := c.Palette
	if !level.Used.Known() {
		font := c.font(c.typeSize(), p.Muted)
		font.Align = Centre
		c.drawFirstFit(c.drawMemoryCard(r, slide.CPU, "CPU tier", figure{value: "unknown"}), font, "The recording does not show it here.")
		return
	}
	r = c.drawMemoryCard(r, slide.CPU, "CPU tier", figure{value: slide.TierFill(level)}, countOf("", level.Evicted, "evicted"))
	if !level.Capacity.Known() {
		return
	}
	if level.Capacity >= StageBlocks || len(level.Blocks) != int(level.Used) {
		c.drawShares(r, float64(level.Capacity), []int{int(level.Used)}, p.Cached)
		return
	}
	for i := range int(level.Capacity) {
		switch cell := c.tierCell(r, i, int(level.Capacity)); {
		case i >= len(level.Blocks):
			c.drawTierBlock(cell, p.Empty)
		case level.Blocks[i].Loading:
			c.drawTierBlock(cell, p.Of("loaded"), level.Blocks[i].For+", loading", level.Blocks[i].For+" …")
		case level.Blocks[i].Storing:
			c.drawTierBlock(cell, p.Empty, level.Blocks[i].For+", storing", level.Blocks[i].For+" …")
			dashedBox(c.s, cell, p.Cached, max(3*c.unit, 1.5))
		default:
			c.drawTierBlock(cell, p.Cached, level.Blocks[i].For)
		}
	}
}

// drawTransfers gives the blocks on their way in each direction, and on a wide stage an arrow and the total.
func (c *staging) drawTransfers(r Rect, level *analysis.TierLevel) {
	size := c.typeSize()
	c.name(slide.Transfers, r.pad(10*c.unit, r.H/12))
	if c.narrow {
		c.drawFigures(r.pad(6*c.unit, 0), size, countOf("", level.Storing, "storing ↓"), countOf("", level.Stored, "so far"),
			countOf("", level.Loading, "loading ↑"), countOf("", level.Loaded, "so far"))
		return
	}
	for i, way := range []struct {
		verb       string
		now, total int
	}{{"storing ", level.Storing, level.Stored}, {"loading ", level.Loading, level.Loaded}} {
		half, font := r.cell(i, 1, 2, 0).pad(16*c.unit, 0), c.font(size, c.Palette.Muted)
		y, height, from, to := half.centre().Y, c.lineHeight(size), half.X, half.right()
		if font.Align = Centre; i == 1 {
			from, to = to, from
		}
		c.drawFirstFit(Rect{half.X, y + 0.3*height, half.W, height}, font, words.Count(way.total)+" so far", words.Count(way.total))
		if way.now > 0 {
			font.Colour, font.Bold = c.Palette.Ink, true
		}
		c.drawFirstFit(Rect{half.X, y - 1.3*height, half.W, height}, font, way.verb+words.Count(way.now))
		neck := mix(to, from, 0.1)
		c.s.Path([]Point{{from, y}, {neck, y}}, font.Colour, max(3*c.unit, 1))
		c.s.Path([]Point{{to, y}, {neck, y - 7*c.unit}, {neck, y + 7*c.unit}}, font.Colour, 0)
	}
}
