package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file words the answers that come while a recording is still being read. Whether one is partial is decided when it
// is asked for, so it stays marked until the answer about the whole has taken its place.

// notYet stands for a figure that the rest of the recording will give, or may change.
const notYet = "…"

// isPartial reports whether any answer that the panel holds is about only the start of the recording.
func (c *Context) isPartial() bool { return c.slot.asker.Partial }

// renderReach says how far the panel's answers go, if that is not to the end. Every Tab has it.
func renderReach(c *Context) ui.Part {
	text := "Partial: analysed up to " + words.Clock(c.slot.asker.Until, 0)
	if r := c.Recording; r != nil && r.Run == nil && !r.Growing() {
		text += " of " + words.Clock(r.Index().End, 0)
	}
	return ui.If(c.isPartial(), ui.P("partial warning number", text+"."))
}

// describeCounted says which requests some figures are of. whole is "recording" or "run", and files are its own.
func describeCounted(c *Context, within analysis.Range, whole string, files ...*library.Recording) string {
	switch {
	case within != analysis.Range{}:
		return "in the selected range" + when(c.isPartial(), " so far")
	case c.isPartial() || slices.ContainsFunc(files, func(r *library.Recording) bool { return !r.Done }):
		return "so far"
	}
	return describeWhole("in", whole, files...)
}

// describeWhole names what has been read of some files, which is not all if a bad line or a lost connection ended that.
func describeWhole(preposition, whole string, files ...*library.Recording) string {
	if slices.ContainsFunc(files, func(r *library.Recording) bool { return r.Err != nil }) {
		return "until reading failed"
	}
	return preposition + " the whole " + whole
}

// describeNotEnded says which requests the end-to-end time leaves out. In a part of a recording, those that have not ended
// may well do so in the rest.
func describeNotEnded(c *Context, sum *analysis.Summary) string {
	ended, inProgress := *sum, when(c.isPartial(), sum.Unfinished)
	ended.Unfinished -= inProgress
	text, _ := ended.LeftOut()
	if inProgress > 0 {
		return words.Plural(inProgress, "request") + " still in progress at that point. " + text
	}
	return text
}
