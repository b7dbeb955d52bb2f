package action

import "github.com/kvreel/kvreel/app/internal/model"

// Choose reruns the open scene under a choice of its control.
type Choose struct{ Choice string }

// Do implements Action.
func (a Choose) Do(m *model.Model) { m.Choose(a.Choice) }

// ShowRecap goes to the tour's last page.
type ShowRecap struct{}

// Do implements Action.
func (ShowRecap) Do(m *model.Model) { m.ShowRecap() }
