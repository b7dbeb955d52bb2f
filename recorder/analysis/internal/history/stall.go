package history

// Stall is a stretch of time in which the waiting queue stood still for one reason. It lasts until the next.
type Stall struct {
	Start float64
	Past  WaitClock // all stalls before it
	Other Ref       // the request responsible
	Word  Word
	Cause Cause
	Long  bool // the budget went to one long prompt, and few others like it were waiting
}

// WaitClock holds seconds of stall by cause, so that any wait is split by a subtraction.
type WaitClock struct {
	ByCause [LastStall + 1]float64
	Long    float64
}

// ClockAt returns the clock at a time within the stall.
func (s *Stall) ClockAt(t float64) WaitClock {
	clock := s.Past
	clock.ByCause[s.Cause] += t - s.Start
	if s.Long {
		clock.Long += t - s.Start
	}
	return clock
}

// StallAt returns the index of the stall at time t, or -1.
func (h *History) StallAt(t float64) int32 {
	return h.Stalls.Search(func(s *Stall) bool { return s.Start > t }) - 1
}

// ClockAt returns the seconds of stall up to time t.
func (h *History) ClockAt(t float64) WaitClock {
	if i := h.StallAt(t); i >= 0 {
		return h.Stalls.At(i).ClockAt(t)
	}
	return WaitClock{}
}

// PausedWithin returns the seconds between two times for which the engine was paused.
func (h *History) PausedWithin(from, to float64) float64 {
	if last := h.Stalls.Last(); last == nil || (last.Cause != Paused && last.Past.ByCause[Paused] == 0) {
		return 0
	}
	return min(to-from, h.ClockAt(to).ByCause[Paused]-h.ClockAt(from).ByCause[Paused])
}
