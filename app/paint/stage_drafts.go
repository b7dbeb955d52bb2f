package paint

import (
	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// draftRows is how many of a request's steps the picture Drafts shows.
const draftRows = 5

// drawDraftsPicture draws a request's latest steps, a row for each: the drafts that the model accepted, its own token,
// and the drafts that it rejected. The step in flight comes last.
func drawDraftsPicture(c *staging, area Rect) {
	p, size := c.Palette, c.typeSize()
	c.explainAs("draft, accepted", "accepted", legend.Square, p.Used)
	c.explainAs("the model's own token", "own token", legend.Outline, p.Used)
	c.explainAs("draft, rejected", "rejected", legend.Hatched, p.Muted)
	a, r := c.drawFeatured(area)
	if a == nil {
		return
	}
	past, proposed, accepted := slide.ChecksUntil(c.cast.Drafts, c.Time+sameMoment)
	if line := r.cutBottom(c.lineHeight(size)); c.shows(slide.Counts) {
		c.drawFigures(line, size, countOf("", proposed, "proposed so far").or("proposed", "drafts"), countOf("", accepted, "accepted"),
			countOf("", proposed-accepted, "rejected"), figure{before: "acceptance rate", value: words.Percent(float64(accepted), float64(proposed))}.or("rate"))
		c.name(slide.Counts, line)
	}
	pending, room := slide.DraftsInFlight(c.State.Header, c.State.Last, a.req), draftRows
	if pending > 0 {
		room--
	}
	past = past[max(len(past)-room, 0):]
	token := a.length() // where the first of those steps' tokens are in the request
	for _, check := range past {
		token -= 1 + check.Accepted
	}
	r = r.pad(0, 4*c.unit)
	for i, check := range past {
		c.drawCheck(a, r.cell(i, 1, draftRows, 6*c.unit), check, token)
		token += 1 + check.Accepted
	}
	if pending > 0 && c.shows(slide.Checking) {
		c.drawPending(r.cell(len(past), 1, draftRows, 6*c.unit), pending)
	}
}

// layOutCheck writes a step's number and outcome at the ends of its row, and returns the place of each token between.
func (c *staging) layOutCheck(r Rect, step, tokens int, outcome ...string) func(int) Rect {
	font := c.font(c.typeSize(), c.Palette.Muted)
	c.drawFirstFit(r.cutLeft(min(6.5*font.Size, 0.16*r.W)), font, "step "+words.Count(step), words.Count(step))
	font.Align, font.Colour = Right, c.Palette.Ink
	c.drawFirstFit(r.cutRight(min(12*font.Size, 0.2*r.W)), font, outcome...)
	columns := max(tokens, min(c.State.Header.Settings.NumSpeculativeTokens, 16)+1)
	return func(i int) Rect { return r.cell(i, columns, 1, min(8*c.unit, r.W/float64(4*columns))) }
}

func (c *staging) drawCheck(a *actor, r Rect, check analysis.DraftCheck, token int) {
	p, font, gained := c.Palette, c.font(c.typeSize(), 0), words.Plural(1+check.Accepted, "token")
	place := c.layOutCheck(r, check.Step, check.Proposed+1, gained+" in one step", gained, words.Count(1+check.Accepted))
	font.Align = Centre
	for i := range check.Proposed + 1 {
		chip, text := place(i), ""
		if i <= check.Accepted && token+i >= 0 {
			text = a.word(token + i)
		}
		switch font.Colour = p.Ink; {
		case i < check.Accepted:
			c.s.Box(chip, 5*c.unit, p.Used, 0, 0)
			c.name(slide.Accepted, chip)
			font.Colour = p.Used.readable()
		case i == check.Accepted:
			c.s.Box(chip, 5*c.unit, 0, p.Used, max(3*c.unit, 2))
		default:
			hatch(c.s, chip, p.Panel.towards(p.Muted, 0.6), max(chip.H/4, 7))
			c.s.Box(chip, 0, 0, p.Line, 1)
			c.name(slide.Rejected, chip)
		}
		c.drawFirstFit(chip, font, text)
	}
}

func (c *staging) drawPending(r Rect, drafts int) {
	font := c.font(c.typeSize(), c.Palette.Ink)
	place := c.layOutCheck(r, c.State.Last.Step, drafts, "being checked", "checking", "…")
	font.Align = Centre
	for i := range min(drafts, 255) {
		dashedBox(c.s, place(i), c.Palette.Ink, max(1.6*c.unit, 1))
		c.drawFirstFit(place(i), font, "draft", "?")
		c.name(slide.Checking, place(i))
	}
}
