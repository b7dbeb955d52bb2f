package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/listing"
)

// PosterPanel is one of the workbench's panels in a Poster: a picture with its legend, or text.
type PosterPanel struct {
	Name        string // one of view.Panels or the fleet's "replicas", which gives its place
	Title, Note string
	Picture     func(s Surface, area Rect)
	Keys        []legend.Key
	Sections    []listing.Section
}

// drawPanels lays out the panels as the workbench does. Those that are missing leave their room to the others.
//
//	timeline         | detail
//	pool | scheduler |
//	requests | log   |
func drawPanels(s Surface, area Rect, p *Palette, panels []PosterPanel) {
	const gap, timelineHeight, detailWidth, sideWidth, upperShare = 8, 126, 330, 290, 0.62
	has := func(names ...string) bool {
		return slices.ContainsFunc(panels, func(panel PosterPanel) bool { return slices.Contains(names, panel.Name) })
	}
	places := map[string]Rect{}
	// beside gives a panel the right end of r, or all of it if nothing else is to go there, and returns the rest.
	beside := func(r Rect, name string, width float64, others ...string) Rect {
		if places[name] = r; has(name) && has(others...) {
			places[name] = Rect{r.right() - width, r.Y, width, r.H}
			r.W = max(r.W-width-gap, 0)
		}
		return r
	}
	above := func(height float64, others ...string) Rect {
		if !has(others...) {
			return area
		}
		defer area.cutTop(gap)
		return area.cutTop(math.Round(height))
	}
	area = beside(area, "detail", detailWidth, "timeline", "pool", "scheduler", "requests", "log", "replicas")
	if has("timeline") {
		places["timeline"] = above(timelineHeight, "pool", "scheduler", "requests", "log", "replicas")
	}
	if has("pool", "scheduler") {
		upper := above(upperShare*area.H, "requests", "log")
		places["pool"] = beside(upper, "scheduler", sideWidth, "pool")
	}
	places["requests"] = beside(area, "log", sideWidth, "requests")
	places["replicas"] = area
	for i := range panels {
		panels[i].draw(s, places[panels[i].Name], p)
	}
}

func (panel *PosterPanel) draw(s Surface, r Rect, p *Palette) {
	s.Box(r, 10, p.Panel, 0, 0)
	r = r.inset(6).between(6, 6)
	head := r.cutTop(24)
	title, note := Font{Size: 14, Colour: p.Ink, Bold: true}, Font{Size: 13, Colour: p.Muted}
	text := fit(s, panel.Title, title, head.W)
	s.Text(head.X, head.centre().Y-1, text, title)
	indent := s.Measure(text, title) + 10
	s.Text(head.X+indent, head.centre().Y-1, fit(s, panel.Note, note, max(head.W-indent, 0)), note)
	if len(panel.Keys) > 0 {
		lowest := &lowestText{measuring: measuring{s}}
		drawLegend(lowest, Rect{W: r.W, H: r.H}, p, panel.Keys)
		drawLegend(s, r.cutBottom(math.Ceil(lowest.y)+10), p, panel.Keys)
		r.cutBottom(3)
	}
	if panel.Picture != nil && r.W >= 8 && r.H >= 8 {
		s.Clip(r, func() { panel.Picture(s, r) })
	}
	drawSections(s, r, p, panel.Sections)
}

// ownPanels returns the panels that the view chooses, of those that a Poster can draw from its own fields.
func (o *Poster) ownPanels(f *Frame) []PosterPanel {
	p := f.Palette
	keys := func(classesAndLabels ...string) (keys []legend.Key) {
		for pair := range slices.Chunk(classesAndLabels, 2) {
			keys = append(keys, legend.Key{Label: pair[1], Colours: []uint32{uint32(p.Of(pair[0]))}})
		}
		return keys
	}
	panels := []PosterPanel{{
		Name: "timeline", Title: "Timeline", Keys: keys("cached", "cached, idle", "used", "in use", "shared", "shared", "queue", "waiting"),
		Picture: func(s Surface, area Rect) {
			Overview(s, area, f, f.Reel.Index.Start, f.Reel.Index.End, nil).DrawPlayhead(s, f)
		},
	}}
	if len(f.State.Pool.Refs) > 0 {
		poolKeys, _ := o.Pool.Preview(Rect{W: PosterWidth, H: PosterHeight / 3}, f)
		panels = append(panels, PosterPanel{Name: "pool", Title: "Block pool", Keys: poolKeys, Picture: func(s Surface, area Rect) { o.Pool.Draw(s, area, f) }})
	}
	if o.Lanes != nil {
		panels = append(panels, PosterPanel{
			Name: "requests", Title: "Lanes", Keys: keys("waiting", "waiting", "preempted", "preempted", "recompute", "recompute", "prefill", "prefill", "used", "decode"),
			Picture: func(s Surface, area Rect) {
				axis, _ := Lanes(s, area, f, o.Lanes, o.From, o.To, o.FirstRow)
				axis.DrawPlayhead(s, f)
			},
		})
	}
	return slices.DeleteFunc(panels, func(panel PosterPanel) bool { return !f.View.Shows(panel.Name) })
}

// DrawPlayhead marks the frame's time, if the axis has it. On the page an element does that.
func (a Axis) DrawPlayhead(s Surface, f *Frame) {
	if a.From <= f.Time && f.Time <= a.To && a.Area.W > 0 {
		x := snap(s, a.X(f.Time))
		s.Fill(Rect{x - 2, a.Area.Y, 4, a.Area.H}, f.Palette.Panel)
		s.Fill(Rect{x - 1, a.Area.Y, 2, a.Area.H}, f.Palette.Ink)
	}
}
