package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() { stagePictures[slide.Blocks] = drawBlocksPicture }

// blocksLayout is where each part of the picture goes. It depends on the canvas and the recording, and not on the
// moment or on what is hidden.
type blocksLayout struct {
	queue, clock, budget, memory Rect
	totals                       []Rect // one line, or its two halves
	requests                     []Rect // even ones on the left, and odd ones on the right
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
		if a == nil {
			c.drawVacancy(l.requests[i])
		} else if c.shows(slide.Request(a.req)) {
			exits := c.drawRequest(a, l.requests[i], i%2 == 1 && !c.narrow)
			memory.drawLinks(a, exits)
		}
	}
	c.explainBlocks()
}

// layOutWide puts the pool between the requests, so that no request's lines cross another's card.
func (c *staging) layOutWide(area Rect, requests int) (l blocksLayout) {
	u := c.unit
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
	cardsNeed := rows * (4.1*line + 2.5*gap) // for their figures alone
	blocksWant := 2*line + 2*gap + float64(ceilDiv(c.State.Pool.Capacity(), 8))*1.7*line
	l.memory = area.cutBottom(max(min(max(blocksWant, area.H*(0.48-0.08*rows)), area.H-cardsNeed), 0))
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

func (c *staging) drawVacancy(r Rect) {
	font := c.font(16, c.Palette.Muted)
	font.Align = Centre
	c.s.Box(r, 10*c.unit, 0, c.Palette.Page.towards(c.Palette.Line, 0.6), 1)
	c.drawFirstFit(r, font, "The next request will show here.", "the next request")
}

func (c *staging) drawQueue(r Rect) {
	if !c.shows(slide.Queue) {
		return
	}
	p, u, st := c.Palette, c.unit, c.State
	c.s.Box(r, 10*u, p.Panel, p.Line, 1)
	c.name(slide.Queue, r)
	running := countOf("", len(st.Running), "running")
	if most := st.Header.Settings.MaxNumSeqs; most > 0 {
		running.value += " of " + words.Count(most)
	}
	inner, size := r.pad(12*u, 3*u), 17.0
	var names Rect
	if c.narrow {
		inner, size = r.pad(6*u, 2*u), 15
		names = inner.cutTop(inner.H / 2)
		c.drawTitle(&names, size, "Queue")
	} else {
		names = inner.cutRight(inner.W*0.42).pad(0, 7*u)
		title := inner.cutTop(inner.H / 2)
		c.drawTitle(&title, 19, "Queue")
	}
	c.drawFigures(inner, size, countOf("", len(st.Waiting), "waiting"), running)
	font := c.font(size, p.Ink)
	font.Bold, font.Align = true, Centre
	for i, waiting := range st.Waiting {
		name := words.Short(Name(waiting), 8)
		width := max(c.s.Measure(name, font)+0.5*font.Size, 1.4*font.Size) + 3*u
		if i < len(st.Waiting)-1 && width+1.1*font.Size > names.W || width > names.W {
			c.drawFirstFit(names.cutLeft(1.1*font.Size), font, "…")
			break
		}
		chip, colour := names.cutLeft(width).pad(1.5*u, 0), p.Waiting
		if waiting.Preemptions > 0 {
			colour = p.Preempted
		}
		c.s.Box(chip, 4*u, p.Panel.towards(colour, 0.4), colour, 1)
		c.s.Text(chip.centre().X, chip.centre().Y, name, font)
		c.name(slide.Request(waiting.Req), chip)
		c.targets = append(c.targets, Target{chip, waiting.Req, view.None, Name(waiting)})
	}
}

// drawClock draws the time, with a hand that goes round once in ten seconds.
func (c *staging) drawClock(r Rect) {
	if !c.shows(slide.Clock) {
		return
	}
	size := 19.0
	if c.narrow {
		size = 15
	}
	em := c.font(size, 0).Size
	r = r.cutRight(7.6 * em)
	c.name(slide.Clock, r.pad(0, 2*c.unit))
	middle, radius := r.cutLeft(1.3*em).centre(), 0.5*em
	c.s.Box(Rect{middle.X, middle.Y, 0, 0}.inset(-radius), radius, 0, c.Palette.Muted, 0.09*em)
	sin, cos := math.Sincos(c.Time * 2 * math.Pi / 10)
	c.s.Path([]Point{middle, {middle.X + 0.7*radius*sin, middle.Y - 0.7*radius*cos}}, c.Palette.Ink, 0.1*em)
	c.drawFigures(r, size, figure{before: "clock", value: words.Duration(c.Time)})
}

func (c *staging) drawStepBudget(r Rect) {
	if !c.shows(slide.Budget) {
		return
	}
	step, size := CurrentStep(c.State), 17.0
	if c.narrow {
		size = 15
	}
	em := c.font(size, 0).Size
	head := Rect{r.X, r.Y - r.H, max(r.W-8.6*em, 0), r.H} // beside the clock
	if c.narrow {
		head.W += em
	}
	c.name(slide.Budget, head.pad(0, 2*c.unit))
	c.name(slide.Budget, r.pad(0, 2*c.unit))
	now := figure{value: "idle"}
	if step != nil {
		now = figure{before: "step", value: words.Count(step.Step)}
	}
	used := pluralOf("", StepTokens(step), "token")
	if budget := c.State.Header.Settings.MaxNumBatchedTokens; budget > 0 {
		used.value, used.after = used.value+" of "+words.Count(budget), "tokens"
	}
	if !c.narrow {
		c.drawTitle(&head, 19, "Token budget", "Budget")
	}
	c.drawFigures(head, size, now)
	text := r.cutRight(8.2 * em)
	text.cutLeft(0.5 * em)
	c.drawFigures(text, size, used)
	c.targets = append(c.targets, Budget(legibleOnly{c.s}, r.pad(0, 1.5*c.unit), c.Frame)...)
}

func (c *staging) drawTotals(lines []Rect) {
	if !c.shows(slide.Counts) {
		return
	}
	totals := c.State.Totals
	tokens, known := c.recomputedSoFar()
	recomputed := pluralOf(slide.Recomputed, tokens, "recomputed token").or("recomputed")
	if !known {
		recomputed.value = "?"
	}
	figures := []figure{
		pluralOf(slide.Hits, totals.CachedPromptTokens, "hit token").or("hit"), pluralOf(slide.Evicted, totals.Evictions, "eviction"),
		pluralOf(slide.Preempted, totals.Preemptions, "preemption"), recomputed,
	}
	if len(lines) == 1 {
		c.drawFigures(lines[0], 15, figures...)
	} else {
		c.drawFigures(lines[0], 18, figure{before: "So far:"}, figures[0], figures[1])
		c.drawFigures(lines[1], 18, figures[2:]...)
	}
	for _, line := range lines {
		c.name(slide.Counts, line.pad(0, 2*c.unit))
	}
}

// recomputedSoFar adds up the preempted requests' repeated work. It is known once their analyses account for every preemption.
func (c *staging) recomputedSoFar() (tokens int, known bool) {
	const mostAsked = 100
	left, asked := c.State.Totals.Preemptions, 0
	wasPreempted := func(s analysis.Segment) bool {
		return s.Phase == analysis.PhasePreempted || s.Phase == analysis.PhaseRecompute
	}
	for _, bar := range c.cast.Bars {
		if left > 0 && asked < mostAsked && bar.Start <= c.Time && slices.ContainsFunc(bar.Segments, wasPreempted) {
			again, preemptions := c.newActor(bar.Req).recomputed()
			tokens, left, asked = tokens+again, left-preemptions, asked+1
		}
	}
	return tokens, left == 0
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
		c.explainAs("being read", "being read", legend.Square, p.Prefill)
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
