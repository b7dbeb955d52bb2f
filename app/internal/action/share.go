package action

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/work"
)

// readToEnd reports whether the current recording can be saved whole, and tells the user if not.
func readToEnd(m *model.Model) bool {
	r := m.Current()
	if !r.Done && !r.Live {
		m.Dialog, m.Problem = "", "Nothing was saved, because "+r.Name+" is still being read. Try again when that has finished."
	}
	return r.Done || r.Live
}

// SaveRecording saves a copy of the current recording, with its cues.
type SaveRecording struct {
	AsPage bool // as one HTML file that holds the viewer too
}

// Do implements Action.
func (a SaveRecording) Do(m *model.Model) {
	if readToEnd(m) {
		m.Host.SaveRecording(a.AsPage)
	}
}

// ToggleRedact sets whether saved copies leave out text and ids.
type ToggleRedact struct{}

// Do implements Action.
func (ToggleRedact) Do(m *model.Model) { m.Redact = !m.Redact }

// SaveCSV saves all pages of the request table.
type SaveCSV struct{}

// Do implements Action.
func (SaveCSV) Do(m *model.Model) {
	if !readToEnd(m) {
		return
	}
	r, q := m.Current(), m.TableQuery()
	q.Offset, q.Limit = 0, 0
	library.Call(m.Library, work.CSV, q, []*library.Recording{r}, func(reply library.Reply[string]) {
		if reply.Err != nil {
			m.Problem = reply.Err.Error()
			return
		}
		m.Host.SaveText(r.Stem()+"-requests.csv", "text/csv", *reply.Result)
	})
}

// SavePicture saves the view as a PNG.
type SavePicture struct{}

// Do implements Action.
func (SavePicture) Do(m *model.Model) { m.Host.SavePicture() }

// StartClip films the selected range, or all.
type StartClip struct{}

// Do implements Action.
func (StartClip) Do(m *model.Model) { m.Host.StartClip() }

// StopClip saves what has been filmed so far.
type StopClip struct{ anytime }

// Do implements Action.
func (StopClip) Do(m *model.Model) { m.Host.StopClip() }

// Copy copies the text of a field.
type Copy struct{ ID string }

// Do implements Action.
func (a Copy) Do(m *model.Model) { m.Host.CopyField(a.ID) }

// SaveNotices saves the licences that a single-file page holds.
type SaveNotices struct{ anytime }

// Do implements Action.
func (SaveNotices) Do(m *model.Model) { m.Host.SaveNotices() }
