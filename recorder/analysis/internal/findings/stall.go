package findings

import (
	"fmt"
	"sort"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// A step stalls decoding if prefill makes it long enough for a reader to see the text stop. A request counts if it
// spent much of its decoding in such steps.
const (
	stallSeconds = 0.2
	stallFactor  = 5 // times a step without prefill
	stalledFor   = 1 // seconds of one request
	stalledShare = 0.2
)

// stalledStep is a step that stalled decoding.
type stalledStep struct {
	index         int32
	end           float64
	seconds, past float64 // its own time, and that of those before it
}

// findStalls looks for requests whose tokens had to wait for the prefills that shared their steps.
func findStalls(h *history.History, within history.Range) []Finding {
	steps, usual := stalledSteps(h)
	if len(steps) == 0 {
		return nil
	}
	after := func(t float64) int { return sort.Search(len(steps), func(i int) bool { return steps[i].end > t }) }
	var all losses
	for id, r := range h.Within(within) {
		l, decoding := loss{req: id, from: r.Start()}, 0.0
		for s, end := range h.SegmentsOf(r) {
			if s.Cause != history.Decode {
				continue
			}
			decoding += end - s.Start
			if first, last := after(s.Start), after(end)-1; first <= last {
				if l.seconds == 0 {
					l.at = s.Start
				}
				l.seconds += steps[last].past + steps[last].seconds - steps[first].past
				l.to = steps[last].end
			}
		}
		if l.seconds >= stalledFor && l.seconds >= stalledShare*decoding {
			all = append(all, l)
		}
	}
	t, found := weigh(h, within, all, amongArrivals(h))
	if !found {
		return nil
	}
	longest := steps[after(t.worst().to)-1]
	for _, s := range steps[after(t.worst().at):after(t.worst().to)] {
		if s.seconds > longest.seconds {
			longest = s
		}
	}
	step := h.Steps.At(longest.index)
	f := t.finding(Finding{
		Kind: DecodeStall, Title: "Prefills stall decoding", Figure: query.KeyWorstGap,
		Evidence: fmt.Sprintf("%s each spent %s on average in steps that prefill made long. %s waited %s for one token, "+
			"in a step that computed %s of %s; without prefill, a step takes %s.",
			digits.Plural(len(t.losses), "decoding request"), digits.Seconds(t.mean()), wording.Name(h, t.worst().req),
			digits.Seconds(longest.seconds), digits.Plural(step.TopTokens, "token"), wording.Name(h, step.Top), digits.Seconds(usual)),
		Advice: bearing(h, "max_num_batched_tokens", "long_prefill_token_threshold"),
	})
	f.Worst.Time = longest.end - longest.seconds
	return []Finding{f}
}

// stalledSteps returns them in order, and the median time of a step without prefill.
func stalledSteps(h *history.History) (steps []stalledStep, usual float64) {
	var light figure.Sample
	for i := range h.Steps.Len {
		if s := h.Steps.At(i); s.Top == 0 && s.Tokens > 0 {
			light.Add(h.Busy(i))
		}
	}
	usual = light.Sorted().Quantile(0.5)
	past := 0.0
	for i := range h.Steps.Len {
		s, busy := h.Steps.At(i), h.Busy(i)
		if mostlyPrefill(s) && busy >= max(stallSeconds, stallFactor*usual) && h.PausedWithin(s.Start, s.End) == 0 {
			steps = append(steps, stalledStep{index: i, end: s.End, seconds: busy, past: past})
			past += busy
		}
	}
	return steps, usual
}

func mostlyPrefill(s *history.Step) bool { return s.TopTokens > s.Running }
