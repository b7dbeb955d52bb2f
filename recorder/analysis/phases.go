package analysis

import "github.com/kvreel/kvreel/recorder/analysis/internal/history"

// tooDense reports whether the rows have many requests, most of them too narrow to carry a name.
func tooDense(h *history.History, rows [][]history.Ref, q LaneQuery) bool {
	const (
		manyRequests = 300
		namePixels   = 36
	)
	if q.Width <= 0 || q.To <= q.From {
		return false
	}
	total, narrow := 0, 0
	for _, row := range rows {
		total += len(row)
		for _, id := range row {
			if r := h.Request(id); h.EndOf(r)-r.Start() < namePixels*(q.To-q.From)/float64(q.Width) {
				narrow++
			}
		}
	}
	return total > manyRequests && 2*narrow > total
}

// phasesOf returns the mean number of the rows' requests in each phase, in buckets a few pixels wide.
func phasesOf(h *history.History, rows [][]history.Ref, q LaneQuery) *Series {
	const bucketPixels = 4
	b := bucketer{history.Range(q.Range), min(max(q.Width/bucketPixels, 1), 10000)}
	var means [numPhases][]Number
	add := func(phase Phase, from, to float64) {
		if means[phase] == nil {
			means[phase] = make([]Number, b.n)
		}
		for i, last := b.of(from), b.of(to); i <= last; i++ {
			start := b.From + float64(i)*b.width()
			means[phase][i] += Number(max(min(to, start+b.width())-max(from, start), 0) / b.width())
		}
	}
	for _, row := range rows {
		for _, id := range row {
			r := h.Request(id)
			for s, end := range h.SegmentsWithin(r, max(r.Start(), b.From), min(h.EndOf(r), b.To)) {
				if end > s.Start {
					add(phaseOf(s.Cause), s.Start, end)
				}
			}
		}
	}
	series := &Series{Range: q.Range, Width: b.width(), Lines: []Line{}}
	for phase, values := range means {
		if name := Phase(phase).String(); values != nil {
			series.Lines = append(series.Lines, Line{name, chartRequests, name, UnitCount, values})
		}
	}
	return series
}
