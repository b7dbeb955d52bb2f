package query

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Stretches is like History.SegmentsWithin, with time in the queue replaced by the stalls of that time.
func Stretches(h *history.History, r *history.Request, from, to float64) iter.Seq2[history.Segment, float64] {
	return func(yield func(history.Segment, float64) bool) {
		for s, end := range h.SegmentsWithin(r, from, to) {
			if s.Cause != history.Queued {
				if !yield(s, end) {
					return
				}
				continue
			}
			for i, at := h.StallAt(s.Start), s.Start; at < end; i++ {
				piece, until := history.Segment{Start: at, Cause: history.Queued}, end
				if i >= 0 && (h.Stalls.At(i).Cause != history.Unknown || h.Stalls.At(i).Word != 0) {
					st := h.Stalls.At(i)
					piece = history.Segment{Start: at, Other: st.Other, Word: st.Word, Cause: st.Cause}
				}
				if i+1 < h.Stalls.Len {
					until = min(end, h.Stalls.At(i+1).Start)
				}
				at = until
				if !yield(piece, until) {
					return
				}
			}
		}
	}
}

// Spent is seconds by cause.
type Spent struct {
	ByCause [history.NumCauses]float64
	Long    float64 // the part of TokenBudget that went to one long prompt
}

// SpentBy returns the seconds that SharesOf does, without walking every stall of a long wait.
func SpentBy(h *history.History, r *history.Request, from, to float64) Spent {
	var sum Spent
	for s, end := range h.SegmentsWithin(r, from, to) {
		if s.Cause != history.Queued {
			sum.ByCause[s.Cause] += end - s.Start
			if s.Cause == history.TokenBudget && s.Other != 0 && h.Request(s.Other).PromptLen > int32(h.Header.Settings.MaxNumBatchedTokens) {
				sum.Long += end - s.Start
			}
			continue
		}
		early, late, rest := h.ClockAt(s.Start), h.ClockAt(end), end-s.Start
		for c := history.TokenBudget; c <= history.LastStall; c++ {
			sum.ByCause[c] += late.ByCause[c] - early.ByCause[c]
			rest -= late.ByCause[c] - early.ByCause[c]
		}
		sum.Long += late.Long - early.Long
		if rest > 1e-9 { // less is rounding
			sum.ByCause[history.Unknown] += rest
		}
	}
	return sum
}
