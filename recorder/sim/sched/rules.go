package sched

import "github.com/kvreel/kvreel/recorder/internal/release"

// Rules are the ways in which vLLM's releases differ. The zero value of each switch is what 0.10.2 does.
type Rules struct {
	Name    string // as --rules takes it
	Version string // the release that it follows

	// NoSpareStep keeps async scheduling from running a request whose last token is already in flight.
	NoSpareStep bool
	// ResumesUncounted leaves a request out of the prefix-cache counters once it has been preempted.
	ResumesUncounted bool
	// SkipAfterUnservedVictim is a slip under the priority policy. If a victim was ahead in the running list and had no
	// tokens in this step, the request behind the one being served loses its turn.
	SkipAfterUnservedVictim bool
	// StopAtUnchunkable ends admission at a prompt that is over the budget and may not be chunked. Without it, the
	// prompt is passed over.
	StopAtUnchunkable bool
	// ReserveFullISL admits a request only if its whole sequence would fit, and not just its first chunk.
	ReserveFullISL bool
	// UnhashedToHead frees blocks that hold nothing reusable to the head of the free queue, so that they go first.
	UnhashedToHead bool
	// TailWithoutCaching makes an exception to UnhashedToHead: with prefix caching off, all blocks go to the tail.
	TailWithoutCaching bool
	// CountAtAdmission makes the prefix-cache counters count first admissions, and not every lookup.
	CountAtAdmission bool
	// ThresholdOnlyIfContended lifts long_prefill_token_threshold for a lone request, and with chunked prefill off.
	ThresholdOnlyIfContended bool
	// ThresholdWithoutChunking makes an exception to that: turning chunked prefill off does not lift the threshold.
	ThresholdWithoutChunking bool
	// GoOnAfterSelfPreemption serves the requests behind one that preempted itself.
	GoOnAfterSelfPreemption bool
}

// The rules of the oldest and of the newest release.
var (
	Rules010 = RulesOf("0.10")
	Rules035 = RulesOf("0.35")
)

// RulesOf returns the rules of a vLLM version, or else those of the nearest release that is known.
// The result's Version says which that is.
func RulesOf(version string) Rules {
	v, _ := release.Nearest(version)
	since := func(minor, patch int) bool { return v.AtLeast(release.V(minor, patch)) }
	return Rules{
		Name: v.Name(), Version: v.String(),

		NoSpareStep:              since(11, 1),
		ResumesUncounted:         since(11, 1),
		SkipAfterUnservedVictim:  since(11, 1) && !since(28, 0),
		StopAtUnchunkable:        since(12, 0),
		ReserveFullISL:           since(19, 0),
		UnhashedToHead:           since(24, 0),
		TailWithoutCaching:       since(27, 0) && !since(28, 0),
		CountAtAdmission:         since(27, 0),
		ThresholdOnlyIfContended: since(31, 0),
		ThresholdWithoutChunking: since(31, 0) && !since(34, 0),
		GoOnAfterSelfPreemption:  since(33, 0),
	}
}
