package paint

import (
	"math"

	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/recorder/state"
)

// smallPool draws one engine's pool on its card, grouped by owner as in its workbench. It is always to scale, so that
// cards can be compared, and it makes few calls, since a run has many.
type smallPool struct {
	layout owners.Layout
	prefix foundPrefix

	arrangedAt moment
	arrangedIn Rect
}

// moment tells an engine's states apart. Most frames come between two of its steps, and need not go through its pool again.
type moment struct {
	state            *state.State
	time             float64
	steps            int
	blocks           state.Counts
	running, waiting int
}

func momentOf(f *Frame) moment {
	st := f.State
	return moment{st, st.Time, f.Nth(), st.Pool.Counts, len(st.Running), len(st.Waiting)}
}

func (p *smallPool) draw(s Surface, area Rect, f *Frame, typeSize float64) {
	pal, l, capacity := f.Palette, &p.layout, f.State.Pool.Capacity()
	if capacity <= 0 || area.W < 4 || area.H < 2 {
		return
	}
	if now := momentOf(f); now != p.arrangedAt || area != p.arrangedIn {
		l.Arrange(f.State, owners.Options{Picture: owners.Rect(area), Aspect: area.W / area.H, Usual: float64(capacity) / 2})
		p.arrangedAt, p.arrangedIn = now, area
	}
	fill := func(r owners.Rect, gap float64, colour Colour) {
		in := Rect(r).within(area)
		left, top := snap(s, in.X), snap(s, in.Y)
		s.Fill(Rect{left, top, snap(s, in.right()) - left - gap, snap(s, in.bottom()) - top - gap}, colour)
	}
	l.Empty.Span(0, l.Empty.Blocks, func(r owners.Rect) { fill(r, 0, pal.Empty) })
	const shades = 4 // from the next block to be evicted to the last
	for i := range shades {
		colour := pal.Cached.towards(pal.Empty, 0.4*float64(shades-1-i)/(shades-1))
		l.Cached.Span(i*l.Cached.Blocks/shades, (i+1)*l.Cached.Blocks/shades, func(r owners.Rect) { fill(r, 0, colour) })
	}
	if l.Cell >= gapsFrom {
		p.drawLattice(s, area, pal)
	}
	fill(l.Shared.Rect, 0, pal.Shared)
	p.drawHeld(f, fill)
	p.prefix.draw(s, area, l, f, typeSize)
}

// drawHeld parts the requests' tiles only while those are large enough to tell apart.
func (p *smallPool) drawHeld(f *Frame, fill func(owners.Rect, float64, Colour)) {
	const smallestTile = 100 // square pixels
	l, pal := &p.layout, f.Palette
	if len(l.Held) == 0 {
		return
	}
	parted, gap := l.HeldArea.W*l.HeldArea.H >= smallestTile*float64(len(l.Held)), 0.0
	if parted {
		gap = 1
		fill(l.HeldArea, 0, pal.Used.towards(pal.Panel, 0.6))
	} else {
		fill(l.HeldArea, 0, pal.Used)
	}
	for i := range l.Held {
		t := &l.Held[i]
		switch r := t.Request; {
		case r != nil && r.Running && r.Generated == 0:
			fill(t.Rect, gap, pal.Prefill)
		case parted:
			fill(t.Rect, gap, pal.Used)
		}
	}
}

// drawLattice parts the free blocks of a small pool.
func (p *smallPool) drawLattice(s Surface, area Rect, pal *Palette) {
	w, h := p.layout.Cached.CellSize()
	left, colour := max(p.layout.Room.X+p.layout.Room.W, area.X), pal.Panel.alpha(0.45)
	for x := area.right() - w; x > left; x -= w {
		s.Fill(Rect{snap(s, x), area.Y, 1, area.H}, colour)
	}
	for y := area.Y + h; y < area.bottom()-1; y += h {
		s.Fill(Rect{left, snap(s, y), math.Ceil(area.right() - left), 1}, colour)
	}
}
