package action

import (
	"time"

	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/view"
)

// This file has the actions of giving a talk.

// NextCue plays up to the next cue.
type NextCue struct{}

// Do implements Action.
func (NextCue) Do(m *model.Model) { m.NextCue() }

// PreviousCue goes back a cue.
type PreviousCue struct{}

// Do implements Action.
func (PreviousCue) Do(m *model.Model) { m.PreviousCue() }

// StartTour opens the tour's first scene.
type StartTour struct{ anytime }

// Do implements Action.
func (StartTour) Do(m *model.Model) { m.StartTour() }

// GoToCue pauses on a cue.
type GoToCue struct{ Index int }

// Do implements Action.
func (a GoToCue) Do(m *model.Model) {
	if a.Index < len(m.Current().Cues) {
		m.GoToCue(a.Index)
	}
}

// TurnCue goes down or up the editor's list of cues. On the stage it is otherwise Next or Back, as some clickers have it.
type TurnCue struct{ By int }

// Applies implements Conditional.
func (TurnCue) Applies(m *model.Model) bool {
	return len(m.Current().Cues) > 0 && (m.Editing() || m.View.Mode == view.Stage)
}

// Do implements Action.
func (a TurnCue) Do(m *model.Model) {
	switch {
	case !m.Editing():
		Arrow(a).Do(m)
	case m.Chosen() < 0:
		m.ChooseCue(max(m.CueIndex(), 0))
	default:
		m.ChooseCue(min(max(m.Chosen()+a.By, 0), len(m.Current().Cues)-1))
	}
}

// Present fills the screen with the talk, from where it is. It takes the F5 of a clicker, which would reload the page.
type Present struct{}

// Applies implements Conditional.
func (Present) Applies(m *model.Model) bool { return m.View.Mode == view.Stage && !m.View.Embed }

// Do implements Action.
func (Present) Do(m *model.Model) {
	m.Editor.Open = false
	m.ShowDialog("")
	m.Host.EnterFullscreen()
}

// ToggleBlank makes the stage black, or brings it back.
type ToggleBlank struct{ anytime }

// Applies implements Conditional.
func (ToggleBlank) Applies(m *model.Model) bool { return m.Blank || m.View.Mode == view.Stage }

// Do implements Action.
func (ToggleBlank) Do(m *model.Model) {
	m.Blank = !m.Blank
	if m.HeadingForCue() {
		m.NextCue() // which goes straight there
	}
	m.Pause()
}

// OpenPresenter opens the presenter's window, and shows the stage in this one.
type OpenPresenter struct{}

// Do implements Action.
func (OpenPresenter) Do(m *model.Model) {
	if !m.View.OnStage() {
		ToggleStage{}.Do(m)
	}
	m.OpenPresenter()
}

// ResetTimer starts the presenter's timer again from zero.
type ResetTimer struct{ anytime }

// Do implements Action.
func (ResetTimer) Do(m *model.Model) { m.TimerStart = time.Now() }
