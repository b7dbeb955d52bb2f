// Package owners lays out the block pool by who holds its blocks. From the left: the shared blocks, a tile for each
// request, the cached blocks with the next to be evicted at the right, and the empty ones. Area stands for blocks.
//
// The layout holds steady while a recording plays, although it remembers nothing from one picture to the next:
//   - A request's place among the others follows from its handle alone, so no two ever change sides (see split).
//   - Free blocks lie on a lattice that never moves.
//   - Blocks that have just changed hands are counted partly where they were, so that tiles glide (see glide).
package owners

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/recorder/state"
)

const tileAspect = 1.4 // a box is cut into left and right if it is this much wider than high; names need width

// Options is what a layout depends on, besides the state.
type Options struct {
	Picture Rect    // where the whole pool goes; when zoomed in, most of it is out of sight
	Aspect  float64 // the width of Picture over its height, free of the rounding that zooming brings
	Usual   float64 // the recording's Usual
	// Marks are the recent changes, oldest first, and Pending says how much of one is yet to show, from 1 to 0.
	// Without marks the tiles are exact.
	Marks   []player.Mark
	Pending func(*player.Mark) float64
}

// Layout is one picture's tiles. Its zero value is ready for Arrange, and it reuses its memory.
type Layout struct {
	Shared                 Tile
	Held                   []Tile
	Evicted, Cached, Empty Tile
	HeldArea               Rect // what Held covers
	Room                   Rect // what is set aside for Shared and Held, which fill it unless they are enlarged
	Scale

	state   *state.State
	amounts amounts
	byReq   map[int]int // handle → index in Held, until that is sorted
	undone  []int32     // by block: what to add to its reference count to get an earlier one; all 0 between uses
	lists   lists

	places   []place
	unsorted []Tile
}

// amounts are numbers of blocks. They have fractions while blocks glide.
type amounts struct{ shared, evicted, cached, empty float64 }

// Arrange lays out a state.
func (l *Layout) Arrange(s *state.State, o Options) {
	pool := &s.Pool
	l.state = s
	l.lists.forget()
	l.amounts = amounts{shared: float64(pool.Shared), cached: float64(pool.Cached), empty: float64(pool.Empty)}
	l.countHeld()
	l.glide(o.Marks, o.Pending)
	l.sortHeld()
	held := 0.0
	for i := range l.Held {
		l.Held[i].before = held
		held += l.Held[i].amount
	}

	l.Scale = ScaleOf(pool.Capacity(), o)
	inUse, shared := o.Picture, max(l.amounts.shared, 0)
	inUse.W = max(l.placeFree(o.Picture)-inUse.X, 0)
	l.Room = inUse
	if l.Enlarged { // up to the usual number, a block keeps its size, so that growth shows
		inUse.W *= min((shared+held)/o.Usual, 1)
	}
	l.Shared = Tile{Kind: Shared, Rect: inUse, Blocks: pool.Shared}
	l.Shared.W *= shared / max(shared+held, 1e-9)
	l.Shared.divide()
	l.HeldArea = Rect{inUse.X + l.Shared.W, inUse.Y, max(inUse.W-l.Shared.W, 0), inUse.H}
	if len(l.Held) > 0 {
		split(l.Held, l.HeldArea, 0, o.Aspect*l.usualShare)
	}
}

// sortHeld drops the empty tiles and puts the rest in the order of their paths. It sorts the paths alone, which is
// several times faster than moving tiles.
func (l *Layout) sortHeld() {
	l.places = l.places[:0]
	for i := range l.Held {
		if t := &l.Held[i]; t.amount > 0 {
			l.places = append(l.places, place{t.path(), i})
		}
	}
	slices.SortFunc(l.places, func(a, b place) int { return cmp.Compare(a.path, b.path) })
	l.Held, l.unsorted = l.unsorted[:0], l.Held
	for _, p := range l.places {
		l.Held = append(l.Held, l.unsorted[p.index])
	}
}

type place struct {
	path  uint64
	index int
}

// countHeld makes a tile for each request that has blocks of its own, and one for the references that none has.
func (l *Layout) countHeld() {
	pool := &l.state.Pool
	l.Held = l.Held[:0]
	unowned := pool.Used
	for _, list := range [][]*state.Request{l.state.Running, l.state.Waiting} {
		for _, r := range list {
			own, entries := 0, 0
			for _, table := range r.Tables {
				own += countUnshared(table, pool.Refs)
				entries += len(table)
			}
			if entries > 0 {
				l.Held = append(l.Held, Tile{Kind: Held, Req: r.Req, Request: r, Blocks: own, amount: float64(own)})
				unowned -= own
			}
		}
	}
	if unowned > 0 {
		l.Held = append(l.Held, Tile{Kind: Unowned, Blocks: unowned, amount: float64(unowned)})
	}
}

// countUnshared is the hot loop of a frame. It is unrolled, and has no branch that could be mispredicted.
func countUnshared(table, refs []int32) int {
	isOne := func(b int32) uint64 { return (uint64(uint32(refs[b]^1)) - 1) >> 63 }
	var n uint64
	for ; len(table) >= 8; table = table[8:] {
		b := (*[8]int32)(table)
		n += isOne(b[0]) + isOne(b[1]) + isOne(b[2]) + isOne(b[3]) + isOne(b[4]) + isOne(b[5]) + isOne(b[6]) + isOne(b[7])
	}
	for _, b := range table {
		n += isOne(b)
	}
	return int(n)
}

// placeFree lays the free blocks in columns from the picture's right edge. It returns an x that is left of them all, and
// that moves smoothly with their number.
func (l *Layout) placeFree(picture Rect) float64 {
	rows, width, capacity := l.rows, l.column, l.capacity
	sum, first := 0.0, 0
	next := func(kind Kind, amount float64) Tile {
		sum = min(sum+max(amount, 0), capacity)
		end := int(math.Round(sum))
		t := Tile{Kind: kind, Blocks: end - first, first: first, rows: int(rows), start: picture.X + picture.W, step: -width}
		left, right := t.start-width*math.Ceil(float64(end)/rows), t.start-width*math.Floor(float64(first)/rows)
		t.Rect = Rect{left, picture.Y, right - left, picture.H}
		first = end
		return t
	}
	l.Empty = next(Empty, l.amounts.empty)
	l.Evicted = next(Evicted, l.amounts.evicted)
	l.Cached = next(Cached, l.amounts.cached)
	return picture.X + picture.W - width*(sum/rows+1)
}

// path returns the tile's way down the tree of cuts, from the highest bit: its handle's bits, lowest first.
func (t *Tile) path() uint64 { return bits.Reverse64(uint64(t.Req)) }

// split shares a box among tiles, which are sorted by path and agree in its first depth bits. The next bit says on which
// side of the cut a tile goes. Requests that run together have nearly consecutive handles, so the sides stay about equal,
// and one that ends leaves its room to its neighbour. The direction of a cut follows the aspect that the box would have
// at the usual load if all cuts were even, since following its present shape would turn tiles over.
func split(tiles []Tile, box Rect, depth int, aspect float64) {
	if len(tiles) == 1 {
		tiles[0].Rect = box
		tiles[0].divide()
		return
	}
	n := sort.Search(len(tiles), func(i int) bool { return tiles[i].path()<<depth>>63 == 1 })
	share, last := 1.0, &tiles[len(tiles)-1]
	if n < len(tiles) {
		share = (tiles[n].before - tiles[0].before) / max(last.before+last.amount-tiles[0].before, 1e-9)
	}
	one, other := box, box
	if aspect > tileAspect {
		one.W, aspect = box.W*share, aspect/2
		other.X, other.W = box.X+one.W, box.W-one.W
	} else {
		one.H, aspect = box.H*share, aspect*2
		other.Y, other.H = box.Y+one.H, box.H-one.H
	}
	if n > 0 {
		split(tiles[:n], one, depth+1, aspect)
	}
	if n < len(tiles) {
		split(tiles[n:], other, depth+1, aspect)
	}
}

// Tiles yields every tile.
func (l *Layout) Tiles(yield func(*Tile) bool) {
	for _, t := range []*Tile{&l.Shared, &l.Cached, &l.Evicted, &l.Empty} {
		if !yield(t) {
			return
		}
	}
	for i := range l.Held {
		if !yield(&l.Held[i]) {
			return
		}
	}
}

// At returns the tile at a point, or nil, and the index of its cell there, or -1.
func (l *Layout) At(x, y float64) (*Tile, int) {
	for t := range l.Tiles {
		if !t.has(x, y) {
			continue
		}
		if i := t.cellAt(x, y); i >= 0 || !t.Free() { // free tiles share their ragged columns
			return t, i
		}
	}
	return nil, -1
}
