package action

import "github.com/kvreel/kvreel/app/internal/model"

// ShowSaves goes to the list of a folder's saves.
type ShowSaves struct{ anytime }

// Do implements Action.
func (ShowSaves) Do(m *model.Model) { m.ShowSaves() }

// OpenSave opens one of them.
type OpenSave struct {
	anytime
	Name string
}

// Do implements Action.
func (a OpenSave) Do(m *model.Model) { m.OpenSave(a.Name) }

// TurnSaves shows a page of the list, counted from 0.
type TurnSaves struct {
	anytime
	Page int
}

// Do implements Action.
func (a TurnSaves) Do(m *model.Model) { m.SavesPage = max(a.Page, 0) }

// GoToTrigger goes back to the moment for which the recording was saved, in a jump that can be retraced.
type GoToTrigger struct{}

// Do implements Action.
func (GoToTrigger) Do(m *model.Model) {
	if m.WhySaved() != nil {
		m.Jump("", m.GoToTrigger)
	}
}
