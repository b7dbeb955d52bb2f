package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// The size of a Poster in CSS pixels, unless its words need more height.
const (
	PosterWidth  = 1280
	PosterHeight = 720
)

const posterMargin = 16

// Poster draws a whole view on one surface, with the words that the page keeps outside its canvases.
// It is what a saved picture or clip shows.
type Poster struct {
	Title string
	Cue   *event.Cue // nil if there is no caption
	// Others is the cues whose captions must have room too, so that nothing moves during a clip.
	Others []analysis.Cue
	Cast   Cast
	// Panels is what the workbench shows. On the stage, the first one's Picture is drawn in place of the stage's own.
	Panels []PosterPanel

	// If Panels is nil, the workbench is drawn from these.
	Lanes    *analysis.Lanes // nil if not known yet
	From, To float64         // of the lanes
	FirstRow int
	Pool     Pool

	stage Stage
}

// Height returns the height at which, PosterWidth wide, the poster has all its words and still room for its picture.
// It is even, as a video's must be.
func (o *Poster) Height(s Surface, f *Frame) float64 {
	const roomForWords = 230
	ample := Rect{W: PosterWidth - 2*posterMargin, H: 1 << 24}
	taken := ample.H - o.drawWords(measuring{s}, ample, f).H
	return PosterHeight + 2*math.Ceil(max(taken-roomForWords, 0)/2)
}

// Draw paints the poster, which is laid out for about PosterWidth × Height.
func (o *Poster) Draw(s Surface, area Rect, f *Frame) {
	f = o.Cast.informing(f)
	s.Fill(area, f.Palette.Page)
	area = o.drawWords(s, area.inset(posterMargin), f)
	switch {
	case f.View.OnStage() && len(o.Panels) > 0:
		o.Panels[0].Picture(s, area)
	case f.View.OnStage():
		s.Clip(area, func() { o.stage.Draw(s, area, f, o.Cast) })
	case o.Panels == nil:
		drawPanels(s, area, f.Palette, o.ownPanels(f))
	default:
		drawPanels(s, area, f.Palette, o.Panels)
	}
}

// drawWords writes the title, the source, the recording's note and the caption, and returns the room that they leave.
func (o *Poster) drawWords(s Surface, area Rect, f *Frame) Rect {
	const sourceWidth = 260
	p, h := f.Palette, f.State.Header
	title := Font{Size: 20, Colour: p.Ink, Bold: true}
	if f.View.OnStage() {
		title.Size = 26
	}
	s.Text(area.right(), area.Y+0.65*title.Size, "kvreel · "+string(h.Source)+" · "+words.Clock(f.Time, 2), Font{Size: 14, Colour: p.Muted, Align: Right})
	area.cutTop(max(writeWhole(s, area.between(4, sourceWidth), o.Title, title), 1.3*title.Size))
	area.cutTop(writeWhole(s, area.between(4, 0), h.Note, Font{Size: 12, Colour: p.Muted}) + 8)
	height := drawCaption(measuring{s}, area, f, o.Cue)
	for i := range o.Others {
		height = max(height, drawCaption(measuring{s}, area, f, &o.Others[i].Cue))
	}
	if height > 0 {
		box := area.cutBottom(height)
		if own := drawCaption(measuring{s}, box, f, o.Cue); own > 0 {
			s.Box(box, 10, p.Panel, 0, 0)
			box.cutTop(max(box.H-own, 0) / 2)
			drawCaption(s, box, f, o.Cue)
		}
		area.cutBottom(8)
	}
	return area
}

// drawCaption writes a cue's words from the top of r, and returns the height that they take with their margins.
func drawCaption(s Surface, r Rect, f *Frame, cue *event.Cue) float64 {
	const margin = 12
	if cue == nil || cue.Title+cue.Caption == "" {
		return 0
	}
	title, body := Font{Size: 17, Colour: f.Palette.Ink, Bold: true}, Font{Size: 16, Colour: f.Palette.Ink}
	if f.View.OnStage() {
		title.Size, body.Size = 24, 21
	}
	r = r.between(1.5*margin, 1.5*margin)
	top := r.Y
	r.Y += margin
	r.Y += writeWhole(s, r, cue.Title, title)
	r.Y += writeWhole(s, r, cue.Caption, body)
	return math.Ceil(r.Y + margin - top)
}

// writeWhole writes all of a text from the top of r, and returns the height that it takes.
func writeWhole(s Surface, r Rect, text string, font Font) float64 {
	lines, height := wrapWhole(s, text, font, r.W), 1.3*font.Size
	for i, line := range lines {
		s.Text(r.X, r.Y+(float64(i)+0.5)*height, line, font)
	}
	return float64(len(lines)) * height
}

// drawLegend flows the keys over the lines that r has room for.
func drawLegend(s Surface, r Rect, p *Palette, keys []legend.Key) {
	const side, lineHeight = 12, 20
	font, at := Font{Size: 13, Colour: p.Muted}, Point{r.X, r.Y + lineHeight/2}
	for _, key := range keys {
		label := key.Label
		if key.Group == legend.Recent {
			label = "just " + label
		}
		width := side + 6 + s.Measure(label, font)
		if at.X > r.X && at.X+width > r.right() {
			at = Point{r.X, at.Y + lineHeight}
		}
		drawSample(s, Rect{at.X, at.Y - side/2, side, side}, p, key)
		s.Text(at.X+side+6, at.Y, label, font)
		at.X += width + 16
	}
}

func drawSample(s Surface, r Rect, p *Palette, key legend.Key) {
	if len(key.Colours) == 0 || key.Sign == legend.NoSign {
		return
	}
	colour := Colour(key.Colours[0])
	switch key.Sign {
	case legend.Line:
		s.Fill(Rect{r.X, r.centre().Y - r.H/8, r.W, r.H / 4}, colour)
	case legend.Disc:
		s.Box(r.inset(r.W/6), r.W/3, colour, 0, 0)
	case legend.Hash:
		s.Text(r.centre().X, r.centre().Y, "#", Font{Size: r.H, Colour: colour, Bold: true, Align: Centre})
	case legend.Outline:
		s.Box(r, 2, 0, colour, 2)
	case legend.Wedge:
		wedge(s, r, colour)
	default:
		width := r.W / float64(len(key.Colours))
		for i, step := range key.Colours {
			s.Fill(Rect{r.X + width*float64(i), r.Y, r.W - width*float64(i), r.H}, Colour(step))
		}
		s.Box(r, 0, 0, p.Line, 0.5)
	}
	switch key.Sign {
	case legend.Cross:
		cross(s, r.inset(3), colour.readable(), 1.3)
	case legend.Dot:
		s.Fill(r.inset(r.W/3), colour.readable())
	case legend.Hollow:
		s.Fill(r.inset(r.W/4), p.Empty)
	case legend.Seam:
		s.Fill(Rect{r.centre().X - 1, r.Y, 2, r.H}, p.Panel)
	}
}
