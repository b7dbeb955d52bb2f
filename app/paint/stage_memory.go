package paint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
)

// thinnestSlot is the pixels, with its gap, below which a slot cannot be told from the next.
const thinnestSlot = 4.5

// memory draws a small pool block by block: each with its number, its slots and the requests that hold it.
type memory struct {
	*staging
	actors []*actor
	grid   Rect
	places map[int32]Rect
}

func (c *staging) drawMemory(r Rect, actors []*actor) *memory {
	m := &memory{staging: c, actors: actors, places: map[int32]Rect{}}
	if !c.shows(slide.Memory) {
		return m
	}
	c.s.Box(r, 10*c.unit, c.Palette.Panel, c.Palette.Line, 1)
	c.name(slide.Memory, r)
	m.grid = m.drawHeading(r)
	var blocks []int32
	for b := range int32(len(c.State.Pool.Refs)) {
		if b != c.State.Pool.Null {
			blocks = append(blocks, b)
		}
	}
	if c.narrow {
		m.placeInRows(blocks)
	} else {
		m.placeInColumns(blocks)
	}
	for _, b := range blocks {
		m.drawBlock(b)
	}
	return m
}

// drawHeading returns the room that is left for the blocks.
func (m *memory) drawHeading(r Rect) Rect {
	u, pool := m.unit, &m.State.Pool
	inner, big, size := r.pad(12*u, 5*u), 21.0, 17.0
	if m.narrow {
		inner, big, size = r.pad(6*u, 3*u), 16.5, 15
	}
	line := inner.cutTop(m.lineHeight(big))
	m.drawTitle(&line, big, "GPU memory")
	var note Rect
	small := m.font(14, m.Palette.Muted)
	if small.Align = Centre; m.narrow {
		note, small.Align = line.cutRight(7.4*small.Size), Right
	} else {
		note = inner.cutBottom(m.lineHeight(14))
	}
	m.drawFigures(line, size, figure{value: words.Count(pool.Capacity()), after: "blocks of " + words.Plural(m.blockSize(), "slot")})
	if block := "block " + strconv.Itoa(int(pool.Null)); pool.Null >= 0 && m.shows(slide.Null) {
		m.drawFirstFit(note, small, block+" is set aside, and never used", block+" unused")
		m.name(slide.Null, note.pad(0, 2*u))
	}
	held := pool.Used + pool.Shared
	m.drawFigures(inner.cutTop(m.lineHeight(size)), size,
		countOf(slide.Held, held, "in use"), countOf(slide.Free, pool.Empty+pool.Cached, "free"),
		countOf(slide.Shared, pool.Shared, "shared"), countOf(slide.Cached, pool.Cached, "cached"))
	inner.cutTop(3 * u)
	return inner
}

// stateOf names the part that a block belongs to. While sharing or caching is hidden, a block passes as held or as empty.
func (c *staging) stateOf(b int32) string {
	switch pool := &c.State.Pool; {
	case pool.Refs[b] > 1 && c.shows(slide.Shared):
		return slide.Shared
	case pool.Refs[b] > 0:
		return slide.Held
	case pool.IDs[b] != 0 && c.shows(slide.Cached):
		return slide.Cached
	}
	return slide.Empty
}

func (c *staging) shownColour(b int32) Colour {
	switch c.stateOf(b) {
	case slide.Shared:
		return c.Palette.Shared
	case slide.Held:
		wasHit := func(r *state.Request) bool { return Position(r, b) < r.Cached/c.blockSize() }
		if c.shows(slide.Hits) && slices.ContainsFunc(Owners(c.State, b), wasHit) {
			return c.Palette.Shared
		} else if c.State.Pool.Refs[b] == 1 {
			return c.colour(b)
		}
		return c.Palette.Used
	case slide.Cached:
		return c.Palette.Cached
	}
	return c.Palette.Line
}

func (c *staging) emptySlot() Colour { return c.Palette.Empty.towards(c.Palette.Line, 0.35) }

func (c *staging) showsLinkTo(req int, b int32) bool {
	return c.shows(slide.Memory) && c.shows(slide.BlocksOf(req)) && c.shows(slide.Block(int(b))) && c.shows(c.stateOf(b))
}

func (m *memory) drawBlock(b int32) {
	p, u, r, kind, owners := m.Palette, m.unit, m.places[b], m.stateOf(b), Owners(m.State, b)
	shown := func(owner *state.Request) bool { return m.shows(slide.BlocksOf(owner.Req)) }
	if !m.shows(kind) || !m.shows(slide.Block(int(b))) || len(owners) > 0 && !slices.ContainsFunc(owners, shown) {
		delete(m.places, b)
		return
	}
	m.name(kind, r)
	m.name(slide.Block(int(b)), r)
	m.targets = append(m.targets, Target{Rect: r, Block: int(b)})
	var names []string
	for _, owner := range owners {
		if shown(owner) {
			m.name(slide.BlocksOf(owner.Req), r)
		}
		names = append(names, Name(owner))
	}
	colour, line, font := m.shownColour(b), 1.0, m.font(15, p.Muted)
	if len(owners) > 0 {
		line, font.Colour = max(1.8*u, 1), p.Ink
	} else if m.shows(slide.Free) {
		m.name(slide.Free, r)
	}
	mark := m.shownMark(b)
	if mark != nil {
		m.s.Box(r.inset(-2.5*u), 6*u, m.markColour(mark.Kind).alpha(0.6*m.strength(mark)), 0, 0)
	}
	m.s.Box(r, 4*u, p.Panel.towards(colour, 0.12), colour, line)
	if int(b) == m.View.Block {
		m.s.Box(r.inset(-2*u), 6*u, 0, p.Ink, 2*u)
	}
	number, holders, slots := m.partBlock(r)
	font.Bold, font.Align = true, Centre
	font.Size = max(min(font.Size, 0.8*r.H), m.leastFont)
	m.s.Text(number.centre().X-0.5, number.centre().Y, strconv.Itoa(int(b)), font)
	source, entry := m.tokensIn(b, owners)
	m.drawSlots(slots, b, source, entry)
	if mark != nil && mark.Kind >= player.Evicted && m.strength(mark) > 0.3 {
		side := min(1.2*font.Size, r.H)
		sign := Rect{r.right() - side - 1, number.centre().Y - side/2, side, side}
		holders.cutRight(side)
		m.drawSign(m.s, sign, mark)
		m.name(map[player.Kind]string{player.Evicted: slide.Evicted, player.Preempted: slide.Preempted}[mark.Kind], r)
	} else if m.State.Pool.IDs[b] != 0 && kind != slide.Empty && m.shows(slide.Hashes) && holders.W > 0.7*font.Size {
		sign := holders.cutRight(0.75 * font.Size)
		m.s.Text(sign.centre().X, sign.centre().Y, "#", font)
		m.name(slide.Hashes, sign)
	}
	var labels []string // a name is whole or left out, as a part of one could be another's
	if len(names) > 0 {
		labels = []string{strings.Join(names, " "), strings.Join(names, "\u2009"), names[0] + "…", ""}
	} else if source != nil {
		font, labels = m.font(13, p.Muted), []string{"was " + source.title, "(" + source.title + ")", ""}
	}
	font.Align = Centre
	m.drawFirstFit(holders, font, labels...)
}

// tokensIn returns a request that has the tokens that are in a block, and at which entry of its table. It may be nil.
func (m *memory) tokensIn(b int32, owners []*state.Request) (source *actor, entry int) {
	for _, a := range m.actors {
		if a != nil && slices.Contains(owners, a.live) && slices.Contains(a.table, b) {
			return a, slices.Index(a.table, b)
		}
	}
	if origin, known := m.cast.Origins[m.State.Pool.IDs[b]]; known && m.stateOf(b) == slide.Cached {
		return m.newActor(origin.Req), origin.Entry
	}
	return nil, 0
}

// shownMark returns what has just happened to a block, unless that idea is hidden.
func (m *memory) shownMark(b int32) *player.Mark {
	mark := m.marks[b]
	if mark == nil || (mark.Kind < player.Evicted && !m.Moving) { // a flash that stood still would need explaining
		return nil
	}
	part := [...]string{player.Hit: slide.Hits, player.Released: slide.Cached, player.Evicted: slide.Evicted, player.Preempted: slide.Preempted}[mark.Kind]
	if part != "" && !m.shows(part) {
		return nil
	}
	return mark
}

// drawSlots fills a block's slots, and writes in each its token if that is known and the slots are wide enough for words.
func (m *memory) drawSlots(r Rect, b int32, source *actor, entry int) {
	const mostSlots = 64
	p, size, colour := m.Palette, m.blockSize(), m.shownColour(b)
	f, partial := m.fills[b]
	if !partial && m.stateOf(b) != slide.Empty {
		f.written = size
	}
	fresh := p.Used
	if f.prefill {
		fresh = p.Prefill
	}
	if colour == p.Prefill {
		colour = p.Used
	}
	reached := float64(f.written) + float64(f.writing)*m.grown(f.since)
	cols, side := slotGrid(r, min(size, mostSlots))
	if size > mostSlots || side < thinnestSlot { // a gauge, in place of slots too thin to count
		m.s.Fill(r, m.emptySlot())
		m.s.Fill(Rect{r.X, r.Y, r.W * reached / float64(size), r.H}, fresh)
		m.s.Fill(Rect{r.X, r.Y, r.W * float64(f.written) / float64(size), r.H}, colour)
		return
	}
	gap := clamp(side*0.12, 1, 4)
	w, h := (r.W+gap)/float64(cols), (r.H+gap)/float64(ceilDiv(size, cols))
	font := m.font(14, 0)
	for i := range size {
		slot, shade := Rect{r.X + float64(i%cols)*w, r.Y + float64(i/cols)*h, w - gap, h - gap}, colour
		if i >= f.written {
			shade = m.emptySlot().towards(fresh, reached-float64(i))
		}
		m.s.Fill(slot, shade)
		if source != nil && float64(i)+0.5 < reached && slot.W > 2.7*font.Size && slot.H >= font.Size {
			font.Colour, font.Align = shade.readable(), Centre
			m.drawFirstFit(slot, font, source.word(entry*size+i))
		}
	}
}
