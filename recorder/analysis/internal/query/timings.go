package query

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

func MeanStep(h *history.History, within history.Range) float64 {
	var sum, n float64
	for i, to := h.StepsWithin(within); i < to; i++ {
		if busy := h.Busy(i); busy >= 0 {
			sum, n = sum+busy, n+1
		}
	}
	return sum / max(n, 1)
}

type timings struct{ TTFT, TPOT, ITL, E2E, Queue, Step Sample }

func TimingsOf(h *history.History, within history.Range) *timings {
	if h.Observed() {
		return ClientTimings(h, within)
	}
	t := new(timings)
	for _, r := range h.Within(within) {
		t.addRequest(Latencies(h, r))
		t.Queue.Add(QueueTime(h, r))
	}
	from, to := h.StepsWithin(within)
	for i := from; i < to; i++ {
		if h.Steps.At(i).Tokens > 0 { // an engine runs one empty step after its last request
			t.Step.Add(h.Busy(i))
		}
	}
	for i := range h.TokenGaps.Len {
		if g := h.TokenGaps.At(i); from <= g.Step && g.Step < to {
			t.ITL.addMany(event.Round(float64(g.Seconds)), int(g.Count))
		}
	}
	return t
}

func (t *timings) addRequest(ttft, tpot, e2e float64) {
	t.TTFT.Add(ttft)
	t.TPOT.Add(tpot)
	t.E2E.Add(e2e)
}

func ClientTimings(h *history.History, within history.Range) *timings {
	t := new(timings)
	for _, c := range h.Clients {
		if !within.Has(c.Sent) {
			continue
		}
		t.addRequest(c.Latencies())
		for _, gap := range c.Gaps {
			if gap > 0 { // vLLM times outputs, and tokens that came together are one
				t.ITL.Add(event.Round(float64(gap)))
			}
		}
	}
	return t
}

// ActiveWithin returns the seconds of a range that lie between the recording's first arrival and its last finish.
func ActiveWithin(h *history.History, span history.Range) float64 {
	first, last := span.To, span.From
	for _, r := range h.Within(history.Range{}) {
		first, last = min(first, r.Start()), max(last, h.EndOf(r))
	}
	return max(0, min(last, span.To)-max(first, span.From))
}
