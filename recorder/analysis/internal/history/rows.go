package history

import (
	"math"
	"slices"
)

// RowPacker gives each request the lowest row that is free from its start. A row never changes afterwards.
type RowPacker struct {
	Rows [][]Ref // each in time order
	// freeFrom is a tree of minima over the time from which each row is free. Its leaves are its second half.
	freeFrom []float64
}

// Place puts a request in the lowest row that is free from its start, and returns that row.
func (p *RowPacker) Place(id Ref, start float64) int32 {
	row := len(p.Rows)
	if leaves := len(p.freeFrom) / 2; leaves > 0 && p.freeFrom[1] <= start {
		for row = 1; row < leaves; {
			row *= 2
			if p.freeFrom[row] > start {
				row++
			}
		}
		row -= leaves
	} else {
		p.Rows = append(p.Rows, nil)
		if row == leaves {
			p.grow()
		}
	}
	p.Rows[row] = append(p.Rows[row], id)
	p.Free(int32(row), math.Inf(1))
	return int32(row)
}

func (p *RowPacker) grow() {
	old := p.freeFrom[len(p.freeFrom)/2:]
	p.freeFrom = slices.Repeat([]float64{math.Inf(1)}, max(2, 4*len(old)))
	for row, t := range old {
		p.Free(int32(row), t)
	}
}

// Free lets a row take requests that start at that time or later.
func (p *RowPacker) Free(row int32, from float64) {
	i := len(p.freeFrom)/2 + int(row)
	for p.freeFrom[i] = from; i > 1; i /= 2 {
		p.freeFrom[i/2] = min(p.freeFrom[i], p.freeFrom[i^1])
	}
}

// Overlapping returns the requests of a row that are alive at some time from `from` to `to`.
func (h *History) Overlapping(row []Ref, from, to float64) []Ref {
	row = row[FirstWhere(len(row), func(i int) bool { return h.EndOf(h.Request(row[i])) >= from }):]
	return row[:FirstWhere(len(row), func(i int) bool { return h.Request(row[i]).Start() > to })]
}
