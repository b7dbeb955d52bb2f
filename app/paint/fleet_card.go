package paint

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// replicaCards is one picture of a run being drawn.
type replicaCards struct {
	*FleetFrame
	s       Surface
	size    float64 // of type, in a card that has room
	slowest float64 // the top of every TTFT line, in seconds
}

// draw paints a card. From the top: name and hit rate, pool, requests, queue, TTFT. A small one leaves out the last two.
func (d *replicaCards) draw(card Rect, engine int, pool *smallPool) {
	r, size := &d.Replicas[engine], clamp(min(card.W/12, card.H/7.5), cmp.Or(d.LeastType, d.size*0.8), d.size)
	inner := card.inset(math.Round(clamp(min(card.W, card.H)/22, 3, size*0.8)))
	pool.prefix.find(r, d.Prefix)
	d.drawBox(card, r)
	d.drawHeading(inner.cutTop(math.Round(size*1.55)), r, size)
	line := math.Round(size * 1.45)
	var queue, ttft, load Rect
	switch {
	case d.NoTTFT:
		queue = inner.cutBottom(min(inner.H/12, size*0.7))
	case inner.H > 9*size:
		ttft, queue = inner.cutBottom(clamp(inner.H/6, line, 4*size)), inner.cutBottom(size)
	case inner.H > 6*size:
		ttft, queue = inner.cutBottom(line), inner.cutBottom(size/2)
	}
	if inner.H > 2*size {
		load = inner.cutBottom(line)
	}
	if ttft.H > 0 {
		d.drawTTFT(ttft, r, size)
	}
	if r.Absence != "" {
		d.drawAbsence(inner, r.Absence, size)
		return
	}
	if d.DrawPool != nil {
		d.DrawPool(inner, engine, pool.prefix.list, size)
	} else {
		pool.draw(d.s, inner, r.Frame, size)
	}
	if d.Prefix != nil {
		pool.prefix.label(d.s, inner, r, d.Prefix, size)
	}
	if load.H > 0 {
		d.drawLoad(load, r, size)
	}
	d.drawQueue(queue, len(r.Frame.State.Waiting))
}

func (d *replicaCards) drawBox(card Rect, r *Replica) {
	p := d.Palette
	fill, outline, width := p.Panel.towards(p.Ink, 0.035), Colour(0), 0.0
	switch {
	case r.Focused:
		outline, width = p.Used, 2.5
	case r.Sent:
		outline, width = p.Ink, 1.5
	case r.Holder:
		outline, width = p.Muted, 1.5
	}
	d.s.Box(card, min(card.W/16, 7), fill, outline, width)
}

// drawAbsence leaves the pool's place bare, since an empty pool would be a claim.
func (d *replicaCards) drawAbsence(area Rect, why string, size float64) {
	font, height := Font{Size: size, Colour: d.Palette.Muted, Align: Centre}, size*1.25
	d.s.Box(area, 0, 0, d.Palette.Line, 1)
	lines := wrap(d.s, why, font, area.W-6)
	lines = lines[:min(len(lines), max(int(area.H/height), 1))]
	for i, line := range lines {
		d.s.Text(area.centre().X, area.centre().Y+height*(float64(i)-float64(len(lines)-1)/2), line, font)
	}
}

// drawHeading gives the name the room first, since a card is no use without it.
func (d *replicaCards) drawHeading(area Rect, r *Replica, size float64) {
	name, hit := Font{Size: size, Colour: d.Palette.Ink, Bold: true}, Font{Size: size, Colour: d.Palette.Muted, Align: Right}
	y, room, title := area.Y+size*0.6, area.W, r.Name
	if area.W < d.s.Measure("replica 00", name)+d.s.Measure(" 00.0%", hit) { // then the number must do
		title = strings.TrimPrefix(title, "replica ")
	}
	if r.HitRate.Known() {
		rate := r.HitRate.Format(analysis.UnitShare)
		for _, text := range []string{"hit " + rate, rate} {
			if left := area.W - d.s.Measure(text, hit) - size/2; left >= min(d.s.Measure(title, name), 8*size) {
				d.s.Text(area.right(), y, text, hit)
				room = left
				break
			}
		}
	}
	d.s.Text(area.X, y, fitName(d.s, title, name, room), name)
}

func (d *replicaCards) drawLoad(area Rect, r *Replica, size float64) {
	st := r.Frame.State
	font := Font{Size: size, Colour: d.Palette.Muted}
	if len(st.Waiting) > len(st.Running) {
		font.Colour, font.Bold = d.Palette.Ink, true
	}
	running, waiting := words.Count(len(st.Running)), words.Count(len(st.Waiting))
	text := running + " running, " + waiting + " waiting"
	if d.s.Measure("000 running, 00 waiting", font) > area.W { // by the widest that is usual, so that the form holds while playing
		text = running + " run, " + waiting + " wait"
	}
	d.s.Text(area.X, area.Y+size*0.85, fit(d.s, text, font, area.W), font)
}

// drawQueue draws a mark for each waiting request, for as many as fit.
func (d *replicaCards) drawQueue(area Rect, waiting int) {
	step := snap(d.s, max(area.H*0.6, 4))
	for i := 0; i < waiting && float64(i+1)*step <= area.W+2 && area.H > 0; i++ {
		d.s.Fill(Rect{area.X + float64(i)*step, snap(d.s, area.Y), step - 2, snap(d.s, area.H*0.75)}, d.Palette.Waiting)
	}
}

// drawTTFT draws a line on the scale that all cards share, with a tick at the playhead.
func (d *replicaCards) drawTTFT(area Rect, r *Replica, size float64) {
	const hotLabel = "TTFT, hot"
	p := d.Palette
	font, label := Font{Size: size * 0.85, Colour: p.Muted}, "TTFT"
	if r.Hot {
		font.Colour, font.Bold, label = p.warning, true, hotLabel
	}
	d.s.Text(area.X, area.bottom()-font.Size/2, label, font)
	if slices.ContainsFunc(d.Replicas, func(r Replica) bool { return r.Hot }) { // so that a moment has one place in every card
		label = hotLabel
	}
	area = area.between(d.s.Measure(label, Font{Size: font.Size, Bold: true})+size/2, 0).inset(1)
	axis := Axis{area, d.TTFTs.From, d.TTFTs.To}
	if len(r.TTFT) == 0 || area.W < size || axis.To <= axis.From {
		return
	}
	if axis.From <= d.Time && d.Time <= axis.To {
		d.s.Fill(Rect{snap(d.s, axis.X(d.Time)), area.Y, 1, area.H}, p.Line)
	}
	var points []Point
	draw := func() {
		if len(points) == 1 {
			d.s.Fill(Rect{points[0].X - size/10, points[0].Y - size/10, size / 5, size / 5}, font.Colour)
		} else if len(points) > 1 {
			d.s.Path(points, font.Colour, size/10)
		}
		points = points[:0]
	}
	for i, seconds := range r.TTFT {
		if !seconds.Known() { // no request arrived then, or the engine was gone
			draw()
			continue
		}
		x := area.X + area.W*(float64(i)+0.5)/float64(len(r.TTFT))
		points = append(points, Point{x, area.bottom() - area.H*float64(seconds)/max(d.slowest, 1e-9)})
	}
	draw()
}
