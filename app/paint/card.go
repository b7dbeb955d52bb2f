package paint

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/recorder/state"
)

// cards draws blocks close up: number, hash, reference count and token slots.
type cards struct {
	*Frame
	fills map[int32]fill
	marks map[int32]*player.Mark
}

// fill describes a block that is not simply full.
type fill struct {
	size, written, writing int // tokens
	prefill                bool
	since                  float64 // when the writing was scheduled
}

func newCards(f *Frame) *cards {
	c := &cards{Frame: f, fills: map[int32]fill{}, marks: map[int32]*player.Mark{}}
	writing := stepFills(f.State, 0)
	for _, list := range [][]*state.Request{f.State.Running, f.State.Waiting} {
		for _, r := range list {
			c.noteTail(r, writing[r.Req])
		}
	}
	for i := range f.Marks.List {
		if m := &f.Marks.List[i]; f.strength(m) > 0 {
			for _, b := range m.Blocks {
				// The block that a victim lost says so, even when another request takes it at once.
				if old := c.marks[b]; old == nil || old.Time < m.Time || old.Kind < m.Kind || old.Kind == player.Released {
					c.marks[b] = m
				}
			}
		}
	}
	return c
}

// stepFills returns what the steps in flight are writing, by request: for one request, or for all if req is 0.
func stepFills(s *state.State, req int) map[int]fill {
	writing := map[int]fill{}
	for _, step := range s.InFlight {
		for _, g := range step.Grants {
			if req == 0 || g.Req == req {
				writing[g.Req] = fill{writing: writing[g.Req].writing + g.Tokens, prefill: !g.Decode, since: step.Start}
			}
		}
	}
	return writing
}

func (c *cards) noteTail(r *state.Request, step fill) {
	written := max(r.Computed-step.writing, 0)
	for group, table := range r.Tables {
		size := c.State.Header.Groups[group].BlockSize
		for i := written / size; i < len(table); i++ {
			block := step
			block.size, block.written = size, min(max(written-i*size, 0), size)
			block.writing = min(max(r.Computed-i*size, 0), size) - block.written
			if _, seen := c.fills[table[i]]; !seen {
				c.fills[table[i]] = block
			}
		}
	}
}

// colour returns the colour of a block's outline, and of lines to it.
func (c *cards) colour(b int32) Colour {
	if f := c.fills[b]; f.writing > 0 && f.prefill && c.State.Pool.Refs[b] == 1 {
		return c.Palette.Prefill
	}
	return c.blockColour(b)
}

// draw paints block b. tint, unless it is zero, stands in for the colour of its state.
func (c *cards) draw(s Surface, r Rect, b int32, tint Colour) {
	p, pool := c.Palette, &c.State.Pool
	unit := min(r.W, r.H) / 100
	font := Font{Size: clamp(19*unit, 9, 40), Colour: p.Muted, Bold: true}
	pad, line := max(9*unit, 4), clamp(3*unit, 1.5, 6)
	inner := r.inset(pad)
	head := inner.cutTop(font.Size)
	y := head.centre().Y
	if b == pool.Null {
		s.Box(r, 9*unit, 0, p.Line, 1)
		s.Text(head.X, y, "null", font)
		return
	}
	outline, slot := c.colour(b), c.blockColour(b)
	if tint != 0 {
		outline, slot = tint, tint
	}
	back := p.Panel.towards(outline, 0.1)
	if pool.Refs[b] == 0 {
		if line = 1; pool.IDs[b] == 0 {
			outline = p.Line
		}
	} else {
		font.Colour = p.Ink
	}
	mark := c.marks[b]
	if mark != nil {
		strength := c.strength(mark)
		s.Box(r.inset(-line-3*unit*strength), 13*unit, c.markColour(mark.Kind).alpha(0.55*strength), 0, 0)
	}
	s.Box(r, 9*unit, back, outline, line)
	number := strconv.Itoa(int(b))
	s.Text(head.X, y, number, font)
	c.drawBadges(s, head, b, font, head.W-s.Measure(number, font))
	inner.cutTop(max(6*unit, 2))
	c.drawSlots(s, inner, b, slot)
	if mark != nil && mark.Kind >= player.Evicted {
		c.drawSign(s, Rect{r.right() - 17*unit, r.Y - 13*unit, 30 * unit, 30 * unit}, mark)
	}
}

func (c *cards) drawBadges(s Surface, head Rect, b int32, font Font, room float64) {
	pool, text := &c.State.Pool, ""
	if pool.Refs[b] > 1 {
		text = "×" + strconv.Itoa(int(pool.Refs[b]))
	}
	if pool.IDs[b] != 0 && s.Measure("#"+text, font) < room-2 {
		text = "#" + text
	}
	if font.Align = Right; text != "" && s.Measure(text, font) < room {
		s.Text(head.right(), head.centre().Y, text, font)
	}
}

func (c *cards) drawSign(s Surface, r Rect, mark *player.Mark) {
	strength, colour := c.strength(mark), c.markColour(mark.Kind)
	s.Box(r, r.W/2, colour.alpha(strength), 0, 0)
	if ink := colour.readable().alpha(strength); mark.Kind == player.Evicted {
		cross(s, r.inset(r.W*0.3), ink, max(r.W/9, 1.5))
	} else {
		wedge(s, Rect{r.X + r.W*0.25, r.Y + r.H*0.33, r.W * 0.5, r.H * 0.45}, ink)
	}
}

func (c *cards) drawSlots(s Surface, r Rect, b int32, colour Colour) {
	const mostSlots = 64
	if r.W < 1 || r.H < 1 {
		return
	}
	p, pool := c.Palette, &c.State.Pool
	f, partial := c.fills[b]
	if !partial {
		f.size = c.State.Header.Settings.BlockSize
		if pool.Refs[b] > 0 || pool.IDs[b] != 0 {
			f.written = f.size
		}
	}
	fresh := c.markColour(player.Allocated)
	if f.prefill {
		fresh = p.Prefill
	}
	reached := float64(f.written) + float64(f.writing)*c.grown(f.since)
	f.size = max(f.size, 1) // an imported file need not give it
	cols := int(clamp(math.Ceil(math.Sqrt(float64(f.size)*r.W/r.H)), 1, float64(f.size)))
	for cols < f.size && f.size%cols != 0 && f.size <= mostSlots {
		cols++
	}
	if half := cols / 2; half > 1 && f.size%half == 0 && r.H/float64(f.size/half) > 1.15*r.W/float64(cols) {
		cols = half
	}
	rows := ceilDiv(f.size, cols)
	w, h := r.W/float64(cols), r.H/float64(rows)
	if f.size > mostSlots || min(w, h) < 4 {
		s.Fill(r, p.Empty)
		s.Fill(Rect{r.X, r.Y, r.W * reached / float64(f.size), r.H}, fresh)
		s.Fill(Rect{r.X, r.Y, r.W * float64(f.written) / float64(f.size), r.H}, colour)
		return
	}
	gap := clamp(min(w, h)*0.14, 1, 8)
	w, h = (r.W+gap)/float64(cols), (r.H+gap)/float64(rows)
	for i := range f.size {
		slot := Rect{r.X + float64(i%cols)*w, r.Y + float64(i/cols)*h, w - gap, h - gap}
		shade := colour
		if i >= f.written {
			shade = p.Empty.towards(fresh, reached-float64(i))
		}
		if slot.W > 10 {
			s.Box(slot, gap, shade, 0, 0)
		} else {
			s.Fill(slot, shade)
		}
	}
}
