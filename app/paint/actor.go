package paint

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// actor is a request on the stage: its tokens in boxes, one for each entry of its block table.
// Its drawing methods do nothing on nil, which is an empty seat.
type actor struct {
	req       int
	name      string
	live      *state.Request // nil once it has finished
	promptLen int
	length    int      // tokens so far
	final     int      // tokens at its end, if known, so that boxes keep their size
	pieces    []string // the text of each token, if the recording has it

	above bool
	label Rect
	boxes []box
}

type box struct {
	Rect
	index   int   // in the block table
	skipped int   // if positive, the box stands for that many entries
	block   int32 // view.None if it has none
	mark    *player.Mark
}

// chooseActors fills two or four seats. In a small recording a request keeps the row of its lane, and stays there,
// finished, until the next one needs it.
func (c *staging) chooseActors(cast Cast, whole bool) []*actor {
	seats, rows := make([]*actor, 2, 4), map[int]int{}
	inTurn := !slices.ContainsFunc(cast.Bars, func(bar analysis.Bar) bool { return bar.Row > 0 })
	for i, bar := range cast.Bars {
		if rows[bar.Req] = bar.Row; inTurn { // requests that never overlap take the two sides in turn
			rows[bar.Req] = i % 2
		} else if bar.Row >= 2 && whole {
			seats = seats[:4]
		}
	}
	wanted := slices.Concat(c.State.Running, c.State.Waiting)
	if whole && len(wanted) > 2 {
		seats = seats[:4]
	}
	if !whole {
		wanted, rows = c.principals(), nil
	}
	wanted = wanted[:min(len(wanted), len(seats))]
	var displaced []*state.Request
	for _, r := range wanted {
		if row, ok := rows[r.Req]; ok && row < len(seats) && seats[row] == nil {
			seats[row] = c.newActor(r.Req, r, cast)
		} else {
			displaced = append(displaced, r)
		}
	}
	for _, r := range displaced {
		seats[slices.Index(seats, nil)] = c.newActor(r.Req, r, cast)
	}
	for _, bar := range slices.Backward(cast.Bars) {
		if row := rows[bar.Req]; whole && row < len(seats) && seats[row] == nil && len(bar.Segments) > 0 &&
			!bar.Live && bar.Segments[len(bar.Segments)-1].End <= c.Time && c.State.Request(bar.Req) == nil {
			seats[row] = c.newActor(bar.Req, nil, cast)
		}
	}
	return seats
}

// principals picks the requests to follow in a large recording: the selection, and then the longest running.
func (c *staging) principals() []*state.Request {
	wanted := slices.Concat([]*state.Request{c.State.Request(c.View.Req)}, Owners(c.State, int32(c.View.Block)), c.State.Running)
	var chosen []*state.Request
	for _, r := range wanted {
		if r != nil && len(chosen) < 2 && !slices.Contains(chosen, r) {
			chosen = append(chosen, r)
		}
	}
	return chosen
}

func (c *staging) newActor(req int, r *state.Request, cast Cast) *actor {
	a := &actor{req: req, live: r}
	var detail *analysis.Detail
	if cast.Detail != nil && len(c.State.Pool.Refs) <= StageBlocks {
		detail = cast.Detail(req)
	}
	if detail != nil {
		a.name, a.promptLen, a.pieces = detail.Name, detail.PromptTokens, detail.PromptPieces
		a.final = detail.PromptTokens + detail.GeneratedTokens
		a.length = a.final
	}
	if r != nil {
		a.name, a.promptLen, a.length, a.pieces = Name(r), r.PromptLen, r.NumTokens(), r.Pieces
	} else if detail == nil {
		return nil
	}
	if len(a.pieces) != a.promptLen {
		a.pieces = nil
	} else if detail != nil && len(detail.Output) == detail.GeneratedTokens {
		a.pieces = slices.Clone(a.pieces)
		for _, piece := range detail.Output {
			a.pieces = append(a.pieces, piece.Text)
		}
	}
	return a
}

func (c *staging) blockSize() int {
	if groups := c.State.Header.Groups; len(groups) > 0 {
		return groups[0].BlockSize
	}
	return 1
}

// room returns how many boxes the actor will need by its end.
func (a *actor) room(c *staging) int { return max(ceilDiv(max(a.final, a.length), c.blockSize()), 3) }

func (a *actor) layOut(c *staging, seat Rect, above, whole bool) {
	u, size := c.unit, c.blockSize()
	if a.above = above; above {
		a.label = seat.cutTop(32 * u)
	} else {
		a.label = seat.cutBottom(32 * u)
	}
	var table []int32
	if a.live != nil && len(a.live.Tables) > 0 {
		table = a.live.Tables[0]
	}
	entries := max(ceilDiv(a.length, size), len(table))
	room := max(int(seat.W/(76*u)), 3)
	if !whole {
		room = min(room, 5)
	}
	slots := min(max(entries, a.room(c)), room)
	// When they do not all fit, the first stays, and one box stands for those before the latest with a block.
	first, last := 0, entries
	if entries > slots {
		last = min(max(len(table), slots), entries)
		first = max(last-slots+2, 0)
	}
	width := min((seat.W+8*u)/float64(slots), 330*u)
	for i := 0; i < last; i++ {
		b := box{Rect: Rect{seat.X + width*float64(len(a.boxes)), seat.Y, width - 8*u, seat.H}, index: i, block: view.None}
		switch {
		case i == 1 && first > 2:
			b.skipped, i = first-1, first-1
		case i == last-1 && last < entries && i >= len(table):
			b.skipped = entries - i
		case i < len(table) && table[i] != c.State.Pool.Null:
			b.block = table[i]
		}
		a.boxes = append(a.boxes, b)
	}
	a.findMarks(c, table)
}

// findMarks ties each box to the latest thing that happened to its block, which may be that the request lost it.
func (a *actor) findMarks(c *staging, table []int32) {
	for i := range c.Marks.List {
		m := &c.Marks.List[i]
		if m.Req != a.req || m.Kind == player.Evicted {
			continue
		}
		for j := range a.boxes {
			b := &a.boxes[j]
			if lost := m.Kind == player.Released || m.Kind == player.Preempted; lost && len(table) == 0 && b.index < len(m.Blocks) && b.skipped == 0 {
				b.mark = m
			} else if !lost && slices.Contains(m.Blocks, b.block) {
				b.mark = m
			}
		}
	}
}

func (a *actor) drawLinks(c *staging) {
	if a == nil {
		return
	}
	for _, b := range a.boxes {
		switch {
		case b.block != view.None && b.mark != nil:
			a.drawLink(c, b, b.block, c.grown(b.mark.Time), c.colour(b.block))
		case b.block != view.None:
			a.drawLink(c, b, b.block, 1, c.colour(b.block))
		case b.mark != nil && b.mark.Kind == player.Preempted: // the line breaks off short of the block
			a.drawLink(c, b, b.mark.Blocks[b.index], 1-0.55*c.grown(b.mark.Time), c.Palette.Preempted.alpha(c.strength(b.mark)))
		case b.mark != nil:
			a.drawLink(c, b, b.mark.Blocks[b.index], 1-c.grown(b.mark.Time), c.Palette.Used)
		}
	}
}

func (a *actor) drawLink(c *staging, b box, block int32, share float64, colour Colour) {
	card, shown := c.places[block]
	if !shown || share <= 0 || colour>>24 == 0 {
		return
	}
	x, width := card.centre().X, max(2.6*c.unit, 1.5)
	from, bend, end := Point{b.centre().X, b.bottom()}, Point{x, c.poolTop}, Point{x, card.Y}
	if !a.above {
		from, bend, end = Point{b.centre().X, b.Y}, Point{x, c.poolEnd}, Point{x, card.bottom()}
	}
	tip := link(c.s, from, bend, min(share/0.8, 1), colour, width)
	if share > 0.8 {
		tip = Point{x, mix(bend.Y, end.Y, (share-0.8)/0.2)}
		c.s.Path([]Point{bend, tip}, colour, width)
	}
	c.s.Box(Rect{tip.X, tip.Y, 0, 0}.inset(-2*width), 2*width, colour, 0, 0)
}

func (a *actor) draw(c *staging) {
	if a == nil {
		return
	}
	p, u := c.Palette, c.unit
	name := Font{Size: 24 * u, Colour: p.Ink, Bold: true}
	if a.live == nil {
		name.Colour = p.Muted
	}
	y, width := a.label.centre().Y, c.s.Measure(a.name, name)
	status, colour := a.status(c)
	font := c.font(19, colour)
	status = fit(c.s, status, font, a.label.W-width-22*u)
	c.s.Fill(Rect{a.label.X, y - 12*u, width + 26*u + c.s.Measure(status, font), 24 * u}, p.Page) // over another actor's lines
	if a.req == c.View.Req {
		c.s.Box(Rect{a.label.X - 4*u, y - 14*u, width + 16*u, 27 * u}, 7*u, p.Ink, 0, 0)
		name.Colour = p.Page
	}
	c.s.Text(a.label.X+4*u, y, a.name, name)
	c.s.Text(a.label.X+width+22*u, y, status, font)
	c.targets = append(c.targets, Target{a.label, a.req, view.None, a.name})
	for _, b := range a.boxes {
		a.drawBox(c, b)
		c.targets = append(c.targets, Target{b.Rect, a.req, view.None, a.name})
	}
}

func (a *actor) status(c *staging) (string, Colour) {
	r, p := a.live, c.Palette
	if r == nil {
		return "finished", p.Muted
	}
	progress := words.Count(min(r.Computed, a.length)) + " of " + words.Plural(a.length, "token")
	if r.Cached > 0 {
		progress += ", " + words.Count(r.Cached) + " from the cache"
	}
	switch c.Phase(r) {
	case "prefill":
		return "prefill: " + progress, p.Ink
	case "recompute":
		return "recomputing: " + progress, p.Ink
	case "decode":
		return "decoding: " + words.Plural(r.Generated, "token") + " written", p.Muted
	case "preempted":
		return "preempted: waiting with no blocks", p.Preempted
	}
	return "waiting", p.Muted
}

func (a *actor) drawBox(c *staging, b box) {
	p, u, size := c.Palette, c.unit, c.blockSize()
	outline, line := p.Line, 1.5*u
	if b.block != view.None {
		outline, line = c.colour(b.block), 2.5*u
	} else if b.mark != nil && b.mark.Kind == player.Preempted {
		outline = p.Line.towards(p.Preempted, c.strength(b.mark))
	}
	c.s.Box(b.Rect, 9*u, p.Panel, outline, line)
	inner := Rect{b.X + 7*u, b.Y + 4*u, b.W - 14*u, b.H - 8*u}
	from, to := b.index*size, min((b.index+1)*size, a.length)
	if b.skipped == 0 && to <= len(a.pieces) && from < to {
		a.drawText(c, inner, from, to)
		return
	}
	lines := []string{words.Plural(max(to-from, 0), "token"), "no block"}
	if b.skipped > 0 {
		lines = []string{words.Count(b.skipped) + " more", "…"}
	} else if b.block != view.None {
		lines[1] = blockLabel(b.block)
	}
	font := Font{Size: min(20*u, inner.H/2.4), Colour: p.Ink, Align: Centre}
	font.Size *= clamp(0.96*inner.W/max(c.s.Measure(lines[0], font), c.s.Measure(lines[1], font)), 0.6, 1)
	for i, text := range lines {
		c.s.Text(inner.centre().X, inner.centre().Y+font.Size*1.25*(float64(i)-0.5), fit(c.s, text, font, inner.W), font)
		font.Colour = p.Muted
	}
}

// drawText flows tokens through a box at the largest size that fits. Those without a slot are dim, and the reply is bold.
func (a *actor) drawText(c *staging, r Rect, from, to int) {
	whole := a.pieces[from:min(from+c.blockSize(), len(a.pieces))] // so that the size stays as the box fills
	font := Font{Size: 21 * c.unit}
	var places []Point
	for ; ; font.Size *= 0.92 {
		var fits bool
		if places, fits = a.flow(c, r, whole, from, font); fits || font.Size < 6 {
			break
		}
	}
	top := r.centre().Y - places[len(places)-1].Y/2
	c.s.Clip(r.inset(-2), func() {
		for i := from; i < to; i++ {
			if font.Bold, font.Colour = i >= a.promptLen, c.Palette.Muted; a.live != nil && (i < a.live.Computed || (font.Bold && a.live.Running)) {
				font.Colour = c.Palette.Ink
			}
			c.s.Text(r.X+places[i-from].X, top+places[i-from].Y, strings.TrimSpace(a.pieces[i]), font)
		}
	})
}

func (a *actor) flow(c *staging, r Rect, pieces []string, from int, font Font) (places []Point, fits bool) {
	var at Point
	leading := font.Size * 1.18
	fits = true
	for i, piece := range pieces {
		font.Bold = from+i >= a.promptLen
		word := strings.TrimSpace(piece)
		width := c.s.Measure(word, font)
		if at.X > 0 && word != piece {
			at.X += font.Size * 0.28
		}
		if at.X > 0 && at.X+width > r.W {
			at = Point{0, at.Y + leading}
		}
		places, fits = append(places, at), fits && width <= r.W
		at.X += width
	}
	return places, fits && at.Y+leading <= r.H
}
