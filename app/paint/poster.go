package paint

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Poster draws a whole view on one surface, with the words that the page keeps outside its canvases.
// It is what a saved picture or clip shows.
type Poster struct {
	Title    string
	Cue      *event.Cue // nil if there is no caption
	Cast     Cast
	Lanes    *analysis.Lanes // nil if not known yet
	From, To float64         // of the lanes
	FirstRow int
	Pool     Pool

	stage Stage
}

// Draw paints the poster, which is laid out for about 1280 × 720.
func (o *Poster) Draw(s Surface, area Rect, f *Frame) {
	f = o.Cast.informing(f)
	p, h := f.Palette, f.State.Header
	s.Fill(area, p.Page)
	area = area.inset(24)
	head := area.cutTop(40)
	title, small := Font{Size: 26, Colour: p.Ink, Bold: true}, Font{Size: 14, Colour: p.Muted, Align: Right}
	s.Text(head.X, head.Y+14, fit(s, o.Title, title, head.W*0.6), title)
	s.Text(head.right(), head.Y+14, "kvreel · "+string(h.Source)+" · "+words.Clock(f.Time, 1), small)
	if small.Align, small.Size = Left, 12; h.Note != "" {
		s.Text(area.X, area.bottom()+10, fit(s, h.Note, small, area.W), small)
	}
	if o.Cue != nil {
		o.drawCaption(s, area.cutBottom(104), p)
		area.cutBottom(10)
	}
	if f.View.OnStage() {
		o.stage.Draw(s, area, f, o.Cast)
		return
	}
	keys := area.cutBottom(40)
	area.cutBottom(6)
	o.drawWorkbench(s, area, f)
	drawLegend(s, keys, p, posterKeys(f, o.Pool.Legend()))
}

func (o *Poster) drawWorkbench(s Surface, area Rect, f *Frame) {
	p, h := f.Palette, f.State.Header
	playhead := func(axis Axis) {
		if axis.From <= f.Time && f.Time <= axis.To {
			s.Fill(Rect{axis.X(f.Time) - 1, axis.Area.Y, 2, axis.Area.H}, p.Ink)
		}
	}
	playhead(Overview(s, area.cutTop(80), f, f.Reel.Index.Start, f.Reel.Index.End, nil))
	area.cutTop(8)
	if o.Lanes != nil && f.View.Shows("requests") && area.H >= 120 {
		height := area.H * 0.3
		if h.Settings.NumBlocks == 0 {
			height = area.H
		}
		axis, _ := Lanes(s, area.cutBottom(height), f, o.Lanes, o.From, o.To, o.FirstRow)
		playhead(axis)
		area.cutBottom(10)
	}
	if h.Settings.NumBlocks > 0 {
		bar := area.cutBottom(22)
		text := words.Plural(StepTokens(CurrentStep(f.State)), "token") + " in this step, " +
			words.Count(len(f.State.Running)) + " running, " + words.Count(len(f.State.Waiting)) + " waiting"
		s.Text(bar.X, bar.centre().Y, text, Font{Size: 14, Colour: p.Ink})
		Budget(s, Rect{bar.X + 380, bar.Y, max(bar.W-380, 0), bar.H}, f)
		area.cutBottom(10)
		o.Pool.Draw(s, area, f)
	}
}

func (o *Poster) drawCaption(s Surface, r Rect, p *Palette) {
	s.Box(r, 12, p.Panel, 0, 0)
	r = r.inset(14)
	title, body := Font{Size: 22, Colour: p.Ink, Bold: true}, Font{Size: 19, Colour: p.Ink}
	s.Text(r.X+6, r.Y+10, fit(s, o.Cue.Title, title, r.W), title)
	lines := wrap(s, o.Cue.Caption, body, r.W-12)
	for i, line := range lines[:min(len(lines), 2)] {
		s.Text(r.X+6, r.Y+40+24*float64(i), line, body)
	}
}

// posterKeys returns the legend of everything in a poster: the pool's, if that is drawn, and what the rest adds.
func posterKeys(f *Frame, pool []legend.Key) []legend.Key {
	p, c := f.Palette, scheme{keys: slices.Clone(pool)}
	c.add(legend.Key{Label: "in use", Count: f.State.Pool.Used}, p.Used)
	c.add(legend.Key{Label: "shared", Count: f.State.Pool.Shared}, p.Shared)
	c.add(legend.Key{Label: "cached, idle", Count: f.State.Pool.Cached}, p.Cached)
	for _, phase := range []string{"prefill", "recompute", "waiting"} {
		c.add(detail(phase, legend.Square), p.phase(phase))
	}
	c.add(legend.Key{Group: legend.Recent, Label: "preempted"}, p.Preempted)
	var keys []legend.Key
	for _, key := range c.keys {
		same := func(other legend.Key) bool {
			return other.Label == key.Label && len(other.Colours) > 0 && other.Colours[0] == key.Colours[0]
		}
		if len(key.Colours) > 0 && !slices.ContainsFunc(keys, same) {
			keys = append(keys, key)
		}
	}
	slices.SortStableFunc(keys, func(a, b legend.Key) int { return int(a.Group) - int(b.Group) })
	return keys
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
	colour := Colour(key.Colours[0])
	switch key.Sign {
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
