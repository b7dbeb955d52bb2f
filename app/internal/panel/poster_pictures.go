package panel

import (
	"math"
	"strings"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/listing"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
)

// This file poses the panels that are mostly a picture.

// paintedKeys returns a legend of the style sheet's as a canvas draws it.
func paintedKeys(c *Context, keys []classKey) []legend.Key {
	painted := make([]legend.Key, len(keys))
	for i, key := range keys {
		class, shape, _ := strings.Cut(key.class, " ")
		sign := legend.Square
		switch {
		case class == "queue" || shape == "line" || strings.HasSuffix(shape, "thin"):
			sign = legend.Line
		case key.class == "preempted":
			sign = legend.Wedge
		case class == "lost":
			sign = legend.Outline
		case class == "cue-mark":
			sign = legend.Disc
		}
		colour := either(sign == legend.Disc, c.Palette.Ink, c.Palette.Of(class))
		painted[i] = legend.Key{Label: key.label, Sign: sign, Colours: []uint32{uint32(colour)}}
	}
	return painted
}

func (t *timeline) pose(c *Context, into *paint.PosterPanel) {
	if last := c.Recording.State().Last; last != nil && !c.ShowsFleet() {
		into.Note = "step " + words.Count(last.Step) + " of " + words.Count(c.Recording.Index().LastStep)
	}
	if v := &c.View; v.HasRange() {
		into.Note += when(into.Note != "", " · ") + "selected: " + words.Stretch(v.From, v.To)
	}
	into.Picture, into.Keys = t.picture.Posed(&c.Context), paintedKeys(c, timelineKeys(c))
	if c.ShowsFleet() {
		into.Picture = t.run.Posed(&c.Context)
	}
}

func (p *pool) pose(c *Context, into *paint.PosterPanel) {
	st := c.Recording.State()
	if len(st.Pool.Refs) == 0 {
		write(into, listing.Paragraph(listing.Muted, "The pool was not seen."))
		return
	}
	keys, byOwner := p.picture.Legend(&c.Context)
	for _, key := range keys {
		if key.Group == legend.Counted {
			key.Label += " " + words.Count(key.Count)
		}
		into.Keys = append(into.Keys, key)
	}
	into.Note = either(byOwner, "grouped by owner", either(c.View.Order == "eviction", "in eviction order", "in block order")) +
		when(c.View.Colour != "state", ", coloured by "+c.View.Colour) + when(c.View.Zoom > 1, ", zoomed in")
	if st.InGap {
		into.Note = "Events were lost here, so this picture is out of date."
	}
	into.Picture = pane.Replica(&c.Context, &p.picture, p.picture.Area, c.slot.board.pixelRatio())
}

func (l *lanes) pose(c *Context, into *paint.PosterPanel) {
	if shown, _, _ := l.picture.Shown(); shown != nil {
		into.Note = words.Plural(shown.Requests, "request") + when(shown.Phases != nil, ", counted by phase")
		into.Picture, into.Keys = l.picture.Posed(&c.Context), paintedKeys(c, laneKeys(shown))
	}
}

// pose shows as many charts as can be read, and then the distributions.
func (p *charts) pose(c *Context, into *paint.PosterPanel) {
	const leastWidth, leastHeight, gap, noteHeight = 270, 124, 14, 16
	var pictures []pane.Posed
	for _, chart := range p.lines {
		pictures = append(pictures, chart.Posed(&c.Context))
	}
	for _, h := range p.histograms {
		pictures = append(pictures, func(s paint.Surface, area paint.Rect) { paint.Histogram(s, area, c.Palette, h.Of) })
	}
	into.Picture = func(s paint.Surface, area paint.Rect) {
		area.H -= noteHeight
		columns := max(int(area.W/leastWidth), 1)
		rows := max(min(int(area.H/leastHeight), (len(pictures)+columns-1)/columns), 1)
		width, height := math.Floor((area.W+gap)/float64(columns)), math.Floor(area.H/float64(rows))
		shown := min(len(pictures), columns*rows)
		for i, draw := range pictures[:shown] {
			draw(s, paint.Rect{X: area.X + width*float64(i%columns), Y: area.Y + height*float64(i/columns), W: width - gap, H: height - 4})
		}
		if shown < len(pictures) {
			s.Text(area.X, area.Y+area.H+noteHeight/2, "and "+words.Count(len(pictures)-shown)+" more", paint.Font{Size: 12, Colour: c.Palette.Muted})
		}
	}
}
