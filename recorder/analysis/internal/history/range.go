package history

// Range is a stretch of the recording's clock, with both ends. The zero Range is the whole recording.
type Range struct{ From, To float64 }

// Whole reports whether the range stands for the whole recording.
func (r Range) Whole() bool { return r == Range{} }

func (r Range) Has(t float64) bool { return r.Whole() || (r.From <= t && t <= r.To) }

// Clip returns the part of the range that the recording covers.
func (h *History) Clip(r Range) Range {
	from, to := h.Extent()
	if r.Whole() {
		return Range{from, to}
	}
	return Range{min(max(r.From, from), to), max(min(r.To, to), min(max(r.From, from), to))}
}
