package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Share is the time that one request lost to one cause.
type Share struct {
	Seconds float64
	Longest history.Segment // its longest stretch
	Others  []history.Ref   // the requests responsible, most first
}

// SharesOf splits a stretch of a request's life by cause.
func SharesOf(h *history.History, id history.Ref, from, to float64) (shares [history.NumCauses]Share) {
	var longest [history.NumCauses]float64
	var blame [history.NumCauses]map[history.Ref]float64
	for s, end := range Stretches(h, h.Request(id), from, to) {
		c, length := s.Cause, end-s.Start
		if c == history.Queued {
			c = history.Unknown
		}
		shares[c].Seconds += length
		if length > longest[c] {
			longest[c], shares[c].Longest = length, s
		}
		nextInLine := s.Other == id && (c == history.MambaState || c == history.EncoderBudget)
		if s.Other != 0 && length > 0 && !nextInLine {
			if blame[c] == nil {
				blame[c] = map[history.Ref]float64{}
			}
			blame[c][s.Other] += length
		}
	}
	for _, c := range []history.Cause{history.NoSeat, history.NoBlocks} {
		if start := shares[c].Longest.Start; shares[c].Seconds > 0 {
			blame[c] = holders(h, start, start+longest[c], c == history.NoBlocks)
		}
	}
	for c, weights := range blame {
		shares[c].Others = slices.SortedFunc(maps.Keys(weights), func(x, y history.Ref) int {
			return cmp.Or(cmp.Compare(weights[y], weights[x]), cmp.Compare(x, y))
		})
	}
	return shares
}

// holders weighs the requests that were running at `from`: by their length, or else by how long they stayed.
func holders(h *history.History, from, to float64, byLength bool) map[history.Ref]float64 {
	weights := map[history.Ref]float64{}
	for _, row := range h.Rows.Rows {
		for _, id := range h.Overlapping(row, from, from) {
			r := h.Request(id)
			for s := range h.SegmentsWithin(r, from, from) {
				running := s.Cause == history.Prefill || s.Cause == history.Decode || s.Cause == history.Recompute || s.Cause.SkipsRunning()
				switch {
				case !running || r.End <= from:
				case byLength:
					weights[id] = float64(r.PromptLen) + float64(r.Generated)
				default:
					weights[id] = min(to, h.EndOf(r)) - from
				}
			}
		}
	}
	return weights
}
