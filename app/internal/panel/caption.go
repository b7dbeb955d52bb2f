package panel

import (
	"unicode/utf8"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/internal/fleet"
)

func init() {
	register(Spec{Name: "caption", Title: "The caption", New: func() Panel { return new(caption) }})
}

// caption is the words under the stage, and its controls.
type caption struct {
	eventLog
	timeline pane.Strip
}

// Update asks for the events only while they stand in for a caption.
func (p *caption) Update(c *Context) {
	if c.CueIndex() < 0 && c.Exhibit(c.View.Scene) == nil {
		p.eventLog.Update(c)
	}
}

func (p *caption) Render(c *Context) ui.Part {
	// A caption grows to hold its words. From these lengths, in characters, its type shrinks, to leave the picture room.
	const long, veryLong = 240, 560
	cues := c.Recording.Cues
	title, text, class := "", p.latest(), "narration"
	if c.ShowsFleet() && text != "" { // the events are those of one engine
		text = "On " + fleet.Name(c.Recording.Header()) + ": " + text
	}
	if i := c.CueIndex(); i >= 0 {
		// Once time has moved on, a caption's numbers may no longer hold, so it steps back.
		title, text, class = cues[i].Title, cues[i].Caption, when(c.View.Time > cues[i].Time, "past")
	} else if e := c.Exhibit(c.View.Scene); e != nil {
		text, class = e.About, ""
	}
	length := utf8.RuneCountInString(title + text)
	if class != "narration" && length > long {
		class += either(length > veryLong, " very-long", " long")
	}
	var control *shell.Control
	if e := c.Exhibit(c.View.Scene); e != nil && e.Stage && !c.View.Embed { // the tour has the others'
		control = e.Control
	}
	return ui.Div("stage-foot"+when(control != nil, " with-control"),
		ui.Div("caption "+class+when(len(cues) == 0, " short"), ui.ID("caption"), ui.If(len(cues) > 0, ui.Attr("aria-live", "polite")),
			ui.If(length > veryLong, ui.Focusable), ui.If(title != "", ui.H2("", title)), ui.P("", text)),
		ui.If(control != nil, renderControl(control, c.View.Choice)),
		p.renderControls(c),
	)
}

// renderControls is one line, with or without cues: playing, the whole recording's timeline, the clock, and moving on.
func (p *caption) renderControls(c *Context) ui.Node {
	return ui.Div("stage-controls",
		ui.Div("toolbar fades", renderPlayButton(c)),
		renderTimeline(c, &p.timeline),
		ui.Span("muted number widest", words.Clock(c.Now(), 1), ui.ID("time"), ui.Attr("data-widest", words.Clock(c.Whole().To, 1))),
		ui.Div("toolbar fades",
			renderLiveButton(c),
			c.Steady("speed", func() ui.Node { return renderSpeed(c) }),
			either(len(c.Recording.Cues) > 0, renderCueSteps, renderSteps)(c)),
	)
}

func renderSteps(*Context) ui.Part {
	return ui.Group{ui.IconButton(ui.Back, "One step back", action.Step{By: -1}), ui.IconButton(ui.Forward, "One step on", action.Step{By: 1})}
}

func renderCueSteps(c *Context) ui.Part {
	cues, at := c.Recording.Cues, c.CueIndex()
	var options []ui.Option
	if at < 0 {
		options = append(options, ui.Option{Value: "-1", Label: words.Plural(len(cues), "cue"), Action: action.GoToCue{}})
	}
	for i := range cues {
		options = append(options, ui.Option{Value: itoa(i), Label: itoa(i+1) + " of " + itoa(len(cues)) + ": " + cues[i].Title, Action: action.GoToCue{Index: i}})
	}
	return ui.Group{
		ui.Div("cue-list", ui.Select("Cue", itoa(at), options...)),
		ui.Button("", "Back", action.PreviousCue{}), ui.Button("primary", "Next", action.NextCue{}),
	}
}
