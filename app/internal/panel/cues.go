package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: playback.CuesTab, Title: "Cues", Place: Tab, Order: 60, New: plain(renderEditor)})
}

const (
	undoIcon ui.Icon = "M9 4L3 9.5 9 15v-4.5h5.5a3.5 3.5 0 010 7H10v2h4.5a5.5 5.5 0 000-11H9z"
	redoIcon ui.Icon = "M15 4l6 5.5-6 5.5v-4.5H9.5a3.5 3.5 0 000 7H14v2H9.5a5.5 5.5 0 010-11H15z"
	upIcon   ui.Icon = "M12 4l7 7-1.4 1.4L13 7.8V20h-2V7.8l-4.6 4.6L5 11z"
	downIcon ui.Icon = "M12 20l7-7-1.4-1.4L13 16.2V4h-2v12.2l-4.6-4.6L5 13z"
)

// renderSideEditor is the editor beside the stage.
func renderSideEditor(c *Context) ui.Part {
	if c.Recording == nil || !c.View.OnStage() || !c.Editor.Open {
		return ui.If(false, ui.Node{})
	}
	return ui.Tag("aside", "side-editor", ui.Label("The talk's editor"), c.Show(playback.CuesTab))
}

// renderTalkButtons is the stage's way to the editor and to the presenter's window.
func renderTalkButtons(c *Context) ui.Part {
	return ui.Group{
		ui.Button(when(c.Recording.HasUnsavedCues(), "unsaved"), editLabel(c), action.ToggleEditor{}, ui.Pressed(c.Editor.Open), ui.Title("Edit the talk (E)")),
		ui.If(len(c.Recording.Cues) > 0, ui.Button("", "Presenter", action.OpenPresenter{}, ui.Title("Notes, the next cue and a timer, in a window of their own (P)"))),
	}
}

func editLabel(c *Context) string {
	return either(c.Recording.HasUnsavedCues(), "Edit: not saved", "Edit")
}

// renderUnsaved is the workbench's reminder that a talk has to be saved. The editor has its own.
func renderUnsaved(c *Context) ui.Part {
	return ui.If(c.Recording.HasUnsavedCues() && !c.Editing(), ui.Button("unsaved", "Cues not saved", action.ToggleEditor{}))
}

// renderBlank covers the page while the speaker wants the audience's eyes.
func renderBlank(c *Context) ui.Part {
	return ui.If(c.Blank, ui.Button("blank", "", action.ToggleBlank{}, ui.ID("blank"), ui.Label("The screen is blank. Show the talk again")))
}

// renderEditor edits the talk, beside the stage or as a tab of the workbench.
func renderEditor(c *Context) ui.Part {
	r, onStage := c.Recording, c.View.OnStage()
	tools := ui.Div("toolbar tools",
		ui.Button("", "Add a cue here", action.EditCue{Index: -1}, ui.Title("With this moment and this view (C)")),
		ui.Button(when(len(r.Cues) == 0, "primary"), "Draft a talk", action.DraftTalk{}, ui.Title("Make cues from the findings, after any that there are")),
		ui.If(!onStage, ui.Button("", "Edit on the stage", action.EditOnStage{})),
	)
	editor := ui.Div("editor", ui.ID("cues"),
		ui.Div("editor-talk",
			ui.Div("toolbar editor-title",
				c.talkField("input", "talk-title", model.TalkTitle, ui.Label("The talk's title"), ui.Attr("placeholder", "Title: "+cmp.Or(r.Header().Title, r.Name))),
				renderUndo(undoIcon, "Undo", r.Undoable, action.Undo{}),
				renderUndo(redoIcon, "Redo", r.Redoable, action.Redo{}),
				ui.If(onStage, ui.IconButton(ui.Close, "Close the editor", action.ToggleEditor{})),
			),
			when[ui.Part](onStage, tools),
			ui.Div("", ui.Attr("role", "status"), renderDrafting(c.Drafting)),
			renderCueList(c),
		),
		ui.Div("editor-cue", c.ShowIf(c.Chosen() >= 0, cueForm), ui.If(c.Chosen() < 0, renderNoneChosen(r))),
		renderSaving(r),
	)
	return ui.Group{when[ui.Part](!onStage, tools), editor} // the workbench has room for them beside its tabs
}

func renderDrafting(d *model.Drafting) ui.Part {
	if d == nil {
		return nil
	}
	return ui.Div("drafting", ui.ID("drafting"), ui.Span("grow wrap", "Drafting: "+d.Stage+"…"), ui.Progress(d.Done, d.Total), ui.Button("", "Cancel", action.CancelDraft{}))
}

// renderUndo is not disabled when there is nothing to do, since a disabled button loses the keyboard's focus.
func renderUndo(icon ui.Icon, verb string, edits []library.Edit, a action.Action) ui.Node {
	if len(edits) > 0 {
		verb += " " + edits[len(edits)-1].Name
	}
	return ui.IconButton(icon, verb, a, unavailable(len(edits) == 0))
}

func unavailable(condition bool) ui.Part {
	return ui.Attr("aria-disabled", either(condition, "true", "false"))
}

func renderCueList(c *Context) ui.Node {
	chosen := c.Chosen()
	return ui.Tag("ol", "talk-cues", ui.Label("Cues"), ui.Each(c.Recording.Cues, func(i int, cue *analysis.Cue) ui.Part {
		return ui.Tag("li", "", ui.Button("cue", "", action.GoToCue{Index: i}, ui.Attr("aria-current", either(i == chosen, "true", "false")),
			ui.If(i == chosen, ui.InSight(c.editorSubject())),
			ui.Span("muted number", itoa(i+1)),
			ui.Span("clip", cmp.Or(cue.Title, cue.Caption)),
			ui.Span("muted number", pictureOf(c, cue)+" · "+words.Clock(cue.Time, 0))))
	}))
}

func renderNoneChosen(r *library.Recording) ui.Node {
	if len(r.Cues) > 0 {
		return ui.P("muted", "Choose a cue to edit it. ↑ and ↓ go through the list, Shift with them moves a cue, and Ctrl+Z undoes any edit.")
	}
	return ui.P("muted", "A talk is a list of cues. Each keeps a moment, a picture, a caption and your notes. Draft one from the findings, or go to a moment and add a cue.")
}

func renderSaving(r *library.Recording) ui.Node {
	unsaved, state := r.HasUnsavedCues(), "Your file is never changed."
	if r.CuesEdited {
		state = either(unsaved, "Not saved", "Saved")
	}
	return ui.Div("toolbar editor-saving",
		ui.Span("grow "+either(unsaved, "unsaved", "muted"), state, ui.ID("saved"), ui.Attr("role", "status")),
		ui.If(r.CuesEdited, ui.Group{
			ui.Button("", "Save a copy", action.SaveRecording{}, ui.Title("The recording with these cues, to open and edit again")),
			ui.Button(when(unsaved, "primary"), "Save as one HTML file", action.SaveRecording{AsPage: true}, ui.Title("The talk and the viewer, to present with no network")),
		}),
	)
}

// editorSubject changes whenever the fields come to hold something other than what was typed in them.
func (c *Context) editorSubject() string {
	return c.Recording.Ref + " " + itoa(c.Chosen()) + " " + itoa(c.Editor.Revision)
}

// talkField is an "input" or a "textarea" of the editor.
func (c *Context) talkField(tag, name string, field model.TalkField, parts ...ui.Part) ui.Node {
	text, problem := c.FieldText(field)
	return ui.Tag(tag, "", ui.Attr("name", name), ui.Attr("autocomplete", "off"), ui.Holds(text), ui.Does(action.TypeTalk{Field: field}),
		ui.Subject(c.editorSubject()), ui.Attr("aria-invalid", either(problem != "", "true", "false")), ui.Group(parts))
}
