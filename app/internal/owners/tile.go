package owners

import (
	"math"

	"github.com/kvreel/kvreel/recorder/state"
)

// Rect is an area of a picture.
type Rect struct{ X, Y, W, H float64 }

func (r Rect) has(x, y float64) bool { return x >= r.X && x < r.X+r.W && y >= r.Y && y < r.Y+r.H }

// Kind says what a tile stands for.
type Kind uint8

// The kinds. Ended, Preempted and Evicted are there only while tiles glide.
const (
	Shared    Kind = iota
	Held           // the blocks that one request has to itself
	Unowned        // referenced, but by no request that runs or waits, as during a KV transfer
	Ended          // what a request that has just finished had
	Preempted      // what a request that has just been preempted had
	Cached
	Evicted // cached until a moment ago
	Empty
)

// Tile is some blocks in columns of cells, each column from the top. Free blocks start at the right, and others at the left.
type Tile struct {
	Rect
	Kind    Kind
	Req     int
	Request *state.Request // of a Held tile
	Blocks  int            // how many cells it has
	Fading  float64        // of an Ended or Preempted tile: how much of it is left, from 1 to 0

	amount, before float64 // the blocks that its area stands for, and those of the tiles before it in Layout.Held
	rows           int
	first          int     // cells of its lattice that come before its own
	start, step    float64 // the x at which its lattice starts, and from one column to the next
}

// Free reports whether the tile is on the lattice of free blocks, whose cells never move.
func (t *Tile) Free() bool { return t.Kind >= Cached }

// divide gives a tile a lattice of its own, with cells that are about square and leave few places unused.
func (t *Tile) divide() {
	n := max(t.Blocks, 1)
	square := min(max(int(math.Round(math.Sqrt(float64(n)*t.W/max(t.H, 1e-9)))), 1), n)
	rows, cols := 0, 0
	for _, tried := range []int{square, square - square/8, square + square/6} {
		if r := (n + tried - 1) / tried; rows == 0 || r*((n+r-1)/r) < rows*cols {
			rows, cols = r, (n+r-1)/r
		}
	}
	t.rows, t.start, t.step = rows, t.X, t.W/float64(cols)
}

// CellSize returns the width and height of a cell.
func (t *Tile) CellSize() (w, h float64) { return math.Abs(t.step), t.H / float64(t.rows) }

// Rows returns how many cells a full column has.
func (t *Tile) Rows() int { return t.rows }

// box returns the place of some columns and rows of the lattice, as half-open ranges.
func (t *Tile) box(col0, col1, row0, row1 int) Rect {
	w, h := t.CellSize()
	x := t.start + min(t.step*float64(col0), t.step*float64(col1))
	return Rect{x, t.Y + h*float64(row0), w * float64(col1-col0), h * float64(row1-row0)}
}

// Cell returns the place of cell i.
func (t *Tile) Cell(i int) Rect {
	col, row := (t.first+i)/t.rows, (t.first+i)%t.rows
	return t.box(col, col+1, row, row+1)
}

// Span calls visit with up to three rectangles that together cover the cells from one index up to another.
func (t *Tile) Span(from, to int, visit func(Rect)) {
	from, to = t.first+max(from, 0), t.first+min(to, t.Blocks)
	for from < to {
		col, row := from/t.rows, from%t.rows
		if whole := (to - from) / t.rows; row == 0 && whole > 0 {
			visit(t.box(col, col+whole, 0, t.rows))
			from += whole * t.rows
			continue
		}
		n := min(t.rows-row, to-from)
		visit(t.box(col, col+1, row, row+n))
		from += n
	}
}

// Spare returns the end of the last column of a tile with its own lattice, which no cell takes.
func (t *Tile) Spare() Rect {
	col, row := (t.Blocks-1)/t.rows, (t.Blocks-1)%t.rows
	return t.box(col, col+1, row+1, t.rows)
}

// Within calls visit with each run of cells that an area shows, as a half-open range. Whole columns make one run.
func (t *Tile) Within(area Rect, visit func(from, to int)) {
	left, right := max(area.X, t.X), min(area.X+area.W, t.X+t.W)
	top, bottom := max(area.Y, t.Y), min(area.Y+area.H, t.Y+t.H)
	if left >= right || top >= bottom || t.Blocks == 0 {
		return
	}
	_, h := t.CellSize()
	a, b := (left-t.start)/t.step, (right-t.start)/t.step
	col0, col1 := int(min(a, b)), int(math.Ceil(max(a, b)))
	row0, row1 := int((top-t.Y)/h), min(int(math.Ceil((bottom-t.Y)/h)), t.rows)
	run := func(from, to int) {
		if from, to := max(from-t.first, 0), min(to-t.first, t.Blocks); from < to {
			visit(from, to)
		}
	}
	if row1-row0 == t.rows {
		run(col0*t.rows, col1*t.rows)
		return
	}
	for col := col0; col < col1; col++ {
		run(col*t.rows+row0, col*t.rows+row1)
	}
}

// cellAt returns the index of the cell at a point inside the tile, or -1.
func (t *Tile) cellAt(x, y float64) int {
	row := min(int((y-t.Y)/t.H*float64(t.rows)), t.rows-1)
	if i := int((x-t.start)/t.step)*t.rows + row - t.first; i >= 0 && i < t.Blocks {
		return i
	}
	return -1
}
