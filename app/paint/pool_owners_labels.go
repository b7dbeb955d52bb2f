package paint

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
)

// drawHeadings names the parts of the picture that are in sight. A heading may overhang its part, and is shortened
// where it would meet another.
func (d *ownerPainting) drawHeadings() {
	l, strip, pool := &d.layout, d.headings, &d.State.Pool
	if strip.H == 0 {
		return
	}
	font, space := Font{Size: d.fontSize, Colour: d.Palette.Muted}, d.fontSize
	left, right := strip.X, strip.right()
	heading := func(part owners.Rect, blocks int, align Align, reserved float64, texts ...string) {
		i := slices.IndexFunc(texts, func(text string) bool { return d.s.Measure(text, font) <= right-left-reserved })
		if blocks == 0 || part.X >= strip.right() || part.X+part.W <= strip.X || i < 0 {
			return
		}
		width := d.s.Measure(texts[i], font)
		x := clamp(part.X, left, right-width)
		if align == Left {
			left = x + width + space
		} else {
			x = clamp(max(part.X+part.W-width, part.X), left+reserved, right-width)
			right = x - space
		}
		d.s.Text(x, strip.Y+0.7*d.fontSize, texts[i], font)
	}
	heading(l.Shared.Rect, pool.Shared, Left, 0, "shared")
	heading(l.Empty.Rect, pool.Empty, Right, 0, "empty")

	running, suffix := len(d.State.Running), ""
	if l.Enlarged {
		suffix = " (enlarged)"
	}
	held := []string{"held by " + words.Plural(running, "running request") + suffix, words.Count(running) + " running" + suffix}
	cached := []string{"cached, evicted from the right", "cached, oldest →", "cached"}
	if !knowsEvictionOrder(d.Frame) {
		cached = []string{"cached, eviction order unknown", "cached, order unknown", "cached"}
	}
	if running == 0 && pool.Used == 0 { // the room that is kept for them would be an unexplained hole
		held = []string{"no request is running", "none running"}
	}
	reserved := 0.0
	if pool.Used > 0 && l.HeldArea.X+l.HeldArea.W > strip.X {
		reserved = d.s.Measure(held[1], font) + space + 1
	}
	heading(l.Cached.Rect, pool.Cached, Right, reserved, cached...)
	heading(l.HeldArea, max(pool.Used, int(l.HeldArea.W)), Left, 0, held...)
}

// drawNames names each request whose tile has room, and says what it is doing unless that is decode.
func (d *ownerPainting) drawNames() {
	font, ground := Font{Size: d.fontSize, Bold: true}, d.Palette.Panel.alpha(0.8)
	if d.heldCell >= numbersFrom { // a number must not show through a name
		ground = d.Palette.Panel
	}
	for i := range d.layout.Held {
		t := &d.layout.Held[i]
		r := Rect(t.Rect).within(d.lens.area)
		if t.Request == nil || t.Req == d.View.Req || r.H < 1.5*font.Size || r.W < 2*font.Size {
			continue
		}
		name := Name(t.Request)
		if d.labelWidth(name) > r.W-d.gap {
			continue
		}
		d.drawLabel(Point{r.X, r.Y}, name, t.Req, ground, d.Palette.Ink)
		if phase := d.phaseOf(t); phase != "decode" && r.H >= 3*font.Size && d.labelWidth(phase) <= r.W-d.gap {
			d.drawLabel(Point{r.X, r.Y + d.labelHeight() - 1}, phase, t.Req, ground, d.Palette.Ink)
		}
	}
}

func (d *ownerPainting) labelHeight() float64 { return snap(d.s, 1.3*d.fontSize) + 1 }

func (d *ownerPainting) labelWidth(text string) float64 {
	return d.s.Measure(text, Font{Size: d.fontSize, Bold: true}) + 0.4*d.fontSize
}

func (d *ownerPainting) drawLabel(at Point, text string, req int, ground, ink Colour) {
	r := Rect{snap(d.s, at.X), snap(d.s, at.Y), snap(d.s, d.labelWidth(text)), d.labelHeight()}
	d.s.Fill(r, ground)
	d.s.Text(r.X+0.2*d.fontSize, r.centre().Y, text, Font{Size: d.fontSize, Colour: ink, Bold: true})
	d.labels = append(d.labels, Target{r, req, view.None, text})
}

// drawSelection outlines what the selected request holds, shares or has left in the cache, and rings the selected block.
func (d *ownerPainting) drawSelection(left []event.BlockState) {
	pool := &d.State.Pool
	if r := d.State.Request(d.View.Req); r != nil {
		blocks := slices.Concat(r.Tables...)
		shared := slices.DeleteFunc(blocks, func(b int32) bool { return pool.Refs[b] < 2 })
		place, found := d.outlineBlocks(&d.layout.Shared, shared)
		if t := d.tileOf(r.Req); t != nil {
			place, found = Rect(t.Rect), true
			d.outline([]owners.Rect{t.Rect})
		}
		if found {
			d.nameSelection(place, Name(r))
		}
	} else if d.View.Req != 0 {
		var cached []int32
		for _, b := range left {
			if int(b.Block) < len(pool.IDs) && pool.IDs[b.Block] == b.ID && pool.Refs[b.Block] == 0 {
				cached = append(cached, b.Block)
			}
		}
		if place, found := d.outlineBlocks(&d.layout.Cached, cached); found {
			d.nameSelection(place, "left by "+d.nameOf(d.View.Req))
		}
	} else if d.Prefix != nil {
		d.outlinePrefix()
	}
	if cell, ok := d.cellOf(d.View.Block); ok {
		ringBlock(d.s, cell, d.Palette)
	}
}

// outlineBlocks outlines some blocks of a tile, and returns the place of the last of them.
func (d *ownerPainting) outlineBlocks(t *owners.Tile, blocks []int32) (last Rect, found bool) {
	if len(blocks) == 0 {
		return Rect{}, false
	}
	if n := len(d.State.Pool.Refs); len(d.marked) != n {
		d.marked = make([]bool, n)
	}
	for _, b := range blocks {
		d.marked[b] = true
	}
	var parts []owners.Rect
	eachRun(d.layout.Blocks(t), func(b int32) bool { return d.marked[b] }, func(from, to int) {
		t.Span(from, to, func(r owners.Rect) { parts = append(parts, r) })
	})
	for _, b := range blocks {
		d.marked[b] = false
	}
	if len(parts) == 0 {
		return Rect{}, false
	}
	d.outline(parts)
	return Rect(parts[len(parts)-1]), true
}

// outlinePrefix frames the blocks of Prefix: among the shared ones, in the tile of one request, and in the cache.
func (d *ownerPainting) outlinePrefix() {
	var byRefs [3][]int32
	for _, b := range d.selectedBlocks() {
		refs := min(max(d.State.Pool.Refs[b], 0), 2)
		byRefs[refs] = append(byRefs[refs], b)
	}
	var last Rect
	for _, blocks := range slices.Backward(byRefs[:]) {
		if len(blocks) == 0 {
			continue
		}
		if t, _ := d.layout.Find(blocks[0]); t != nil {
			place, _ := d.outlineBlocks(t, blocks)
			last = cmp.Or(place, last)
		}
	}
	if last != (Rect{}) {
		d.nameSelection(last, d.Prefix.Name+"’s prefix")
	}
}

// outline frames each part, however small it is.
func (d *ownerPainting) outline(parts []owners.Rect) {
	const smallest = 3 // pixels
	for _, halo := range []bool{true, false} {
		for _, part := range parts {
			part.W, part.H = max(part.W, smallest), max(part.H, smallest)
			r, ok := d.shown(part)
			if ok && halo {
				d.s.Box(r.inset(-1), 0, 0, d.Palette.Page, min(4, r.W, r.H))
			} else if ok {
				d.s.Box(r, 0, 0, d.scheme.selected, min(2, r.W/2, r.H/2))
			}
		}
	}
}

// nameSelection puts a name in a place's corner, or beside it if it would hide the place.
func (d *ownerPainting) nameSelection(place Rect, name string) {
	area := d.lens.area
	if place.X >= area.right() || place.right() < area.X || place.Y >= area.bottom() || place.bottom() < area.Y {
		return
	}
	place = place.within(area)
	at, width := Point{place.X, place.Y}, d.labelWidth(name)
	if width > place.W || 2*d.labelHeight() > place.H {
		at.X = place.right() + 3
		if at.X+width > area.right() {
			at.X = max(place.X-width-1, area.X)
		}
	}
	at.Y = min(at.Y, area.bottom()-d.labelHeight())
	d.drawLabel(at, name, d.View.Req, d.scheme.selected, d.Palette.Page)
}
