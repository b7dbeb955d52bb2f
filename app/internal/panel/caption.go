package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "caption", Title: "The caption", New: func() Panel { return new(caption) }})
}

// caption is the words under the stage, and its controls.
type caption struct {
	eventLog
	timeline pane.Timeline
}

// Update asks for the events only while they stand in for a caption.
func (p *caption) Update(c *Context) {
	if c.CueIndex() < 0 && c.Exhibit(c.View.Scene) == nil {
		p.eventLog.Update(c)
	}
}

func (p *caption) Render(c *Context) ui.Part {
	cues := c.Recording.Cues
	title, text, past := "", p.latest(), false
	if i := c.CueIndex(); i >= 0 {
		title, text, past = cues[i].Title, cues[i].Caption, c.View.Time > cues[i].Time
	} else if e := c.Exhibit(c.View.Scene); e != nil {
		text = e.About
	}
	return ui.Div("",
		// Once time has moved on, a caption's numbers may no longer hold, so it steps back.
		ui.Div("caption "+when(past, "past"), ui.ID("caption"), ui.If(len(cues) > 0, ui.Attr("aria-live", "polite")),
			ui.If(title != "", ui.H2("", title)), ui.P("", text)),
		p.renderControls(c),
	)
}

func (p *caption) renderControls(c *Context) ui.Node {
	const mostDots = 24
	cues := c.Recording.Cues
	if len(cues) == 0 {
		return ui.Div("controls", renderTransport(c), ui.Div("grow", renderTimelineWithLegend(c, &p.timeline)))
	}
	at := c.CueIndex()
	return ui.Div("controls", ui.Span("grow", ""),
		ui.Div("dots", ui.Each(when(len(cues) <= mostDots, cues), func(i int, cue *analysis.Cue) ui.Part {
			return ui.Button("dot", "", action.GoToCue{Index: i}, ui.Pressed(i == at), ui.Label("Cue "+itoa(i+1)+": "+cue.Title))
		})),
		ui.Div("toolbar grow", renderPlayButton(c), ui.Button("", "Back", action.PreviousCue{}), ui.Button("primary", "Next", action.NextCue{})),
	)
}
