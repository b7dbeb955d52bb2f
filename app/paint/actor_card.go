package paint

import (
	"strconv"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
)

// requestCard draws a request: its figures, and its block table with each entry's tokens beside it.
type requestCard struct {
	*staging
	*actor
	frame     Rect
	tableLeft bool    // the table is on the side that faces the pool
	textSize  float64 // the size of its text, before scaling
	exits     map[int]Point
}

const tokensInALine = 4

// drawRequest returns where the line from each entry of the table begins.
func (c *staging) drawRequest(a *actor, r Rect, tableLeft bool) map[int]Point {
	k := &requestCard{staging: c, actor: a, frame: r, tableLeft: tableLeft, textSize: 18, exits: map[int]Point{}}
	if c.narrow || r.H < 240*c.unit {
		k.textSize = 15
	}
	inner := c.drawCardFrame(a, r)
	c.drawHeading(a, &inner, k.textSize)
	if !c.narrow {
		inner.cutTop(0.25 * k.textSize * c.unit)
	}
	k.drawTable(inner)
	return k.exits
}

// drawCardFrame returns the room inside the card.
func (c *staging) drawCardFrame(a *actor, r Rect) Rect {
	outline := c.Palette.Line
	if a.req == c.View.Req {
		outline = c.Palette.Muted
	}
	c.s.Box(r, 10*c.unit, c.Palette.Panel, outline, 1)
	c.name(slide.Request(a.req), r)
	c.targets = append(c.targets, Target{r, a.req, view.None, a.title})
	if c.narrow {
		return r.pad(6*c.unit, 3*c.unit)
	}
	return r.pad(12*c.unit, 6*c.unit)
}

// drawHeading takes from the top of r the request's name, status, counts and times.
func (c *staging) drawHeading(a *actor, r *Rect, size float64) {
	big := size * 1.25
	if c.narrow {
		big = size * 1.1
	}
	line := r.cutTop(c.lineHeight(big))
	status, colour := a.status(c)
	font := c.font(size, colour)
	title := line
	title.cutRight(c.s.Measure(status[len(status)-1], font) + 0.6*font.Size)
	c.drawTitle(&title, big, "request "+a.title, a.title, words.Short(a.title, 16), words.Short(a.title, 10))
	line.cutLeft(title.X - line.X)
	font.Align = Right
	c.drawFirstFit(line, font, status...)
	if line = r.cutTop(c.lineHeight(size)); c.shows(slide.Numbers(a.req)) {
		c.drawFigures(line, size, a.numbers(c)...)
		c.name(slide.Numbers(a.req), line.pad(0, 2*c.unit))
	}
	if line = r.cutTop(c.lineHeight(size)); c.shows(slide.Times(a.req)) && c.shows(slide.Clock) {
		c.drawFigures(line, size, a.times(c)...)
		c.name(slide.Times(a.req), line.pad(0, 2*c.unit))
	}
}

// columns parts a row into its tokens and its entry of the table.
func (k *requestCard) columns(row Rect) (tokens, entry Rect) {
	em := k.font(k.textSize, 0).Size
	width, gap := 7.2*em, 0.4*em
	if k.narrow {
		width, gap = 4.05*em, 0.2*em
	}
	if k.tableLeft {
		entry = row.cutLeft(width)
		row.cutLeft(gap)
	} else {
		entry = row.cutRight(width)
		row.cutRight(gap)
	}
	return row, entry
}

func (k *requestCard) drawTable(r Rect) {
	size, least := k.blockSize(), 1.25*k.font(k.textSize-1, 0).Size
	k.drawColumnHeads(r.cutTop(k.lineHeight(k.textSize - 1)))
	room := int(r.H/least + 0.01) // lines
	if room < 1 {
		return
	}
	var note Rect // for the newest token's label
	if left := r.H/least - 1.15; left >= 4 || left >= 2 && k.cardCount() <= 2 {
		note = r.cutBottom(least)
		r.cutBottom(0.15 * least) // for its arrow
		room = int(r.H/least + 0.01)
	}
	lines := ceilDiv(size, tokensInALine) // for each entry
	// Where not even two entries would fit, each takes fewer lines in smaller type.
	if !k.narrow && 2*lines >= room {
		lines = ceilDiv(size, 2*tokensInALine)
	}
	if k.pieces == nil || lines >= room {
		lines = 1
	}
	height := min(r.H/float64(min(max(ceilDiv(k.final, size), 3)*lines, room)), 2.3*least)
	entries := max(ceilDiv(k.length(), size), len(k.table))
	first, last := 0, entries
	if entries*lines > room { // the entries around the latest with a block stay, and one line stands for those on each side
		shown, end := (room-1)/lines, len(k.table)
		if end == 0 || end == entries-1 { // the newest token may be alone in an entry that has no block yet
			end = entries
		}
		first = max(end-shown, 0)
		if first > 0 && first+shown < entries {
			shown = max(room-2, 0) / lines
			first = max(len(k.table)-shown, 0)
		}
		if last = first + shown; shown == 0 {
			first, last = len(k.table), len(k.table)
		}
	}
	if first > 0 && len(k.table) > 0 {
		k.drawFolded(r.cutTop(height), first)
	} else if first > 0 {
		k.drawEllipsis(r.cutTop(height), "earlier tokens")
	}
	var newest Rect
	for i := first; i < last; i++ {
		tokens, entry := k.columns(r.cutTop(height * float64(lines)))
		k.drawEntry(entry, i)
		if k.shows(slide.Tokens(k.req)) {
			if chip := k.drawTokens(tokens, i*size, lines); chip != (Rect{}) {
				newest = chip
			}
		}
	}
	if k.length() > last*size && r.H > 0.9*least {
		k.drawEllipsis(r.cutTop(height), "more tokens")
	}
	if newest != (Rect{}) && k.shows(slide.Newest(k.req)) {
		k.name(slide.Newest(k.req), newest)
		if note.Y = r.Y; note.H > 0 {
			k.labelNewest(note, newest)
		}
	}
}

func (k *requestCard) drawEllipsis(row Rect, what string) {
	if tokens, _ := k.columns(row); k.shows(slide.Tokens(k.req)) {
		k.drawFirstFit(tokens, k.font(k.textSize-1, k.Palette.Muted), "… "+what)
	}
}

func (k *requestCard) drawColumnHeads(row Rect) {
	font := k.font(k.textSize-1, k.Palette.Ink)
	font.Bold = true
	width := k.s.Measure("block table", font)
	tokens, entry := k.columns(row)
	if more := width - entry.W; more > 0 && k.tableLeft { // on a phone the head is wider than its column
		entry.W += tokens.cutLeft(more + 2).W
	} else if more > 0 {
		entry = entry.joined(tokens.cutRight(more + 1))
	}
	if font.Align = Centre; k.shows(slide.Table(k.req)) {
		k.s.Text(entry.centre().X, entry.centre().Y, "block table", font)
		k.name(slide.Table(k.req), entry.pad(0, 2*k.unit))
	}
	if k.shows(slide.Tokens(k.req)) {
		counts := []figure{pluralOf("", k.length(), "token"), countOf("", k.stored, "in slots")}
		if tokens.W < 11*font.Size {
			counts = []figure{k.storedOfAll()}
		}
		k.drawFigures(tokens, k.textSize-1, counts...)
		k.name(slide.Tokens(k.req), tokens.pad(0, 2*k.unit))
	}
}

func (k *requestCard) leave(index int, row Rect) {
	k.exits[index] = Point{k.frame.right(), row.centre().Y}
	if k.tableLeft {
		k.exits[index] = Point{k.frame.X, row.centre().Y}
	}
}

func (k *requestCard) drawEntry(r Rect, i int) {
	if !k.shows(slide.Table(k.req)) {
		return
	}
	p := k.Palette
	k.name(slide.Table(k.req), r)
	k.leave(i, r)
	font := k.font(k.textSize-1, p.Muted)
	font.Align = Centre
	cell := Rect{r.X, r.Y, r.W, r.H + 1} // neighbours share a border
	if i >= len(k.table) || k.table[i] == k.State.Pool.Null {
		k.s.Box(cell, 0, 0, p.Line, 1)
		k.drawFirstFit(r, font, "no block", "none")
		return
	}
	b := k.table[i]
	colour := k.shownColour(b)
	k.s.Box(cell, 0, p.Panel.towards(colour, 0.22), p.Muted, 1)
	index, block := strconv.Itoa(i), strconv.Itoa(int(b))
	font.Colour = p.Ink
	if k.narrow && r.H >= 2.1*font.Size {
		middle := r.centre()
		k.s.Text(middle.X, middle.Y-0.5*font.Size, index+" →", font)
		k.s.Text(middle.X, middle.Y+0.5*font.Size, "block "+block, font)
		return
	}
	k.drawFirstFit(r, font, index+" → block "+block, "block "+block, index+"→"+block)
	if !k.narrow && k.showsLinkTo(k.req, b) { // to the card's edge, where the line to the block takes over
		from := Point{r.right(), r.centre().Y}
		if k.tableLeft {
			from.X = r.X
		}
		k.s.Path([]Point{from, k.exits[i]}, colour, k.linkWidth())
	}
}

// drawFolded draws the first entries of the table as one line.
func (k *requestCard) drawFolded(r Rect, entries int) {
	if !k.shows(slide.Table(k.req)) {
		return
	}
	for i, b := range k.table[:entries] {
		if k.cardCount() <= 2 || k.State.Pool.Refs[b] > 1 || len(k.title) > 2 { // else the block's label does, with no tangle
			k.leave(i, r)
		}
	}
	p, head, span, arrow := k.Palette, "entry ", "0", " → block "
	if entries > 1 {
		head, span, arrow = "entries ", "0–"+strconv.Itoa(entries-1), " → blocks "
	}
	k.s.Box(Rect{r.X, r.Y, r.W, r.H + 1}, 0, p.Panel.towards(k.shownColour(k.table[entries-1]), 0.22), p.Muted, 1)
	font, list := k.font(k.textSize-1, p.Ink), listBlocks(k.table[:entries])
	font.Align = Centre
	k.drawFirstFit(r.pad(2, 0), font, head+span+arrow+list, span+arrow+list, span+" → "+list, span+" → "+words.Plural(entries, "block"))
	k.name(slide.Table(k.req), r)
}
