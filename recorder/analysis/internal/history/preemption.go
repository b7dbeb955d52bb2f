package history

import "math"

func (h *History) LossOf(p *Preemption) float64 {
	if math.IsNaN(p.Ended) {
		return h.Now - p.Time
	}
	return p.Ended - p.Time
}

// Preemption is one request losing its blocks.
type Preemption struct {
	Time, Resumed, Ended float64 // ended is when it had caught up, finished or was preempted again; NaN until then
	Victim, Served       Ref
	Discarded            int32 // tokens that it had computed
	Recomputed           int32 // -1 if unknown
	Freed                int32 // blocks that became free in the same event; -1 if unknown
}

func (h *History) LastPreemption(r *Request) *Preemption {
	return &h.Preemptions[r.Preemptions[len(r.Preemptions)-1]]
}
