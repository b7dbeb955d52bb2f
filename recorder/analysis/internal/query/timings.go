package query

import (
	"iter"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// MeanStep returns the mean time of the steps scheduled in a range, or 0 if none was timed.
func MeanStep(h *history.History, within history.Range) float64 {
	var sum, n float64
	for _, busy := range h.BusySteps(h.StepsWithin(within)) {
		if busy >= 0 {
			sum, n = sum+busy, n+1
		}
	}
	return sum / max(n, 1)
}

// Timings are the durations of a range: of the requests that arrived in it, the token gaps that ended in it, and the steps
// that ran wholly in it.
type Timings struct {
	figure.Tally
	ITL, Queue, Step figure.Sample
}

// TimingsOf returns the engine's timings or, if it was not seen, the client's. The range is one that h.Asked gave.
func TimingsOf(h *history.History, within history.Range) *Timings {
	t := new(Timings)
	t.Include(View{History: h}, within)
	return t
}

// Include adds what TimingsOf gives for one more recording.
func (t *Timings) Include(v View, within history.Range) {
	h := v.History
	if h.Observed() {
		t.IncludeClients(v, within)
		return
	}
	for _, o := range v.Arrivals(within) {
		t.Add(o.Request)
		t.Queue.Add(o.Admitted - o.Arrival)
	}
	// An imported step is taken to start no earlier than the line before it, which in a cut is the cut's start.
	doubtful := !h.HasCauses() && (h.Edges.IsCutAtStart() || within.From > h.First)
	for s, busy := range Scheduled(h, within) {
		inside := within.Has(s.End) && (!doubtful || s.Start > within.From)
		if inside && s.Tokens > 0 { // an engine runs one empty step after its last request
			t.Step.Add(busy)
		}
	}
	for g := range h.TokenGaps.Within(within, func(g *history.TokenGap) float64 { return h.Steps.At(g.Step).End }) {
		t.ITL.AddMany(interTokenLatency(g.Seconds), int(g.Count))
	}
}

func interTokenLatency(gap float32) float64 { return figure.ITL(event.Round(float64(gap))) }

// IncludeClients adds the load driver's timings.
func (t *Timings) IncludeClients(v View, within history.Range) {
	for _, c := range v.Clients {
		if v.OwnClients && c.Req == 0 {
			continue
		}
		if within.Has(c.Arrival) {
			t.Add(v.ClientFigures(c))
		}
		i := -1
		for at := range c.TokenTimes {
			if i >= 0 && within.Has(at) {
				t.ITL.Add(interTokenLatency(c.Gaps[i]))
			}
			i++
		}
	}
}

// Scheduled yields the steps that were seen to be scheduled in a range, as BusySteps does. An imported file has a line
// for each step's end, so its steps go by that.
func Scheduled(h *history.History, within history.Range) iter.Seq2[*history.Step, float64] {
	return func(yield func(*history.Step, float64) bool) {
		from, to := int32(0), h.Steps.Len
		if h.HasCauses() {
			from, to = h.StepsWithin(within)
		}
		for s, busy := range h.BusySteps(from, to) {
			at := s.Start
			if !h.HasCauses() {
				at = s.End
			}
			if s.Seen && within.Has(at) && !yield(s, busy) {
				return
			}
		}
	}
}

// GeneratedWithin counts the tokens that came in a range, whenever their requests arrived.
func GeneratedWithin(h *history.History, within history.Range) (tokens int) {
	if h.Observed() {
		for _, c := range h.Clients {
			tokens += streamedWithin(c, within)
		}
		return tokens
	}
	if within.Has(h.First) && within.Has(h.Now) {
		return h.Outputs
	}
	for s := range h.Steps.Between(0, h.StepAt(within.To)+1) {
		if within.Has(s.End) {
			tokens += int(s.Outputs)
		}
	}
	return tokens
}

// Uncounted returns how many of the streams that were open in a range came with no count of their tokens.
func Uncounted(h *history.History, within history.Range) (n int) {
	for _, c := range h.Clients {
		if c.Uncounted && c.Arrival <= within.To && c.End >= within.From {
			n++
		}
	}
	return n
}

// streamedWithin shares a client's tokens evenly among its token times, since a stream may tell the count only at its end.
func streamedWithin(c *history.Client, within history.Range) int {
	inside, all := 0, 0
	for at := range c.TokenTimes {
		all++
		if within.Has(at) {
			inside++
		}
	}
	if all == 0 && within.Has(c.End) {
		return c.GeneratedTokens
	}
	return int(math.Round(float64(c.GeneratedTokens) * float64(inside) / float64(max(all, 1))))
}
