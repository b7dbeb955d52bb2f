package panel

import (
	"html"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/clip"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: model.ShareDialog, Title: "Share", Place: Dialog, New: func() Panel { return new(share) }})
}

// share offers a link, an embed, a picture, a clip and a copy, beside a preview.
type share struct{ preview posterPreview }

func (p *share) Render(c *Context) ui.Part {
	if c.Comparing() {
		return renderShareComparison(c)
	}
	sat := c.slot.board.pose()
	return ui.Div("share",
		ui.Div("share-preview", p.renderPreview(c, &sat), ui.If(!c.View.OnStage() && !c.ShowsFleet(), renderPanelChoice(c))),
		ui.Div("share-ways", ui.If(!sat.blank, renderPictureChoices(c)), renderCopyChoices(c), renderLinks(c)),
	)
}

// renderShareComparison previews the embed only when asked, since that reads or simulates each recording again.
func renderShareComparison(c *Context) ui.Node {
	toggle := ui.Button("toggle", "Preview the embed", action.PreviewEmbed{Embed: !c.PreviewEmbed}, ui.Pressed(c.PreviewEmbed))
	return ui.Div("share",
		ui.If(canPreviewEmbed(c) && c.PreviewEmbed, ui.Div("share-preview", renderEmbedPreview(c))),
		ui.Div("share-ways", renderLinks(c), ui.If(canPreviewEmbed(c), ui.Div("toolbar", toggle)),
			ui.P("muted", "A picture, a clip or a saved copy is of one recording: choose it at the top of the page first.")))
}

func renderPictureChoices(c *Context) ui.Node {
	return ui.Div("share-way", ui.H3("", "Picture or clip"),
		ui.Div("toolbar", ui.Button("", "Save as PNG", action.SavePicture{}), ui.Button("", "Record a clip", action.StartClip{}), renderSpeed(c),
			ui.Span("warning", when(c.Wanted != model.NoShot, "Waiting for the analysis…"), ui.Attr("role", "status"))),
		ui.P("muted", describeClip(c), ui.ID("clip-length")),
	)
}

func describeClip(c *Context) string {
	plan, err := c.ClipPlan()
	switch {
	case err != nil:
		return "No clip can be made: " + err.Error() + "."
	case plan == nil:
		return "The clip's length is on the way."
	}
	text := "The clip lasts " + words.Clock(plan.Seconds(), 1) + ". It plays " + words.Stretch(plan.From, plan.To) +
		when(plan.Held > 0, ", stops for "+words.Duration(plan.Held)+" at cues") +
		when(plan.Skipped > 0, ", and skips "+words.Duration(plan.Skipped)+" of idle time") + "."
	if plan.Whole > clip.Longest {
		return text + " It is cut short at five minutes, of " + words.Clock(plan.Whole, 0) + ": select a range, or a higher speed."
	}
	return text + when(!c.View.HasRange(), " [ and ] select a range.")
}

func renderCopyChoices(c *Context) ui.Node {
	r := c.Recording
	isTalk := len(r.Cues) > 0 || r.OwnTitle != ""
	notes := slices.ContainsFunc(r.Cues, func(cue analysis.Cue) bool { return cue.Notes != "" })
	contents := "every prompt, output and request id that " + r.Name + " has" + when(r.Header().Model != "", ", and the model's name")
	files := r.Whole()
	named := slices.ContainsFunc(files, func(file *library.Recording) bool {
		h := file.Header()
		return h.Replica != nil && h.Replica.Name != ""
	})
	if len(files) > 1 {
		contents = "every prompt, output and request id in the run's " + words.Plural(len(files), "file") + when(r.Header().Model != "", ", and the model's name")
	}
	contents += when(named, ", with what you called "+either(len(files) > 1, "the engines", "the engine"))
	if c.Redact {
		contents = "the settings, but no prompts, outputs, request ids" + when(named, ", engine names") + " or model name"
	}
	talk := when(isTalk, " The cues and the title are left out.")
	if c.SavesCues() {
		talk = when(isTalk || (c.Redact && r.Header().Title != ""), " The title"+either(notes, ", captions and speaker's notes", " and captions")+" stay as written"+
			either(c.Redact, ", and may quote any of those.", "."))
		talk += when(c.Redact && c.WhySaved() != nil, " The sentence on why it was saved is left out.")
	}
	opens := either(len(r.Cues) > 0 && c.SavesCues(), "on the first cue", "at this moment")
	return ui.Div("share-way", ui.H3("", "The recording"),
		ui.Div("toolbar", ui.Button("primary", "Save as one HTML file", action.SaveRecording{AsPage: true}), ui.Button("", "Save a copy", action.SaveRecording{}),
			ui.Button("toggle", "Strip text and ids", action.ToggleRedact{}, ui.Pressed(c.Redact)),
			ui.If(c.Redact, ui.Button("toggle", "Keep the cues", action.ToggleKeepCues{}, ui.Pressed(!c.DropCues)))),
		ui.P("muted", "The HTML file needs no network, and opens paused "+opens+either(c.View.OnStage(), ", on the stage. ", either(c.ShowsFleet(), ", on the fleet. ", ", in the workbench. "))+
			when(len(files) > 1, "The copy is a zip file of the run's folder. ")+
			"Either file has "+contents+"."+talk, ui.ID("copy-contents")),
	)
}

func renderLinks(c *Context) ui.Node {
	if !c.CanLink() {
		return ui.Div("share-way", ui.H3("", "Link or embed"), ui.P("muted", either(c.Comparing(),
			"A file of this comparison is only in your browser, so a link cannot open it. `kvreel site A B -o DIR` publishes both.",
			"This "+either(c.ShowsFleet(), "run", "recording")+" is only in your browser, so a link cannot open it. Save it as one HTML file.")))
	}
	address, size := c.Host.PageAddress()+"#", model.EmbedSizes[c.EmbedSize]
	frame := `<iframe src="` + html.EscapeString(address+c.EmbedFragment()) + `" title="kvreel" width="` + itoa(size[0]) + `" height="` + itoa(size[1]) +
		`" sandbox="allow-scripts allow-same-origin" allow="fullscreen"></iframe>`
	copyable := func(id, title, text string) ui.Node {
		return ui.Div("toolbar", ui.Tag("label", "grow", ui.Text(title), ui.Tag("input", "", ui.ID(id), ui.Attr("readonly", "true"), ui.Holds(text))),
			ui.Button("", "Copy", action.Copy{ID: id}))
	}
	return ui.Div("share-way",
		copyable("copy-link", "A link to this moment", address+c.Link(c.View)),
		copyable("copy-embed", "An embed for a slide or a blog, "+sizeName(size), frame),
		ui.Div("", ui.ID("link-warnings"), ui.Paragraphs("warning", linkWarnings(c))),
	)
}

func sizeName(size [2]int) string { return itoa(size[0]) + " × " + itoa(size[1]) }

// linkWarnings says what someone who follows the link would miss, and what to do.
func linkWarnings(c *Context) (warnings []string) {
	if c.LinkHoldsPrompts() {
		warnings = append(warnings, linkHoldsPrompts)
	}
	if slices.ContainsFunc(c.Shown(), func(r *library.Recording) bool { return r.CuesEdited }) {
		warnings = append(warnings, "The link and the embed lack your changes to the cues and the title. To share those, save one HTML file, or publish a saved copy.")
	}
	switch {
	case !c.OnlyOpensHere():
	case strings.HasPrefix(c.Host.PageAddress(), "file:"):
		warnings = append(warnings, "This address is a file on your disk, so only this machine can open it. Send the file itself, or put it on a web server.")
	default:
		warnings = append(warnings, "Only this machine can open this address, and only while its server runs. For others, save one HTML file, or publish what `kvreel site FILE -o DIR` writes.")
	}
	return warnings
}

// renderFilming shows the progress of a clip.
func renderFilming(c *Context) ui.Part {
	f := c.Filming
	if f == nil {
		return nil
	}
	return ui.Div("message filming", ui.ID("filming"),
		ui.P("number", "Making the clip: "+words.Clock(float64(f.Made)/clip.Rate, 0)+" of "+words.Clock(f.Plan.Seconds(), 0)+". Keep this tab in front."),
		ui.Progress(int64(f.Made), int64(f.Plan.Frames())),
		ui.Div("toolbar", ui.Button("", "Stop and save", action.StopClip{Save: true}), ui.Button("", "Cancel", action.StopClip{})),
	)
}
