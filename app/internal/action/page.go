package action

import (
	"github.com/kvreel/kvreel/app/internal/layout"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/view"
)

// ShowDialog opens a dialog, or with no name closes the one that is open.
type ShowDialog struct {
	anytime
	Name string
}

// Do implements Action.
func (a ShowDialog) Do(m *model.Model) { m.ShowDialog(a.Name) }

// Dismiss removes the messages.
type Dismiss struct{ anytime }

// Do implements Action.
func (Dismiss) Do(m *model.Model) { m.Problem, m.Notice = "", "" }

// ToggleTheme changes between light and dark, and remembers the choice.
type ToggleTheme struct{ anytime }

// Do implements Action.
func (ToggleTheme) Do(m *model.Model) {
	theme := "dark"
	if m.Theme() == theme {
		theme = "light"
	}
	m.View.Theme, m.ChosenTheme = theme, theme
	m.SavePreferences()
}

// ToggleFullscreen enters or leaves the browser's full screen.
type ToggleFullscreen struct{ anytime }

// Do implements Action.
func (ToggleFullscreen) Do(m *model.Model) {
	m.Editor.Open = false // it is no part of the talk, and shows the notes
	m.Host.ToggleFullscreen()
}

// ToggleStage goes between the stage and the workbench.
type ToggleStage struct{}

// Do implements Action.
func (ToggleStage) Do(m *model.Model) {
	m.Jump("", func() {
		v := &m.View
		v.Loop = v.Loop && v.Embed
		scene := m.Exhibit(v.Scene)
		m.KeepSubjectOnStage()
		m.Rearrange(func() {
			switch {
			case v.OnStage() && m.ShowsFleet():
				v.Mode = view.Fleet
			case v.OnStage():
				v.Mode = view.Workbench
			case m.InPlayground() && len(m.Recordings) == 1:
				v.Mode = view.Playground
			case scene != nil && scene.Tour && m.CameFrom(view.Tour):
				v.Mode = view.Tour
			default:
				v.Mode = view.Stage
			}
		})
	})
}

// Resize sets the size of a panel, as a share of its row or column.
type Resize struct {
	Panel string
	Share float64
}

// Do implements Action.
func (a Resize) Do(m *model.Model) {
	m.Layout.Resize(layout.Find(a.Panel), a.Share)
	m.SavePreferences()
}

// MoveDivider moves the divider that sizes a panel right or down, or if By is negative left or up.
type MoveDivider struct {
	Panel string
	By    float64 // a share of the row or column
}

// Do implements Action.
func (a MoveDivider) Do(m *model.Model) {
	d := layout.Find(a.Panel)
	by := -a.By
	if d.SizesFirst {
		by = a.By
	}
	Resize{a.Panel, m.Layout.Share(d) + by}.Do(m)
}

// Collapse makes a panel show only its title, or opens it again.
type Collapse struct {
	Panel     string
	Collapsed bool
}

// Do implements Action.
func (a Collapse) Do(m *model.Model) {
	m.Layout.SetCollapsed(a.Panel, a.Collapsed)
	m.SavePreferences()
}

// Fill makes a panel fill the window, or with no name brings back the others.
type Fill struct{ Panel string }

// Do implements Action.
func (a Fill) Do(m *model.Model) { m.Layout.Filling = a.Panel }

// ResetLayout gives every panel its usual size.
type ResetLayout struct{ anytime }

// Do implements Action.
func (ResetLayout) Do(m *model.Model) {
	m.Layout = layout.Layout{}
	m.SavePreferences()
}

// Retry gives the panels that have failed another try.
type Retry struct{ anytime }

// Do implements Action.
func (Retry) Do(m *model.Model) {
	m.Retries++
	m.Recover()
}
