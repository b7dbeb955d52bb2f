package paint

import (
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
)

// drawRequestStrip is a request's card in two lines, for a phone with no room for tokens. It has all the card's figures.
func (c *staging) drawRequestStrip(a *actor, r Rect) {
	const size = 15
	inner, em := c.drawCardFrame(a, r), c.font(size, 0).Size
	inner.Y, inner.H = r.Y+1, max(r.H-2, 0)
	top, bottom := inner.cutTop(inner.H/2), inner
	head := top.cutLeft(0.26 * top.W)
	c.drawTitle(&head, size, words.Short(a.title, 4))
	status, colour := a.status(c)
	brief, _, _ := strings.Cut(status[len(status)-1], ":")
	c.drawFirstFit(head, c.font(size, colour), brief)
	if stored := top.cutRight(7.9 * em); c.shows(slide.Tokens(a.req)) {
		c.drawFigures(stored, size, a.storedOfAll())
		c.name(slide.Tokens(a.req), stored)
	}
	if c.shows(slide.Numbers(a.req)) {
		c.drawFigures(top, size, a.numbers(c)...)
		c.name(slide.Numbers(a.req), top)
	}
	if times := bottom.cutLeft(16.4 * em); c.shows(slide.Times(a.req)) && c.shows(slide.Clock) {
		c.drawFigures(times, size, a.times(c)...)
		c.name(slide.Times(a.req), times)
	}
	if !c.shows(slide.Table(a.req)) {
		return
	}
	font, list := c.font(size, c.Palette.Ink), listBlocks(a.table)
	wordings := []string{"block table: " + list, "table: " + list, "table: " + strings.ReplaceAll(list, ", ", ",")}
	if lost := a.lost(); lost > 0 && !a.live.Running {
		font.Colour, wordings = c.Palette.Preempted, []string{"lost " + words.Plural(lost, "slot")}
	} else if len(a.table) == 0 {
		font.Colour, wordings = c.Palette.Muted, []string{"no blocks"}
	}
	for i := 1; i < len(a.table); i++ { // a number is whole or left out
		wordings = append(wordings, "table: … "+listBlocks(a.table[i:]))
	}
	font.Align = Right
	c.drawFirstFit(bottom, font, wordings...)
	c.name(slide.Table(a.req), bottom)
}

func (a *actor) storedOfAll() figure {
	return figure{value: words.Count(a.stored) + " of " + words.Count(a.length()), after: "in slots"}
}

func listBlocks(blocks []int32) string {
	numbers := make([]string, len(blocks))
	for i, b := range blocks {
		numbers[i] = strconv.Itoa(int(b))
	}
	return strings.Join(numbers, ", ")
}
