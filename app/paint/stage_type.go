package paint

import "cmp"

// This file has the type of the pictures that are mostly words and numbers: pool, time, chart and change.

const (
	leastType    = 11  // CSS pixels
	compactBelow = 620 // the width, in CSS pixels, under which a picture has its phone layout
)

// typesetter writes text whose size follows a picture's, but never goes under leastType.
type typesetter struct {
	*staging
	compact bool
	zoom    float64 // 1 on a 720-line screen
}

func (c *staging) typesetter(area Rect) typesetter {
	if area.W < compactBelow {
		return typesetter{c, true, clamp(min(area.W/500, area.H/430), 0.55, 1)}
	}
	return typesetter{c, false, max(min(area.W/1180, area.H/400), 0.55)}
}

func (t typesetter) plain(size float64) Font {
	return Font{Size: max(size*t.zoom, leastType), Colour: t.Palette.Muted}
}

func (t typesetter) strong(size float64) Font {
	return Font{Size: max(size*t.zoom, leastType), Colour: t.Palette.Ink, Bold: true}
}

// phrase is some text in one font.
type phrase struct {
	text string
	font Font
}

// widthOf returns the width of phrases that have a space between them.
func (t typesetter) widthOf(phrases ...phrase) (width float64) {
	for i, p := range phrases {
		if i > 0 {
			width += 0.4 * p.font.Size
		}
		width += t.s.Measure(p.text, p.font)
	}
	return width
}

// shrunk returns a phrase in type that is small enough for a width, as far as it stays legible.
func (t typesetter) shrunk(p phrase, width float64) phrase {
	if full := t.widthOf(p); full > width {
		p.font.Size = max(0.98*p.font.Size*width/full, leastType)
	}
	return p
}

// write puts phrases on one baseline in r, shortens what does not fit, and returns the part of r that they take.
func (t typesetter) write(r Rect, phrases ...phrase) Rect {
	const baseline = 0.33 // below a line's middle, as a share of its size
	x := r.X
	for i, p := range phrases {
		if i > 0 {
			x += 0.4 * p.font.Size
		}
		if text := fit(t.s, p.text, p.font, max(r.right()-x+0.01, 0)); text != "" {
			t.s.Text(x, r.centre().Y+baseline*(phrases[0].font.Size-p.font.Size), text, p.font)
			x += t.s.Measure(text, p.font)
		}
	}
	return Rect{r.X, r.Y, min(x-r.X, r.W), r.H}
}

func drawNoticePicture(c *staging, area Rect) { c.typesetter(area).drawNotice(area) }

// drawNotice says, in a picture's place, why there is none, and how far the work for it has come.
func (t typesetter) drawNotice(area Rect) {
	font := t.plain(26)
	font.Align = Centre
	lines := wrap(t.s, cmp.Or(t.cast.Notice, "The analysis is on the way."), font, min(area.W, 34*font.Size))
	y := area.centre().Y - 0.7*font.Size*float64(len(lines))
	for _, line := range lines {
		t.s.Text(area.centre().X, y+0.7*font.Size, line, font)
		y += 1.4 * font.Size
	}
	if t.cast.Progress > 0 {
		bar := Rect{area.X + 0.3*area.W, y + 14*t.zoom, 0.4 * area.W, 10 * t.zoom}
		t.s.Fill(bar, t.Palette.Line)
		bar.W *= min(t.cast.Progress, 1)
		t.s.Fill(bar, t.Palette.Ink)
	}
}

// cutLeft removes a strip from the left of r and returns it.
func (r *Rect) cutLeft(w float64) Rect {
	w = min(w, r.W)
	r.X, r.W = r.X+w, r.W-w
	return Rect{r.X - w, r.Y, w, r.H}
}

// cutRight removes a strip from the right of r and returns it.
func (r *Rect) cutRight(w float64) Rect {
	w = min(w, r.W)
	r.W -= w
	return Rect{r.right(), r.Y, w, r.H}
}

// cell returns the nth of the cells, row by row, that part r into columns and rows with gaps between them.
func (r Rect) cell(n, cols, rows int, gap float64) Rect {
	w, h := (r.W+gap)/float64(cols), (r.H+gap)/float64(rows)
	return Rect{r.X + w*float64(n%cols), r.Y + h*float64(n/cols), max(w-gap, 0), max(h-gap, 0)}
}

// legibleOnly is a surface that leaves out text which is too small to read on a stage.
type legibleOnly struct{ Surface }

func (s legibleOnly) Text(x, y float64, text string, font Font) {
	if font.Size >= leastType {
		s.Surface.Text(x, y, text, font)
	}
}
