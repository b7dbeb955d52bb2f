package action

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file has the actions of editing a talk. Those about one cue are about the chosen one.

// ToggleEditor shows the editor, or puts away the one beside the stage.
type ToggleEditor struct{}

// Do implements Action.
func (ToggleEditor) Do(m *model.Model) {
	if m.View.OnStage() && m.Editor.Open {
		m.Editor.Open = false
		return
	}
	m.Pause()
	m.ShowEditor()
}

// EditOnStage goes from the workbench to the stage, with the editor beside it.
type EditOnStage struct{}

// Do implements Action.
func (EditOnStage) Do(m *model.Model) {
	m.Jump("", func() {
		m.KeepSubjectOnStage()
		m.Rearrange(func() { m.View.Mode, m.View.Loop = view.Stage, false })
	})
	m.ShowEditor()
}

// EditCue opens a cue in the editor, or with -1 a new one at the playhead.
type EditCue struct{ Index int }

// Do implements Action.
func (a EditCue) Do(m *model.Model) {
	if a.Index < 0 {
		m.AddCue()
		return
	}
	m.ShowEditor()
	m.ChooseCue(a.Index)
}

// TypeTalk changes a field of the editor.
type TypeTalk struct {
	Field model.TalkField
	Text  string
}

// Do implements Action.
func (a TypeTalk) Do(m *model.Model) { m.TypeIn(a.Field, a.Text) }

// WithText implements Input.
func (a TypeTalk) WithText(text string) Action { return TypeTalk{a.Field, text} }

// onChosenCue is embedded by the actions whose keys need a cue that is open in the editor.
type onChosenCue struct{}

// Applies implements Conditional.
func (onChosenCue) Applies(m *model.Model) bool { return m.Editing() && m.Chosen() >= 0 }

func editChosen(m *model.Model, name string, change func(i int)) {
	if i := m.Chosen(); i >= 0 {
		m.EditTalk(name, func() { change(i) })
	}
}

// RestageCue gives the cue the present moment and view.
type RestageCue struct{}

// Do implements Action.
func (RestageCue) Do(m *model.Model) {
	editChosen(m, "using this view", func(i int) {
		r := m.Current()
		m.SaveCue(i, r.Cues[i].Title, r.Cues[i].Caption, m.Now())
	})
}

// RemoveCue removes the cue.
type RemoveCue struct{ onChosenCue }

// Do implements Action.
func (RemoveCue) Do(m *model.Model) { editChosen(m, "removing a cue", m.RemoveCue) }

// MoveCue makes the cue come later in the talk, or with -1 earlier.
type MoveCue struct {
	onChosenCue
	By int
}

// Do implements Action.
func (a MoveCue) Do(m *model.Model) {
	editChosen(m, "moving a cue", func(i int) { m.MoveCue(i, min(max(i+a.By, 0), len(m.Current().Cues)-1)) })
}

func editView(m *model.Model, name string, change func(v *view.View)) {
	editChosen(m, name, func(int) { m.ChangeCueView(change) })
}

// SetCuePicture chooses the cue's picture. Its spotlight goes, since that named parts of another.
type SetCuePicture struct{ Picture string }

// Do implements Action.
func (a SetCuePicture) Do(m *model.Model) {
	selected := m.View.Req
	editView(m, "choosing the picture", func(v *view.View) { v.Picture, v.Spot, v.Hide, v.Req = a.Picture, "", "", selected })
}

// SetCueChart chooses the series of the cue's chart.
type SetCueChart struct{ Chart string }

// Do implements Action.
func (a SetCueChart) Do(m *model.Model) {
	editView(m, "choosing the chart", func(v *view.View) { v.Chart = a.Chart })
}

// SetCueRequest chooses the request that the cue selects, or with 0 none.
type SetCueRequest struct {
	Req int
	Ref string `json:",omitempty"` // of its file, if that may be another of the run than the current one
}

// Do implements Action.
func (a SetCueRequest) Do(m *model.Model) {
	editChosen(m, "choosing the request", func(i int) {
		about := m.Current()
		if file := library.Index(m.Recordings, a.Ref); file >= 0 {
			about = m.Recordings[file]
		}
		m.AimCue(i, about, a.Req)
	})
}

// SetCueReplica chooses the engine of the run that the cue's picture is of.
type SetCueReplica struct{ Rank int }

// Do implements Action.
func (a SetCueReplica) Do(m *model.Model) {
	editChosen(m, "choosing the replica", func(i int) {
		m.ShowReplica(a.Rank)
		m.AimCue(i, m.Current(), 0)
	})
}

// SetCueChange chooses the settings whose before and after the cue shows.
type SetCueChange struct{ Try string }

// Do implements Action.
func (a SetCueChange) Do(m *model.Model) {
	editView(m, "choosing the change", func(v *view.View) { v.Try = a.Try })
}

// ToggleSpot puts a part of the picture into the cue's spotlight, or takes it out.
type ToggleSpot struct{ Part string }

// Do implements Action.
func (a ToggleSpot) Do(m *model.Model) {
	editChosen(m, "changing the spotlight", func(i int) {
		spot := playback.ViewOf(&m.Current().Cues[i]).Spot
		parts := slices.DeleteFunc(strings.Split(spot, ","), func(part string) bool { return part == "" || part == a.Part })
		if !slide.Lists(spot, a.Part) {
			parts = append(parts, a.Part)
		}
		m.ChangeCueView(func(v *view.View) { v.Spot = strings.Join(parts, ",") })
	})
}

// ToggleCuePanel puts one of the workbench's panels into the cue's view, or leaves it out.
type ToggleCuePanel struct{ Name string }

// Do implements Action.
func (a ToggleCuePanel) Do(m *model.Model) {
	editChosen(m, "choosing the panels", func(i int) {
		m.ChangeCue(i, func(cue *analysis.Cue) {
			v := playback.ViewOf(cue)
			togglePanel(&v, a.Name)
			playback.KeepView(cue, v)
		})
		m.GoToCue(i)
	})
}

// Undo takes back the latest edit of the talk, and shows the editor so that this can be seen.
type Undo struct{}

// Applies implements Conditional.
func (Undo) Applies(m *model.Model) bool { return m.Editing() || len(m.Current().Undoable) > 0 }

// Do implements Action.
func (Undo) Do(m *model.Model) {
	m.ShowEditor()
	m.Undo()
}

// Redo makes the edit again that was last undone.
type Redo struct{}

// Applies implements Conditional.
func (Redo) Applies(m *model.Model) bool { return m.Editing() || len(m.Current().Redoable) > 0 }

// Do implements Action.
func (Redo) Do(m *model.Model) {
	m.ShowEditor()
	m.Redo()
}

// DraftTalk makes cues from the findings, once those and their trials are there.
type DraftTalk struct{}

// Do implements Action.
func (DraftTalk) Do(m *model.Model) {
	m.StartDraft()
	m.ShowEditor()
}

// CancelDraft stops waiting for a draft.
type CancelDraft struct{ anytime }

// Do implements Action.
func (CancelDraft) Do(m *model.Model) { m.Drafting = nil }
