package model

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Editor is the state of the talk's editor. It has no form to submit: each key that is typed changes the talk at once,
// so there is no text that a stray click or key could lose.
type Editor struct {
	Open     bool // beside the stage
	Added    int  // counts the new cues, whose title gets the keyboard
	Revision int  // counts the edits other than typing, after which even the focused field must show the talk's text
	typing
}

// typing is a run of changes to one field, which is undone as one.
type typing struct {
	recording     *library.Recording
	cue           int
	field         TalkField
	text, problem string
	recorded      bool // it is the recording's latest edit
}

// TalkField is one of the editor's fields.
type TalkField string

// The fields, by the words that follow "Undo".
const (
	TalkTitle  TalkField = "the talk's title"
	CueTitle   TalkField = "the title"
	CueCaption TalkField = "the caption"
	CueNotes   TalkField = "the notes"
	CueTime    TalkField = "the time"
)

// Editing reports whether the editor is on screen.
func (m *Model) Editing() bool {
	if m.View.OnStage() {
		return m.Editor.Open
	}
	return !m.Comparing() && m.View.Tab == playback.CuesTab && m.ShowsPanel("requests") && !m.Layout.IsCollapsed("requests") &&
		(m.Layout.Filling == "" || m.Layout.Filling == "requests")
}

// ShowEditor brings the editor on screen: beside the stage, or as the workbench's tab.
func (m *Model) ShowEditor() {
	v := &m.View
	if v.OnStage() {
		m.Editor.Open = true
		return
	}
	if m.Comparing() {
		m.Jump("", func() { m.ShowFile(slices.Index(m.Recordings, m.Current())) })
	}
	if !m.ShowsPanel("requests") {
		v.Panels += ",requests"
	}
	v.Tab = playback.CuesTab
	m.Layout.Reveal("requests")
}

// EditTalk makes a change of the current recording's talk that can be undone. name follows the word "Undo".
func (m *Model) EditTalk(name string, change func()) {
	m.Editor.typing = typing{}
	m.Editor.Revision++
	m.record(name, change)
}

// record reports whether there was any change.
func (m *Model) record(name string, change func()) bool {
	if m.awaitsPicture() { // what is on its way would take the edit away unasked
		m.abandon("")
	}
	r := m.Current()
	before, chosen := r.Talk, m.Chosen()
	m.Pause()
	change()
	if r.Equal(before) {
		r.Talk = before
		return false
	}
	r.Record(library.Edit{Name: name, Before: chosen, After: m.Chosen()}, before)
	m.showTitle()
	return true
}

// WholeTitle returns the title of the current recording, or of its run of replicas.
func (m *Model) WholeTitle() string {
	if run := m.Run(); run.OfReplicas() {
		return run.Title()
	}
	return m.Current().Title()
}

func (m *Model) showTitle() { m.Host.SetTitle(m.WholeTitle() + " · kvreel") }

// Undo takes back the latest edit of the talk, and shows the cue that it was about.
func (m *Model) Undo() {
	if r := m.Current(); len(r.Undoable) > 0 {
		m.afterUndoing(r.Undo().Before)
	}
}

// Redo makes the edit again that was last undone.
func (m *Model) Redo() {
	if r := m.Current(); len(r.Redoable) > 0 {
		m.afterUndoing(r.Redo().After)
	}
}

func (m *Model) afterUndoing(chosen int) {
	if m.awaitsPicture() {
		m.abandon("")
	}
	m.Editor.typing = typing{}
	m.Editor.Revision++
	m.ChooseCue(chosen)
	m.showTitle()
}

// AddCue adds a cue with the present moment and view, and opens it in the editor. It has a title from the start, so that
// no cue is ever empty.
func (m *Model) AddCue() {
	t := m.Now()
	m.EditTalk("adding a cue", func() { m.SaveCue(-1, "At "+words.Clock(t, 1), "", t) })
	m.ShowEditor()
	m.Editor.Added++
}

// ChangeCueView makes the same change to the chosen cue's view and to the one on screen.
func (m *Model) ChangeCueView(change func(v *view.View)) {
	m.ChangeCue(m.Chosen(), func(cue *analysis.Cue) {
		v := playback.ViewOf(cue)
		before := v
		change(&v)
		playback.KeepView(cue, v)
		if v.Req != before.Req || v.Picture != before.Picture { // they are those of the replica on screen
			m.Current().Claim(cue)
		}
	})
	change(&m.View)
}

func (m *Model) typingIn(field TalkField) bool {
	t := &m.Editor.typing
	return slices.Contains(m.Current().Whole(), t.recording) && t.field == field && (field == TalkTitle || t.cue == m.Chosen())
}

// FieldText returns what a field of the editor holds, and why the talk has not taken that, if it has not. A cue's fields
// need a chosen cue.
func (m *Model) FieldText(field TalkField) (text, problem string) {
	if m.typingIn(field) {
		return m.Editor.text, m.Editor.problem
	}
	if field == TalkTitle {
		return m.Current().OwnTitle, ""
	}
	switch cue := &m.Current().Cues[m.Chosen()]; field {
	case CueTitle:
		return cue.Title, ""
	case CueCaption:
		return cue.Caption, ""
	case CueNotes:
		return cue.Notes, ""
	default:
		return words.Clock(cue.Time, 3), ""
	}
}

// TypeIn follows a change of a field's text. While that is not acceptable, the talk is as it was before the typing began.
func (m *Model) TypeIn(field TalkField, text string) {
	r, i := m.Current(), m.Chosen()
	if field != TalkTitle && i < 0 {
		return
	}
	if m.typingIn(field) && m.Editor.recorded && !r.CuesSaved {
		r.Undo()
		r.Redoable = nil
		m.showTitle()
	}
	t := typing{recording: r, cue: i, field: field, text: text}
	t.recorded = m.record("typing "+string(field), func() { t.problem = m.takeText(field, text) })
	m.Editor.typing = t
}

// takeText puts a field's text into the talk, or says why not.
func (m *Model) takeText(field TalkField, text string) (problem string) {
	r, i, line := m.Current(), m.Chosen(), strings.Join(strings.Fields(text), " ")
	if field == TalkTitle {
		r.SetTitle(line)
		return ""
	}
	cue := r.Cues[i]
	switch field {
	case CueTime:
		return m.takeTime(line)
	case CueTitle:
		cue.Title = line
	case CueCaption:
		cue.Caption = line
	case CueNotes:
		cue.Notes = strings.TrimSpace(text)
	}
	if field != CueNotes && cue.Title == "" && cue.Caption == "" {
		return "A cue needs a title or a caption, so it keeps what it had."
	}
	m.ChangeCue(i, func(c *analysis.Cue) { *c = cue })
	return ""
}

func (m *Model) takeTime(text string) (problem string) {
	const shown = 0.0005 // the field rounds to milliseconds, so the ends that it names must be accepted
	i, whole := m.Chosen(), m.Whole()
	t, ok := parseClock(text)
	switch {
	case !ok:
		problem = "Write a time such as 1:30 or 90."
	case t < whole.From-shown || t > whole.To+shown:
		problem = "The recording runs from " + words.Clock(whole.From, 3) + " to " + words.Clock(whole.To, 3) + "."
	default:
		m.RetimeCue(i, t)
		return ""
	}
	m.GoToCue(i)
	return problem + " The cue stays at " + words.Clock(m.Current().Cues[i].Time, 3) + "."
}

// parseClock reads seconds, or [h:]m:s as words.Clock writes it.
func parseClock(text string) (seconds float64, ok bool) {
	text, negative := strings.CutPrefix(strings.TrimSpace(strings.TrimSuffix(text, "s")), "-")
	parts := strings.Split(text, ":")
	for i, part := range parts {
		n, err := strconv.ParseFloat(part, 64)
		if err != nil || strings.Trim(part, "0123456789.") != "" || i > 2 || (i > 0 && n >= 60) || (i < len(parts)-1 && n != math.Trunc(n)) {
			return 0, false
		}
		seconds = 60*seconds + n
	}
	if negative {
		seconds = -seconds
	}
	return event.Round(seconds), true
}
