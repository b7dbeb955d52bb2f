package firstpicture

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/kvreel/kvreel/app/paint"
)

// svg is a pane.Canvas that writes SVG elements. It sets no style attribute, which the page's policy forbids; the style
// sheet has the font, the baseline and the joins that a browser.Canvas uses.
type svg struct{ strings.Builder }

func (s *svg) Clear()       { s.Reset() }
func (*svg) Scale() float64 { return 1 }

// number keeps a tenth of a pixel.
func number(v float64) string { return strconv.FormatFloat(math.Round(v*10)/10, 'f', -1, 64) }

func place(r paint.Rect) string {
	return fmt.Sprintf(`x="%s" y="%s" width="%s" height="%s"`, number(r.X), number(r.Y), number(max(r.W, 0)), number(max(r.H, 0)))
}

func colour(c paint.Colour) string {
	if c == 0 {
		return "none"
	}
	return c.CSS()
}

func stroke(c paint.Colour, width float64) string {
	if c == 0 {
		return ""
	}
	return fmt.Sprintf(` stroke="%s" stroke-width="%s"`, colour(c), number(width))
}

func (s *svg) Fill(r paint.Rect, c paint.Colour) {
	fmt.Fprintf(s, `<rect %s fill="%s"/>`, place(r), colour(c))
}

func (s *svg) Box(r paint.Rect, radius float64, fill, outline paint.Colour, width float64) {
	r = paint.Rect{X: r.X + width/2, Y: r.Y + width/2, W: r.W - width, H: r.H - width}
	radius = max(min(radius, r.W/2, r.H/2), 0) // as a canvas does, where SVG would draw part of an ellipse
	fmt.Fprintf(s, `<rect %s rx="%s" fill="%s"%s/>`, place(r), number(radius), colour(fill), stroke(outline, width))
}

func (s *svg) Path(points []paint.Point, c paint.Colour, width float64) {
	pairs := make([]string, len(points))
	for i, p := range points {
		pairs[i] = number(p.X) + "," + number(p.Y)
	}
	fill, outline := c, paint.Colour(0)
	if width > 0 {
		fill, outline = 0, c
	}
	fmt.Fprintf(s, `<polyline points="%s" fill="%s"%s/>`, strings.Join(pairs, " "), colour(fill), stroke(outline, width))
}

func (s *svg) Text(x, y float64, text string, font paint.Font) {
	more := [...]string{paint.Left: "", paint.Centre: ` text-anchor="middle"`, paint.Right: ` text-anchor="end"`}[font.Align]
	if font.Bold {
		more += ` font-weight="650"`
	}
	fmt.Fprintf(s, `<text x="%s" y="%s" font-size="%s" fill="%s"%s>%s</text>`,
		number(x), number(y+font.Size*0.05), number(math.Round(font.Size*2)/2), colour(font.Colour), more, html.EscapeString(text))
}

// Measure estimates from the widths of Inter, the widest of the usual fonts, since the visitor's is not known.
func (*svg) Measure(text string, font paint.Font) float64 {
	var ems float64
	for _, r := range text {
		switch {
		case strings.ContainsRune(" ijlI.,:;'’!·", r):
			ems += 0.26
		case strings.ContainsRune("frt()-", r):
			ems += 0.37
		case strings.ContainsRune("mwMW…", r):
			ems += 0.87
		case unicode.IsUpper(r):
			ems += 0.68
		case unicode.IsDigit(r):
			ems += 0.62
		default:
			ems += 0.575
		}
	}
	if font.Bold {
		ems *= 1.04
	}
	return ems * font.Size
}

// Image draws a rectangle for each pixel, which suits only the small pool of the tour's opening.
func (s *svg) Image(pixels []paint.Colour, width int, r paint.Rect) {
	for i, c := range pixels {
		w, h := r.W/float64(width), r.H/float64(len(pixels)/width)
		s.Fill(paint.Rect{X: r.X + float64(i%width)*w, Y: r.Y + float64(i/width)*h, W: w, H: h}, c)
	}
}

// Clip uses a nested svg element, which hides what overflows it and needs no id.
func (s *svg) Clip(r paint.Rect, draw func()) {
	fmt.Fprintf(s, `<svg %s viewBox="%s %s %s %s">`, place(r), number(r.X), number(r.Y), number(max(r.W, 0)), number(max(r.H, 0)))
	draw()
	s.WriteString("</svg>")
}
