package query

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// LongestGaps returns the longest times between two of r's outputs, at most limit of them, longest first.
func LongestGaps(h *history.History, r *history.Request, limit int) []history.Range {
	const noise = 1e-7 // seconds; rounding must not decide among equal steps
	var longest []history.Range
	previous := math.NaN()
	for t := range h.OutputTimes(r) {
		at := history.FirstWhere(len(longest), func(i int) bool { return t-previous > longest[i].To-longest[i].From+noise })
		// Where the recording lost sight of the request, there may have been outputs in between.
		if t > previous && at < limit && (!r.LostTokens || SpentBy(h, r, previous, t).ByCause[history.Unknown] == 0) {
			longest = slices.Insert(longest, at, history.Range{From: previous, To: t})
			longest = longest[:min(len(longest), limit)]
		}
		previous = t
	}
	return longest
}

// LongestStep returns the index of the longest step that ended within a gap between tokens, or -1.
func LongestStep(h *history.History, gap history.Range) int32 {
	index, longest := int32(-1), 0.0
	for i := h.StepAt(gap.To); i >= 0 && !(h.Steps.At(i).End <= gap.From); i-- {
		if busy := h.Busy(i); h.Steps.At(i).End <= gap.To && busy > longest {
			index, longest = i, busy
		}
	}
	return index
}
