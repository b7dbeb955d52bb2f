package action

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/model"
)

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

// EditCue opens the form on a cue, or with -1 on a new one at the playhead.
type EditCue struct{ Index int }

// Do implements Action.
func (a EditCue) Do(m *model.Model) {
	cues := m.Current().Cues
	if a.Index >= len(cues) {
		return
	}
	m.Pause()
	form, t := model.CueForm{Index: a.Index}, m.Current().Player.Time
	if a.Index >= 0 {
		m.GoToCue(a.Index)
		form.Title, form.Caption, t = cues[a.Index].Title, cues[a.Index].Caption, cues[a.Index].Time
	}
	form.Time = strconv.FormatFloat(t, 'f', -1, 64)
	m.CueForm = form
	m.ShowDialog(model.CueDialog)
}

// CueField is one of the cue form's fields.
type CueField int

// The cue form's fields.
const (
	CueTitle CueField = iota
	CueCaption
	CueTime
)

// TypeCue changes a field of the cue form.
type TypeCue struct {
	Field CueField
	Text  string
}

// Do implements Action.
func (a TypeCue) Do(m *model.Model) {
	form := &m.CueForm
	*[...]*string{&form.Title, &form.Caption, &form.Time}[a.Field] = a.Text
}

// WithText implements Input.
func (a TypeCue) WithText(text string) Action { return TypeCue{a.Field, text} }

// SaveCue keeps what the cue form holds, with the view as it is.
type SaveCue struct{}

// Do implements Action.
func (SaveCue) Do(m *model.Model) {
	form := &m.CueForm
	t, err := strconv.ParseFloat(form.Time, 64)
	if err != nil || math.IsNaN(t) {
		t = m.View.Time
	}
	if form.Index >= len(m.Current().Cues) {
		form.Index = -1
	}
	m.ShowDialog("")
	m.SaveCue(form.Index, form.Title, form.Caption, t)
}

// RestageCue gives a cue the present moment and view.
type RestageCue struct{ Index int }

// Do implements Action.
func (a RestageCue) Do(m *model.Model) {
	if cues := m.Current().Cues; a.Index < len(cues) {
		m.SaveCue(a.Index, cues[a.Index].Title, cues[a.Index].Caption, m.View.Time)
	}
}

// RemoveCue removes a cue.
type RemoveCue struct{ Index int }

// Do implements Action.
func (a RemoveCue) Do(m *model.Model) {
	if a.Index < len(m.Current().Cues) {
		m.RemoveCue(a.Index)
	}
}
