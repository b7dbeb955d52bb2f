package paint

import (
	"github.com/kvreel/kvreel/app/words"
)

// figure is a number among words, which a cue can spotlight or hide as a part.
type figure struct {
	part, alias          string // the alias is the part's name in the picture Pool
	before, value, after string
	briefer              []string // stand in turn for before, or else for after, where room is short
	hidden               bool     // besides by its own part
}

func countOf(part string, n int, after string) figure {
	return figure{part: part, value: words.Count(n), after: after}
}

// pluralOf is countOf for a noun that takes an s.
func pluralOf(part string, n int, noun string) figure {
	if n != 1 {
		noun += "s"
	}
	return countOf(part, n, noun)
}

func (f figure) or(briefer ...string) figure {
	f.briefer = briefer
	return f
}

func (f figure) unless(hidden bool) figure {
	f.hidden = f.hidden || hidden
	return f
}

// write lays the figure out from x, and draws it if asked to. It returns where it ends.
func (f figure) write(c *staging, x, y, size float64, brevity int, draw bool) float64 {
	texts := [...]string{f.before, f.value, f.after}
	if n := min(brevity, len(f.briefer)); n > 0 && f.before != "" {
		texts[0] = f.briefer[n-1]
	} else if n > 0 {
		texts[2] = f.briefer[n-1]
	}
	space := 0.27 * size
	for i, text := range texts {
		if text == "" {
			continue
		}
		font := Font{Size: size, Colour: c.Palette.Muted}
		if i == 1 {
			font.Colour, font.Bold = c.Palette.Ink, true
		}
		if draw {
			c.s.Text(x, y, text, font)
		}
		x += c.s.Measure(text, font) + space
	}
	return x - space
}

// drawFigures spreads figures over one line. A hidden one keeps its place. To fit, the type shrinks and the words are
// shortened, but no number is ever left out.
func (c *staging) drawFigures(r Rect, size float64, figures ...figure) {
	const mostBrief = 3
	gaps := 0.6 * float64(len(figures)-1) // in units of the size
	width := func(size float64, brevity int) (sum float64) {
		for _, f := range figures {
			sum += f.write(c, 0, 0, size, brevity, false)
		}
		return sum + gaps*size
	}
	size = c.font(size, 0).Size
	brevity := 0
	for brevity < mostBrief && width(max(0.85*size, c.leastFont), brevity) > r.W {
		brevity++
	}
	for size > 4 && width(size, brevity) > r.W {
		size = smaller(size, c.leastFont)
	}
	spare := clamp((r.W-width(size, brevity))/float64(len(figures)), 0, 0.7*size)
	x := r.X
	for _, f := range figures {
		shown := !f.hidden && (f.part == "" || c.shows(f.part)) && (f.alias == "" || c.shows(f.alias))
		end := f.write(c, x, r.centre().Y, size, brevity, shown)
		for _, part := range []string{f.part, f.alias} {
			if shown && part != "" {
				c.name(part, Rect{x, r.centre().Y - 0.5*size, end - x, size})
			}
		}
		x = end + 0.6*size + spare
	}
}

// smaller returns the next size of type to try. It does not step over the least that is legible.
func smaller(size, least float64) float64 {
	if size > least {
		return max(size*0.95, least)
	}
	return size * 0.95
}

// lineHeight returns the height of a line of type of that size.
func (c *staging) lineHeight(size float64) float64 {
	if c.narrow {
		return 1.22 * c.font(size, 0).Size
	}
	return 1.35 * c.font(size, 0).Size
}

// drawFirstFit writes in r the first wording that fits, or the last one shortened, and returns its width.
func (c *staging) drawFirstFit(r Rect, font Font, wordings ...string) float64 {
	const rounding = 0.01
	text := ""
	for _, text = range wordings {
		if c.s.Measure(text, font) <= r.W+rounding {
			break
		}
	}
	if text = fit(c.s, text, font, r.W+rounding); text == "" {
		return 0
	}
	c.s.Text(r.X+r.W*float64(font.Align)/2, r.centre().Y, text, font)
	return c.s.Measure(text, font)
}

// drawTitle writes a part's name at the left of r, and removes that much from r.
func (c *staging) drawTitle(r *Rect, size float64, wordings ...string) {
	font := c.font(size, c.Palette.Ink)
	font.Bold = true
	r.cutLeft(c.drawFirstFit(*r, font, wordings...) + 0.55*font.Size)
}

// pad is inset, by different lengths across and down.
func (r Rect) pad(dx, dy float64) Rect {
	dx, dy = min(dx, r.W/2), min(dy, r.H/2)
	return Rect{r.X + dx, r.Y + dy, r.W - 2*dx, r.H - 2*dy}
}

// joined returns the smallest rectangle around both. The zero Rect adds nothing.
func (r Rect) joined(other Rect) Rect {
	if r == (Rect{}) {
		return other
	}
	x, y := min(r.X, other.X), min(r.Y, other.Y)
	return Rect{x, y, max(r.right(), other.right()) - x, max(r.bottom(), other.bottom()) - y}
}

func (r Rect) overlaps(other Rect) bool {
	common := r.within(other)
	return common.W > 0 && common.H > 0
}

// dashedBox outlines something that is not there yet.
func dashedBox(s Surface, r Rect, colour Colour, width float64) {
	r = r.inset(width / 2)
	corners := []Point{{r.X, r.Y}, {r.right(), r.Y}, {r.right(), r.bottom()}, {r.X, r.bottom()}, {r.X, r.Y}}
	for i, from := range corners[:4] {
		to, length := corners[i+1], [2]float64{r.W, r.H}[i%2]
		dashes := int(clamp(length/(5*width), 1, 40))
		at := func(share float64) Point {
			share = clamp(share/float64(dashes), 0, 1)
			return Point{mix(from.X, to.X, share), mix(from.Y, to.Y, share)}
		}
		for n := range dashes + 1 {
			s.Path([]Point{at(float64(n) - 0.3), at(float64(n) + 0.3)}, colour, width)
		}
	}
}
