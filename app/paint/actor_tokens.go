package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/slide"
)

// drawTokens draws one block's tokens, each as wide as its text needs. It returns where the reply's newest is, if there.
func (k *requestCard) drawTokens(r Rect, from, lines int) (newest Rect) {
	size := k.blockSize()
	across := ceilDiv(size, lines)
	k.name(slide.Tokens(k.req), r)
	for line := range lines {
		start := from + line*across
		row := Rect{r.X, r.Y + r.H*float64(line)/float64(lines), r.W, r.H / float64(lines)}.pad(0, clamp(0.07*r.H/float64(lines), 0.5, 4))
		font := k.font(k.textSize, k.Palette.Ink)
		font.Size = max(min(font.Size, row.H*0.8), k.leastFont)
		if across > tokensInALine {
			font.Size = max(0.87*font.Size, k.leastFont)
		}
		widths := make([]float64, max(min(across, from+size-start), 0))
		if across <= tokensInALine || row.W > 2.2*k.leastFont*float64(across) {
			font = k.fitWords(k.actor, start, widths, font, row.W)
		} else {
			font.Size = 0
			for i := range widths {
				widths[i] = row.W / float64(across)
			}
		}
		for i, width := range widths[:int(clamp(float64(k.length()-start), 0, float64(len(widths))))] {
			chip := row.cutLeft(width).pad(min(1.5*k.unit, width/8), 0)
			k.drawToken(k.actor, chip, start+i, font)
			if start+i == k.length()-1 && k.written > 0 && k.live != nil && k.live.Running {
				newest = chip
			}
		}
	}
	return newest
}

// fitWords shares a width among consecutive tokens, and returns the font at which their texts fit, or the least.
// Tokens that are yet to be written count too, so that none moves when they come.
func (c *staging) fitWords(a *actor, from int, widths []float64, font Font, room float64) Font {
	for {
		sum := 0.0
		for i := range widths {
			widths[i] = max(c.s.Measure(a.word(from+i), font)+0.5*font.Size, font.Size)
			if a.word(from+i) == "" && a.pieces != nil {
				widths[i] = 2 * font.Size
			}
			sum += widths[i]
		}
		if sum > room && font.Size > c.leastFont {
			font.Size = smaller(font.Size, c.leastFont)
			continue
		}
		for ; sum > room && slices.Max(widths) > 1; sum-- { // the longest words are cut first
			widths[slices.Index(widths, slices.Max(widths))]--
		}
		for i := range widths {
			widths[i] += max(room-sum, 0) / float64(len(widths))
		}
		return font
	}
}

// drawToken colours a token as its slot is. One without a slot is only outlined.
func (c *staging) drawToken(a *actor, r Rect, i int, font Font) {
	p, radius := c.Palette, min(5*c.unit, r.H/4, r.W/4)
	switch {
	case i < a.stored:
		colour := c.tokenColour(a, i)
		c.s.Box(r, radius, p.Panel.towards(colour, 0.3), colour, 1)
	case i == a.length()-1 && a.written > 0 && a.live != nil && c.shows(slide.Newest(a.req)):
		dashedBox(c.s, r, p.Ink, max(1.6*c.unit, 1))
	case i < a.lost():
		c.s.Box(r, radius, 0, p.Preempted, 1)
	default:
		c.s.Box(r, radius, 0, p.Line.towards(p.Muted, 0.4), 1)
	}
	if font.Align = Centre; a.live == nil {
		font.Colour = p.Muted
	}
	if font.Size > 0 {
		c.drawFirstFit(r, font, a.word(i))
	}
}

func (c *staging) tokenColour(a *actor, i int) Colour {
	switch entry := i / c.blockSize(); {
	case entry < len(a.table) && c.shownColour(a.table[entry]) == c.Palette.Shared:
		return c.Palette.Shared
	case i >= a.live.Computed-a.writing && c.Phase(a.live) != "decode":
		return c.Palette.Prefill
	}
	return c.Palette.Used
}

// labelNewest explains, in the line below it, why there is one token more than there are filled slots.
func (k *requestCard) labelNewest(line, chip Rect) {
	wordings := []string{"newest token: no slot yet", "newest: no slot yet"}
	if k.stored == k.length() {
		wordings = []string{"newest token: getting its slot", "newest: getting its slot"}
	}
	font := k.font(k.textSize-1, k.Palette.Ink)
	if !k.narrow { // it fits beside the table, so it need not wait for the end of the entry
		line, _ = k.columns(line)
		line.Y = chip.bottom() + 2*k.unit
	}
	side, x := 0.28*font.Size, chip.centre().X
	text := wordings[0]
	if k.s.Measure(text, font) > line.W {
		text = wordings[1]
	}
	width := min(k.s.Measure(text, font), line.W)
	label := Rect{clamp(x-width/2, line.X, line.right()-width), line.Y + side, width, line.H}
	k.s.Path([]Point{{x, chip.bottom() + 1}, {x + side, chip.bottom() + 1 + side}, {x - side, chip.bottom() + 1 + side}}, font.Colour, 0)
	k.drawFirstFit(label, font, text)
	k.name(slide.Newest(k.req), label.pad(0, 0.1*label.H))
}
