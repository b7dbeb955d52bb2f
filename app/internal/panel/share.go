package panel

import (
	"html"
	"math"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: model.ShareDialog, Title: "Share", Place: Dialog, New: plain(renderShare)})
}

func renderShare(c *Context) ui.Part {
	if c.Comparing() {
		return ui.Group{renderLinks(c), ui.P("muted", "A picture, a clip or a saved copy is of one recording: choose it at the top of the page first.")}
	}
	r := c.Recording
	start, end := c.Extent()
	if c.View.HasRange() {
		start, end = c.View.From, c.View.To
	}
	return ui.Group{
		renderLinks(c),
		ui.If(!c.View.OnStage(), renderPanelChoice(c)),
		ui.H3("", "Picture"),
		ui.Div("toolbar", ui.Button("", "Save as PNG", action.SavePicture{}), ui.Button("", "Record a clip", action.StartClip{}),
			ui.Span("muted", "of "+words.Clock(start, 1)+" to "+words.Clock(end, 1)+", about "+words.Duration((end-start)/c.View.Speed)+" at this speed; [ and ] set the range")),
		ui.H3("", "Recording, with its cues"),
		ui.Div("toolbar", ui.Button("primary", "Save as one HTML file", action.SaveRecording{AsPage: true}), ui.Button("", "Save a copy", action.SaveRecording{}),
			ui.Button("toggle", "Strip text and ids", action.ToggleRedact{}, ui.Pressed(c.Redact))),
		ui.P("muted", "The HTML file works from disk with no network. "+either(c.Redact,
			"Either will contain your captions and the settings, but no prompts, outputs, request ids or model name.",
			"Either will contain every prompt, output and request id that "+r.Name+" has"+when(r.Header().Model != "", ", and the model's name")+".")),
	}
}

func renderLinks(c *Context) ui.Part {
	if !c.CanLink() {
		return ui.P("muted", either(c.Comparing(),
			"A file of this comparison is only in your browser, so a link cannot open it. `kvreel site A B -o DIR` publishes both.",
			"This recording is only in your browser, so a link cannot open it. Save it as one HTML file."))
	}
	address, embedded := c.Host.PageAddress()+"#", c.View
	embedded.Embed, embedded.Loop, embedded.Time, embedded.Step = true, true, math.Inf(-1), view.None
	if embedded.Mode == view.Tour {
		embedded.Mode = view.Stage
	}
	frame := `<iframe src="` + html.EscapeString(address+c.Link(embedded)+"&autoplay=1") +
		`" title="kvreel" width="960" height="540" sandbox="allow-scripts allow-same-origin" allow="fullscreen"></iframe>`
	copyable := func(id, title, text string) ui.Node {
		return ui.Div("toolbar", ui.Tag("label", "grow", ui.Text(title), ui.Tag("input", "", ui.ID(id), ui.Attr("readonly", "true"), ui.Holds(text))),
			ui.Button("", "Copy", action.Copy{ID: id}))
	}
	return ui.Group{
		copyable("copy-link", "A link to this moment", address+c.Link(c.View)),
		copyable("copy-embed", "An embed for a slide or a blog"+when(!c.Comparing(), ", with these panels"), frame),
	}
}
