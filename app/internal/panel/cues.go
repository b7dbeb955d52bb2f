package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "cues", Title: "Cues", Place: Tab, Order: 60, New: plain(renderCues)})
	register(Spec{Name: model.CueDialog, Title: "Cue", Place: Dialog, New: plain(renderCueForm)})
}

func renderCues(c *Context) ui.Part {
	r, at := c.Recording, c.CueIndex()
	return ui.Div("scroll", ui.ID("cues"),
		ui.Div("toolbar",
			ui.Button("", "Add a cue here", action.EditCue{Index: -1}),
			ui.If(r.CuesEdited, ui.Button("primary", "Save a copy with these cues", action.SaveRecording{})),
			ui.Span("muted", "A cue keeps a moment, a caption, the selection, the zoom and the panels. PageDown plays up to the next."),
		),
		ui.Each(r.Cues, func(i int, cue *analysis.Cue) ui.Part {
			return ui.Div("cue "+when(i == at, "current"),
				ui.Button("entry", "", action.GoToCue{Index: i}, ui.Span("muted", words.Clock(cue.Time, 1)), ui.Span("", "", ui.B("", cue.Title), ui.Text(" "+cue.Caption))),
				ui.Link("Edit", action.EditCue{Index: i}),
				ui.Link("Use this view", action.RestageCue{Index: i}),
				ui.Link("Remove", action.RemoveCue{Index: i}),
			)
		}),
	)
}

func renderCueForm(c *Context) ui.Part {
	form := &c.CueForm
	labelled := func(title string, field ui.Node) ui.Node { return ui.Tag("label", "", ui.Text(title), field) }
	return ui.Tag("form", "stack", ui.Does(action.SaveCue{}),
		labelled("Title", ui.Field("cue-title", form.Title, action.TypeCue{Field: action.CueTitle}, ui.Attr("autofocus", "true"))),
		labelled("Caption", ui.Field("cue-caption", form.Caption, action.TypeCue{Field: action.CueCaption})),
		labelled("Time, in seconds", ui.Field("cue-time", form.Time, action.TypeCue{Field: action.CueTime}, ui.Attr("type", "number"), ui.Attr("step", "any"))),
		renderPanelChoice(c),
		ui.P("muted", "The cue also keeps the present selection and zoom. Your file is never changed: save a copy to keep cues."),
		ui.Submit("Keep the cue"),
	)
}
