package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// leastTimeZoom keeps a bar about as high as a line of the smallest type.
const leastTimeZoom = 0.35

// share is one part of a bar, and the line under it.
type share struct {
	part, class  string
	size         float64
	number, text string
}

// breakdown is a bar and its parts.
type breakdown struct {
	part, title string
	shares      []share
	note        string // under them
}

// drawTimePicture draws why the selected request was slow, and what became of its prompt, in the largest type that fits.
func drawTimePicture(c *staging, area Rect) {
	t, d := c.typesetter(area), c.cast.Request
	if d == nil {
		t.drawNotice(area)
		return
	}
	page := timePage{typesetter: t, detail: d, breakdowns: breakdownsOf(d, c.shows), wraps: true}
	if !t.compact { // a phone's lines are short enough already
		page.zoom *= 1.25
	}
	height := page.height(area)
	for height > area.H && page.strong(27).Size > leastType+2 {
		page.zoom *= 0.93
		height = page.height(area)
	}
	if height > area.H {
		page.wraps = false
		height = page.height(area)
	}
	for height > area.H && page.zoom > leastTimeZoom { // the type is at its smallest, so only bars and spaces shrink
		page.zoom *= 0.93
		height = page.height(area)
	}
	area.cutTop(max(area.H-height, 0) * 0.4)
	c.s.Clip(area, func() { page.draw(area) })
}

func breakdownsOf(d *analysis.Detail, shows func(part string) bool) (all []breakdown) {
	causes := breakdown{part: slide.Causes, title: "Where " + words.Duration(d.Answer.Seconds) + " went"}
	for _, p := range d.Answer.Causes {
		causes.shares = append(causes.shares, share{slide.Cause(string(p.Cause)), string(p.Cause), p.Seconds, words.Duration(p.Seconds), p.Text})
	}
	prompt := breakdown{part: slide.Prompt, title: slide.PromptTitle(d)}
	for _, t := range d.Prompt {
		prompt.shares = append(prompt.shares, share{slide.PromptClass(string(t.Class)), string(t.Class), float64(t.Tokens), words.Count(t.Tokens), t.Text})
	}
	return slices.DeleteFunc([]breakdown{causes, prompt}, func(b breakdown) bool { return len(b.shares) == 0 || !shows(b.part) })
}

// timePage is the picture at one size of type.
type timePage struct {
	typesetter
	detail     *analysis.Detail
	breakdowns []breakdown
	wraps      bool // or else each line under a bar is cut short
}

// blank is a surface that measures text and draws nothing.
type blank struct{ Surface }

func (blank) Fill(Rect, Colour)                          {}
func (blank) Box(Rect, float64, Colour, Colour, float64) {}
func (blank) Text(float64, float64, string, Font)        {}

// height returns how much the page needs at area's width.
func (p timePage) height(area Rect) float64 {
	s, parts := p.s, len(p.stage.parts)
	p.s = blank{s}
	end := p.draw(area)
	p.s, p.stage.parts = s, p.stage.parts[:parts]
	return end - area.Y
}

// draw fills area from its top, and returns the y at which it has ended, which may be below it.
func (p timePage) draw(area Rect) float64 {
	d := p.detail
	area.H = 1e6
	size := "prompt " + words.Count(d.PromptTokens) + " · output " + words.Plural(d.GeneratedTokens, "token")
	p.name(slide.Request(d.Req), p.write(area.cutTop(1.6*p.strong(20).Size), phrase{"Request " + d.Name, p.strong(20)}, phrase{size, p.plain(18)}))
	if p.shows(slide.Answer) {
		font := p.strong(27)
		font.Bold = false
		p.name(slide.Answer, p.paragraph(&area, d.Answer.Text, font))
	}
	area.cutTop(22 * p.zoom)
	end := area.Y
	for i := range p.breakdowns {
		column := area.cell(i, len(p.breakdowns), 1, 48*p.zoom)
		if p.compact {
			column = Rect{area.X, end + float64(i)*14*p.zoom, area.W, area.H}
		}
		end = max(end, p.drawBreakdown(column, &p.breakdowns[i]))
	}
	return end
}

// paragraph takes the lines of a text from the top of area, and returns their place.
func (t typesetter) paragraph(area *Rect, text string, font Font) Rect {
	place := Rect{area.X, area.Y, 0, 0}
	for _, line := range wrap(t.s, text, font, area.W) {
		used := t.write(area.cutTop(1.27*font.Size), phrase{line, font})
		place.W, place.H = max(place.W, used.W), place.H+used.H
	}
	return place
}

func (p timePage) drawBreakdown(area Rect, b *breakdown) float64 {
	top := area.Y
	p.write(area.cutTop(1.5*p.strong(20).Size), p.shrunk(phrase{b.title, p.strong(20)}, area.W))
	bar := area.cutTop(46 * p.zoom)
	area.cutTop(9 * p.zoom)
	total, numbers := 0.0, 0.0
	for _, s := range b.shares {
		total, numbers = total+s.size, max(numbers, p.s.Measure(s.number, p.strong(19)))
	}
	x := bar.X
	for i := range b.shares {
		s := &b.shares[i]
		width := bar.W * s.size / max(total, 1e-12)
		p.drawShare(Rect{x, bar.Y, max(width-2, 1), bar.H}, s)
		p.drawShareLine(&area, s, numbers)
		x += width
	}
	p.paragraph(&area, b.note, p.plain(17))
	p.name(b.part, Rect{area.X, top, area.W, area.Y - top})
	return area.Y
}

func (p timePage) drawShare(r Rect, s *share) {
	colour, font := p.Palette.Of(s.class), p.strong(22)
	p.s.Box(r, min(3*p.zoom, r.W/2), colour, p.Palette.Line, min(0.5, r.W/2))
	font.Colour, font.Align = colour.readable(), Centre
	if p.s.Measure(s.number, font)+font.Size/2 < r.W && font.Size < r.H {
		p.s.Text(r.centre().X, r.centre().Y, s.number, font)
	}
	p.name(s.part, r)
}

// drawShareLine takes from area the line of one share: its colour, its number in a column of that width, and its text.
func (p timePage) drawShareLine(area *Rect, s *share, numbers float64) {
	number, font := p.strong(19), p.plain(19)
	line := Rect{area.X, area.Y, area.W, 1.27 * font.Size}
	p.s.Box(Rect{line.X, line.centre().Y - 0.38*font.Size, 0.76 * font.Size, 0.76 * font.Size}, 2, p.Palette.Of(s.class), p.Palette.Line, 0.5)
	number.Align = Right
	p.s.Text(line.X+1.2*font.Size+numbers, line.centre().Y, s.number, number)
	text := *area
	text.cutLeft(1.8*font.Size + numbers)
	if p.wraps {
		line.H = max(line.H, p.paragraph(&text, s.text, font).H)
	} else {
		p.write(text.cutTop(line.H), phrase{s.text, font})
	}
	p.name(s.part, line)
	area.cutTop(line.H + 4*p.zoom)
}
