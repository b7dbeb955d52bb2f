package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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
	Kind     string `json:"kind"`
	Title    string `json:"title"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	// Cost ranks findings: the seconds that requests lost to it, in all. For the cache it is an estimate, from the
	// recording's own rate of prefill.
	Cost    Number  `json:"cost_s"`
	Link    Link    `json:"link"`             // the worst case, with its request
	Example *Party  `json:"request"`          // that request
	Change  *Change `json:"change,omitempty"` // the setting to try first; nil if the workload has to change
	Figure  Figure  `json:"figure"`           // what the change should improve; a Comparison has it under the same key
}

// Change is a value for one of the engine's settings, under vLLM's name or "num_blocks".
type Change struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
}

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
	worst        ref
}

func (h *harm) add(id ref, amount float64) {
	h.requests++
	if h.amount += amount; amount > h.most {
		h.most, h.worst = amount, id
	}
}

func (h *harm) enough(of int) bool {
	return h.requests >= minAffected && float64(h.requests) >= minShare*float64(of)
}

// Findings returns what went wrong in a range, costliest first. An observed recording has none, and an imported one
// only preemptions, because they do not show causes.
func (a *Analysis) Findings(within Range) []Finding {
	findings := []Finding{}
	if a.observed() {
		return findings
	}
	findings = append(findings, a.findStorm(within)...)
	if a.hasCauses() {
		findings = slices.Concat(findings, a.findWaits(within), a.findMisses(within))
	}
	if len(findings) == 0 {
		return []Finding{}
	}
	summary := a.Summary(within)
	figures := a.figures(&summary, within, a.shortPrompt())
	for i := range findings {
		f := &findings[i]
		f.Figure = figures[slices.IndexFunc(figures, func(g Figure) bool { return g.Key == f.Figure.Key })]
		f.Example = a.party(a.handles.get(f.Link.Req))
	}
	slices.SortStableFunc(findings, func(x, y Finding) int { return cmp.Compare(y.Cost, x.Cost) })
	return findings
}

func change(setting string, value int) *Change { return &Change{setting, strconv.Itoa(value)} }

const largerPool = "raise --gpu-memory-utilization, use --kv-cache-dtype fp8, or spread the model over more GPUs"

func (a *Analysis) findStorm(within Range) []Finding {
	var h harm
	var link Link
	var recomputed Number
	var running []int32
	victims := map[ref]bool{}
	for i := range a.preemptions {
		p := &a.preemptions[i]
		if !within.has(p.time) {
			continue
		}
		if a.lossOf(p) > h.most {
			link = a.link(p.time, p.victim)
		}
		h.add(p.victim, a.lossOf(p))
		victims[p.victim], recomputed = true, recomputed+known(p.recomputed)
		if at := a.stepAt(p.time); at >= 0 {
			running = append(running, a.steps.at(at).running)
		}
	}
	requests := 0
	for range a.within(within) {
		requests++
	}
	if !h.enough(requests) || h.amount < minAffected*minWait || len(running) == 0 {
		return nil
	}
	f := Finding{Kind: PreemptionStorm, Title: "Preemption storm", Cost: Number(h.amount), Link: link, Figure: Figure{Key: keyPreemptions}}
	f.Evidence = fmt.Sprintf("Running requests outgrew the pool: %s of %s lost %s in all", plural(h.requests, "preemption"),
		plural(len(victims), "request"), seconds(h.amount))
	if recomputed.Known() {
		f.Evidence += fmt.Sprintf(", and %s had to be recomputed", plural(int(recomputed), "token"))
	}
	f.Evidence += fmt.Sprintf(". The worst cost %s %s.", a.name(h.worst), seconds(h.most))
	// The pool held this many even in nearly all of the steps that preempted.
	slices.Sort(running)
	seats := max(1, int(running[len(running)/10]))
	if limit := a.header.Settings.MaxNumSeqs; limit > 0 && seats >= limit {
		f.Change, f.Advice = change("num_blocks", 2*a.header.Settings.NumBlocks), "Enlarge the pool: "+largerPool+"."
		return []Finding{f}
	}
	f.Change = change("max_num_seqs", seats)
	f.Advice = fmt.Sprintf("Lower --max-num-seqs to %d, which the pool could hold; requests will queue instead. Or enlarge the pool: %s.", seats, largerPool)
	return []Finding{f}
}

// shortPrompt returns the most tokens that a prompt may have left to compute and be called short.
func (a *Analysis) shortPrompt() int32 { return narrow(a.header.Settings.MaxNumBatchedTokens / 2) }

func (r *request) work() int32 { return r.promptLen - max(r.hit, 0) - r.loaded }

func (a *Analysis) meanStep(within Range) float64 {
	var sum, n float64
	for i, to := a.stepsWithin(within); i < to; i++ {
		if busy := a.busy(i); busy >= 0 {
			sum, n = sum+busy, n+1
		}
	}
	return sum / max(n, 1)
}

// findWaits looks for limits that kept requests from their first token. Those still waiting count too.
func (a *Analysis) findWaits(within Range) []Finding {
	var line, seats, budget, pool harm
	var shortWaited float64
	requests, short, least := 0, 0, max(minWait, minWaitSteps*a.meanStep(within))
	for id, r := range a.within(within) {
		until := r.firstToken
		if r.generated == 0 {
			until = a.endOf(r)
		} else if !(until >= r.start()) {
			continue
		}
		s := a.spentBy(r, r.start(), until)
		blocks := s.byCause[noBlocks] + s.byCause[behind]
		waited := s.byCause[noSeat] + s.byCause[tokenBudget] + blocks
		if requests++; r.work() <= a.shortPrompt() {
			short, shortWaited = short+1, shortWaited+waited
		} else {
			s.long = 0
		}
		// Overload moves between limits, so one of them need not be half of the wait by itself.
		for i, amount := range []float64{s.long, s.byCause[noSeat], s.byCause[tokenBudget] - s.long, blocks} {
			if amount >= least && 2*waited >= until-r.start() && 3*amount >= waited {
				[]*harm{&line, &seats, &budget, &pool}[i].add(id, amount)
			}
		}
	}
	var findings []Finding
	set := &a.header.Settings
	// In an engine that is overloaded anyway, a threshold only keeps more long prompts in the pool at once.
	if line.enough(short) && line.amount >= 0.6*shortWaited {
		f := a.waitFinding(HeadOfLine, "Head-of-line blocking", &line, "short request", "while one long prompt took the token budget", tokenBudget)
		threshold := max(set.MaxNumBatchedTokens/4, 1)
		f.Change, f.Figure.Key = change("long_prefill_token_threshold", threshold), keyShortTTFT
		f.Advice = fmt.Sprintf("Set --long-prefill-token-threshold to %d, so that a long prompt leaves room in each step. Long prompts will take longer.", threshold)
		findings = append(findings, f)
	}
	if seats.enough(requests) {
		f := a.waitFinding(SeatBound, "Seat-bound", &seats, "request", "for one of "+plural(set.MaxNumSeqs, "seat"), noSeat)
		f.Change, f.Advice = a.moreSeats(within)
		findings = append(findings, f)
	}
	if budget.enough(requests) {
		f := a.waitFinding(BudgetBound, "Budget-bound", &budget, "request", "for the budget of "+plural(set.MaxNumBatchedTokens, "token")+" a step", tokenBudget)
		f.Change, f.Advice = a.moreBudget(within)
		findings = append(findings, f)
	}
	if pool.enough(requests) {
		f := a.waitFinding(PoolBound, "Pool-bound", &pool, "request", "for free blocks, or behind one that had none", behind, noBlocks)
		f.Change = change("num_blocks", 2*set.NumBlocks)
		f.Advice = fmt.Sprintf("Enlarge the pool of %s: %s.", plural(set.NumBlocks, "block"), largerPool)
		findings = append(findings, f)
	}
	return findings
}

func (a *Analysis) waitFinding(kind, title string, h *harm, who, what string, of ...cause) Finding {
	r := a.request(h.worst)
	at, longest := r.start(), 0.0
	for s, end := range a.stretches(r, r.start(), a.endOf(r)) {
		if slices.Contains(of, s.cause) && end-s.start > longest {
			at, longest = s.start, end-s.start
		}
	}
	return Finding{
		Kind: kind, Title: title, Cost: Number(h.amount), Link: a.link(at, h.worst), Figure: Figure{Key: keyMeanTTFT},
		Evidence: fmt.Sprintf("%s waited %s on average %s. %s waited longest: %s.",
			plural(h.requests, who), seconds(h.amount/float64(h.requests)), what, a.name(h.worst), seconds(h.most)),
	}
}

// moreSeats doubles the seats, or stops where the pool would be full.
func (a *Analysis) moreSeats(within Range) (*Change, string) {
	var used, steps int
	for i, to := a.stepsWithin(within); i < to; i++ {
		if s := a.steps.at(i); s.stop == noSeat {
			used, steps = used+int(s.used), steps+1
		}
	}
	usage, seats := ratio(used, steps*a.state.Pool.Capacity()), a.header.Settings.MaxNumSeqs
	more, caveat := 2*seats, "Steps will be longer."
	if usage > 0.5 {
		more, caveat = max(seats+1, int(Number(seats)/usage)), "Still more would need a larger pool."
	}
	return change("max_num_seqs", more), fmt.Sprintf("Raise --max-num-seqs to %d: the pool was %s in use while seats ran out. %s", more, usage.Format(UnitShare), caveat)
}

// moreBudget doubles the budget. That saves only the part of a step's time that does not grow with its tokens, which
// the steps without prefill show. Where that part is small, no setting helps.
func (a *Analysis) moreBudget(within Range) (*Change, string) {
	var full, light sample
	for i, to := a.stepsWithin(within); i < to; i++ {
		if s := a.steps.at(i); s.stop == tokenBudget {
			full.add(Number(a.busy(i)))
		} else if s.top == 0 && s.tokens > 0 {
			light.add(Number(a.busy(i)))
		}
	}
	if fixed := quantile(light.sorted(), 0.1); 2*fixed < full.mean() {
		return nil, fmt.Sprintf("The GPU is the real limit: a full step takes %s and one without prefill %s, so doubling "+
			"--max-num-batched-tokens would save at most %s of a prefill's time. Share the load among more replicas, or reuse more of each prompt.",
			full.mean().Format(UnitSeconds), fixed.Format(UnitSeconds), (fixed / full.mean() / 2).Format(UnitShare))
	}
	more := 2 * a.header.Settings.MaxNumBatchedTokens
	return change("max_num_batched_tokens", more), fmt.Sprintf("Raise --max-num-batched-tokens to %d. Gaps between tokens will grow, and the pool may shrink.", more)
}
