package analysis

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/analysis/internal/fold"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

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
	h := a.history
	return func(yield func(Step) bool) {
		for s, seconds := range h.BusySteps(h.StepsWithin(history.Range(within))) {
			step := Step{
				Number: int(s.Number), Scheduled: s.Start, End: Number(s.End), Seconds: Number(seconds), Tokens: int(s.Tokens),
				Prefill: partyOf(h, s.Top), Running: int(s.Running), Waiting: int(s.Waiting), Used: int(s.Used), Cached: int(s.Cached),
			}
			if s.Stop != history.Unknown {
				step.Stop = causes[s.Stop].public
			}
			if s.Seen && !yield(step) {
				return
			}
		}
	}
}

// StopOf returns why a step of a state admitted no more. That is the step's own Stop, unless the recording's tap
// guessed it: then it is what the state proves, or event.StopUnknown.
func StopOf(s *state.State, step *state.Step) event.Stop { return fold.StopOf(s, step) }
