package paint

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
)

// drawAttentionPicture shows why keys and values are kept: the newest token needs those of all the tokens before it.
func drawAttentionPicture(c *staging, area Rect) {
	a := c.newActor(lesson.Featured(c.State, c.View.Req))
	for _, other := range c.chooseActors() { // one that waits or has finished
		if a == nil {
			a = other
		}
	}
	if a == nil || !c.shows(slide.Request(a.req)) {
		c.drawVacancy(area, true)
		return
	}
	gap := 10 * c.unit
	panels := area.cutBottom(area.H * 0.41)
	area.cutBottom(gap / 2)
	c.drawLookBack(a, area)
	written := a.written
	if a.live == nil { // its last token never goes through the model
		written = max(written-1, 0)
	}
	with, without := lesson.CacheWork(a.prompt, written)
	c.drawWork(panels.cell(0, 2, 1, gap), slide.WithCache, a, written, with)
	c.drawWork(panels.cell(1, 2, 1, gap), slide.WithoutCache, a, written, without)
	if c.shows(slide.KeysAndValues) || c.shows(slide.WithCache) || c.shows(slide.WithoutCache) {
		c.explainAs("key and value being computed", "being computed", legend.Square, c.Palette.Prefill)
		c.explainAs("kept from an earlier step: the KV cache", "kept: the KV cache", legend.Square, c.Palette.Used)
	}
}

// drawLookBack draws the request's latest tokens in a row, each over its key and its value.
func (c *staging) drawLookBack(a *actor, r Rect) {
	p, u := c.Palette, c.unit
	size, most := 20.0, 14
	if c.narrow {
		size, most = 15, 9
	}
	c.targets = append(c.targets, Target{r, a.req, view.None, a.title})
	c.name(slide.Request(a.req), r)
	line := r.cutTop(c.lineHeight(size * 1.15))
	c.drawTitle(&line, size*1.15, "request "+a.title)
	if c.shows(slide.Numbers(a.req)) {
		c.drawFigures(line, size, pluralOf("", a.length(), "token"), countOf("", a.prompt, "in the prompt").or("prompt", "in"),
			countOf("", a.written, "written").or("written", "out"))
		c.name(slide.Numbers(a.req), line.pad(0, 2*u))
	}
	rows := c.labelRows(&r, a.req, size)
	first := max(a.length()-most, 0)
	if first > 0 {
		c.drawFirstFit(rows[1].cutLeft(1.1*c.font(size, 0).Size), c.font(size, p.Muted), "…")
	}
	widths := make([]float64, min(max(a.final-first, 4), most))
	font := c.fitWords(a, first, widths, c.font(size, p.Ink), rows[1].W)
	var chips []Rect
	for i := first; i < a.length(); i++ {
		chip := rows[1].cutLeft(widths[i-first]).pad(2*u, 2*u)
		chips = append(chips, chip)
		newest := i == a.length()-1 && a.written > 0 && a.live != nil
		if c.shows(slide.Tokens(a.req)) {
			outline, width := p.Muted, 1.0
			if newest && c.shows(slide.Newest(a.req)) {
				outline, width = p.Ink, 2.5*u
				c.name(slide.Newest(a.req), chip)
			}
			c.s.Box(chip, 5*u, p.Panel, outline, width)
			font.Align = Centre
			c.drawFirstFit(chip, font, a.word(i))
			c.name(slide.Tokens(a.req), chip)
		}
		if c.shows(slide.KeysAndValues) {
			c.drawKeyAndValue(a, i, Rect{chip.X, rows[2].Y, chip.W, rows[2].H}, size)
		}
	}
	if a.live != nil && len(chips) > 1 && c.shows(slide.LookBack) {
		c.drawArcs(rows[0], chips, size, a.written > 0)
	} else if prompt := max(a.prompt-first, 0); c.shows(slide.Tokens(a.req)) {
		c.drawBracket(rows[0], chips[:prompt], size, slide.Tokens(a.req), "the prompt", "prompt", "")
		c.drawBracket(rows[0], chips[prompt:], size, slide.Tokens(a.req), "the reply so far", "the reply", "reply", "")
	}
}

// drawBracket names some tokens, at the bottom of r.
func (c *staging) drawBracket(r Rect, chips []Rect, size float64, part string, wordings ...string) {
	if len(chips) == 0 {
		return
	}
	r.X, r.W = chips[0].X, chips[len(chips)-1].right()-chips[0].X
	font, line := c.font(size, c.Palette.Ink), r.cutBottom(9*c.unit).pad(1, c.unit)
	font.Align = Centre
	c.s.Path([]Point{{line.X, line.bottom()}, {line.X, line.Y}, {line.right(), line.Y}, {line.right(), line.bottom()}}, c.Palette.Muted, 1.5*c.unit)
	label := r.cutBottom(c.lineHeight(size))
	c.drawFirstFit(label, font, wordings...)
	c.name(part, label.joined(line))
}

// labelRows says what keys and values are. It returns the rows for the arcs, the tokens, and the keys and values.
func (c *staging) labelRows(r *Rect, req int, size float64) (rows [3]Rect) {
	var labels Rect
	if c.narrow {
		labels = r.cutBottom(c.lineHeight(size))
	} else {
		labels = r.cutLeft(11.5 * c.font(size, 0).Size)
	}
	height := r.H
	rows[2], rows[1], rows[0] = r.cutBottom(0.37*height), r.cutBottom(0.22*height), *r
	key, value := figure{value: "key", after: "what it is about"}, figure{value: "value", after: "what it adds"}
	if !c.narrow && c.shows(slide.Tokens(req)) {
		c.drawFigures(Rect{labels.X, rows[1].Y, labels.W, rows[1].H}, size, figure{value: "token", after: "a piece of text"})
	}
	switch {
	case !c.shows(slide.KeysAndValues):
	case c.narrow:
		key.value, value.value = "K, key:", "V, value:"
		c.drawFigures(labels, size, key, value)
		c.name(slide.KeysAndValues, labels)
	default:
		labels.Y, labels.H = rows[2].Y, rows[2].H
		c.drawFigures(labels.cell(0, 1, 2, 0), size, key)
		c.drawFigures(labels.cell(1, 1, 2, 0), size, value)
		c.name(slide.KeysAndValues, labels.pad(0, 2*c.unit))
	}
	return rows
}

func (c *staging) drawKeyAndValue(a *actor, token int, r Rect, size float64) {
	p := c.Palette
	fill, font := p.Prefill, c.font(size-2, 0)
	if a.live == nil {
		fill = c.emptySlot()
	} else if token < a.live.Computed-a.writing {
		fill = p.Used
	}
	font.Colour, font.Bold, font.Align = fill.readable(), true, Centre
	for i, letter := range []string{"K", "V"} {
		box := r.cell(i, 1, 2, 0).pad(0, 1.5*c.unit)
		c.s.Box(box, 3*c.unit, fill, 0, 0)
		if box.H >= font.Size {
			c.drawFirstFit(box, font, letter)
		}
	}
	c.name(slide.KeysAndValues, r.pad(0, 2*c.unit))
}

// drawArcs leads from the last token to each of the others.
func (c *staging) drawArcs(r Rect, chips []Rect, size float64, hasWritten bool) {
	const pieces = 20
	from, colour, head := chips[len(chips)-1].centre().X, c.Palette.Muted, 4.5*c.unit
	label, font := r.cutTop(c.lineHeight(size-2)), c.font(size-2, c.Palette.Ink)
	text := "the newest token looks back at every key and value"
	if !hasWritten {
		text = "the last token looks back at every key and value"
	}
	width := min(c.s.Measure(text, font), label.W)
	label = Rect{clamp((from+chips[0].X-width)/2, label.X, label.right()-width), label.Y, width, label.H}
	c.drawFirstFit(label, font, text)
	foot := r.bottom() - head
	for _, chip := range chips[:len(chips)-1] {
		to := chip.centre().X
		rise := max(r.H-head-2, 0) * math.Pow((from-to)/max(from-chips[0].centre().X, 1), 0.7)
		points := make([]Point, pieces+1)
		for i := range points {
			sin, cos := math.Sincos(math.Pi * float64(i) / pieces)
			points[i] = Point{mix(from, to, (1-cos)/2), foot - rise*sin}
		}
		c.s.Path(append([]Point{{from, chip.Y}}, points...), colour, max(1.6*c.unit, 1))
		wedge(c.s, Rect{to - head, foot, 2 * head, 1.4 * head}, colour)
	}
	c.name(slide.LookBack, label.joined(Rect{chips[0].X, r.Y, chips[len(chips)-1].right() - chips[0].X, r.H}))
}

// drawWork draws a column for each token of the reply, up to the next, with a cell for each token that it depends on.
func (c *staging) drawWork(r Rect, part string, a *actor, written int, work lesson.Work) {
	if !c.shows(part) {
		return
	}
	const mostColumns = 8
	p, u := c.Palette, c.unit
	c.s.Box(r, 10*u, p.Panel, p.Line, 1)
	c.name(part, r)
	title, next := "With the cache", "in this step"
	if part == slide.WithoutCache {
		title = "Without it"
	}
	if a.live == nil {
		next = "in the last step"
	}
	inner, size, emphasis := r.pad(14*u, 8*u), 20.0, 1.25
	var text Rect
	if c.narrow {
		inner, size, emphasis = r.pad(7*u, 4*u), 15, 1.1
		text = inner.cutTop(3.1 * c.lineHeight(size))
	} else {
		text = inner.cutLeft(inner.W * 0.48)
		inner.cutLeft(10 * u)
	}
	head := text.cutTop(c.lineHeight(size * 1.1))
	c.drawTitle(&head, size*1.1, title)
	if c.narrow {
		c.drawFigures(head, size, figure{after: "it computes"})
	} else {
		c.drawFigures(text.cutTop(c.lineHeight(size)), size, figure{after: "the model computes"})
	}
	step, inAll := pluralOf("", work.Next, "token").or(next), pluralOf("", work.InAll, "token").or("in all")
	step.after += " " + next
	inAll.after += " in all"
	c.drawFigures(text.cell(0, 1, 2, 0), size*emphasis, step)
	c.drawFigures(text.cell(1, 1, 2, 0), size*emphasis, inAll)
	first := max(written+1-mostColumns, 0)
	font := c.font(size-4, p.Muted)
	if font.Align = Centre; !c.narrow {
		c.drawFirstFit(inner.cutBottom(c.lineHeight(size-4)), font, "one column for each step")
	}
	inner.cutTop(1.3 * font.Size)
	cell := inner.H / float64(a.prompt+max(written, min(a.final-a.prompt, mostColumns)-1, 1))
	for n := first; n <= written; n++ {
		with, without := lesson.CacheWork(a.prompt, n)
		computed := without.Next
		if part == slide.WithCache {
			computed = with.Next
		}
		column := inner.cell(n-first, mostColumns, 1, 5*u)
		kept := column.cutBottom(cell * float64(without.Next-computed))
		fresh := column.cutBottom(cell * float64(computed))
		c.s.Fill(kept, p.Used)
		c.s.Fill(fresh, p.Prefill)
		for i := 1; i < without.Next && cell >= 3; i++ {
			c.s.Fill(Rect{fresh.X, fresh.Y + cell*float64(i) - 0.5, fresh.W, 1}, p.Panel)
		}
		if font.Colour = p.Ink; a.final < 100 { // a phone's columns have room for two digits
			c.s.Text(fresh.centre().X, fresh.Y-0.65*font.Size, strconv.Itoa(computed), font)
		}
	}
}
