package schedule

import (
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Progress is how far a running request has come in its phase.
type Progress struct {
	Phase       string // as paint.Frame.Phase names it
	Done, Total int    // tokens; Total is 0 for a decode whose limit is unknown
	Text        string
}

// ProgressOf returns how far a running request has come, with the tokens of the steps in flight.
func ProgressOf(f *paint.Frame, r *state.Request) Progress {
	phase := f.Phase(r)
	if phase != "decode" {
		done := min(r.Computed, r.NumTokens())
		return Progress{phase, done, r.NumTokens(), words.Count(done) + " of " + words.Plural(r.NumTokens(), "token") + " computed or hit"}
	}
	text := words.Plural(r.Generated, "token") + " generated"
	if r.MaxTokens > 0 {
		text += ", of at most " + words.Count(r.MaxTokens)
	}
	return Progress{phase, r.Generated, r.MaxTokens, text}
}

// WhyWaiting says in a few words what keeps a request in the queue.
func WhyWaiting(st *state.State, r *state.Request) string {
	step := paint.CurrentStep(st)
	switch {
	case r.Status != "":
		return r.Status
	case r.Blocked == event.BlockedRemoteKV:
		return "loading its KV"
	case r.Blocked != "":
		return "blocked: " + r.Blocked
	case st.Paused != "":
		return "paused"
	case r.Preemptions > 0:
		return "preempted"
	case step == nil || step.Stop.Reason == "" || r.Queued > step.Start:
		return "next step"
	}
	reason := analysis.StopOf(st, step).Reason
	switch reason {
	case event.StopNoBlocks: // the only limit that is one request's own, as in the analysis's cause "behind"
		if step.Stop.Req != 0 && step.Stop.Req != r.Req {
			return "behind " + nameOf(st, step.Stop.Req)
		}
		return "no blocks"
	case event.StopPreempted:
		return "after a preemption"
	case event.StopPassedOver:
		return "passed over"
	case event.StopMaxLoRAs:
		return "no LoRA slot"
	}
	if l, ok := limits[reason]; ok {
		return l.row
	}
	return string(reason)
}

// Waited says for how long a request has been in the queue at a time. It is "" after a preemption, whose time a state
// does not keep.
func Waited(r *state.Request, now float64) string {
	if r.Preemptions > 0 {
		return ""
	}
	text := words.Duration(max(now-r.Queued, 0))
	if r.Unseen {
		return "over " + text
	}
	return text
}
