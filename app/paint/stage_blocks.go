package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
)

// blocksLayout is where each part of the picture goes. It depends on the canvas and the recording, and not on the
// moment or on what is hidden.
type blocksLayout struct {
	queue, clock, budget, memory Rect
	totals                       []Rect // one line, or its two halves
	requests                     []Rect // even ones on the left, and odd ones on the right
	strips                       bool   // the requests are one above the other, in two lines each
}

// drawBlocksPicture draws a few requests, their block tables and the blocks.
func drawBlocksPicture(c *staging, area Rect) {
	if len(c.State.Pool.Refs) > StageBlocks {
		drawOneRequest(c, area)
		return
	}
	actors, layOut := c.chooseActors(), c.layOutWide
	if c.narrow {
		layOut = c.layOutNarrow
	}
	l := layOut(area, len(actors))
	c.drawQueue(l.queue)
	c.drawClock(l.clock)
	c.drawStepBudget(l.budget)
	c.drawTotals(l.totals)
	memory := c.drawMemory(l.memory, actors)
	for i, a := range actors {
		switch {
		case a == nil:
			c.drawVacancy(l.requests[i], slices.Index(actors, nil) == i)
		case !c.shows(slide.Request(a.req)):
		case l.strips:
			c.drawRequestStrip(a, l.requests[i])
		default:
			exits := c.drawRequest(a, l.requests[i], i%2 == 1 && !c.narrow)
			memory.drawLinks(a, exits)
		}
	}
	c.explainBlocks()
}

// layOutWide puts the pool between the requests, so that no request's lines cross another's card.
func (c *staging) layOutWide(area Rect, requests int) (l blocksLayout) {
	u := c.unit
	if requests == 1 {
		left := area.cutLeft(area.W * 0.46)
		area.cutLeft(60 * u)
		l.queue, l.budget = left.cutTop(52*u), area.cutTop(52*u)
		l.clock = l.budget.cutTop(26 * u)
		l.totals = []Rect{left.cutBottom(26 * u), area.cutBottom(26 * u)}
		l.requests, l.memory = []Rect{left.pad(0, 6*u)}, area.pad(0, 6*u)
		return l
	}
	side := area.W * 0.322
	left, right := area.cutLeft(side), area.cutRight(side)
	l.memory = area.pad(area.W*0.085, 0)
	l.queue, l.budget = left.cutTop(52*u), right.cutTop(52*u)
	l.clock = l.budget.cutTop(26 * u)
	l.totals = []Rect{left.cutBottom(26 * u), right.cutBottom(26 * u)}
	l.requests = splitAmong(left.pad(0, 6*u), right.pad(0, 6*u), requests, 6*u)
	return l
}

// layOutNarrow puts the pool below the requests.
func (c *staging) layOutNarrow(area Rect, requests int) (l blocksLayout) {
	line, gap := c.lineHeight(15), 4*c.unit
	top := area.cutTop(2*line + 2*gap)
	l.queue = top.cutLeft((top.W - gap) / 2)
	top.cutLeft(2 * gap)
	l.clock, l.budget = top.cutTop(top.H/2), top
	l.totals = []Rect{area.cutBottom(line + gap/2)}
	area.cutTop(gap)
	rows := float64(ceilDiv(requests, 2))
	cardsNeed := rows * (6.3*line + 2.5*gap) // for their figures, and two lines of their tables
	blocksWant := 2*line + 2*gap + float64(ceilDiv(c.State.Pool.Capacity(), 8))*1.7*line
	if l.strips = requests > 2 && area.H-cardsNeed < blocksWant; l.strips {
		for range requests {
			l.requests = append(l.requests, area.cutTop(min(2*line+2, area.H/2)))
			area.cutTop(gap / 2)
		}
		l.memory = area
		return l
	}
	l.memory = area.cutBottom(max(min(max(blocksWant, area.H*(0.46-0.08*rows)), area.H-cardsNeed), 0))
	area.cutBottom(gap)
	if requests == 1 {
		l.requests = []Rect{area}
		return l
	}
	left := area.cutLeft((area.W - gap) / 2)
	area.cutLeft(gap)
	l.requests = splitAmong(left, area, requests, gap)
	return l
}

func splitAmong(left, right Rect, requests int, gap float64) []Rect {
	places := []Rect{left, right}
	for i := range max(requests-2, 0) {
		places = append(places, places[i].cutBottom(max(places[i].H-gap, 0)/2))
		places[i].cutBottom(gap)
	}
	return places
}

func (c *staging) drawVacancy(r Rect, isNext bool) {
	font := c.font(16, c.Palette.Muted)
	font.Align = Centre
	c.s.Box(r, 10*c.unit, 0, c.Palette.Page.towards(c.Palette.Line, 0.6), 1)
	if isNext {
		c.drawFirstFit(r.inset(12*c.unit), font, "The next request will show here.", "the next request")
	}
}

// explainAs adds a legend entry, in its short wording on a phone.
func (c *staging) explainAs(long, short string, sign legend.Sign, colour Colour) {
	if c.narrow {
		long = short
	}
	c.explain(legend.Key{Group: legend.Detail, Label: long, Sign: sign, Colours: []uint32{uint32(colour)}, Ink: uint32(colour.readable())})
}

// explainBlocks brings in each entry when its thing first happens. They go by totals, so none leaves while playing.
func (c *staging) explainBlocks() {
	if !c.shows(slide.Memory) {
		return
	}
	p, pool, totals := c.Palette, &c.State.Pool, c.State.Totals
	caching := c.State.Header.Settings.EnablePrefixCaching
	c.explainAs("empty slot", "empty slot", legend.Square, c.emptySlot())
	c.explainAs("slot with a token's key and value", "filled slot", legend.Square, p.Used)
	if totals.Steps > 0 {
		c.explainAs("prompt being read", "being read", legend.Square, p.Prefill)
	}
	if c.shows(slide.Hashes) && (pool.Hashed > 0 || totals.Evictions > 0) {
		c.explainAs("full, can be reused", "reusable", legend.Hash, p.Ink)
	}
	if (c.shows(slide.Shared) || c.shows(slide.Hits)) && (totals.CachedPromptTokens > 0 || pool.Shared > 0 || caching && totals.Preemptions > 0) {
		c.explainAs("shared or reused", "shared or reused", legend.Square, p.Shared)
	}
	if c.shows(slide.Cached) && (pool.Cached > 0 || caching && totals.Finished+totals.Preemptions > 0) {
		c.explainAs("free, still cached", "free, cached", legend.Square, p.Cached)
	}
	if c.shows(slide.Evicted) && totals.Evictions > 0 {
		c.explainAs("evicted", "evicted", legend.Cross, p.Evicted)
	}
	if c.shows(slide.Preempted) && totals.Preemptions > 0 {
		c.explainAs("preempted", "preempted", legend.Wedge, p.Preempted)
	}
}
