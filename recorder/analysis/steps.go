package analysis

import "iter"

// Step is one engine step in figures.
type Step struct {
	Number    int     `json:"step"`
	Scheduled float64 `json:"scheduled"`
	End       Number  `json:"end"` // unknown if it was not seen to complete
	// Seconds is the time before End in which it had the model to itself. Steps do not overlap in it.
	Seconds Number `json:"seconds"`
	Tokens  int    `json:"tokens"`
	Prefill *Party `json:"prefill,omitempty"` // the request with the largest prefill in it
	Stop    Cause  `json:"stop,omitempty"`    // the limit that stopped admission, if one did
	Running int    `json:"running"`
	Waiting int    `json:"waiting"`
	Used    int    `json:"used_blocks"`   // with a reference
	Cached  int    `json:"cached_blocks"` // with none, and still able to give a hit
}

// Steps yields the steps that were scheduled in a range, in order.
func (a *Analysis) Steps(within Range) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for i, to := a.stepsWithin(within); i < to; i++ {
			s := a.steps.at(i)
			step := Step{
				Number: int(s.number), Scheduled: s.start, End: Number(s.end), Seconds: Number(a.busy(i)), Tokens: int(s.tokens),
				Prefill: a.party(s.top), Running: int(s.running), Waiting: int(s.waiting), Used: int(s.used), Cached: int(s.cached),
			}
			if s.stop != unknown {
				step.Stop = causes[s.stop].public
			}
			if s.seen && !yield(step) {
				return
			}
		}
	}
}
