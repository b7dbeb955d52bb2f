package query

import (
	"cmp"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// ShortPrompt returns the most tokens that a prompt may have left to compute and be called short.
func ShortPrompt(h *history.History) int32 {
	return history.Narrow(figure.ShortPrompt(h.Header.Settings.MaxNumBatchedTokens))
}

// Latencies returns TTFT, TPOT and the time from end to end, as vLLM defines them.
func Latencies(h *history.History, r *history.Request) (ttft, tpot, e2e float64) {
	ttft, tpot, e2e = r.TTFT(), math.NaN(), math.NaN()
	if h.Completed(r) {
		if e2e = r.End - r.Arrival; r.Generated > 1 {
			tpot = (r.LastToken - r.FirstToken) / float64(r.Generated-1)
		}
	}
	return ttft, tpot, e2e
}

func QueueTime(h *history.History, r *history.Request) float64 {
	if !r.Counted || h.Observed() {
		return math.NaN()
	}
	return r.Admitted - r.Arrival
}

func Status(h *history.History, r *history.Request) string {
	switch {
	case !r.Live():
		return cmp.Or(h.Words[r.Reason], "unknown")
	case h.State.InGap:
		return "unknown"
	case r.Phase == history.Queued:
		return "waiting"
	case r.Phase == history.Preempted:
		return "preempted"
	}
	return "running"
}
