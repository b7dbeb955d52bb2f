package model

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/playback"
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

// ShowExhibit opens a scene of the tour, or a talk, on its first cue, and any other recording of the gallery in the workbench.
func (m *Model) ShowExhibit(name string) {
	m.ShowDialog("")
	if e := m.Exhibit(name); e != nil && e.Tour {
		m.openScene(name, "", 0, false)
		return
	}
	o := &opening{view: view.Default(), jump: true}
	o.view.Playing = !m.ReducedMotion
	if e := m.Exhibit(name); e != nil && e.Stage {
		o.view.Mode, o.view.Playing, o.whole, o.finished = view.Stage, false, true, func() {
			if len(m.Current().Cues) > 0 {
				m.GoToCue(0)
			}
		}
	}
	m.openRefs(m.sceneRefs(name, ""), o)
}

// openScene opens a scene on a cue, counted from the end if negative.
func (m *Model) openScene(name, choice string, cue int, playOn bool) {
	refs := m.sceneRefs(name, choice)
	if m.awaitsPicture() && m.opening.whole && slices.Equal(refs, refsOf(m.opening.recordings)) {
		return // an impatient second press should not start it over
	}
	o := &opening{view: view.Default(), jump: true, whole: true, finished: func() {
		if cues := m.Current().Cues; len(cues) > 0 && !playOn {
			m.GoToCue((min(cue, len(cues)-1) + len(cues)) % len(cues))
		}
	}}
	o.view.Mode, o.view.Speed, o.view.Playing = view.Tour, m.View.Speed, playOn
	if e := m.Exhibit(name); e != nil && e.Stage && m.View.Mode != view.Tour {
		o.view.Mode = view.Stage
	}
	m.openRefs(refs, o)
}

// Choose simulates the open scene again under a choice of its control, and stays at the same stop.
func (m *Model) Choose(choice string) {
	if m.View.Scene != "" {
		m.openScene(m.View.Scene, choice, max(m.CueIndex(), 0), false)
	}
}

// ShowRecap goes to the tour's last page.
func (m *Model) ShowRecap() {
	m.Pause()
	m.Jump("", func() { m.View.Recap = true })
}

// InRecap reports whether the tour's last page is shown.
func (m *Model) InRecap() bool { return m.View.Recap && m.View.Mode == view.Tour && !m.InIntro() }

// turnScene goes to the tour's next scene or the one before, and reports whether there is one.
func (m *Model) turnScene(by int) bool {
	scenes, place := m.Tour()
	if place < 0 || place+by < 0 || place+by >= len(scenes) {
		return false
	}
	m.openScene(scenes[place+by].Name, "", min(by, 0), by > 0 && m.View.Playing && !m.HeadingForCue())
	return true
}

// followStop gives the tour the picture of its latest stop, however the visitor came to this moment. The spotlight is
// on only at the stop itself, since what it frames may move or go once time runs.
func (m *Model) followStop() {
	v := &m.View
	if v.Mode != view.Tour || m.Current() == nil || len(m.Current().Cues) == 0 {
		return
	}
	cue := &m.Current().Cues[max(m.CueIndex(), 0)]
	wanted := playback.ViewOf(cue)
	v.Picture, v.Hide, v.Chart, v.Try, v.Spot = wanted.Picture, wanted.Hide, wanted.Chart, wanted.Try, ""
	if v.Time == cue.Time && !m.InIntro() {
		v.Spot = wanted.Spot
	}
}

// NextCue goes on to the next cue. After a scene's last, the tour goes on to the next scene, and at last to the recap
// and the playground.
func (m *Model) NextCue() {
	switch {
	case m.InIntro():
		m.StartTour()
	case m.InRecap():
		m.OpenPlayground()
	case m.PlayToNextCue():
	case m.View.Mode != view.Tour:
		m.PlayOn()
	case !m.turnScene(1):
		m.ShowRecap()
	}
}

// PreviousCue goes back a cue. Before a scene's first, the tour goes back to the last of the scene before.
func (m *Model) PreviousCue() {
	if m.InRecap() {
		m.View.Recap = false
		return
	}
	if !m.GoToPreviousCue() && (m.View.Mode != view.Tour || !m.turnScene(-1)) {
		m.Pause()
		m.Rewind()
	}
}
