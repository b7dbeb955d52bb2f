package viewertest

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/paint"
)

// sizes gives canvases about what they get in a window of 1366 × 650, by their class. Any other is 300 × 115.
var sizes = map[string]paint.Rect{
	"overview": {W: 846, H: 68}, "pool": {W: 606, H: 220}, "budget": {W: 297, H: 22}, "lanes": {W: 846, H: 160}, "stage": {W: 1300, H: 400},
	"replica-cards": {W: 920, H: 430},
}

// Canvas is a pane on a page. Of its picture it keeps only the text.
type Canvas struct {
	Pane   pane.Pane
	Area   paint.Rect
	Texts  []string
	Clears int // counts the times that it was painted anew

	page   *Page
	canvas *panel.Canvas
}

func classOf(c *panel.Canvas) string { return c.ID[:strings.LastIndex(c.ID, " ")] }

func (p *Page) measure() {
	shown := map[*panel.Canvas]*Canvas{}
	for _, c := range p.Board.Canvases() {
		shown[c] = p.canvases[c]
		if shown[c] != nil {
			continue
		}
		area, known := sizes[classOf(c)]
		if !known {
			area = paint.Rect{W: 300, H: 115}
		}
		shown[c] = &Canvas{Pane: c.Pane, Area: area, page: p, canvas: c}
		c.Pane.Resize(area.W, area.H)
	}
	p.canvases = shown
}

func (p *Page) paint() {
	for _, c := range p.Board.Canvases() {
		c.Use(func(context *pane.Context) { c.Pane.Paint(context, surface{p.canvases[c]}) })
	}
}

// Canvases returns those of a class, or with "" all, in the order of the page.
func (p *Page) Canvases(class string) []*Canvas {
	var found []*Canvas
	for _, c := range p.Board.Canvases() {
		if p.canvases[c] != nil && (class == "" || classOf(c) == class) {
			found = append(found, p.canvases[c])
		}
	}
	return found
}

// Canvas returns the first of a class.
func (p *Page) Canvas(class string) *Canvas {
	p.t.Helper()
	found := p.Canvases(class)
	if len(found) == 0 {
		p.t.Fatalf("the page has no canvas %q", class)
	}
	return found[0]
}

// Resize gives the canvas another size, in CSS pixels, and paints it.
func (c *Canvas) Resize(width, height float64) {
	c.Area = paint.Rect{W: width, H: height}
	c.Pane.Resize(width, height)
	c.page.paint()
}

// At returns the point at shares of the canvas's width and height.
func (c *Canvas) At(x, y float64) paint.Point { return paint.Point{X: x * c.Area.W, Y: y * c.Area.H} }

func (c *Canvas) act(f func(*pane.Context)) {
	c.canvas.Use(f)
	c.page.acted()
}

// Drag presses at the first point, moves through the others and lets go. With one point it is a click.
func (c *Canvas) Drag(shift bool, path ...paint.Point) {
	var g pane.Gesture
	g.Down(0, path[0], shift)
	c.act(func(context *pane.Context) { c.Pane.Grab(context, &g) })
	for _, at := range path[1:] {
		if g.Move(0, at) {
			c.act(func(context *pane.Context) { c.Pane.Drag(context, &g) })
		}
	}
	if !g.Dragged {
		c.act(func(context *pane.Context) { c.Pane.Click(context, &g) })
	}
}

// Pinch puts two fingers down, moves each in turn by steps to where it ends, and lifts them.
func (c *Canvas) Pinch(from, to [2]paint.Point) {
	const steps = 4
	var g pane.Gesture
	g.Down(0, from[0], false)
	c.act(func(context *pane.Context) { c.Pane.Grab(context, &g) })
	g.Down(1, from[1], false)
	for i := range 2 * steps {
		finger, share := i%2, float64(i/2+1)/steps
		a, b := from[finger], to[finger]
		if g.Move(finger, paint.Point{X: a.X + share*(b.X-a.X), Y: a.Y + share*(b.Y-a.Y)}) {
			c.act(func(context *pane.Context) { c.Pane.Drag(context, &g) })
		}
	}
}

// Click clicks at a point.
func (c *Canvas) Click(at paint.Point) { c.Drag(false, at) }

// Wheel turns the wheel.
func (c *Canvas) Wheel(w pane.Wheel) { c.act(func(context *pane.Context) { c.Pane.Wheel(context, w) }) }

// Key presses a key, after tabbing to the canvas.
func (c *Canvas) Key(name string) {
	c.page.Board.Key(name, c.canvas)
	c.page.acted()
}

// Hover moves the pointer to a point.
func (c *Canvas) Hover(at paint.Point) (tip pane.Tip) {
	c.canvas.Use(func(context *pane.Context) { tip = c.Pane.Hover(context, at) })
	c.page.Cursor = tip.Time
	return tip
}

// Lines returns the places of the playhead and the cursor.
func (c *Canvas) Lines() (playhead, cursor float64) {
	c.canvas.Use(func(context *pane.Context) { playhead, cursor = c.Pane.Lines(context) })
	return playhead, cursor
}

type surface struct{ *Canvas }

func (s surface) Clear()                                       { s.Texts, s.Clears = nil, s.Clears+1 }
func (s surface) Text(_, _ float64, text string, _ paint.Font) { s.Texts = append(s.Texts, text) }
func (surface) Measure(text string, font paint.Font) float64 {
	return 0.55 * font.Size * float64(len(text))
}
func (surface) Clip(_ paint.Rect, draw func())                               { draw() }
func (surface) Scale() float64                                               { return 1 }
func (surface) Fill(paint.Rect, paint.Colour)                                {}
func (surface) Box(paint.Rect, float64, paint.Colour, paint.Colour, float64) {}
func (surface) Path([]paint.Point, paint.Colour, float64)                    {}
func (surface) Image([]paint.Colour, int, paint.Rect)                        {}
