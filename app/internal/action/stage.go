package action

import (
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/slide"
)

// ShowPicture puts one of package slide's pictures on the stage, whole and with no spotlight.
type ShowPicture struct{ Name string }

// Do implements Action.
func (a ShowPicture) Do(m *model.Model) {
	m.View.Picture, m.View.Spot, m.View.Hide = a.Name, "", ""
	m.Reseek() // the fleet has more recordings than one replica's picture
}

// ShowReplica picks the engine of the run that the stage's picture is of.
type ShowReplica struct{ Rank int }

// Do implements Action.
func (a ShowReplica) Do(m *model.Model) { m.ShowReplica(a.Rank) }

// ShowChart picks the series of the stage's chart.
type ShowChart struct{ Name string }

// Do implements Action.
func (a ShowChart) Do(m *model.Model) { m.View.Chart = a.Name }

// TrySettings picks the settings whose effect the stage shows, as view.View.Try has them.
type TrySettings struct{ Try string }

// Do implements Action.
func (a TrySettings) Do(m *model.Model) { m.View.Try = a.Try }

// TypeSettings holds settings while they are typed, since each change to the view's would start a simulation.
type TypeSettings struct{ Text string }

// Do implements Action.
func (a TypeSettings) Do(m *model.Model) { m.TypedSettings = a.Text }

// WithText implements Input.
func (TypeSettings) WithText(text string) Action { return TypeSettings{text} }

// TryTypedSettings is TrySettings with what has been typed.
type TryTypedSettings struct{}

// Do implements Action.
func (TryTypedSettings) Do(m *model.Model) {
	if try := slide.Try(slide.Settings(m.TypedSettings)); try != "" {
		m.View.Try = try
	}
}

// FromMenu closes the menu, and does what was picked from it.
type FromMenu struct {
	Action string // as Encode gives it
}

// Do implements Action.
func (a FromMenu) Do(m *model.Model) {
	m.ShowDialog("")
	if picked, err := Decode(a.Action); err == nil {
		Perform(m, picked)
	}
}
