package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// phrases say how time was spent, in words that can follow "mostly" or a percentage.
var phrases = [history.NumCauses]string{
	history.Unknown: "for a reason that the recording does not show", history.Before: "before the scheduler saw it",
	history.TokenBudget: "waiting for token budget", history.NoSeat: "waiting for a seat (max_num_seqs)",
	history.NoBlocks: "waiting for free blocks", history.Behind: "behind requests that had no blocks",
	history.Paused: "while the engine was paused", history.PrefillInterval: "waiting for prefill_schedule_interval",
	history.Microbatch: "waiting at the pipeline's micro-batch limit", history.MambaState: "waiting for a Mamba state",
	history.EncoderBudget: "waiting for encoder budget", history.MaxLoRAs: "waiting for a LoRA slot (max_loras)",
	history.Blocked: "blocked", history.Prefill: "in its own prefill", history.Decode: "decoding",
	history.Preempted: "preempted", history.Recompute: "recomputing after a preemption",
	history.HandOver: "in the hand-over between the engines", history.Transfer: "in the transfer of its KV",
}

// Spent is some of a request's time, and how it was spent.
type Spent struct {
	Seconds float64
	Phrase  string
	cause   history.Cause
}

// MainCause returns the clause of Mostly for some of the time of a request on one engine.
func MainCause(h *history.History, id history.Ref, shares *[history.NumCauses]query.Share) string {
	spent := phrasesOf(h, id, shares)
	if len(spent) > 0 && h.Observed() {
		return "; a client cannot see why"
	}
	return Mostly(spent)
}

func phrasesOf(h *history.History, id history.Ref, shares *[history.NumCauses]query.Share) (all []Spent) {
	for c := range history.NumCauses {
		if shares[c].Seconds > 0 {
			all = append(all, Spent{shares[c].Seconds, phrase(h, id, c, &shares[c]), c})
		}
	}
	return all
}

// Mostly returns the clause, with the punctuation before it, that says where some time went. It says "mostly" only of
// more than half, and otherwise gives the two largest shares. It is empty if no time passed. It reorders spent.
func Mostly(spent []Spent) string {
	spent = slices.DeleteFunc(spent, func(s Spent) bool { return s.Seconds <= 0 })
	slices.SortStableFunc(spent, func(x, y Spent) int { return cmp.Compare(y.Seconds, x.Seconds) })
	total := 0.0
	for _, s := range spent {
		total += s.Seconds
	}
	percent := func(rank int) float64 { return 100 * spent[rank].Seconds / total }
	switch {
	case len(spent) == 0:
		return ""
	case len(spent) == 1:
		return ", all of it " + spent[0].Phrase
	case percent(0) > 50:
		return ", mostly " + spent[0].Phrase
	}
	return fmt.Sprintf(": %.0f%% %s, and %.0f%% %s", percent(0), spent[0].Phrase, percent(1), spent[1].Phrase)
}

// phrase names another request only for time that was all its doing, and otherwise counts the others.
func phrase(h *history.History, id history.Ref, c history.Cause, share *query.Share) string {
	others := share.Others
	switch {
	case c == history.Behind && len(others) > 2:
		return fmt.Sprintf("behind %s and %d others, which had no blocks", Name(h, others[0]), len(others)-1)
	case c == history.Behind && len(others) > 0:
		return "behind " + Names(h, others, false) + ", which had no blocks"
	case c == history.Blocked:
		return Blocked(h.Words[share.Longest.Word])
	case c == history.Preempted && len(others) <= 2:
		return phrases[c] + preemptedFor(h, id, share.Longest, others)
	}
	return phrases[c]
}

// EvictedPrefix returns the clause that explains a long prefill, given the text of the Eviction.
func EvictedPrefix(evicted, computed int, eviction string) string {
	eviction = strings.Replace(eviction, "evicted;", "evicted,", 1) // the clause already begins with a semicolon
	return fmt.Sprintf("; %s of its %s to compute had been %s", digits.Count(evicted), digits.Plural(computed, "token"), eviction)
}

// UnendedStep returns a clause on a step that is still in flight, as in an engine that hangs, if it has taken most of the
// seconds for which r has been waiting for a token. Otherwise it is empty.
func UnendedStep(h *history.History, r *history.Request, seconds float64) string {
	if !r.Live() || h.State.InGap || len(h.State.InFlight) == 0 {
		return ""
	}
	step := h.State.InFlight[0]
	if age := h.Now - max(step.Start, h.First); seconds > 0 && 2*age > seconds {
		return fmt.Sprintf("; step %d has not ended after %s", step.Step, digits.Seconds(h.Now-step.Start))
	}
	return ""
}

// SlowDecode turns the text of DecodeGap into a clause like that of MainCause.
func SlowDecode(text string) string { return strings.TrimPrefix(text, labels[history.Decode]) }

// FirstTokenThen opens a sentence about a delay after the first token. A verb follows it.
func FirstTokenThen(ttft float64) string {
	if math.IsNaN(ttft) {
		return "Its time to first token is unknown, but it"
	}
	return "Its first token came in " + digits.Seconds(ttft) + ", but it then"
}

// UntimedFirstToken is the answer for a request that had tokens and has no TTFT.
func UntimedFirstToken(h *history.History, r *history.Request) string {
	const unknown = "Its time to first token is unknown: "
	switch {
	case h.Observed():
		return unknown + "the client did not time its tokens."
	case math.IsNaN(r.Arrival):
		return unknown + "the recording did not see it arrive."
	}
	return unknown + "the recording did not see that token."
}

// Unserved is the answer for a request that was rejected, or shows no token in the seconds that the recording has of it.
// why is the MainCause of those.
func Unserved(h *history.History, r *history.Request, seconds float64, why string) string {
	took, reason := digits.Seconds(seconds), h.Words[r.Reason]
	if math.IsNaN(r.Arrival) {
		took = "at least " + took
	}
	stage := "before its first token"
	if r.Pieces == nil && !r.Partial && h.HasCauses() {
		stage = "without being admitted"
	}
	switch {
	case reason == event.FinishRejected && r.Generated > 0:
		return fmt.Sprintf("It was rejected after %s and %s: the engine could never finish it.", took, digits.Plural(r.Generated, "token"))
	case reason == event.FinishRejected:
		return "It was rejected: the engine could never run it."
	case r.LostEnd, r.Live() && h.State.InGap:
		return "Its time to first token is unknown: the recording lost sight of it in a gap."
	case r.Live():
		return "It has had no token for " + took + " so far" + why + "."
	case reason == event.FinishAbort:
		return "It was aborted " + stage + ", after " + took + why + "."
	case reason == history.FinishError:
		return "It failed " + stage + ", after " + took + why + "."
	}
	return "It ended with no token, after " + took + why + "."
}
