package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
)

// slotRun is consecutive slots that are handed out together: a slab or a block.
type slotRun struct {
	size, filled int
	holder       string // "" if it is free
}

// memorySide is one half of the picture Slabs.
type memorySide struct {
	lesson.Memory
	title, note        string
	part, waste, queue string
	size               figure
	runs               []slotRun
}

// mostSlotsDrawn is the largest memory whose slots are drawn one by one.
const mostSlotsDrawn = 512

// drawSlabsPicture shows the same requests in the same memory twice: with one slab each, and paged.
func drawSlabsPicture(c *staging, area Rect) {
	if !lesson.Comparable(c.State) {
		c.cast.Notice = lesson.NotComparable
		c.typesetter(area).drawNotice(area)
		return
	}
	cols, rows := 2, 1
	if c.narrow {
		cols, rows = 1, 2
	}
	for i, side := range []memorySide{c.slabSide(), c.pagedSide()} {
		if c.shows(side.part) {
			c.drawMemorySide(area.cell(i, cols, rows, 7*c.unit*float64(cols)), side)
		}
	}
	c.explainAs("slot with a token's key and value", "filled slot", legend.Square, c.Palette.Used)
	if c.shows(slide.SlabWaste) && c.shows(slide.SlabSide) || c.shows(slide.PagedWaste) && c.shows(slide.PagedSide) {
		c.explainAs("wasted: reserved, and empty", "wasted: reserved, and empty", legend.Hatched, c.Palette.Muted)
	}
	c.explainAs("free", "free", legend.Square, c.emptySlot())
}

func (c *staging) slabSide() memorySide {
	slab, slots := c.State.Header.Settings.MaxModelLen, lesson.Slots(c.State)
	side := memorySide{
		Memory: lesson.Slabs(c.State), title: "One slab each", note: "what would happen", part: slide.SlabSide, waste: slide.SlabWaste, queue: slide.SlabQueue,
		size: figure{value: words.Count(slots), after: "slots: " + words.Plural(slots/slab, "slab") + " of " + words.Count(slab)},
	}
	for i := 0; i*slab < slots && slots <= mostSlotsDrawn; i++ {
		run := slotRun{size: min(slab, slots-i*slab)}
		if i < len(side.Running) {
			run.holder, run.filled = Name(side.Running[i]), min(side.Running[i].Computed, slab)
		}
		side.runs = append(side.runs, run)
	}
	return side
}

func (c *staging) pagedSide() memorySide {
	pool, size, slots := &c.State.Pool, c.blockSize(), lesson.Slots(c.State)
	side := memorySide{
		Memory: lesson.Paged(c.State), title: "Paging", note: "what the engine does", part: slide.PagedSide, waste: slide.PagedWaste, queue: slide.PagedQueue,
		size: figure{value: words.Count(slots), after: "slots: " + words.Plural(pool.Capacity(), "block") + " of " + words.Count(size)},
	}
	for b := int32(0); int(b) < len(pool.Refs) && slots <= mostSlotsDrawn; b++ {
		run := slotRun{size: size}
		for _, owner := range Owners(c.State, b) {
			run.holder += Name(owner)
			run.filled = min(max(owner.Computed-Position(owner, b)*size, 0), size)
		}
		if b != pool.Null {
			side.runs = append(side.runs, run)
		}
	}
	return side
}

func (c *staging) drawMemorySide(r Rect, side memorySide) {
	p, u := c.Palette, c.unit
	c.s.Box(r, 10*u, p.Panel, p.Line, 1)
	c.name(side.part, r)
	inner, size := r.pad(16*u, 10*u), 21.0
	if c.narrow {
		inner, size = r.pad(8*u, 4*u), 16
	}
	line := inner.cutTop(c.lineHeight(size * 1.15))
	c.drawTitle(&line, size*1.15, side.title)
	font := c.font(size-2, p.Muted)
	font.Align = Right
	c.drawFirstFit(line, font, side.note)
	line = inner.cutTop(c.lineHeight(size))
	c.drawTitle(&line, size-2, "GPU memory")
	c.drawFigures(line, size-2, side.size)
	line = inner.cutBottom(1.15 * c.lineHeight(size))
	running := line.cutLeft(line.W / 2)
	c.drawRequestList(running, size, "running", side.Running)
	if c.shows(side.queue) {
		c.drawRequestList(line, size, "waiting", side.Waiting)
		c.name(side.queue, line)
	}
	c.drawFigures(inner.cutBottom(1.1*c.lineHeight(size)), size,
		countOf("", side.Filled, "slots filled"), countOf(side.waste, side.Wasted, "wasted"), countOf("", side.Free, "free"))
	if inner = inner.pad(0, 0.25*size*u); inner.W < 1 || inner.H < 1 {
		return
	} else if side.runs == nil {
		c.drawSlotShares(inner, side)
	} else {
		c.drawSlotRuns(inner, side)
	}
}

func (c *staging) drawRequestList(r Rect, size float64, state string, requests []*state.Request) {
	count := countOf("", len(requests), state)
	c.drawFigures(r, size, count)
	font := c.font(size, 0)
	r.cutLeft(count.write(c, 0, 0, font.Size, 0, false) + 0.4*font.Size)
	c.drawNames(r.pad(0, 0.08*r.H), size-2, requests)
}

// drawSlotShares is for a memory that has too many slots to draw.
func (c *staging) drawSlotShares(r Rect, side memorySide) {
	slot := r.W / float64(lesson.Slots(c.State))
	c.s.Fill(r, c.emptySlot())
	c.s.Fill(r.cutLeft(slot*float64(side.Filled)), c.Palette.Used)
	c.drawWasted(r.cutLeft(slot*float64(side.Wasted)), side.waste)
}

func (c *staging) drawWasted(r Rect, part string) {
	c.s.Fill(r, c.Palette.Panel.towards(c.Palette.Muted, 0.12))
	if c.shows(part) {
		hatch(c.s, r, c.Palette.Muted, clamp(min(r.W, r.H)/2, 5, 12*c.unit+1))
		c.name(part, r)
	}
}

// slotColumns returns the slots in a row: whole blocks, and if it costs little also a whole part of a slab.
func (c *staging) slotColumns(r Rect) (cols int) {
	slots, slab, best := lesson.Slots(c.State), c.State.Header.Settings.MaxModelLen, -1.0
	for n := c.blockSize(); n <= slots; n += c.blockSize() {
		side := min(r.W/float64(n), r.H/float64(ceilDiv(slots, n)))
		if slab%n == 0 || n%slab == 0 {
			side *= 1.4
		}
		if side > best {
			cols, best = n, side
		}
	}
	return cols
}

// drawSlotRuns draws every slot, with its holder's name if that fits, and a line round each slab or block.
func (c *staging) drawSlotRuns(r Rect, side memorySide) {
	p, cols := c.Palette, c.slotColumns(r)
	w, h := r.W/float64(cols), r.H/float64(ceilDiv(lesson.Slots(c.State), cols))
	h = min(h, 1.6*w)
	gap := clamp(0.07*min(w, h), 0.5, 3)
	font := c.font(20, p.Used.readable())
	font.Size, font.Bold, font.Align = max(min(font.Size, 0.7*h), c.leastFont), true, Centre
	at := 0
	for _, run := range side.runs {
		cells := make([]Rect, run.size)
		for i := range cells {
			cells[i] = Rect{r.X + w*float64(at%cols), r.Y + h*float64(at/cols), w, h}
			at++
		}
		width, colour := clamp(gap, 1, 2), p.Ink
		if run.holder == "" {
			width, colour = 1, p.Line
		}
		shape := bridge(joinNeighbours(slices.Clone(cells), 0.5), width)
		if len(shape) == 1 { // it is shrunk, to stand apart from the next
			whole := shape[0]
			shape[0] = whole.inset(1.3 * gap)
			inner := shape[0].inset(width + gap/2)
			across, down := inner.W/whole.W, inner.H/whole.H
			for i, cell := range cells {
				cells[i] = Rect{inner.X + (cell.X-whole.X)*across, inner.Y + (cell.Y-whole.Y)*down, cell.W * across, cell.H * down}
			}
		}
		for i, cell := range cells {
			switch slot := cell.inset(0.7 * gap); {
			case run.holder == "":
				c.s.Fill(slot, c.emptySlot())
			case i >= run.filled:
				c.drawWasted(slot, side.waste)
			default:
				c.s.Fill(slot, p.Used)
				if slot.H >= 0.9*font.Size {
					c.drawFirstFit(slot, font, run.holder, "")
				}
			}
		}
		drawOutline(c.s, shape, 2*gap, colour, width)
	}
}

// hatch draws diagonal lines across r.
func hatch(s Surface, r Rect, colour Colour, spacing float64) {
	for d := spacing / 2; d < r.W+r.H; d += spacing {
		s.Path([]Point{{r.X + max(d-r.H, 0), r.Y + min(d, r.H)}, {r.X + min(d, r.W), r.Y + max(d-r.W, 0)}}, colour, max(spacing/7, 1))
	}
}
