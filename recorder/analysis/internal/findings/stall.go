package findings

import (
	"cmp"
	"fmt"
	"slices"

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

// findStalls looks for requests whose tokens had to wait for the prefills that shared their steps.
func findStalls(h *history.History, within history.Range) []Finding {
	usual := usualStep(h)
	stalls := stepsWhere(h, func(s *history.Step, seconds float64) bool {
		return mostlyPrefill(s) && seconds >= max(stallSeconds, stallFactor*usual)
	})
	if len(stalls) == 0 {
		return nil
	}
	var all losses
	for life, r := range livesIn(h, within) {
		l, decoding := loss{req: life.id, from: life.from}, 0.0
		for s, end := range h.SegmentsWithin(r, life.from, life.to) {
			if s.Cause != history.Decode {
				continue
			}
			decoding += end - s.Start
			if met := stalls.ending(s.Start, end); len(met) > 0 {
				if l.seconds == 0 {
					l.at = s.Start
				}
				l.seconds += stalls.secondsWithin(s.Start, end)
				l.to = met[len(met)-1].End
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
	longest := slices.MaxFunc(stalls.ending(t.worst().at, t.worst().to), func(x, y timedStep) int { return cmp.Compare(x.seconds, y.seconds) })
	f := t.finding(Finding{
		Kind: DecodeStall, Title: "Prefills stall decoding", Figure: query.KeyWorstGap,
		Evidence: fmt.Sprintf("%s each spent %s on average in steps that prefill made long. %s waited %s for one token, "+
			"in a step that computed %s of %s; without prefill, a step takes %s.",
			digits.Plural(len(t.losses), "decoding request"), digits.Seconds(t.mean()), wording.Name(h, t.worst().req),
			digits.Seconds(longest.seconds), digits.Plural(longest.TopTokens, "token"), wording.Name(h, longest.Top), digits.Seconds(usual)),
		Advice: bearing(h, append(chunking(h), "max_num_batched_tokens", "long_prefill_token_threshold")...),
	})
	f.Worst.Time = longest.End - longest.seconds
	return []Finding{f}
}

// usualStep returns the median time of a step without prefill.
func usualStep(h *history.History) float64 {
	var light figure.Sample
	for s, seconds := range h.BusySteps(0, h.Steps.Len) {
		if s.Top == 0 && s.Tokens > 0 {
			light.Add(seconds)
		}
	}
	return light.Sorted().Quantile(0.5)
}
