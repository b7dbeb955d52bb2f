package fold

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/state"
)

// checkDrafts counts the drafts of a step that has just completed.
func (f *Folder) checkDrafts(done *state.Step) {
	sum := f.DraftsBefore(f.Drafts.Len)
	earlier := sum.Checks
	for c := range figure.DraftChecks(f.Header, done.Grants, done.Outputs) {
		r := f.ByHandle(c.Req)
		r.Checks = append(r.Checks, history.Check{Proposed: uint8(min(c.Proposed, math.MaxUint8)), Accepted: uint8(min(c.Accepted, math.MaxUint8))})
		sum.Add(c.Proposed, c.Accepted)
		f.forgetRejected(r)
	}
	if sum.Checks > earlier {
		f.Drafts.Add(history.DraftSample{Time: f.Now, Step: done.Step, Drafts: sum})
	}
}

// forgetRejected corrects the loss of a request that was preempted with drafts in flight. Those that the model has now
// rejected were never its tokens, so they are neither discarded nor computed again.
func (f *Folder) forgetRejected(r *history.Request) {
	live := f.State.Request(r.Handle)
	if live == nil || r.Phase != history.Preempted || len(r.Preemptions) == 0 {
		return
	}
	had, p := history.Narrow(live.NumTokens()-1), f.LastPreemption(r)
	r.HighWater, p.Discarded = min(r.HighWater, had), min(p.Discarded, had)
}
