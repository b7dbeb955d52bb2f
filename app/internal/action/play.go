package action

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/recorder/event"
)

// Speeds lists the speeds that the keys go through.
var Speeds = []float64{0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 50, 100}

// TogglePlaying plays or pauses.
type TogglePlaying struct{}

// Do implements Action.
func (TogglePlaying) Do(m *model.Model) { m.TogglePlaying() }

// Restart plays from the start.
type Restart struct{}

// Do implements Action.
func (Restart) Do(m *model.Model) {
	m.Rewind()
	m.View.Playing = true
}

// Rewind goes to the start.
type Rewind struct{}

// Do implements Action.
func (Rewind) Do(m *model.Model) { m.Rewind() }

// Seek goes to a time on the view's clock.
type Seek struct{ Time float64 }

// Do implements Action.
func (a Seek) Do(m *model.Model) { m.SeekTo(a.Time) }

// Step moves some steps on or back, and pauses.
type Step struct{ By int }

// Do implements Action.
func (a Step) Do(m *model.Model) { m.StepBy(a.By) }

// Arrow moves by a cue on a stage that has some, and otherwise by a step.
type Arrow struct{ By int }

// Do implements Action.
func (a Arrow) Do(m *model.Model) {
	switch {
	case !m.View.OnStage() || len(m.Current().Cues) == 0:
		m.StepBy(a.By)
	case a.By < 0:
		m.PreviousCue()
	default:
		m.NextCue()
	}
}

// Leap moves by a share of the recording's length.
type Leap struct{ Share float64 }

// Do implements Action.
func (a Leap) Do(m *model.Model) {
	start, end := m.Extent()
	m.SeekTo(event.Round(max(m.View.Time, start) + a.Share*(end-start)))
}

// SetSpeed sets how many seconds of the recording play in a second.
type SetSpeed struct{ Speed float64 }

// Do implements Action.
func (a SetSpeed) Do(m *model.Model) { m.View.Speed = a.Speed }

// Faster goes on to the next of Speeds, or with -1 back to the one before.
type Faster struct{ By int }

// Do implements Action.
func (a Faster) Do(m *model.Model) {
	i, exact := slices.BinarySearch(Speeds, m.View.Speed)
	if exact || a.By < 0 {
		i += a.By
	}
	m.View.Speed = Speeds[min(max(i, 0), len(Speeds)-1)]
}

// ToggleSkipIdle sets whether playing skips the stretches in which the engine does nothing.
type ToggleSkipIdle struct{}

// Do implements Action.
func (ToggleSkipIdle) Do(m *model.Model) { m.View.SkipIdle = !m.View.SkipIdle }

// FollowLive goes back to the newest events of a live recording.
type FollowLive struct{}

// Do implements Action.
func (FollowLive) Do(m *model.Model) {
	m.Follow()
	m.WriteAddress() // at once, or a reload would go back to the moment that was left
}
