package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

func (c *staging) drawQueue(r Rect) {
	if !c.shows(slide.Queue) {
		return
	}
	p, u, st := c.Palette, c.unit, c.State
	c.s.Box(r, 10*u, p.Panel, p.Line, 1)
	c.name(slide.Queue, r)
	running := countOf(slide.Running, len(st.Running), "running")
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
		names = inner.cutRight(inner.W*0.38).pad(0, 7*u)
		inner.cutRight(8 * u)
		title := inner.cutTop(inner.H / 2)
		c.drawTitle(&title, 19, "Queue")
	}
	c.drawFigures(inner, size, countOf("", len(st.Waiting), "waiting"), running)
	c.drawNames(names, size, st.Waiting)
}

// drawNames draws a chip for as many of the requests as fit.
func (c *staging) drawNames(names Rect, size float64, requests []*state.Request) {
	p, u := c.Palette, c.unit
	font := c.font(size, p.Ink)
	font.Bold, font.Align = true, Centre
	for i, r := range requests {
		name := words.Short(Name(r), 8)
		width := max(c.s.Measure(name, font)+0.5*font.Size, 1.4*font.Size) + 3*u
		if i < len(requests)-1 && width+1.1*font.Size > names.W || width > names.W {
			c.drawFirstFit(names.cutLeft(1.1*font.Size), font, "…")
			break
		}
		chip, colour := names.cutLeft(width).pad(1.5*u, 0), p.Waiting
		if r.Preemptions > 0 && !r.Running {
			colour = p.Preempted
		}
		c.s.Box(chip, 4*u, p.Panel.towards(colour, 0.4), colour, 1)
		c.s.Text(chip.centre().X, chip.centre().Y, name, font)
		if c.shows(slide.Request(r.Req)) {
			c.name(slide.Request(r.Req), chip)
		}
		c.targets = append(c.targets, Target{chip, r.Req, view.None, Name(r)})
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
	r = r.cutRight(7.9 * em)
	c.name(slide.Clock, r.pad(0, 2*c.unit))
	middle, radius := r.cutLeft(1.4*em).centre(), 0.48*em
	c.s.Box(Rect{middle.X, middle.Y, 0, 0}.inset(-radius), radius, 0, c.Palette.Muted, 0.09*em)
	sin, cos := math.Sincos(c.Time * 2 * math.Pi / 10)
	c.s.Path([]Point{middle, {middle.X + 0.7*radius*sin, middle.Y - 0.7*radius*cos}}, c.Palette.Ink, 0.1*em)
	c.drawFigures(r, size, figure{before: "clock", value: words.Duration(c.Time)}.or(""))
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
	head := Rect{r.X, r.Y - r.H, max(r.W-8.9*em, 0), r.H} // beside the clock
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
	} else if !c.shows(slide.Clock) { // which takes that room
		c.drawTitle(&head, 19, "Budget")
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
	figures[1].alias, figures[2].alias = slide.Evictions, slide.Preemptions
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
