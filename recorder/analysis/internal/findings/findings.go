// Package findings looks through a history.History for what cost requests time, and says what to change.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Kinds of finding.
const (
	PreemptionStorm = "preemption_storm"
	HeadOfLine      = "head_of_line"
	SeatBound       = "seat_bound"
	BudgetBound     = "budget_bound"
	PoolBound       = "pool_bound"
	CacheThrash     = "cache_thrash"
	CachingOff      = "caching_off"
	PartEarly       = "prompts_part_early"
)

// Finding is something that cost requests time, and what bears on it.
type Finding struct {
	Kind, Title, Evidence, Advice string

	Cost   float64 // the seconds that requests lost to it, in all
	Worst  Moment
	Change *Change // the setting to try first; nil if the workload has to change
	Figure string  // the key of the figure that the change should improve
}

// Moment is a time in one request's life.
type Moment struct {
	Time float64
	Req  history.Ref
}

// Change is a value for one of the engine's settings, under vLLM's name or "num_blocks".
type Change struct{ Setting, Value string }

// A finding needs several requests that were hurt badly, so that a healthy run has none.
const (
	minAffected  = 3
	minShare     = 0.02 // of the requests
	minWait      = 0.1  // seconds, for a wait to count; it must also be half of the TTFT
	minWaitSteps = 3    // and this many mean steps, as any request may have to wait for a step or two
	minTokens    = 0.1  // the share of prompt tokens that a finding about the cache must concern
)

// harm gathers the requests that one cause hurt.
type harm struct {
	requests     int
	amount, most float64 // seconds or tokens
	worst        history.Ref
}

func (h *harm) add(id history.Ref, amount float64) {
	h.requests++
	if h.amount += amount; amount > h.most {
		h.most, h.worst = amount, id
	}
}

func (h *harm) enough(of int) bool {
	return h.requests >= minAffected && float64(h.requests) >= minShare*float64(of)
}

// Find returns what went wrong in a range, costliest first.
func Find(h *history.History, within history.Range) []Finding {
	if h.Observed() {
		return nil
	}
	findings := findStorm(h, within)
	if h.HasCauses() {
		findings = slices.Concat(findings, findWaits(h, within), findMisses(h, within))
	}
	slices.SortStableFunc(findings, func(x, y Finding) int { return cmp.Compare(y.Cost, x.Cost) })
	return findings
}

func change(setting string, value int) *Change { return &Change{setting, strconv.Itoa(value)} }

const largerPool = "raise --gpu-memory-utilization, use --kv-cache-dtype fp8, or spread the model over more GPUs"

func findStorm(h *history.History, within history.Range) []Finding {
	var hurt harm
	var worst Moment
	var recomputed float64
	var running []int32
	victims := map[history.Ref]bool{}
	for i := range h.Preemptions {
		p := &h.Preemptions[i]
		if !within.Has(p.Time) {
			continue
		}
		if h.LossOf(p) > hurt.most {
			worst = Moment{p.Time, p.Victim}
		}
		hurt.add(p.Victim, h.LossOf(p))
		victims[p.Victim], recomputed = true, recomputed+query.CountOrNaN(p.Recomputed)
		if at := h.StepAt(p.Time); at >= 0 {
			running = append(running, h.Steps.At(at).Running)
		}
	}
	requests := 0
	for range h.Within(within) {
		requests++
	}
	if !hurt.enough(requests) || hurt.amount < minAffected*minWait || len(running) == 0 {
		return nil
	}
	f := Finding{Kind: PreemptionStorm, Title: "Preemption storm", Cost: hurt.amount, Worst: worst, Figure: query.KeyPreemptions}
	f.Evidence = fmt.Sprintf("Running requests outgrew the pool: %s of %s lost %s in all", digits.Plural(hurt.requests, "preemption"),
		digits.Plural(len(victims), "request"), digits.Seconds(hurt.amount))
	if query.Known(recomputed) {
		f.Evidence += fmt.Sprintf(", and %s had to be recomputed", digits.Plural(int(recomputed), "token"))
	}
	f.Evidence += fmt.Sprintf(". The worst cost %s %s.", wording.Name(h, hurt.worst), digits.Seconds(hurt.most))
	// The pool held this many even in nearly all of the steps that preempted.
	slices.Sort(running)
	seats := max(1, int(running[len(running)/10]))
	if limit := h.Header.Settings.MaxNumSeqs; limit > 0 && seats >= limit {
		f.Change, f.Advice = change("num_blocks", 2*h.Header.Settings.NumBlocks), "Enlarge the pool: "+largerPool+"."
		return []Finding{f}
	}
	f.Change = change("max_num_seqs", seats)
	f.Advice = fmt.Sprintf("Lower --max-num-seqs to %d, which the pool could hold; requests will queue instead. Or enlarge the pool: %s.", seats, largerPool)
	return []Finding{f}
}

// findWaits looks for limits that kept requests from their first token. Those still waiting count too.
func findWaits(h *history.History, within history.Range) []Finding {
	var line, seats, budget, pool harm
	var shortWaited float64
	requests, short, least := 0, 0, max(minWait, minWaitSteps*query.MeanStep(h, within))
	for id, r := range h.Within(within) {
		until := r.FirstToken
		if r.Generated == 0 {
			until = h.EndOf(r)
		} else if !(until >= r.Start()) {
			continue
		}
		s := query.SpentBy(h, r, r.Start(), until)
		blocks := s.ByCause[history.NoBlocks] + s.ByCause[history.Behind]
		waited := s.ByCause[history.NoSeat] + s.ByCause[history.TokenBudget] + blocks
		if requests++; r.TokensToCompute() <= query.ShortPrompt(h) {
			short, shortWaited = short+1, shortWaited+waited
		} else {
			s.Long = 0
		}
		// Overload moves between limits, so one of them need not be half of the wait by itself.
		for i, amount := range []float64{s.Long, s.ByCause[history.NoSeat], s.ByCause[history.TokenBudget] - s.Long, blocks} {
			if amount >= least && 2*waited >= until-r.Start() && 3*amount >= waited {
				[]*harm{&line, &seats, &budget, &pool}[i].add(id, amount)
			}
		}
	}
	var findings []Finding
	set := &h.Header.Settings
	// In an engine that is overloaded anyway, a threshold only keeps more long prompts in the pool at once.
	if line.enough(short) && line.amount >= 0.6*shortWaited {
		f := waitFinding(h, HeadOfLine, "Head-of-line blocking", &line, "short request", "while one long prompt took the token budget", history.TokenBudget)
		threshold := max(set.MaxNumBatchedTokens/4, 1)
		f.Change, f.Figure = change("long_prefill_token_threshold", threshold), query.KeyShortTTFT
		f.Advice = fmt.Sprintf("Set --long-prefill-token-threshold to %d, so that a long prompt leaves room in each step. Long prompts will take longer.", threshold)
		findings = append(findings, f)
	}
	if seats.enough(requests) {
		f := waitFinding(h, SeatBound, "Seat-bound", &seats, "request", "for one of "+digits.Plural(set.MaxNumSeqs, "seat"), history.NoSeat)
		f.Change, f.Advice = moreSeats(h, within)
		findings = append(findings, f)
	}
	if budget.enough(requests) {
		f := waitFinding(h, BudgetBound, "Budget-bound", &budget, "request", "for the budget of "+digits.Plural(set.MaxNumBatchedTokens, "token")+" a step", history.TokenBudget)
		f.Change, f.Advice = moreBudget(h, within)
		findings = append(findings, f)
	}
	if pool.enough(requests) {
		f := waitFinding(h, PoolBound, "Pool-bound", &pool, "request", "for free blocks, or behind one that had none", history.Behind, history.NoBlocks)
		f.Change = change("num_blocks", 2*set.NumBlocks)
		f.Advice = fmt.Sprintf("Enlarge the pool of %s: %s.", digits.Plural(set.NumBlocks, "block"), largerPool)
		findings = append(findings, f)
	}
	return findings
}

func waitFinding(h *history.History, kind, title string, hurt *harm, who, what string, of ...history.Cause) Finding {
	r := h.Request(hurt.worst)
	at, longest := r.Start(), 0.0
	for s, end := range query.Stretches(h, r, r.Start(), h.EndOf(r)) {
		if slices.Contains(of, s.Cause) && end-s.Start > longest {
			at, longest = s.Start, end-s.Start
		}
	}
	return Finding{
		Kind: kind, Title: title, Cost: hurt.amount, Worst: Moment{at, hurt.worst}, Figure: query.KeyMeanTTFT,
		Evidence: fmt.Sprintf("%s waited %s on average %s. %s waited longest: %s.",
			digits.Plural(hurt.requests, who), digits.Seconds(hurt.amount/float64(hurt.requests)), what, wording.Name(h, hurt.worst), digits.Seconds(hurt.most)),
	}
}

// moreSeats doubles the seats, or stops where the pool would be full.
func moreSeats(h *history.History, within history.Range) (*Change, string) {
	var used, steps int
	for i, to := h.StepsWithin(within); i < to; i++ {
		if s := h.Steps.At(i); s.Stop == history.NoSeat {
			used, steps = used+int(s.Used), steps+1
		}
	}
	usage, seats := query.Ratio(used, steps*h.State.Pool.Capacity()), h.Header.Settings.MaxNumSeqs
	more, caveat := 2*seats, "Steps will be longer."
	if usage > 0.5 {
		more, caveat = max(seats+1, int(float64(seats)/usage)), "Still more would need a larger pool."
	}
	return change("max_num_seqs", more), fmt.Sprintf("Raise --max-num-seqs to %d: the pool was %s in use while seats ran out. %s", more, digits.Percent(usage), caveat)
}

// moreBudget doubles the budget. That saves only the part of a step's time that does not grow with its tokens, which
// the steps without prefill show. Where that part is small, no setting helps.
func moreBudget(h *history.History, within history.Range) (*Change, string) {
	var full, light query.Sample
	for i, to := h.StepsWithin(within); i < to; i++ {
		if s := h.Steps.At(i); s.Stop == history.TokenBudget {
			full.Add(h.Busy(i))
		} else if s.Top == 0 && s.Tokens > 0 {
			light.Add(h.Busy(i))
		}
	}
	if fixed := query.Quantile(light.Sorted(), 0.1); 2*fixed < full.Mean() {
		return nil, fmt.Sprintf("The GPU is the real limit: a full step takes %s and one without prefill %s, so doubling "+
			"--max-num-batched-tokens would save at most %s of a prefill's time. Share the load among more replicas, or reuse more of each prompt.",
			digits.Seconds(full.Mean()), digits.Seconds(fixed), digits.Percent(fixed/full.Mean()/2))
	}
	more := 2 * h.Header.Settings.MaxNumBatchedTokens
	return change("max_num_batched_tokens", more), fmt.Sprintf("Raise --max-num-batched-tokens to %d. Gaps between tokens will grow, and the pool may shrink.", more)
}
