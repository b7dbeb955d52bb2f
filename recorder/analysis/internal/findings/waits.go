package findings

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// waits holds the long waits for a first token, by the limit that caused them.
type waits struct {
	h      *history.History
	within history.Range
	// line is what short prompts lost to one long prompt, and budget all other waits for the budget.
	line, budget, seats, pool losses
	held                      [history.NumCauses]losses // for the causes in holds
	short                     losses                    // every short prompt, with all that it waited
}

// gatherWaits counts requests that are still waiting too.
func gatherWaits(h *history.History, within history.Range) *waits {
	w := &waits{h: h, within: within}
	least := max(minWait, minWaitSteps*query.MeanStep(h, within))
	hogged := stepsWhere(h, func(s *history.Step, _ float64) bool {
		return 2*s.TopTokens > s.Tokens && h.Request(s.Top).TokensToCompute() > 2*query.ShortPrompt(h)
	})
	for life, r := range livesIn(h, within) {
		until := life.to
		if r.Generated > 0 {
			until = min(until, r.FirstToken)
		}
		if !(until >= life.from) {
			continue
		}
		s := query.SpentBy(h, r, life.from, until)
		blocks := s.ByCause[history.NoBlocks] + s.ByCause[history.Behind]
		waited := s.ByCause[history.NoSeat] + s.ByCause[history.TokenBudget] + blocks
		for _, hold := range holds {
			waited += s.ByCause[hold.cause]
		}
		lost := func(seconds float64) loss { return loss{req: life.id, seconds: seconds, from: life.from, to: until} }
		var queuedBehind, sharedSteps float64
		if r.TokensToCompute() <= query.ShortPrompt(h) {
			// A long prompt's steps also keep the scheduler from seeing a request, and stretch the one that computes it.
			for segment, end := range h.SegmentsWithin(r, life.from, until) {
				if segment.Cause == history.Before || segment.Cause == history.Prefill {
					sharedSteps += hogged.secondsWithin(segment.Start, end)
				}
			}
			queuedBehind = s.Long
			waited += sharedSteps
			w.short = append(w.short, lost(waited))
		}
		// Overload moves between limits, so one of them need not be half of the wait by itself.
		add := func(to *losses, seconds float64) {
			if seconds >= least && 2*waited >= until-life.from && 3*seconds >= waited {
				*to = append(*to, lost(seconds))
			}
		}
		add(&w.line, queuedBehind+sharedSteps)
		add(&w.budget, s.ByCause[history.TokenBudget]-queuedBehind)
		add(&w.seats, s.ByCause[history.NoSeat])
		add(&w.pool, blocks)
		for _, hold := range holds {
			add(&w.held[hold.cause], s.ByCause[hold.cause])
		}
	}
	return w
}

// findWaits looks for limits that kept requests from their first token.
func findWaits(h *history.History, within history.Range) []Finding {
	w := gatherWaits(h, within)
	return slices.Concat(w.headOfLine(), w.seatBound(), w.budgetBound(), w.poolBound(), w.priorityInversion(), w.heldBack())
}

func (w *waits) headOfLine() []Finding {
	// In an engine that is overloaded anyway, a threshold only keeps more long prompts in the pool at once.
	t, found := weigh(w.h, w.within, w.line, func(l losses, in history.Range, share float64) bool {
		short := slices.DeleteFunc(slices.Clone(w.short), func(x loss) bool { return !in.Has(x.from) })
		return float64(len(l)) >= share*float64(len(short)) && l.seconds() >= 0.6*short.seconds()
	})
	if !found {
		return nil
	}
	return w.finding(&t, Finding{
		Kind: HeadOfLine, Title: "Head-of-line blocking", Figure: query.KeyShortTTFT,
		Evidence: w.tell(&t, "short request", "while one long prompt filled the steps"),
		Advice:   bearing(w.h, append(chunking(w.h), "long_prefill_token_threshold")...),
	}, history.TokenBudget, history.Before)
}

func (w *waits) seatBound() []Finding {
	t, found := weigh(w.h, w.within, w.seats, amongArrivals(w.h))
	if !found {
		return nil
	}
	var used, steps, seats int
	for s := range w.h.Steps.Between(w.h.StepsWithin(w.within)) {
		if s.Stop == history.NoSeat {
			used, steps, seats = used+int(s.Used), steps+1, max(seats, int(s.Running))
		}
	}
	evidence := w.tell(&t, "request", "for a seat")
	if steps > 0 {
		evidence = w.tell(&t, "request", "for one of "+digits.Plural(seats, "seat")) +
			fmt.Sprintf(" The pool was %s in use while seats ran out.", digits.Percent(query.Ratio(used, steps*w.h.State.Pool.Capacity())))
	}
	return w.finding(&t, Finding{
		Kind: SeatBound, Title: "Seat-bound", Figure: query.KeyMeanTTFT, Evidence: evidence, Advice: bearing(w.h, "max_num_seqs"),
	}, history.NoSeat)
}

func (w *waits) budgetBound() []Finding {
	t, found := weigh(w.h, w.within, w.budget, amongArrivals(w.h))
	if !found {
		return nil
	}
	set, settings := &w.h.Header.Settings, []string{"max_num_batched_tokens"}
	if set.LongPrefillTokenThreshold > 0 {
		settings = append(settings, "long_prefill_token_threshold")
	}
	what := "for the token budget"
	if set.MaxNumBatchedTokens > 0 {
		what = "for the budget of " + digits.Plural(set.MaxNumBatchedTokens, "token") + " a step"
	}
	return w.finding(&t, Finding{
		Kind: BudgetBound, Title: "Budget-bound", Figure: query.KeyMeanTTFT,
		Evidence: w.tell(&t, "request", what), Advice: bearing(w.h, settings...),
	}, history.TokenBudget)
}

func (w *waits) poolBound() []Finding {
	t, found := weigh(w.h, w.within, w.pool, amongArrivals(w.h))
	if !found {
		return nil
	}
	settings := []string{poolSize}
	if w.h.Header.Settings.Watermark > 0 {
		settings = append(settings, "watermark")
	}
	return w.finding(&t, Finding{
		Kind: PoolBound, Title: "Pool-bound", Figure: query.KeyMeanTTFT,
		Evidence: w.tell(&t, "request", "for free blocks, or behind one that had none"), Advice: bearing(w.h, settings...),
	}, history.Behind, history.NoBlocks)
}

func (w *waits) tell(t *trouble, who, what string) string {
	return fmt.Sprintf("%s waited %s on average %s. %s waited longest: %s.",
		digits.Plural(len(t.losses), who), digits.Seconds(t.mean()), what, wording.Name(w.h, t.worst().req), digits.Seconds(t.worst().seconds))
}

// finding leads to the start of the worst case's longest wait for one of the causes.
func (w *waits) finding(t *trouble, f Finding, of ...history.Cause) []Finding {
	f = t.finding(f)
	r := w.h.Request(f.Worst.Req)
	f.Worst.Time = r.Start()
	longest := 0.0
	for s, end := range query.Stretches(w.h, r, r.Start(), w.h.EndOf(r)) {
		if slices.Contains(of, s.Cause) && end-s.Start > longest {
			f.Worst.Time, longest = s.Start, end-s.Start
		}
	}
	return []Finding{f}
}
