package paint

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// drawChangePicture draws some changed settings, and each figure before and after them.
func drawChangePicture(c *staging, area Rect) {
	t, change := c.typesetter(area), c.cast.Change
	if change == nil {
		t.drawNotice(area)
		return
	}
	t.drawSettings(&area, change)
	t.drawChangeNotes(&area, change)
	c.name(slide.Figures, area)
	cols, gap := 3, 12*t.zoom
	if t.compact {
		cols, gap = 2, 4
	}
	for i := range change.Figures {
		t.drawShift(area.cell(i, cols, slide.MostFigures/cols, gap), &change.Figures[i])
	}
}

// drawSettings takes from area the lines that the settings need, and one that says what the bars are.
func (t typesetter) drawSettings(area *Rect, change *slide.Outcome) {
	size := 27.0
	if len(change.Settings) > 2 || t.compact {
		size = 20
	}
	name, values, top := t.strong(size), t.strong(size), area.Y
	name.Bold = false
	line, right := area.cutTop(1.35*name.Size), area.X
	for _, s := range change.Settings {
		phrases := []phrase{{s.Name, name}, {s.Values, values}}
		if line.X > area.X && t.widthOf(phrases...) > line.W {
			line = area.cutTop(1.35 * name.Size)
		}
		used := t.write(line, phrases...)
		right = max(right, used.right())
		line.cutLeft(used.W + 1.3*name.Size)
	}
	t.name(slide.Flags, Rect{area.X, top, right - area.X, area.Y - top})

	font := t.plain(18)
	line = area.cutTop(1.7 * font.Size)
	line.cutLeft(t.write(line, phrase{"Simulated", t.strong(18)}).W + font.Size)
	for i, label := range []string{change.Before, "after"} {
		sample := line.cutLeft(1.1 * font.Size)
		t.s.Fill(Rect{sample.X, sample.centre().Y - 0.35*font.Size, 0.7 * font.Size, 0.7 * font.Size}, t.barColour(i))
		line.cutLeft(t.write(line, phrase{label, font}).W + font.Size)
	}
	area.cutTop(4 * t.zoom)
}

// barColour returns that of a figure before, which is 0, or after.
func (t typesetter) barColour(side int) Colour {
	return [...]Colour{t.Palette.Waiting, t.Palette.Ink}[side]
}

// drawChangeNotes takes from the foot of area what qualifies the figures. The text equivalent has all of it.
func (t typesetter) drawChangeNotes(area *Rect, change *slide.Outcome) {
	const mostLines = 2
	font := t.plain(16)
	font.Colour = t.Palette.warning
	lines := wrap(t.s, change.Note+" "+change.Doubts, font, area.W)
	if len(lines) > mostLines {
		lines = append(lines[:mostLines-1], strings.Join(lines[mostLines-1:], " "))
	}
	notes := area.cutBottom(1.3 * font.Size * float64(len(lines)))
	if change.Note != "" {
		t.name(slide.Worse, notes)
	}
	for _, line := range lines {
		t.write(notes.cutTop(1.3*font.Size), phrase{line, font})
	}
	area.cutBottom(4 * t.zoom)
}

func (t typesetter) drawShift(card Rect, s *analysis.Shift) {
	p, verdict, outline := t.Palette, t.plain(19), Colour(0)
	if s.Verdict != "" {
		verdict = t.strong(19)
	}
	t.name(slide.Figure(s.Key), card)
	if s.Verdict == "worse" {
		verdict.Colour, outline = p.warning, p.warning
		t.name(slide.Worse, card)
	}
	t.s.Box(card, min(8*t.zoom, card.H/2, card.W/2), p.Panel, outline, min(1.5, card.H/2, card.W/2))
	card = card.inset(min(10*t.zoom, 0.05*card.H))
	card = card.between(6*t.zoom, 4*t.zoom)
	label := t.plain(19)
	label.Colour = p.Ink
	t.write(card.cell(0, 1, 4, 0), t.shrunk(phrase{s.Label, label}, card.W))
	change := t.shrunk(phrase{s.String(), verdict}, card.W)
	if s.Verdict != "" && t.widthOf(change) > card.W {
		change.text = s.Text + ", " + s.Verdict
	}
	t.write(card.cell(3, 1, 4, 0), change)

	sides, fonts := [2]analysis.Number{s.A, s.B}, [2]Font{t.plain(23), t.strong(23)}
	most, numbers := 1e-12, 0.0
	for i, v := range sides {
		fonts[i].Size = max(min(fonts[i].Size, card.H/4), leastType)
		numbers = max(numbers, t.s.Measure(v.Format(s.Unit), fonts[i]))
		if v.Known() {
			most = max(most, float64(v))
		}
	}
	for i, v := range sides {
		row := card.cell(1+i, 1, 4, 0)
		if v.Known() {
			bar := row.cutLeft(max(max(row.W-numbers-9*t.zoom, 0)*float64(v)/most, 1.5))
			t.s.Fill(Rect{bar.X, bar.Y + 0.14*bar.H, bar.W, 0.72 * bar.H}, t.barColour(i))
			row.cutLeft(7 * t.zoom)
		}
		t.write(row, phrase{v.Format(s.Unit), fonts[i]})
	}
}
