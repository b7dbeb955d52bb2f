package action

import (
	"github.com/kvreel/kvreel/app/internal/model"
)

// OpenWhatIf opens the what-if dialog.
type OpenWhatIf struct {
	Settings map[string]string `json:",omitempty"` // to fill in
}

// Do implements Action.
func (a OpenWhatIf) Do(m *model.Model) { m.StartWhatIf(m.Current(), a.Settings) }

// SetKnob changes a setting in the what-if dialog.
type SetKnob struct {
	anytime
	Setting, Value string
}

// Do implements Action.
func (a SetKnob) Do(m *model.Model) { m.SetKnob(a.Setting, a.Value) }

// WithText implements Input.
func (a SetKnob) WithText(text string) Action { return SetKnob{Setting: a.Setting, Value: text} }

// SubmitWhatIf simulates the dialog's settings.
type SubmitWhatIf struct{ anytime }

// Do implements Action.
func (SubmitWhatIf) Do(m *model.Model) { m.SubmitWhatIf() }

// RetryWhatIf prepares the dialog's workload again, after that has failed.
type RetryWhatIf struct{ anytime }

// Do implements Action.
func (RetryWhatIf) Do(m *model.Model) { m.RetryWhatIf() }

// RunWhatIf simulates the current recording with some settings changed, and compares the two.
type RunWhatIf struct{ Settings map[string]string }

// Do implements Action.
func (a RunWhatIf) Do(m *model.Model) { m.RunWhatIf(a.Settings) }
