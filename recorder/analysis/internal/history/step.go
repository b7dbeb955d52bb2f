package history

import (
	"iter"
	"math"
)

// Step is one engine step.
type Step struct {
	Start, End       float64 // End is NaN until it completes
	Number           int32
	Tokens, Outputs  int32
	Top              Ref // the request with the largest prefill grant
	TopTokens        int32
	Running, Waiting int32
	Used, Cached     int32 // blocks with a reference, and with only an identity
	Shared           int32 // those of Used that have several references
	Evicted          int32 // blocks, from when it was scheduled until the next step was
	Stop             Cause
	Seen             bool // false if only its completion is in the recording, or it only polled a KV connector
}

// Reading is a level that no step's schedule gives: that of a snapshot, or of a time at which no request runs.
type Reading struct {
	Time  float64
	Steps int32 // how many came before it
	Level
}

// Level counts blocks and requests, as Step does.
type Level struct {
	Used, Shared, Cached, Running, Waiting int32
}

// TokenGap says that Count requests had output from a step, Seconds after their previous output.
type TokenGap struct {
	Step, Count int32
	Seconds     float32 // NaN if Count is 0, as when the outputs came after a stop string
}

// CounterSample holds the engine's own prefix-cache counters from a time on.
type CounterSample struct {
	Time          float64
	Queries, Hits int
}

// StepAt returns the index of the latest step scheduled at or before t, or -1.
func (h *History) StepAt(t float64) int32 {
	return h.Steps.Search(func(s *Step) bool { return s.Start > t }) - 1
}

// Busy returns the seconds that the step at index had the model to itself, or NaN if that is unknown. Under async
// scheduling a step is scheduled while the one before it runs, and that overlap is left out.
func (h *History) Busy(index int32) float64 {
	s := h.Steps.At(index)
	return s.busyAfter(h.endBefore(index))
}

// endBefore returns the end of the step before an index, or NaN.
func (h *History) endBefore(index int32) float64 {
	if index == 0 {
		return math.NaN()
	}
	return h.Steps.At(index - 1).End
}

func (s *Step) busyAfter(previousEnd float64) float64 {
	switch {
	case !s.Seen:
		return math.NaN()
	case previousEnd > s.Start && previousEnd <= s.End:
		return s.End - previousEnd
	}
	return s.End - s.Start
}

// BusySteps yields the steps from one index up to another, each with what Busy gives, and valid until the next.
func (h *History) BusySteps(from, to int32) iter.Seq2[*Step, float64] {
	return func(yield func(*Step, float64) bool) {
		previousEnd := h.endBefore(from)
		for s := range h.Steps.Between(from, to) {
			if !yield(s, s.busyAfter(previousEnd)) {
				return
			}
			previousEnd = s.End
		}
	}
}

// StepsWithin returns the indices, from and up to, of the steps scheduled in a range.
func (h *History) StepsWithin(within Range) (from, to int32) {
	if within.Whole() {
		return 0, h.Steps.Len
	}
	return h.Steps.Search(func(s *Step) bool { return s.Start >= within.From }), h.StepAt(within.To) + 1
}
