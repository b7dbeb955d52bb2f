// Package schedule words what the scheduler's latest step did, and what each request is at.
package schedule

import (
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Mix says how many of the step's requests decode and how many prefill.
func Mix(st *state.State) string {
	decodes, prefills := 0, 0
	if step := paint.CurrentStep(st); step != nil && step.Report != nil {
		decodes, prefills = step.Report.DecodeSeqs, step.Report.PrefillSeqs
	} else if step != nil {
		for _, g := range step.Grants {
			if g.Decode {
				decodes++
			}
		}
		prefills = len(step.Grants) - decodes
	}
	return words.Plural(decodes, "decode") + ", " + words.Plural(prefills, "prefill")
}

// Stop says why a step admitted no more.
type Stop struct {
	Headline string // makes sense alone, and is short enough for one line
	Detail   string // "" if no limit was met
}

// limit words a reason to stop: in a headline, in a waiting request's row, and after the name of the one that was next.
type limit struct{ headline, row, ofNext string }

var limits = map[event.StopReason]limit{
	event.StopTokenBudget:     {"token budget spent", "no budget", "is next; max_num_batched_tokens"},
	event.StopMaxNumSeqs:      {"every seat is taken", "no seat", "is next; max_num_seqs"},
	event.StopPaused:          {"the engine is paused", "paused", "is next"},
	event.StopPrefillInterval: {"no prefill in this step", "prefill interval", "is next; prefill_schedule_interval"},
	event.StopMicrobatch:      {"micro-batch is full", "micro-batch full", "is next; pp_microbatch_min_tokens"},
	event.StopMambaState:      {"Mamba state not ready", "Mamba state", "would reuse one that this step caches"},
	event.StopEncoderBudget:   {"encoder budget spent", "encoder budget", "has media that do not fit"},
	event.StopUnknown:         {"reason not recorded", "unknown", "is next"},
}

// StopOf says why the latest step admitted no more.
func StopOf(st *state.State) Stop {
	step := paint.CurrentStep(st)
	switch {
	case st.Paused == event.PauseAll:
		return Stop{"The engine is paused", "no request runs"}
	case st.Paused != "":
		return Stop{"The engine is paused", "running requests go on, and none is admitted"}
	case step != nil && step.Report != nil:
		return Stop{Headline: "This file does not say why admission stopped"}
	case step != nil && step.Stop.Reason != "":
		return describeLimit(st, analysis.StopOf(st, step))
	case len(st.Waiting) == 0:
		return Stop{Headline: "Nobody is waiting"}
	}
	return Stop{Headline: "Arrivals wait for the next step"}
}

func describeLimit(st *state.State, stop event.Stop) Stop {
	const stopped = "Admission stopped: "
	next := nameOf(st, stop.Req)
	switch stop.Reason {
	case event.StopNoBlocks:
		free := words.Plural(stop.Have, "free block")
		if stop.Need == 0 {
			return Stop{stopped + "not enough blocks", next + " does not fit in " + free}
		}
		return Stop{stopped + next + " needs " + words.Plural(stop.Need, "block"), "the pool has " + free}
	case event.StopPreempted:
		return Stop{stopped + "this step preempted", "a step that preempts admits nobody"}
	case event.StopPassedOver:
		return Stop{stopped + "the rest were passed over", "they are blocked, or did not fit a limit"}
	case event.StopMaxLoRAs:
		return Stop{stopped + "every LoRA slot is taken", "those waiting need other adapters; max_loras"}
	}
	if l, ok := limits[stop.Reason]; ok {
		return Stop{stopped + l.headline, next + " " + l.ofNext}
	}
	return Stop{stopped + string(stop.Reason), next + " is next"}
}

func nameOf(st *state.State, req int) string {
	if r := st.Request(req); r != nil {
		return paint.Name(r)
	}
	if req == 0 {
		return "the next request"
	}
	return "a request that has ended" // the state no longer has its name
}
