package wording

import (
	"cmp"
	"fmt"
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Note writes an entry of the event log.
func Note(h *history.History, n *history.Note) string {
	r, name := h.Request(n.Req), Name(h, n.Req)
	switch n.Kind {
	case history.NoteArrive:
		return fmt.Sprintf("%s arrives with %s", name, digits.Plural(r.PromptLen, "prompt token"))
	case history.NoteAdmit:
		return name + " is admitted" + describeReuse(r)
	case history.NoteResume:
		if n.Count < 0 {
			return name + " resumes"
		}
		return fmt.Sprintf("%s resumes, with %s still cached", name, digits.Plural(n.Count, "token"))
	case history.NoteBlocked:
		return name + " is " + Blocked(h.Words[n.Count])
	case history.NoteEvict:
		if n.Req == 0 {
			return digits.Plural(n.Count, "cached block") + " evicted"
		}
		return fmt.Sprintf("%s evicted for %s", digits.Plural(n.Count, "cached block"), name)
	case history.NotePreempt:
		return Preemption(h, &h.Preemptions[n.Count])
	case history.NoteFinish:
		if r.LostEnd {
			return name + " ended during the gap"
		}
		if h.Words[r.Reason] == event.FinishRejected {
			return fmt.Sprintf("%s is rejected after %s: it can never fit", name, digits.Plural(r.Generated, "token"))
		}
		return fmt.Sprintf("%s finishes after %s (%s)", name, digits.Plural(r.Generated, "token"), cmp.Or(h.Words[r.Reason], "reason unknown"))
	case history.NotePause:
		return "the engine is paused"
	case history.NoteUnpause:
		return "the engine's pause ends"
	case history.NoteReset:
		return "the prefix cache is reset, dropping " + digits.Plural(n.Count, "block")
	}
	if reason := h.Words[n.Count]; reason != "" {
		return "events are lost from here (" + reason + ")"
	}
	return "events are lost from here"
}

func describeReuse(r *history.Request) string {
	switch {
	case r.Hit < 0:
		return ""
	case r.Loaded > 0:
		return fmt.Sprintf(": %s of %s hit, %s loaded", digits.Count(r.Hit), digits.Plural(r.PromptLen, "token"), digits.Count(r.Loaded))
	case r.Hit == 0:
		return " with no cache hit"
	}
	return fmt.Sprintf(": %s of %s hit", digits.Count(r.Hit), digits.Plural(r.PromptLen, "token"))
}

// Preemption says who was preempted, and why.
func Preemption(h *history.History, p *history.Preemption) string {
	text := Name(h, p.Victim) + " is preempted"
	switch {
	case p.Reset:
		text += " by a reset of the prefix cache"
	case p.Served == p.Victim:
		text += ", having no block to grow into"
	case p.Served != 0:
		text += " to make room for " + Name(h, p.Served)
	}
	if p.Discarded >= 0 {
		text += ", and gives up " + digits.Plural(p.Discarded, "computed token")
	}
	return text
}

// PreemptionCost is Preemption, with what it cost.
func PreemptionCost(h *history.History, p *history.Preemption) string {
	text := Preemption(h, p) + "; " + digits.Seconds(h.LossOf(p)) + " lost"
	if math.IsNaN(p.Ended) {
		text += " so far"
	}
	if p.Recomputed >= 0 {
		text += fmt.Sprintf(", %s recomputed, %s freed", digits.Plural(p.Recomputed, "token"), digits.Plural(p.Freed, "block"))
	}
	return text
}
