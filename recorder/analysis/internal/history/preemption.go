package history

import "math"

// LossOf returns the seconds that a preemption has cost its victim. A pause would have cost them anyway, and is left out.
func (h *History) LossOf(p *Preemption) float64 {
	end := p.Ended
	if math.IsNaN(end) {
		end = h.Now
	}
	return end - p.Time - h.PausedWithin(p.Time, end)
}

// FollowsUnseen reports whether a preemption from before the recording may have taken more from the victim than p did.
// What it computes twice afterwards is then unknown.
func (h *History) FollowsUnseen(p *Preemption) bool {
	return max(p.Discarded, 0) < h.Request(p.Victim).UnseenHighWater
}

// Preemption is one request losing its blocks.
type Preemption struct {
	Time, Resumed, Ended float64 // ended is when it had caught up, finished or was preempted again; NaN until then
	Victim, Served       Ref
	Discarded            int32 // tokens that it had computed
	Recomputed           int32 // -1 if unknown
	Freed                int32 // blocks that became free in the same event; -1 if unknown
	Reset                bool  // a reset of the prefix cache preempted it, and not a lack of blocks
}

// LastPreemption returns the latest preemption of a request that has had one.
func (h *History) LastPreemption(r *Request) *Preemption {
	return &h.Preemptions[r.Preemptions[len(r.Preemptions)-1]]
}
