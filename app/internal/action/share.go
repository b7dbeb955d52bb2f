package action

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/work"
)

// readToEnd reports whether the current recording can be saved whole, and tells the user if not.
func readToEnd(m *model.Model) bool {
	r := m.Current().StillReading()
	if r != nil {
		m.Dialog, m.Problem = "", "Nothing was saved, because "+r.Name+" is still being read. Try again when that has finished."
	}
	return r == nil
}

// SaveRecording saves a copy of the current recording or of its run of replicas, with its cues.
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

// ToggleKeepCues sets whether redacted copies keep the cues and the title.
type ToggleKeepCues struct{}

// Do implements Action.
func (ToggleKeepCues) Do(m *model.Model) { m.DropCues = !m.DropCues }

// SaveCSV saves all pages of the request table.
type SaveCSV struct{}

// Do implements Action.
func (SaveCSV) Do(m *model.Model) {
	if !readToEnd(m) {
		return
	}
	r, q := m.Current(), m.TableQuery()
	q.Offset, q.Limit = 0, 0
	method, files, name := work.CSV, []*library.Recording{r}, r.Stem()
	if m.ShowsFleet() {
		method, files, name = work.RunCSV, r.Run.Files, "run"
	}
	library.Call(m.Library, method, q, files, func(reply library.Reply[string]) {
		if reply.Err != nil {
			m.Problem = reply.Err.Error()
			return
		}
		m.Host.SaveText(name+"-requests.csv", "text/csv", *reply.Result)
	})
}

// SavePicture saves the view as a PNG, as soon as its data has come.
type SavePicture struct{}

// Do implements Action.
func (SavePicture) Do(m *model.Model) { m.Wanted = model.StillShot }

// StartClip films the selected range, or all.
type StartClip struct{}

// Do implements Action.
func (StartClip) Do(m *model.Model) { m.Wanted = model.ClipShot }

// StopClip ends a clip early.
type StopClip struct {
	anytime
	Save bool // what has been filmed so far
}

// Do implements Action.
func (a StopClip) Do(m *model.Model) { m.StopClip(a.Save) }

// spoilsClip reports whether an action must not happen while a clip is being made.
func spoilsClip(a Action) bool {
	switch a.(type) {
	case StopClip, Dismiss, ScrollList:
		return false
	}
	return true
}

// PreviewEmbed has the Share dialog preview the embed, or the picture.
type PreviewEmbed struct{ Embed bool }

// Do implements Action.
func (a PreviewEmbed) Do(m *model.Model) { m.PreviewEmbed = a.Embed }

// SizeEmbed picks one of model.EmbedSizes.
type SizeEmbed struct{ Index int }

// Do implements Action.
func (a SizeEmbed) Do(m *model.Model) { m.EmbedSize = a.Index }

// Copy copies the text of a field.
type Copy struct{ ID string }

// Do implements Action.
func (a Copy) Do(m *model.Model) { m.Host.CopyField(a.ID) }

// SaveNotices saves the licences that a single-file page holds.
type SaveNotices struct{ anytime }

// Do implements Action.
func (SaveNotices) Do(m *model.Model) { m.Host.SaveNotices() }
