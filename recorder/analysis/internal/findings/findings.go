// Package findings looks through a history.History for what cost requests time, and names what bears on it.
// It gives no value for a setting: only a simulation can, which is the advice package's job.
package findings

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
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

	DecodeStall       = "decode_stall"
	DuplicatePrefill  = "duplicate_prefill"
	PriorityInversion = "priority_inversion"
	HeldBack          = "held_back"
)

// Finding is something that cost requests time, and what bears on it.
type Finding struct {
	Kind, Title, Evidence, Advice string

	Cost   float64 // the seconds that requests lost to it, in all
	Worst  Moment
	Figure string // the key of the figure that a change should improve
	// Episode is its worst stretch, if it happened only now and then. Otherwise it is the zero Range.
	Episode      history.Range
	NeededBlocks int // for cache thrash, the pool that would have kept most of what was lost
}

// Moment is a time in one request's life.
type Moment struct {
	Time float64
	Req  history.Ref
}

// A finding needs several requests that were hurt badly, so that a healthy run has none.
const (
	minAffected  = 3
	minShare     = 0.02 // of the requests
	minWait      = 0.1  // seconds, for a wait to count; it must also be half of the TTFT
	minWaitSteps = 3    // and this many mean steps, as any request may have to wait for a step or two
	minTokens    = 0.1  // the share of prompt tokens that a finding about the cache must concern
)

// Find returns what went wrong in a range, costliest first.
func Find(h *history.History, within history.Range) []Finding {
	if h.Observed() {
		return nil
	}
	findings := findStorm(h, within)
	if h.HasCauses() {
		findings = slices.Concat(findings, findWaits(h, within), findStalls(h, within), findRecomputedPrefixes(h, within), findPrompts(h, within),
			findWastedDrafts(h, within))
	}
	slices.SortStableFunc(findings, func(x, y Finding) int { return cmp.Compare(y.Cost, x.Cost) })
	return findings
}
