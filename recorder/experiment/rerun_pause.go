package experiment

import "github.com/kvreel/kvreel/recorder/event"

// The first tap marked no pause. A paused engine may schedule a step that grants nothing before it stops, which differs
// from the simulator's. Such a difference is held back until later events show whether a pause began there.

// mayBePause reports whether the event that the recorded state has just taken could be such a step.
func (r *Rerun) mayBePause(e *event.Event) bool {
	p, scheduled := e.Payload.(*event.Schedule)
	return scheduled && r.recorded.Header.GuessesCauses() && len(p.Ops) == 0 && r.recorded.Last.Tokens == 0
}

// suspectPause holds a difference back, and stops the simulator.
func (r *Rerun) suspectPause(e *event.Event, line int, d *Difference) {
	d.Step, d.Line = e.Step, line
	d.Cause = "likely a short pause, which the older tap that made the recording did not mark; `kvreel tap` writes one that does"
	r.suspend(causePause)
	r.suspected, r.suspectedSteps, r.lapse.lastOddStep = d, 1, e.Step
}

// weighPause takes an event that follows a suspected step, and reports whether the rerun goes on with it. A pause resets
// the cache by default, and otherwise shows as a standstill. Work that comes before either makes the difference stand.
func (r *Rerun) weighPause(e *event.Event, wasReset bool) bool {
	_, scheduled := e.Payload.(*event.Schedule)
	switch {
	case wasReset || r.interruptions.StoodStill() || (scheduled && r.recorded.Last.Stop.Reason == event.StopPaused):
		r.skip(r.suspectedSteps)
		r.suspected = nil
		return true
	case r.mayBePause(e):
		r.suspectedSteps, r.lapse.lastOddStep = r.suspectedSteps+1, e.Step
	case scheduled:
		r.Difference = r.suspected
	}
	return false
}
