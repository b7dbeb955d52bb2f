package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file words why a step admitted no more requests.

func nameOf(st *state.State, req int) string {
	if r := st.Request(req); r != nil {
		return paint.Name(r)
	}
	return either(req == 0, "the next request", analysis.Name(req, ""))
}

// describeStop says why the step admitted no more. reason is "" if no limit was met.
func describeStop(st *state.State, step *state.Step) (title, reason string) {
	if st.Paused != "" {
		return "The engine is paused", either(st.Paused == event.PauseAll, "no request runs", "running requests go on, and none is admitted")
	}
	if step != nil && step.Report != nil {
		return "This file does not say why admission stopped", ""
	}
	if step == nil || step.Stop.Reason == "" {
		return either(len(st.Waiting) == 0, "Nobody is waiting", "Arrivals wait for the next step"), ""
	}
	const prefix = "Admission stopped: "
	stop := analysis.StopOf(st, step)
	next := nameOf(st, stop.Req)
	switch stop.Reason {
	case event.StopTokenBudget:
		return prefix + "token budget spent", next + " is next; max_num_batched_tokens"
	case event.StopMaxNumSeqs:
		return prefix + "every seat is taken", next + " is next; max_num_seqs"
	case event.StopNoBlocks:
		return prefix + "not enough blocks", next + either(stop.Need > 0, " needs "+words.Count(stop.Need), " does not fit") + "; " + words.Count(stop.Have) + " free"
	case event.StopPreempted:
		return prefix + "this step preempted", "a step that preempts admits nobody"
	case event.StopPassedOver:
		return prefix + "the rest were passed over", "they are blocked, or did not fit a limit"
	case event.StopPaused:
		return prefix + "the engine is paused", next + " is next"
	case event.StopPrefillInterval:
		return prefix + "no prefill in this step", next + " is next; prefill_schedule_interval"
	case event.StopMicrobatch:
		return prefix + "micro-batch is full", next + " is next; pp_microbatch_min_tokens"
	case event.StopMambaState:
		return prefix + "a Mamba state is not ready", next + " would reuse one that this step caches"
	case event.StopEncoderBudget:
		return prefix + "encoder budget spent", "the media of " + next + " do not fit"
	case event.StopMaxLoRAs:
		return prefix + "every LoRA slot is taken", "those waiting need other adapters; max_loras"
	case event.StopUnknown:
		return prefix + "the recording does not say why", next + " is next"
	}
	return prefix + string(stop.Reason), next + " is next"
}

// whyWaiting says in a few words what holds back a waiting request. step may be nil.
func whyWaiting(st *state.State, step *state.Step, r *state.Request) string {
	why := "next step"
	switch {
	case r.Status != "":
		why = r.Status
	case r.Blocked != "":
		why = "blocked: " + r.Blocked
	case st.Paused != "":
		why = "paused"
	case r.Preemptions > 0:
		why = "preempted"
	case step == nil || step.Stop.Reason == "" || r.Queued > step.Start:
	case step.Stop.Req != 0 && step.Stop.Req != r.Req:
		why = "behind " + nameOf(st, step.Stop.Req)
	default:
		why = cmp.Or(map[event.StopReason]string{
			event.StopTokenBudget: "no budget", event.StopMaxNumSeqs: "no seat", event.StopNoBlocks: "no blocks",
			event.StopPaused: "paused", event.StopPrefillInterval: "prefill interval", event.StopMicrobatch: "micro-batch full",
			event.StopMambaState: "Mamba state", event.StopEncoderBudget: "encoder budget", event.StopMaxLoRAs: "no LoRA slot",
			event.StopUnknown: "unknown",
		}[analysis.StopOf(st, step).Reason], "passed over")
	}
	return why
}
