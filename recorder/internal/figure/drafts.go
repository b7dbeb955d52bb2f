package figure

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/event"
)

// DraftsIn returns the drafts among a grant's tokens: a decode has one token of its own, and the rest are guesses.
// The padding of a prompt's last token is no draft.
func DraftsIn(h *event.Header, g event.Grant) int {
	if !g.Decode || h.Settings.NumSpeculativeTokens <= 0 {
		return 0
	}
	return max(g.Tokens-1, 0)
}

// DraftCheck is what a step made of one request's drafts.
type DraftCheck struct{ Req, Proposed, Accepted int }

// DraftChecks yields an entry for each output of a completed state.Step, also for those that had no drafts. It goes by
// outputs and not by rewind ops, which a request that has finished or been preempted does not get.
func DraftChecks(h *event.Header, grants []event.Grant, outputs []event.Count) iter.Seq[DraftCheck] {
	return func(yield func(DraftCheck) bool) {
		left := grants
		for _, out := range outputs { // in the order of the grants
			for len(left) > 0 && left[0].Req != out.Req {
				left = left[1:]
			}
			proposed := 0
			if len(left) > 0 {
				proposed = DraftsIn(h, left[0])
			}
			if !yield(DraftCheck{out.Req, proposed, min(out.Tokens-1, proposed)}) {
				return
			}
		}
	}
}
