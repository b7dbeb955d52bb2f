// Package paint draws the viewer's pictures on a Surface. It has no browser code, and keeps no state but buffers:
// a picture is a function of its Frame.
package paint

import (
	"math"
	"strings"
)

// Surface is a canvas, measured in CSS pixels.
type Surface interface {
	Fill(r Rect, c Colour)
	// Box draws a rounded rectangle, with its outline inside r. A zero colour is not drawn.
	Box(r Rect, radius float64, fill, outline Colour, width float64)
	// Path fills the polygon through the points, or if width is positive draws a line through them.
	Path(points []Point, c Colour, width float64)
	// Text draws one line, with its middle at y.
	Text(x, y float64, text string, font Font)
	Measure(text string, font Font) float64
	// Image stretches width × len(pixels)/width pixels over r.
	Image(pixels []Colour, width int, r Rect)
	Clip(r Rect, draw func())
	// Scale returns the device pixels in one CSS pixel.
	Scale() float64
}

// Font says how to draw text.
type Font struct {
	Size   float64
	Colour Colour
	Bold   bool
	Align  Align
}

// Align says which point of a text its x gives.
type Align uint8

// The alignments.
const (
	Left Align = iota
	Centre
	Right
)

// Point is a place on a surface.
type Point struct{ X, Y float64 }

// Rect is an area of a surface.
type Rect struct{ X, Y, W, H float64 }

// Has reports whether p is inside.
func (r Rect) Has(p Point) bool {
	return p.X >= r.X && p.X < r.right() && p.Y >= r.Y && p.Y < r.bottom()
}

func (r Rect) right() float64  { return r.X + r.W }
func (r Rect) bottom() float64 { return r.Y + r.H }
func (r Rect) centre() Point   { return Point{r.X + r.W/2, r.Y + r.H/2} }

// inset moves each edge inwards. Like the cuts below, it stops at a size of zero, so that no layout has to check.
func (r Rect) inset(d float64) Rect {
	dx, dy := min(d, r.W/2), min(d, r.H/2)
	return Rect{r.X + dx, r.Y + dy, r.W - 2*dx, r.H - 2*dy}
}

// within returns the part of r that is inside another, which may be empty.
func (r Rect) within(other Rect) Rect {
	x, y := max(r.X, other.X), max(r.Y, other.Y)
	return Rect{x, y, max(min(r.right(), other.right())-x, 0), max(min(r.bottom(), other.bottom())-y, 0)}
}

// cutTop removes a strip from the top of r and returns it.
func (r *Rect) cutTop(h float64) Rect {
	h = min(h, r.H)
	r.Y, r.H = r.Y+h, r.H-h
	return Rect{r.X, r.Y - h, r.W, h}
}

// cutBottom removes a strip from the bottom of r and returns it.
func (r *Rect) cutBottom(h float64) Rect {
	h = min(h, r.H)
	r.H -= h
	return Rect{r.X, r.bottom(), r.W, h}
}

// Target is what a place in a picture stands for.
type Target struct {
	Rect
	Req   int
	Block int // view.None if it is no block
	Label string
}

// Targets lists the places of a picture that can be pointed at, topmost last.
type Targets []Target

// At returns the target at p, or nil.
func (ts Targets) At(p Point) *Target {
	for i := len(ts) - 1; i >= 0; i-- {
		if ts[i].Has(p) {
			return &ts[i]
		}
	}
	return nil
}

// link draws the first share of an S-curve that leaves a and reaches b vertically, and returns where it ends.
func link(s Surface, a, b Point, share float64, c Colour, width float64) Point {
	const pieces = 20
	points := make([]Point, pieces+1)
	for i := range points {
		t := share * float64(i) / pieces
		points[i] = Point{mix(a.X, b.X, t*t*(3-2*t)), mix(a.Y, b.Y, t*(1.5-t*(1.5-t)))}
	}
	s.Path(points, c, width)
	return points[pieces]
}

func cross(s Surface, r Rect, c Colour, width float64) {
	s.Path([]Point{{r.X, r.Y}, {r.right(), r.bottom()}}, c, width)
	s.Path([]Point{{r.right(), r.Y}, {r.X, r.bottom()}}, c, width)
}

// wedge draws the mark of a preemption: a triangle that points down.
func wedge(s Surface, r Rect, c Colour) {
	s.Path([]Point{{r.X, r.Y}, {r.right(), r.Y}, {r.centre().X, r.bottom()}}, c, 0)
}

// fit shortens text until it is no wider than width.
func fit(s Surface, text string, font Font, width float64) string {
	full := s.Measure(text, font)
	if full <= width {
		return text
	}
	runes := []rune(text)
	for n := int(float64(len(runes)) * width / full); n > 1; n-- {
		if short := string(runes[:n]) + "…"; s.Measure(short, font) <= width {
			return short
		}
	}
	return ""
}

// fitName drops the middle of a name, since the names of replicas tend to differ only at their ends.
func fitName(s Surface, name string, font Font, width float64) string {
	full := s.Measure(name, font)
	if full <= width {
		return name
	}
	runes := []rune(name)
	for n := int(float64(len(runes)) * width / full); n > 1; n-- {
		if short := string(runes[:n/3]) + "…" + string(runes[len(runes)-(n-n/3):]); s.Measure(short, font) <= width {
			return short
		}
	}
	return ""
}

// wrap breaks text into lines no wider than width. A word that is wider is taken for a name.
func wrap(s Surface, text string, font Font, width float64) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if n := len(lines); n > 0 && s.Measure(lines[n-1]+" "+word, font) <= width {
			lines[n-1] += " " + word
		} else {
			lines = append(lines, fitName(s, word, font, width))
		}
	}
	return lines
}

// snap returns the nearest edge of a device pixel.
func snap(s Surface, v float64) float64 { return math.Round(v*s.Scale()) / s.Scale() }

func mix(a, b, t float64) float64     { return a + (b-a)*t }
func clamp(v, lo, hi float64) float64 { return max(lo, min(v, hi)) }
func ceilDiv(a, b int) int            { return (a + b - 1) / b }

// tickStep returns a round interval that parts span into at most about n pieces.
func tickStep(span, n float64) float64 {
	raw := span / max(n, 1)
	step := math.Pow10(int(math.Floor(math.Log10(raw))))
	for _, factor := range []float64{1, 2, 5} {
		if step*factor >= raw {
			return step * factor
		}
	}
	return step * 10
}
