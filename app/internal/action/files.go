package action

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
)

// PickFiles lets the user choose files to open.
type PickFiles struct {
	anytime
	Add bool // to those that are open
}

// Do implements Action.
func (a PickFiles) Do(m *model.Model) { m.Host.PickFiles(a.Add) }

// OpenExhibit opens a recording of the gallery.
type OpenExhibit struct {
	anytime
	Name string
}

// Do implements Action.
func (a OpenExhibit) Do(m *model.Model) { m.ShowExhibit(a.Name) }

// OpenGallery goes to the gallery's page.
type OpenGallery struct{ anytime }

// Do implements Action.
func (OpenGallery) Do(m *model.Model) { m.OpenGallery() }

// CancelReading gives up on the file that is being read.
type CancelReading struct{ anytime }

// Do implements Action.
func (CancelReading) Do(m *model.Model) { m.CancelReading() }

// The next actions name a recording by its ref, since a button from before a file was closed has an outdated place.

// ShowFile goes to the workbench of an open recording, at the same moment.
type ShowFile struct{ Ref string }

// Do implements Action.
func (a ShowFile) Do(m *model.Model) {
	if file := library.Index(m.Recordings, a.Ref); file >= 0 {
		m.ShowDialog("")
		m.Jump("", func() { m.ShowFile(file) })
	}
}

// CloseFile closes an open recording.
type CloseFile struct{ Ref string }

// Do implements Action.
func (a CloseFile) Do(m *model.Model) {
	if file := library.Index(m.Recordings, a.Ref); file >= 0 {
		m.Close(file)
	}
}

// ShowComparison shows A and B side by side.
type ShowComparison struct{}

// Do implements Action.
func (ShowComparison) Do(m *model.Model) {
	if len(m.Recordings) > 1 {
		m.Jump("", func() { m.CompareFiles(m.Pair()) })
	}
}

// SetSide makes an open recording A or B, and shows the comparison. If it was the other of the two, they change places.
type SetSide struct {
	Ref string
	B   bool
}

// Do implements Action.
func (a SetSide) Do(m *model.Model) {
	file := library.Index(m.Recordings, a.Ref)
	if len(m.Recordings) < 2 || file < 0 {
		return
	}
	first, second := m.Pair()
	own, other := &first, &second
	if a.B {
		own, other = other, own
	}
	if slices.Contains(m.Recordings[file].Whole(), m.Recordings[*other]) {
		*other = *own
	}
	*own = file
	m.Jump("", func() { m.CompareFiles(first, second) })
}
