package paint

import (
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
	drawLegend(s, area.cutBottom(24), p)
	if f.View.OnStage() {
		o.stage.Draw(s, area, f, o.Cast)
		return
	}
	playhead := func(axis Axis) { s.Fill(Rect{axis.X(f.Time) - 1, axis.Area.Y, 2, axis.Area.H}, p.Ink) }
	playhead(Overview(s, area.cutTop(80), f, f.Reel.Index.Start, f.Reel.Index.End, nil))
	area.cutTop(8)
	if o.Lanes != nil && f.View.Shows("requests") {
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
		Budget(s, Rect{bar.X + 380, bar.Y, bar.W - 380, bar.H}, f)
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

func drawLegend(s Surface, r Rect, p *Palette) {
	font, x := Font{Size: 14, Colour: p.Muted}, r.X
	for _, entry := range []struct {
		colour Colour
		label  string
	}{
		{p.Used, "in use, decode"}, {p.Shared, "shared"}, {p.Cached, "cached, idle"}, {p.Empty, "empty"}, {p.Prefill, "prefill"},
		{p.Waiting, "waiting"}, {p.Evicted, "evicted"}, {p.Preempted, "preempted"},
	} {
		s.Box(Rect{x, r.centre().Y - 6, 12, 12}, 3, entry.colour, 0, 0)
		s.Text(x+18, r.centre().Y, entry.label, font)
		x += s.Measure(entry.label, font) + 40
	}
}
