package pane

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/paint"
)

// thumbnailWidth is that of the stage which a thumbnail shows shrunk, in CSS pixels.
const thumbnailWidth = 860

// Thumbnail is the stage's picture of a recording of the gallery, small and still.
type Thumbnail struct {
	Base
	Name string // of the recording

	of    *model.Preview
	stage Stage
	asker library.Asker // its own, so that the answers for one card do not repaint all
}

// staged returns the context in which the stage would show the preview, or nil until that has come to its moment.
func (t *Thumbnail) staged(c *Context) *Context {
	p := c.Preview(t.Name)
	if p == nil || p.Err != nil || !p.Settled() {
		return nil
	}
	if p != t.of {
		t.of, t.stage, t.asker = p, Stage{}, library.Asker{Library: c.Library}
	}
	m := *c.Model
	m.Playback = p.Playback
	return &Context{Model: &m, Recording: p.Current(), Asker: &t.asker, Palette: c.Palette}
}

// Update implements Pane.
func (t *Thumbnail) Update(c *Context) {
	if staged := t.staged(c); staged != nil {
		t.stage.Update(staged)
	}
}

// Paint implements Pane.
func (t *Thumbnail) Paint(c *Context, s Canvas) {
	staged := t.staged(c)
	if staged == nil || !t.Changed(s, [...]any{t.of, t.asker.Answers, c.Palette}) {
		return
	}
	factor := t.Area.W / thumbnailWidth
	t.stage.Resize(thumbnailWidth, t.Area.H/factor)
	t.stage.Paint(staged, shrunk{s, factor})
}

// Hover implements Pane.
func (*Thumbnail) Hover(*Context, paint.Point) Tip { return Tip{} }

// Click implements Pane. The card around the picture is the button.
func (*Thumbnail) Click(*Context, *Gesture) {}

// shrunk is a canvas on which every length is multiplied by a factor.
type shrunk struct {
	Canvas
	factor float64
}

func (s shrunk) rect(r paint.Rect) paint.Rect {
	return paint.Rect{X: r.X * s.factor, Y: r.Y * s.factor, W: r.W * s.factor, H: r.H * s.factor}
}

func (s shrunk) Fill(r paint.Rect, c paint.Colour) { s.Canvas.Fill(s.rect(r), c) }
func (s shrunk) Clip(r paint.Rect, draw func())    { s.Canvas.Clip(s.rect(r), draw) }

func (s shrunk) Box(r paint.Rect, radius float64, fill, outline paint.Colour, width float64) {
	s.Canvas.Box(s.rect(r), radius*s.factor, fill, outline, width*s.factor)
}

func (s shrunk) Path(points []paint.Point, c paint.Colour, width float64) {
	moved := make([]paint.Point, len(points))
	for i, p := range points {
		moved[i] = paint.Point{X: p.X * s.factor, Y: p.Y * s.factor}
	}
	s.Canvas.Path(moved, c, width*s.factor)
}

func (s shrunk) Text(x, y float64, text string, font paint.Font) {
	font.Size *= s.factor
	s.Canvas.Text(x*s.factor, y*s.factor, text, font)
}

// Measure takes the size that is drawn, since small letters are wider for their height.
func (s shrunk) Measure(text string, font paint.Font) float64 {
	font.Size *= s.factor
	return s.Canvas.Measure(text, font) / s.factor
}

func (s shrunk) Image(pixels []paint.Colour, width int, r paint.Rect) {
	s.Canvas.Image(pixels, width, s.rect(r))
}
