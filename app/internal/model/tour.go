package model

import (
	"slices"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
)

// Exhibit returns the gallery's recording of that name, or nil.
func (m *Model) Exhibit(name string) *shell.Exhibit {
	if i := slices.IndexFunc(m.Config.Gallery, func(e shell.Exhibit) bool { return e.Name == name }); i >= 0 {
		return &m.Config.Gallery[i]
	}
	return nil
}

// Tour returns the tour's scenes, and the place of the open one among them, or -1.
func (m *Model) Tour() (scenes []shell.Exhibit, place int) {
	scenes = slices.DeleteFunc(slices.Clone(m.Config.Gallery), func(e shell.Exhibit) bool { return !e.Tour })
	return scenes, slices.IndexFunc(scenes, func(e shell.Exhibit) bool { return e.Name == m.View.Scene })
}

// StartTour opens the tour's first scene.
func (m *Model) StartTour() {
	if scenes, _ := m.Tour(); len(scenes) > 0 {
		m.ShowExhibit(scenes[0].Name)
	}
}

// ShowExhibit opens a scene of the tour on its first cue, and any other recording of the gallery in the workbench.
func (m *Model) ShowExhibit(name string) {
	m.ShowDialog("")
	if e := m.Exhibit(name); e != nil && e.Tour {
		m.openScene(name, 0, false)
		return
	}
	o := &opening{view: view.Default(), jump: true}
	o.view.Playing = !m.ReducedMotion
	m.openRefs([]string{sceneRef + name}, o)
}

// openScene opens a scene of the tour on a cue, counted from the end if negative.
func (m *Model) openScene(name string, cue int, playOn bool) {
	o := &opening{view: view.Default(), jump: true, finished: func() {
		if cues := m.Current().Cues; len(cues) > 0 && !m.View.Playing && !m.OnCue() { // unless the visitor has moved on
			m.GoToCue((cue + len(cues)) % len(cues))
		}
	}}
	o.view.Mode, o.view.Speed, o.view.Playing = view.Tour, m.View.Speed, playOn
	m.openRefs([]string{sceneRef + name}, o)
}

// turnScene goes to the tour's next scene or the one before, and reports whether there is one.
func (m *Model) turnScene(by int) bool {
	scenes, place := m.Tour()
	if place += by; m.InIntro() || place < 0 || place >= len(scenes) {
		return false
	}
	m.openScene(scenes[place].Name, min(by, 0), by > 0 && m.View.Playing && !m.HeadingForCue())
	return true
}

// NextCue goes on to the next cue. After a scene's last, the tour goes on to the next scene, and then to the playground.
func (m *Model) NextCue() {
	switch {
	case m.InIntro():
		m.StartTour()
	case m.PlayToNextCue():
	case m.View.Mode != view.Tour:
		m.PlayOn()
	case !m.turnScene(1):
		m.OpenPlayground()
	}
}

// PreviousCue goes back a cue. Before a scene's first, the tour goes back to the last of the scene before.
func (m *Model) PreviousCue() {
	if !m.GoToPreviousCue() && (m.View.Mode != view.Tour || !m.turnScene(-1)) {
		m.Pause()
		m.Rewind()
	}
}
