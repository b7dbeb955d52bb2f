package paint

import (
	"cmp"
	"math"

	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// FleetFrame is all that a picture of a run's engines depends on.
type FleetFrame struct {
	Replicas []Replica
	Palette  *Palette
	Prefix   *Prefix // of the selected request; nil for none
	// TTFTs is the time that the replicas' TTFT lines cover, and Time the playhead.
	TTFTs    analysis.Range
	Time     float64
	TypeSize float64 // 0 for the workbench's
	// LeastType, if set, is how far the type of a small card may shrink from TypeSize.
	LeastType float64
	NoTTFT    bool // the lines are left out, which leaves the pools more room
	// DrawPool, if set, draws an engine's pool in place of the usual picture. prefix has its blocks of the Prefix.
	DrawPool func(area Rect, engine int, prefix []int32, typeSize float64)
}

// Slowest returns the seconds at the top of every TTFT line.
func (f *FleetFrame) Slowest() (slowest float64) {
	for i := range f.Replicas {
		for _, seconds := range f.Replicas[i].TTFT {
			if seconds.Known() {
				slowest = max(slowest, float64(seconds))
			}
		}
	}
	return slowest
}

// Replica is one engine of a run at the playhead.
type Replica struct {
	Name    string
	Frame   *Frame // of the file that records it then
	Absence string // why its state is not known then; "" if it is
	HitRate analysis.Number
	TTFT    []analysis.Number // seconds, in buckets of equal width
	Hot     bool              // a finding says that it gets too much of the load
	Sent    bool              // the selected request went to it
	Holder  bool              // it had more of that request's prompt when the request was admitted
	Apart   bool              // its cache cannot be searched for that request's prefix
	Focused bool              // by the keyboard
}

// Fleet draws a card for each engine of a run, and answers for its latest picture.
type Fleet struct {
	cards   []Rect
	columns int
	pools   []smallPool // by engine
}

// Draw paints the cards in a grid that fills area.
func (p *Fleet) Draw(s Surface, area Rect, f *FleetFrame) {
	size := cmp.Or(f.TypeSize, 12)
	p.layOut(s, area, len(f.Replicas), size)
	if len(p.pools) != len(f.Replicas) {
		p.pools = make([]smallPool, len(f.Replicas))
	}
	cards := replicaCards{FleetFrame: f, s: s, size: size, slowest: f.Slowest()}
	for i, card := range p.cards {
		cards.draw(card, i, &p.pools[i])
	}
}

// layOut chooses the number of columns that gives the largest cards of a pleasing shape.
func (p *Fleet) layOut(s Surface, area Rect, n int, size float64) {
	const aspect = 1.25 // text needs width more than the pool needs height
	best := -1.0
	for columns := 1; columns <= n; columns++ {
		w, h := area.W/float64(columns), area.H/float64(ceilDiv(n, columns))
		if side := min(w/aspect, h) * math.Sqrt(float64(n)/float64(columns*ceilDiv(n, columns))); side > best {
			best, p.columns = side, columns
		}
	}
	p.cards = p.cards[:0]
	for i := range n {
		gap := clamp(best/20, 2, size*2/3)
		w, h := (area.W+gap)/float64(p.columns), (area.H+gap)/float64(ceilDiv(n, p.columns))
		x, y := area.X+w*float64(i%p.columns), area.Y+h*float64(i/p.columns)
		p.cards = append(p.cards, Rect{snap(s, x), snap(s, y), max(snap(s, w-gap), 0), max(snap(s, h-gap), 0)})
	}
}

// At returns the place of the engine whose card is at a point, or -1.
func (p *Fleet) At(point Point) int {
	for i, card := range p.cards {
		if card.Has(point) {
			return i
		}
	}
	return -1
}

// Card returns where an engine was drawn.
func (p *Fleet) Card(engine int) Rect { return p.cards[engine] }

// Neighbour returns the engine some columns and rows from another, or that one at the grid's edge.
func (p *Fleet) Neighbour(engine, columns, rows int) int {
	if to := engine + columns + rows*p.columns; to >= 0 && to < len(p.cards) {
		return to
	}
	return engine
}

// PrefixBlocks returns how many blocks of the Prefix an engine had in the latest picture.
func (p *Fleet) PrefixBlocks(engine int) int { return p.pools[engine].prefix.blocks }

// FleetLegend lists the colours of the cards. prefix names the selected request, or is "".
func FleetLegend(p *Palette, prefix string) []legend.Key {
	var c scheme
	c.add(detail("shared", legend.Square), p.Shared)
	c.add(detail("in use", legend.Square), p.Used)
	c.add(detail("prefill", legend.Square), p.Prefill)
	c.add(detail("cached", legend.Square), p.Cached)
	c.add(detail("empty", legend.Square), p.Empty)
	c.add(detail("waiting", legend.Square), p.Waiting)
	if prefix != "" {
		c.add(detail(prefix+"’s prefix", legend.Square), p.Ink)
	}
	return c.keys
}
