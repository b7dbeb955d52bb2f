package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Link is a moment to go to, and what to select there.
type Link struct {
	Time float64 `json:"time"`
	// Step is the step in which it happened, or else the latest scheduled by then; nil if there is none. Under async
	// scheduling several steps share a time, and only this tells which is meant.
	Step  *int   `json:"step,omitempty"`
	Req   int    `json:"req,omitempty"`   // a handle
	Block *int32 `json:"block,omitempty"` // nil if none
}

func linkStep(h *history.History, t float64, index int32, id history.Ref) Link {
	l := Link{Time: t, Req: h.Request(id).Handle}
	if index >= 0 {
		l.Step = new(int(h.Steps.At(index).Number))
	}
	return l
}

// linkAt leads to the latest step scheduled by time t.
func linkAt(h *history.History, t float64, id history.Ref) Link {
	return linkStep(h, t, h.StepAt(t), id)
}

// linkNoted leads to the step in which one of these things happened to a request at time t, or else to the latest.
func linkNoted(h *history.History, t float64, id history.Ref, kinds ...history.NoteKind) Link {
	for i := h.Notes.Search(func(n *history.Note) bool { return n.Time > t }) - 1; i >= 0 && h.Notes.At(i).Time == t; i-- {
		if n := h.Notes.At(i); n.Req == id && slices.Contains(kinds, n.Kind) {
			return linkStep(h, t, n.Step, id)
		}
	}
	return linkAt(h, t, id)
}

// linkAdmission leads to a request's first admission, or to its start if the recording shows none.
func linkAdmission(h *history.History, id history.Ref) Link {
	return linkNoted(h, h.Request(id).Admitted, id, history.NoteAdmit)
}

// linkStretch leads to the step with which a stretch of a request's life began. A wait is decided by the latest step.
func linkStretch(h *history.History, id history.Ref, s history.Segment) Link {
	switch s.Cause {
	case history.Prefill, history.Recompute:
		return linkNoted(h, s.Start, id, history.NoteAdmit, history.NoteResume)
	case history.Preempted:
		return linkNoted(h, s.Start, id, history.NotePreempt)
	}
	return linkAt(h, s.Start, id)
}
