package tally

import "time"

// sight adds up the time for which an engine's state was not known. A gap that is over counts as the recording has it.
// The recorder's own clock times the rest: a gap that goes on, the wait for an engine's next file, and a failure.
type sight struct {
	hiddenSince time.Time // zero while the engine is in sight
	past        float64   // the seconds before that
	gapSeconds  float64   // the recording's gaps that are in past
	told        float64   // the most that has been reported
}

func (s *sight) loseSight(now time.Time) {
	if s.hiddenSince.IsZero() {
		s.hiddenSince = now
	}
}

// regainSight takes the length of all the recording's gaps so far.
func (s *sight) regainSight(now time.Time, gapSeconds float64) {
	if gapSeconds > s.gapSeconds {
		s.past += gapSeconds - s.gapSeconds
	} else if !s.hiddenSince.IsZero() {
		s.past += now.Sub(s.hiddenSince).Seconds()
	}
	s.hiddenSince, s.gapSeconds = time.Time{}, gapSeconds
}

// outOfSight returns the seconds so far. The two clocks may disagree, and it never goes back.
func (s *sight) outOfSight(now time.Time) float64 {
	seconds := s.past
	if !s.hiddenSince.IsZero() {
		seconds += now.Sub(s.hiddenSince).Seconds()
	}
	s.told = max(s.told, seconds)
	return s.told
}
