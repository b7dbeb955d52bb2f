package owners

import (
	"math"
	"math/bits"

	"github.com/kvreel/kvreel/recorder/store"
)

const (
	enlargeBelow  = 0.15 // share of the pool: if less is usually in use, tiles drawn to scale would be slivers
	enlargedWidth = 0.4  // the least share of the picture that is then set aside for them
)

// Scale is how large a layout's blocks are. It does not change with time.
type Scale struct {
	Enlarged  bool    // the blocks in use are drawn larger than the free ones
	Cell      float64 // the shorter side of a free block
	UsualCell float64 // about the side of a block in use, at the usual load

	capacity     float64
	usualShare   float64 // of the picture's width, for the blocks in use
	rows, column float64 // of the free blocks' lattice, which could hold the whole pool: its rows, and a column's width
}

// ScaleOf returns the scale of a pool with that many usable blocks.
func ScaleOf(capacity int, o Options) Scale {
	s, freeShare := Scale{capacity: float64(max(capacity, 1))}, 1.0
	s.usualShare = min(o.Usual/s.capacity, 1)
	s.Enlarged = s.usualShare > 0 && s.usualShare < enlargeBelow
	if s.Enlarged {
		s.usualShare, freeShare = enlargedWidth, 1-enlargedWidth
	}
	s.rows = max(math.Round(math.Sqrt(s.capacity/(o.Aspect*freeShare))), 1)
	s.column = o.Picture.W * freeShare / (s.capacity/s.rows + 1) // the last column is seldom full
	s.Cell = min(s.column, o.Picture.H/s.rows)
	s.UsualCell = s.Cell
	if s.Enlarged {
		s.UsualCell = math.Sqrt(enlargedWidth * o.Picture.W * o.Picture.H / o.Usual)
	}
	return s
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

// Busiest returns the most blocks that are ever in use in a recording, rounded up as Usual is.
func Busiest(o *store.Overview) float64 {
	var most uint64
	for i := range o.Samples {
		most = max(most, uint64(o.Samples[i][store.UsedBlocks])+uint64(o.Samples[i][store.SharedBlocks]))
	}
	if most == 0 {
		return 0
	}
	return math.Exp2(float64(bits.Len64(most*most)) / 2)
}
