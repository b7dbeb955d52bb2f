package paint

import (
	"math"
	"sort"
	"strings"
)

// Magnify returns a surface that stands for a canvas of some size and pixel ratio, and draws on s, as large as fits in
// the middle of box. A picture laid out on it has what it would have on that canvas, in the same places.
func Magnify(s Surface, box, canvas Rect, pixelRatio float64) Surface {
	factor := min(box.W/canvas.W, box.H/canvas.H)
	// Uneven cells show as stripes, so give up a little room for whole pixels.
	if whole := math.Floor(factor*s.Scale()/pixelRatio) * pixelRatio / s.Scale(); whole > 0.86*factor {
		factor = whole
	}
	origin := Point{snap(s, box.centre().X-factor*canvas.W/2), snap(s, box.centre().Y-factor*canvas.H/2)}
	return magnified{s, origin, factor, pixelRatio}
}

// magnified is a surface on which everything comes out larger by a factor, and moved.
type magnified struct {
	on            Surface
	origin        Point
	factor, ratio float64
}

func (m magnified) point(p Point) Point {
	return Point{m.origin.X + m.factor*p.X, m.origin.Y + m.factor*p.Y}
}

func (m magnified) rect(r Rect) Rect {
	corner := m.point(Point{r.X, r.Y})
	return Rect{corner.X, corner.Y, m.factor * r.W, m.factor * r.H}
}

func (m magnified) Scale() float64                         { return m.ratio }
func (m magnified) Fill(r Rect, c Colour)                  { m.on.Fill(m.rect(r), c) }
func (m magnified) Clip(r Rect, draw func())               { m.on.Clip(m.rect(r), draw) }
func (m magnified) Image(px []Colour, width int, r Rect)   { m.on.Image(px, width, m.rect(r)) }
func (m magnified) Measure(text string, font Font) float64 { return m.on.Measure(text, font) }

func (m magnified) Box(r Rect, radius float64, fill, outline Colour, width float64) {
	m.on.Box(m.rect(r), m.factor*radius, fill, outline, m.factor*width)
}

func (m magnified) Path(points []Point, c Colour, width float64) {
	moved := make([]Point, len(points))
	for i, p := range points {
		moved[i] = m.point(p)
	}
	m.on.Path(moved, c, m.factor*width)
}

func (m magnified) Text(x, y float64, text string, font Font) {
	at := m.point(Point{x, y})
	font.Size = math.Floor(2*m.factor*font.Size) / 2 // a canvas would round it, and the text might outgrow its place
	m.on.Text(at.X, at.Y, text, font)
}

// measuring is a surface that draws nothing, for finding out how much room something takes.
type measuring struct{ Surface }

func (measuring) Fill(Rect, Colour)                          {}
func (measuring) Box(Rect, float64, Colour, Colour, float64) {}
func (measuring) Path([]Point, Colour, float64)              {}
func (measuring) Text(float64, float64, string, Font)        {}

// lowestText is a measuring surface that notes the middle of the lowest text.
type lowestText struct {
	measuring
	y float64
}

func (l *lowestText) Text(_, y float64, _ string, _ Font) { l.y = max(l.y, y) }

// wrapWhole breaks text into lines no wider than width. Unlike wrap it loses nothing: it also breaks a word that is too
// long, as an address or a Chinese sentence may be.
func wrapWhole(s Surface, text string, font Font, width float64) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if n := len(lines); n > 0 && s.Measure(lines[n-1]+" "+word, font) <= width {
			lines[n-1] += " " + word
			continue
		}
		for rest := []rune(word); len(rest) > 0; {
			most := min(len(rest), int(max(width, 1))) // no character is narrower than a pixel
			n := most
			if s.Measure(string(rest[:most]), font) > width {
				n = max(sort.Search(most, func(n int) bool { return s.Measure(string(rest[:n+1]), font) > width }), 1)
			}
			lines, rest = append(lines, string(rest[:n])), rest[n:]
		}
	}
	return lines
}
