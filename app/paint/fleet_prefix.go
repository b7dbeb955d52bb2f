package paint

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/owners"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Prefix is the full blocks of a request's prompt, to be looked for in the pools of its run.
type Prefix struct {
	Name   string // of the request
	places map[int64]int
	maybe  *[1 << 16]uint8 // 1 at the low bits of each identity, which spares most blocks the map
	length int
}

// NewPrefix takes the identities of a prompt's blocks, in order.
func NewPrefix(name string, ids event.IDs) *Prefix {
	p := &Prefix{Name: name, places: make(map[int64]int, ids.Len()), maybe: new([1 << 16]uint8), length: ids.Len()}
	for i, id := range ids.All() {
		if id > 0 {
			p.places[id], p.maybe[uint16(id)] = i, 1
		}
	}
	return p
}

// Blocks returns the blocks of a pool that hold the prefix from its start, in order. It reuses found's memory.
func (p *Prefix) Blocks(pool *state.Pool, found []int32) []int32 {
	const missing = -1
	found = slices.Grow(found[:0], p.length)[:p.length]
	for i := range found {
		found[i] = missing
	}
	for from := p.skip(pool.IDs, 0); from < len(pool.IDs); from = p.skip(pool.IDs, from+8) {
		for b := from; b < min(from+8, len(pool.IDs)); b++ {
			if id := pool.IDs[b]; id > 0 && p.maybe[uint16(id)] != 0 {
				if place, has := p.places[id]; has {
					found[place] = int32(b)
				}
			}
		}
	}
	if end := slices.Index(found, missing); end >= 0 {
		return found[:end]
	}
	return found
}

// skip passes over blocks, eight at a time, for as long as none can be of the prefix. It is the hot loop of a fleet's
// frame, and is unrolled to spare the loop's test and bounds checks.
func (p *Prefix) skip(ids []int64, from int) int {
	for m := p.maybe; from+8 <= len(ids); from += 8 {
		id := (*[8]int64)(ids[from:])
		if m[uint16(id[0])]|m[uint16(id[1])]|m[uint16(id[2])]|m[uint16(id[3])]|m[uint16(id[4])]|m[uint16(id[5])]|m[uint16(id[6])]|m[uint16(id[7])] != 0 {
			break
		}
	}
	return from
}

// foundPrefix is where one engine has the selected request's prefix.
type foundPrefix struct {
	blocks int
	list   []int32
	ahead  int // cached blocks that will be evicted before any of the list

	prefix *Prefix // that was looked for, and
	in     moment  // where
}

func (p *foundPrefix) find(r *Replica, prefix *Prefix) {
	if r.Absence != "" || r.Apart {
		prefix = nil
	}
	if now := momentOf(r.Frame); prefix != p.prefix || now != p.in {
		p.list, p.prefix, p.in = p.list[:0], prefix, now
		if prefix != nil {
			p.list = prefix.Blocks(&r.Frame.State.Pool, p.list)
		}
		p.blocks, p.ahead = len(p.list), 0
		if pool := &r.Frame.State.Pool; p.blocks > 0 && pool.Refs[p.list[p.blocks-1]] <= 0 { // a prefix is evicted from its end
			p.ahead = cachedBefore(pool, p.list[p.blocks-1])
		}
	}
}

// draw marks the prefix with up to three framed squares: among the shared blocks, on the request that holds more of it,
// and in the cache at its distance from eviction. Their area is that of the blocks, but never too small to see.
func (p *foundPrefix) draw(s Surface, area Rect, l *owners.Layout, f *Frame, typeSize float64) {
	pool := &f.State.Pool
	var counts [3]int
	var last [3]int32
	for _, b := range p.list {
		refs := min(max(pool.Refs[b], 0), 2)
		counts[refs], last[refs] = counts[refs]+1, b
	}
	for refs, blocks := range counts {
		if blocks == 0 {
			continue
		}
		room := Rect(l.Shared.Rect)
		at := room.centre()
		switch refs {
		case 0:
			room = Rect(l.Cached.Rect)
			at = Point{Rect(l.Cached.Cell(p.ahead + blocks/2)).centre().X, room.centre().Y}
		case 1:
			room = Rect(l.HeldArea)
			if t, _ := l.Find(last[refs]); t != nil {
				room = Rect(t.Rect)
			}
			at = room.centre()
		}
		mark := patch(area.W*area.H*float64(blocks)/float64(pool.Capacity()), typeSize*0.6, at, room)
		mark.X, mark.Y = clamp(mark.X, area.X, area.right()-mark.W), clamp(mark.Y, area.Y, area.bottom()-mark.H)
		s.Box(mark.inset(-1.5), 1, f.Palette.Ink, f.Palette.Panel, 1.5)
	}
}

// patch returns a rectangle of some area about a point. It is a square if that fits in room, and has no side under least.
func patch(area, least float64, at Point, room Rect) Rect {
	w := max(min(max(math.Sqrt(area), area/max(room.H, 1)), room.W), least)
	h := max(min(area/w, room.H), least)
	if w <= room.W {
		at.X = clamp(at.X, room.X+w/2, room.right()-w/2)
	}
	return Rect{at.X - w/2, at.Y - h/2, w, h}
}

// cachedBefore returns how many cached blocks will be evicted before b.
func cachedBefore(pool *state.Pool, b int32) (n int) {
	for free := range pool.Free() {
		if free == b {
			break
		}
		if pool.IDs[free] != 0 {
			n++
		}
	}
	return n
}

// label says in words what the squares show, in the pool's lower right corner.
func (p *foundPrefix) label(s Surface, area Rect, r *Replica, prefix *Prefix, typeSize float64) {
	share := words.Count(p.blocks) + " of " + words.Count(prefix.length)
	texts := []string{share + " blocks", share, words.Count(p.blocks)}
	switch {
	case r.Apart:
		texts = []string{"prefix unknown here", "?"}
	case r.Sent:
		texts = slices.Insert(texts, 0, "sent here · "+texts[0], "sent here · "+share)
	case p.blocks == 0:
		return
	}
	pal := r.Frame.Palette
	font, behind := Font{Size: typeSize * 0.9, Colour: pal.Ink, Align: Right}, pal.Panel
	if r.Holder {
		font.Colour, font.Bold, behind = pal.Panel, true, pal.Ink
	}
	for _, text := range texts {
		if w, h := s.Measure(text, font)+font.Size/2, math.Round(font.Size*1.3); w <= area.W && 1.8*h <= area.H {
			s.Fill(Rect{area.right() - w, area.bottom() - h, w + 1, h + 1}, behind)
			s.Text(area.right()-font.Size/4, area.bottom()-h/2+0.5, text, font)
			return
		}
	}
}
