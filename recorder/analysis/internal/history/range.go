package history

import (
	"math"

	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// Range is a stretch of the recording's clock, with both ends. The zero Range is the whole recording.
type Range struct{ From, To float64 }

// Whole reports whether the range stands for the whole recording.
func (r Range) Whole() bool { return r == Range{} }

// Has reports whether a time lies in the range. An unknown time lies only in the zero Range.
func (r Range) Has(t float64) bool { return r.Whole() || (r.From <= t && t <= r.To) }

// ClippedTo returns the part of the range that lies between two times, or the nearer of those.
func (r Range) ClippedTo(from, to float64) Range {
	if r.Whole() {
		return Range{from, to}
	}
	start := min(max(r.From, from), to)
	return Range{start, max(min(r.To, to), start)}
}

// Edges say where a recording begins and ends, if that is in the middle of its engine's work.
type Edges struct {
	// Attached is the time of the keyframe that the recording begins with, or -Inf. Requests may have arrived earlier.
	Attached float64
	// Cut is the range of a longer recording that this one was cut from. An end where nothing was cut off is infinite.
	Cut Range
	// Busy is the part of the cut's edges that had requests beyond them.
	Busy figure.Span
	// Beyond holds the requests that arrived before the cut's end, and reached the scheduler after it.
	Beyond []*follow.Request
}

// IsCutAtStart reports whether what came before the recording was cut off.
func (e *Edges) IsCutAtStart() bool { return !math.IsInf(e.Cut.From, 0) }

// IsCutAtEnd reports whether what came after the recording was cut off.
func (e *Edges) IsCutAtEnd() bool { return !math.IsInf(e.Cut.To, 0) }

// Clip returns the part of the range in which the recording shows anything, such as the wait of a request that arrived
// before the recording began.
func (h *History) Clip(r Range) Range { return r.ClippedTo(h.Extent()) }

// Watched returns the part of the range for which the recording shows everything. Rates are taken over this.
func (h *History) Watched(r Range) Range {
	from, to := h.Extent()
	if start := max(h.Edges.Attached, h.Edges.Cut.From); !math.IsInf(start, 0) {
		from = start
	}
	if h.Edges.IsCutAtEnd() {
		to = h.Edges.Cut.To
	}
	return r.ClippedTo(from, max(from, to))
}

// Asked returns the range that figures are given for. It is never the zero Range, and lies within a cut's edges, so that
// a whole cut has the figures of that range of its original.
func (h *History) Asked(r Range) Range {
	if r.Whole() {
		r = h.Edges.Cut
	}
	r = Range{max(r.From, h.Edges.Cut.From), min(r.To, h.Edges.Cut.To)}
	if r.Whole() {
		r.To = math.SmallestNonzeroFloat64
	}
	return r
}
