// Package totals declares the counters of one engine. recorder/analysis adds to them by the definitions of its Summary.
package totals

import (
	"maps"
	"slices"
)

// Totals only ever grow. Each map has all of its keys, a fixed set, from the start.
type Totals struct {
	// Requests have reached the scheduler, or were there on attaching.
	Requests int
	// Endings counts those that are over: completed, aborted, rejected, failed, clipped (by max_model_len), end_unknown
	// (it ended out of sight) and unfinished (it was live when the engine's file ended).
	Endings map[string]int

	// FirstTokens counts the requests whose time to the first token is known, and TTFTSeconds splits the sum of those
	// times by analysis.Cause. A request is counted when its first token comes.
	FirstTokens int
	TTFTSeconds map[string]float64

	// PromptTokens splits prompts by analysis.Class. A prompt is counted once, at its first admission. In a run of
	// several engines that takes a second or two, since its class rests on what the others had cached.
	PromptTokens map[string]int

	// Preemptions are counted when they happen. The tokens that they had computed twice, and the seconds until their
	// victims were back where they had been, are counted as they accrue.
	Preemptions       int
	RecomputedTokens  int
	PreemptionSeconds float64
	// UncostedPreemptions is the part of Preemptions whose cost is left out, since their victims had also been preempted
	// before the recorder looked. With any, the report gives the cost of all as unknown.
	UncostedPreemptions int

	// EvictedAge has, for each evicted block, the time since its last release. EvictedUnknownAge counts the other evicted
	// blocks: those last released before the recorder attached, or before the end of a gap. A reset of the cache is in neither.
	EvictedAge        Histogram
	EvictedUnknownAge int

	// Gaps counts the times that events were lost, and GapSeconds adds up those that are over.
	Gaps       int
	GapSeconds float64
}

// The keys of Endings for requests whose end was not seen.
const (
	Unfinished = "unfinished"
	EndUnknown = "end_unknown"
)

// Live returns how many of the Requests have no ending yet.
func (t *Totals) Live() int {
	live := t.Requests
	for _, ended := range t.Endings {
		live -= ended
	}
	return live
}

// Clone returns a copy that shares nothing with t.
func (t Totals) Clone() Totals {
	t.Endings, t.TTFTSeconds, t.PromptTokens = maps.Clone(t.Endings), maps.Clone(t.TTFTSeconds), maps.Clone(t.PromptTokens)
	return t
}

// AgeBounds are the upper bounds of a Histogram's buckets, in seconds.
var AgeBounds = [...]float64{0.1, 0.3, 1, 3, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600}

// Histogram counts durations.
type Histogram struct {
	Count int
	Sum   float64 // seconds
	// AtMost counts, for each of AgeBounds, all durations up to and including it.
	AtMost [len(AgeBounds)]int
}

// Add counts a duration n times.
func (h *Histogram) Add(seconds float64, n int) {
	h.Count, h.Sum = h.Count+n, h.Sum+seconds*float64(n)
	first, _ := slices.BinarySearch(AgeBounds[:], seconds)
	for i := first; i < len(h.AtMost); i++ {
		h.AtMost[i] += n
	}
}
