package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

func init() { register(Spec{Name: "header", Title: "The header", New: plain(renderHeader)}) }

func renderHeader(c *Context) ui.Part {
	return c.Steady("header", func() ui.Node { return buildHeader(c) })
}

func buildHeader(c *Context) ui.Node {
	r, comparing := c.Recording, c.Comparing()
	h := r.Header()
	if c.View.Embed && comparing { // each side names its own source
		return ui.Tag("header", "", ui.Tag("h1", "hidden", ui.Text("Side by side")))
	}
	if c.View.Embed {
		return ui.Tag("header", "top", ui.Tag("h1", "hidden", ui.Text(r.Title())), badge(h), ui.Span("muted clip", r.Title()+when(h.Note != "", " · "+h.Note)),
			ui.Div("embed-play", renderPlayButton(c)))
	}
	engine := when(!comparing, describeEngine(h))
	if c.ShowsFleet() {
		engine = describeRun(r.Run)
	}
	return ui.Tag("header", "top",
		ui.Tag("h1", "logo", ui.Text("kvreel")),
		ui.If(c.Config.Saves != nil, ui.Button("", "", action.ShowSaves{}, ui.ID("to-saves"), ui.Back, ui.Text("Saves"))),
		renderFiles(c),
		renderReplicaChoice(c),
		ui.If(!comparing, badge(h)),
		ui.Span("muted clip grow engine", engine, ui.Title(engine)),
		ui.Div("toolbar",
			renderUnsaved(c),
			ui.Button("", "Open", action.ShowDialog{Name: model.OpenDialog}),
			ui.Button("", "What if…", action.OpenWhatIf{}),
			ui.If(!comparing, ui.Button("", "Stage", action.ToggleStage{})),
			ui.Button("", "Share", action.ShowDialog{Name: model.ShareDialog}),
			ui.IconButton(ui.Theme, "Light or dark", action.ToggleTheme{}),
			ui.Button("icon-button", "?", action.ShowDialog{Name: model.HelpDialog}, ui.Label("Help and keys")),
		),
	)
}

var sourceMeanings = map[event.Source]string{
	event.Recorded:  "A tap inside the engine saw this happen.",
	event.Observed:  "Client timings and metrics only. The pool was not seen.",
	event.Simulated: "Made by the simulator.",
	event.Imported:  "Read from a snapshot-form file, which gives states and no causes.",
}

func badge(h *event.Header) ui.Node {
	about := sourceMeanings[h.Source] + when(h.Rules != "", " Rules: "+h.Rules+".") + when(h.Timing != "", " Step times: "+h.Timing+".")
	return ui.Span("badge", string(h.Source), ui.Title(about))
}

func describeEngine(h *event.Header) string {
	set := &h.Settings
	parts := []string{
		h.Model,
		describeVersion(h),
		when(h.Ranks > 1 && h.Replica == nil, "rank "+itoa(h.Rank)+" of "+itoa(h.Ranks)),
		when(set.NumBlocks > 0, words.Plural(set.NumBlocks, "block")+" × "+strings.TrimSuffix(analysis.BlockContents(h), " tokens")),
		when(set.MaxNumSeqs > 0, words.Plural(set.MaxNumSeqs, "seat")),
		when(set.MaxNumBatchedTokens > 0, words.Plural(set.MaxNumBatchedTokens, "token")+" a step"),
		when(set.AsyncScheduling, "async"),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func describeVersion(h *event.Header) string {
	return strings.TrimSpace(strings.Replace(h.Engine, "vllm", "vLLM", 1) + " " + h.EngineVersion + when(h.Rules != "", " rules"))
}

// renderNotes shows what was wrong with a recording's file, and what it says of itself.
func renderNotes(r *library.Recording, withNote bool) ui.Node {
	return renderNoteLines(when(!r.Live, r.Progress.Warnings), when(withNote, r.Header().Note))
}

func renderNoteLines(warnings []string, note string) ui.Node {
	const longNote = 150 // characters, which may scroll
	return ui.Div("notes", ui.If(len(note) > longNote || len(warnings) > 2, ui.Focusable),
		ui.Paragraphs("warning", warnings), ui.If(note != "", ui.P("muted", note)))
}
