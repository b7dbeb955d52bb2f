package findings

import (
	"iter"
	"sort"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// someSteps are steps of one kind, in order, kept so that the time they took in any stretch is a subtraction.
type someSteps []timedStep

type timedStep struct {
	Start, End float64
	Top        history.Ref
	TopTokens  int32
	seconds    float64 // up to its end, in which it had the model to itself
	past       float64 // the seconds of those before it
}

func stepsWhere(h *history.History, is func(s *history.Step, seconds float64) bool) (steps someSteps) {
	past := 0.0
	for s, seconds := range h.BusySteps(0, h.Steps.Len) {
		if seconds > 0 && is(s, seconds) && h.PausedWithin(s.Start, s.End) == 0 {
			steps = append(steps, timedStep{s.Start, s.End, s.Top, s.TopTokens, seconds, past})
			past += seconds
		}
	}
	return steps
}

// endedBy returns how many had ended by t.
func (steps someSteps) endedBy(t float64) int {
	return sort.Search(len(steps), func(i int) bool { return steps[i].End > t })
}

// ending returns those that ended after from, and by to.
func (steps someSteps) ending(from, to float64) someSteps {
	return steps[steps.endedBy(from):steps.endedBy(max(from, to))]
}

// secondsWithin returns how much of a stretch they took.
func (steps someSteps) secondsWithin(from, to float64) float64 {
	if len(steps) == 0 {
		return 0
	}
	upTo := func(t float64) float64 {
		s := &steps[min(steps.endedBy(t), len(steps)-1)]
		return s.past + max(0, min(s.seconds, t-(s.End-s.seconds)))
	}
	return upTo(to) - upTo(from)
}

func mostlyPrefill(s *history.Step) bool { return s.TopTokens > s.Running }

// part is the part of a request's life that bears on a range.
type part struct {
	id       history.Ref
	from, to float64
}

// livesIn yields the requests that arrived in a range, whole, and what earlier ones spent in it. A range in which nobody
// arrives may well be the worst of a run.
func livesIn(h *history.History, within history.Range) iter.Seq2[part, *history.Request] {
	return func(yield func(part, *history.Request) bool) {
		for id, r := range h.Within(history.Range{}) {
			p := part{id, r.Start(), h.EndOf(r)}
			if !within.Has(p.from) {
				p.from, p.to = max(p.from, within.From), min(p.to, within.To)
			}
			if p.from <= p.to && !yield(p, r) {
				return
			}
		}
	}
}
