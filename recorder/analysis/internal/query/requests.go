package query

import (
	"cmp"
	"iter"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// ShortPrompt returns the most tokens that a prompt may have left to compute and be called short.
func ShortPrompt(h *history.History) int32 {
	return history.Narrow(figure.ShortPrompt(h.Header.Settings.MaxNumBatchedTokens))
}

// Outcome returns all that is known of how r fared, with what a cut says of the time after its end.
func Outcome(h *history.History, r *history.Request) follow.Request {
	if r.Later != nil {
		return *r.Later
	}
	o := follow.Request{Request: h.Figures(r), Start: r.Start(), Admitted: math.NaN(), Status: Status(h, r)}
	o.Loaded = int(r.Loaded)
	if r.Counted && !h.Observed() {
		o.Admitted = r.Admitted
	}
	return o
}

// Arrivals yields the requests that arrived in a range. The Ref is 0 for one that a cut knows only the outcome of.
func Arrivals(h *history.History, within history.Range) iter.Seq2[history.Ref, follow.Request] {
	return func(yield func(history.Ref, follow.Request) bool) {
		for id, r := range h.Within(within) {
			if !yield(id, Outcome(h, r)) {
				return
			}
		}
		for _, o := range h.Edges.Beyond {
			if within.Has(o.Start) && !yield(0, *o) {
				return
			}
		}
	}
}

// Status returns r's finish reason, or what it is doing if it is live.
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

// Timed is a request whose TTFT is known.
type Timed struct {
	Ref  history.Ref
	TTFT float64
}

// TTFTByCause splits a request's TTFT. What lies after a cut's end has no known cause.
func TTFTByCause(h *history.History, t Timed) (seconds [history.NumCauses]float64) {
	switch r := h.Request(t.Ref); {
	case t.Ref == 0:
		seconds[history.Unknown] = t.TTFT
	case math.IsNaN(r.FirstToken):
		seconds = SpentBy(h, r, r.Start(), h.Now).ByCause
		seconds[history.Unknown] += max(0, t.TTFT-(h.Now-r.Start()))
	default:
		seconds = SpentBy(h, r, r.Start(), r.FirstToken).ByCause
	}
	return seconds
}
