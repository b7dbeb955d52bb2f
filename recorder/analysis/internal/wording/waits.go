package wording

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

var labels = [history.NumCauses]string{
	history.Unknown: "unknown", history.Before: "before the scheduler saw it", history.TokenBudget: "token budget",
	history.NoSeat: "no seat", history.NoBlocks: "no blocks", history.Behind: "behind another request",
	history.Paused: "the engine was paused", history.PrefillInterval: "prefill_schedule_interval",
	history.Microbatch: "the pipeline's micro-batch limit", history.MambaState: "a Mamba state cached in the same step",
	history.EncoderBudget: "encoder budget", history.MaxLoRAs: "no LoRA slot",
	history.Blocked: "blocked", history.Prefill: "prefill", history.Decode: "decode",
	history.Preempted: "preempted", history.Recompute: "recompute",
	history.HandOver: "hand-over from prefill to decode", history.Transfer: "KV transfer",
}

// Label names a cause in a table or a legend.
func Label(c history.Cause) string { return labels[c] }

// Part says what some of a request's time went to, in words that follow a duration. It takes the cause's longest
// stretch, and the requests responsible.
func Part(h *history.History, id history.Ref, c history.Cause, longest history.Segment, others []history.Ref) string {
	r, label := h.Request(id), labels[c]
	if text := halfPart(r, c); text != "" {
		return text
	}
	names := Names(h, others, c == history.NoSeat && h.Header.Settings.Policy == "priority")
	switch {
	case c == history.TokenBudget && names != "":
		return label + ", spent on " + names
	case c == history.TokenBudget:
		return label + ", spent on requests that were decoding"
	case (c == history.NoSeat || c == history.NoBlocks) && names != "":
		return label + ": held by " + names
	case c == history.Behind:
		return "behind " + names + ", which had no blocks"
	case c == history.PrefillInterval:
		return "waiting for a step in which prefill_schedule_interval allows prefill"
	case c == history.Microbatch:
		return label + " (pp_microbatch_min_tokens), with token budget to spare"
	case c == history.MambaState && names != "":
		return "behind " + names + ", which waited for " + label
	case c == history.MambaState:
		return "waiting for " + label
	case c == history.EncoderBudget && names != "":
		return "behind " + names + ", whose media did not fit the encoder's budget or cache"
	case c == history.EncoderBudget:
		return Blocked(event.BlockedEncoder)
	case c == history.MaxLoRAs:
		return Blocked(event.BlockedLoRA)
	case c == history.Blocked:
		return Blocked(h.Words[longest.Word])
	case c == history.Preempted:
		return label + preemptedFor(h, id, longest, others)
	case c == history.Prefill && r.Chunks > 1:
		return label + ", " + digits.Plural(r.Chunks, "chunk")
	case c == history.Unknown:
		return unknownWait(h, longest)
	}
	return label
}

func preemptedFor(h *history.History, id history.Ref, longest history.Segment, served []history.Ref) string {
	switch {
	case len(served) == 1 && served[0] == id:
		return ", having no block to grow into"
	case len(served) > 0:
		return " to make room for " + Names(h, served, false)
	case slices.ContainsFunc(h.Request(id).Preemptions, func(i int32) bool { return h.Preemptions[i].Reset && h.Preemptions[i].Time <= longest.Start }):
		return " by a reset of the prefix cache"
	}
	return ""
}

// DecodeGap says why a request decoded for that many seconds between two tokens, given the longest step of that time.
// It also returns the other request that the step prefilled, if it names one.
func DecodeGap(h *history.History, id history.Ref, step int32, seconds float64) (text string, prefilled history.Ref) {
	switch s := h.Steps.At(step); {
	case 2*h.Busy(step) < seconds:
		return "decode, mostly outside any step", 0
	case s.Top != 0 && s.Top != id:
		return fmt.Sprintf("decode, in a step that also prefilled %s of %s", digits.Plural(s.TopTokens, "token"), Name(h, s.Top)), s.Top
	default:
		return "decode, in a step of " + digits.Plural(s.Tokens, "token"), 0
	}
}

// Blocked says why the scheduler skips a request, in words that can follow "it is".
func Blocked(reason string) string {
	switch reason {
	case event.BlockedGrammar:
		return "blocked while its grammar compiles"
	case event.BlockedRemoteKV:
		return "blocked while its KV is fetched"
	case event.BlockedLoRA:
		return "blocked with no LoRA slot free (max_loras)"
	case event.BlockedEncoder:
		return "blocked until its media fit the encoder's budget and cache"
	}
	return "blocked (" + reason + ")"
}

func unknownWait(h *history.History, s history.Segment) string {
	switch {
	case h.Words[s.Word] == history.NoStep:
		return "unknown: the engine ran no step, and may have been paused"
	case s.Word != 0:
		return "waiting, for the engine's reason " + h.Words[s.Word]
	case s.Cause == history.Queued:
		return "waiting; the recording does not say why"
	case h.Observed():
		return "unknown: a client cannot tell waiting from prefill"
	}
	return "unknown: the recording did not see it"
}
