package paint

import (
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
)

// typeSize returns the size of the ordinary type on a card that fills the stage.
func (c *staging) typeSize() float64 {
	if c.narrow {
		return 15
	}
	return 20
}

// drawFeatured fills area with the card of the selected request, or else of one that is running, and returns the room
// under its heading. It returns nil if the scheduler has no such request.
func (c *staging) drawFeatured(area Rect) (*actor, Rect) {
	req := lesson.Featured(c.State, c.View.Req)
	if c.State.Request(req) == nil {
		text, font := "No request is running.", c.font(22, c.Palette.Muted)
		if req != 0 {
			text = "The selected request is not in the engine."
		}
		font.Align = Centre
		c.s.Box(area, 10*c.unit, c.Palette.Panel, c.Palette.Line, 1)
		c.drawFirstFit(area, font, text)
		return nil, Rect{}
	}
	a, size := c.newActor(req), c.typeSize()
	inner := c.drawCardFrame(a, area)
	line := inner.cutTop(c.lineHeight(1.25 * size))
	status, colour := a.status(c)
	font := c.font(size, colour)
	font.Align = Right
	line.cutRight(c.drawFirstFit(line.cell(1, 2, 1, 0), font, status...) + font.Size)
	c.drawTitle(&line, 1.2*size, "request "+a.title, words.Short(a.title, 10))
	if c.narrow {
		line = inner.cutTop(c.lineHeight(size))
	}
	if c.shows(slide.Numbers(req)) {
		c.drawFigures(line, size, a.numbers(c)...)
		c.name(slide.Numbers(req), line.pad(0, 2*c.unit))
	}
	return a, inner
}

// drawMiss takes from the bottom of r the sentence on why a request's hit was cut short. a may be nil.
func (c *staging) drawMiss(a *actor, r *Rect) {
	lines := 2
	if c.narrow {
		lines = 4
	}
	font, height := c.font(c.typeSize()-3, c.Palette.Ink), c.lineHeight(c.typeSize()-3)
	room := r.cutBottom(float64(lines) * height)
	if a == nil || a.live == nil || a.live.Admissions == 0 || !c.shows(slide.Miss) {
		return
	}
	text := wrap(c.s, slide.MissOf(a.detail), font, room.W)
	if len(text) > lines {
		text = append(text[:lines-1], text[lines-1]+" "+text[lines])
	}
	for _, line := range text {
		place := room.cutTop(height)
		place.W = c.drawFirstFit(place, font, line)
		c.name(slide.Miss, place)
	}
}

// shownGroups returns the groups to draw. Of many, the first of each kind stands for those like it.
func shownGroups(groups []event.Group) (shown []int) {
	const mostRows = 3
	for n, g := range groups {
		if len(shown) < mostRows && (len(groups) <= mostRows || slices.Index(groups, g) == n) {
			shown = append(shown, n)
		}
	}
	return shown
}

// drawGroupsPicture draws one request's tokens, and under them its table in each cache group.
func drawGroupsPicture(c *staging, area Rect) {
	p, groups := c.Palette, c.State.Header.Groups
	c.explainAs("its own", "its own", legend.Square, p.Used)
	c.explainAs("prompt being read", "being read", legend.Square, p.Prefill)
	c.explainAs("hit or shared", "hit or shared", legend.Square, p.Shared)
	c.explainAs("no block", "no block", legend.Hatched, p.Muted)
	c.explainAs("in the prefix cache", "reusable", legend.Hash, p.Ink)
	if slices.ContainsFunc(groups, slide.IsMamba) {
		c.explainAs("round: a Mamba state", "Mamba state", legend.Disc, p.Muted)
	}
	a, r := c.drawFeatured(area)
	if a == nil {
		return
	}
	c.drawMiss(a, &r)
	shown, size := shownGroups(groups), c.typeSize()
	span := max(a.final, a.live.Computed, 1) // in tokens; it has room for the request's end, so that nothing moves
	span = ceilDiv(span, c.blockSize()) * c.blockSize()
	slot, rows := r.W/float64(span), len(shown)
	const narrowestToken = 7
	if slot >= narrowestToken {
		rows++
	}
	height := min(r.H/float64(max(rows, 1)), max(110*c.unit, 110))
	if rows > len(shown) {
		c.drawTokenRow(a, r.cutTop(height), slot)
	}
	for _, n := range shown {
		if row := r.cutTop(height); c.shows(slide.Group(n)) {
			c.drawGroup(a, n, row, size, slot)
		}
	}
}

// drawTokenRow draws the request's tokens, each block's over its entry, and a bracket on those that a window covers.
func (c *staging) drawTokenRow(a *actor, r Rect, slot float64) {
	groups, size, perBlock := c.State.Header.Groups, c.typeSize(), c.blockSize()
	over := r.cutTop(c.lineHeight(size - 2))
	r = r.pad(0, min(5*c.unit, r.H/6))
	var places []Rect
	for from := 0; from < a.length(); from += perBlock {
		block, font := r.cutLeft(slot*float64(perBlock)), c.font(size-2, c.Palette.Ink)
		widths := slices.Repeat([]float64{slot}, perBlock)
		if slot > 2.2*c.leastFont && r.H > font.Size {
			font = c.fitWords(a, from, widths, font, block.W)
		} else {
			font.Size = 0
		}
		for i, width := range widths[:min(perBlock, a.length()-from)] {
			if places = append(places, block.cutLeft(width)); c.shows(slide.Tokens(a.req)) {
				c.drawToken(a, places[from+i].pad(min(1.5*c.unit, width/8), 0), from+i, font)
				c.name(slide.Tokens(a.req), places[from+i])
			}
		}
	}
	i := slices.IndexFunc(groups, func(g event.Group) bool { return g.SlidingWindow > 0 })
	if i < 0 || a.stored == 0 || !c.shows(slide.Window) {
		return
	}
	covered, font := places[max(a.stored-groups[i].SlidingWindow, 0)].joined(places[a.stored-1]), c.font(size-2, c.Palette.Ink)
	label, y := Rect{covered.X, over.Y, covered.W, over.H}, over.bottom()
	c.s.Path([]Point{{label.X + 1, r.Y}, {label.X + 1, y}, {label.right() - 1, y}, {label.right() - 1, r.Y}}, font.Colour, max(2*c.unit, 1))
	font.Align = Centre
	c.drawFirstFit(label, font, "window: the last "+words.Plural(groups[i].SlidingWindow, "token"), "window")
	c.name(slide.Window, label.joined(covered))
}

func (c *staging) drawGroup(a *actor, n int, r Rect, size, slot float64) {
	h := c.State.Header
	g, alike := h.Groups[n], 0
	for _, other := range h.Groups[n+1:] {
		if other == g && len(shownGroups(h.Groups)) < len(h.Groups) {
			alike++
		}
	}
	r.cutBottom(min(5*c.unit, r.H/8))
	c.name(slide.Group(n), r)
	line, name := r.cutTop(c.lineHeight(size)), slide.GroupName(h, n)
	if alike > 0 {
		name += " (and " + strconv.Itoa(alike) + " alike)"
	}
	c.drawTitle(&line, size, name)
	counts := slide.CountTable(&c.State.Pool, a.live.Tables[n])
	c.drawFirstFit(line, c.font(size, c.Palette.Muted), counts.Describe(g), slide.TableCounts{Held: counts.Held}.Describe(g))
	row := groupRow{cards: c.cards, s: c.s, request: a.live, group: n, font: c.font(size-2, 0)}
	width := slot * float64(g.BlockSize)
	if width < 2*row.font.Size || width > r.W { // too small or too large to stand under its tokens
		width = 5 * row.font.Size
	}
	row.draw(r, width)
	c.targets = append(c.targets, row.targets...)
	for _, place := range row.behind {
		c.name(slide.Behind, place)
	}
}
