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
	"github.com/kvreel/kvreel/recorder/store"
)

const (
	enlargeBelow  = 0.15 // share of the pool: if less is usually in use, tiles drawn to scale would be slivers
	enlargedWidth = 0.4  // the least share of the picture that is then set aside for them
	tileAspect    = 1.4  // a box is cut into left and right if it is this much wider than high; names need width
)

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

// Usual returns about how many blocks are in use in a recording while any are: the median, rounded up to a power of √2 so
// that it seldom changes while the recording grows. It is 0 if none ever are.
func Usual(o *store.Overview) float64 {
	var counts [65]int // by the bits in a number's square
	busy := 0
	for i := range o.Samples {
		if n := int64(o.Samples[i][store.UsedBlocks]) + int64(o.Samples[i][store.SharedBlocks]); n > 0 {
			counts[bits.Len64(uint64(n)*uint64(n))]++
			busy++
		}
	}
	below := 0
	for level, n := range counts {
		below += n
		if 2*below > busy {
			return math.Exp2(float64(level) / 2)
		}
	}
	return 0
}

// Layout is one picture's tiles. Its zero value is ready for Arrange, and it reuses its memory.
type Layout struct {
	Shared                 Tile
	Held                   []Tile
	Evicted, Cached, Empty Tile
	HeldArea               Rect    // what Held covers
	Room                   Rect    // what is set aside for Shared and Held, which fill it unless they are enlarged
	Enlarged               bool    // the blocks in use are drawn larger than the free ones
	Cell                   float64 // the shorter side of a free block
	UsualCell              float64 // about the side of a block in use, at the usual load

	state   *state.State
	amounts amounts
	byReq   map[int]int // handle → index in Held, until that is sorted
	undone  []int32     // by block: what to add to its reference count to get an earlier one; all 0 between uses
	lists   lists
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
	l.Held = slices.DeleteFunc(l.Held, func(t Tile) bool { return t.amount <= 0 })
	slices.SortFunc(l.Held, func(a, b Tile) int { return cmp.Compare(a.path(), b.path()) })
	held := 0.0
	for i := range l.Held {
		l.Held[i].before = held
		held += l.Held[i].amount
	}

	capacity, shared := float64(max(pool.Capacity(), 1)), max(l.amounts.shared, 0)
	usualShare, freeShare := min(o.Usual/capacity, 1), 1.0
	l.Enlarged = usualShare > 0 && usualShare < enlargeBelow
	if l.Enlarged {
		usualShare, freeShare = enlargedWidth, 1-enlargedWidth
	}
	inUse := o.Picture
	inUse.W = max(l.placeFree(o.Picture, o.Aspect, freeShare, capacity)-inUse.X, 0)
	l.Room, l.UsualCell = inUse, l.Cell
	if l.Enlarged { // up to the usual number, a block keeps its size, so that growth shows
		l.UsualCell = math.Sqrt(enlargedWidth * o.Picture.W * o.Picture.H / o.Usual)
		inUse.W *= min((shared+held)/o.Usual, 1)
	}
	l.Shared = Tile{Kind: Shared, Rect: inUse, Blocks: pool.Shared}
	l.Shared.W *= shared / max(shared+held, 1e-9)
	l.Shared.divide()
	l.HeldArea = Rect{inUse.X + l.Shared.W, inUse.Y, max(inUse.W-l.Shared.W, 0), inUse.H}
	if len(l.Held) > 0 {
		split(l.Held, l.HeldArea, 0, o.Aspect*usualShare)
	}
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

// countUnshared is the hot loop of a frame. It is unrolled, and has no branch, because Go's WebAssembly takes a jump
// table at every turn of a loop.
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

// placeFree lays the free blocks in columns from the picture's right edge, on a lattice that would hold the whole pool in
// a share of the picture's width. It returns an x that is left of them all, and that moves smoothly with their number.
func (l *Layout) placeFree(picture Rect, aspect, share, capacity float64) float64 {
	rows := max(math.Round(math.Sqrt(capacity/(aspect*share))), 1)
	width := picture.W * share / (capacity/rows + 1) // the last column is seldom full
	l.Cell = min(width, picture.H/rows)
	sum, first := 0.0, 0
	place := func(kind Kind, amount float64) Tile {
		sum = min(sum+max(amount, 0), capacity)
		end := int(math.Round(sum))
		t := Tile{Kind: kind, Blocks: end - first, first: first, rows: int(rows), start: picture.X + picture.W, step: -width}
		left, right := t.start-width*math.Ceil(float64(end)/rows), t.start-width*math.Floor(float64(first)/rows)
		t.Rect = Rect{left, picture.Y, right - left, picture.H}
		first = end
		return t
	}
	l.Empty = place(Empty, l.amounts.empty)
	l.Evicted = place(Evicted, l.amounts.evicted)
	l.Cached = place(Cached, l.amounts.cached)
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
