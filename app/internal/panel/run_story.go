package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// renderStory tells of a request that was prefilled on one engine and decoded on another. It is nil for any other.
// If whole, it has both halves, and takes the place of the answer for one.
func renderStory(c *Context, d *analysis.RunDetail) (story ui.Part, whole bool) {
	if d == nil || d.Story == nil {
		return nil, false
	}
	s := d.Story
	if s.Prefill == nil || s.Decode == nil {
		return ui.P("warning wrap", s.Text, ui.ID("story")), false
	}
	var shares []ui.Share
	seconds := 0.0
	for _, part := range s.ToFirstToken {
		shares, seconds = append(shares, ui.Share{Class: string(part.Cause), Size: part.Seconds}), seconds+part.Seconds
	}
	other, side := s.Decode, "decode"
	if other.File == d.File && other.Req == d.Req {
		other, side = s.Prefill, "prefill"
	}
	return ui.Div("", ui.ID("story"),
		ui.P("answer", s.Text, ui.ID("answer")), ui.Bar("", seconds, shares...),
		ui.Div("", ui.ID("to-first-token"), renderStoryParts(c, s.ToFirstToken)),
		ui.If(len(s.AfterFirstToken) > 0, ui.Div("", ui.ID("after-first-token"),
			ui.H3("", "After its first token"+when(s.E2E.Known(), " ("+s.E2E.Format(analysis.UnitSeconds)+" end to end)")),
			renderStoryParts(c, s.AfterFirstToken))),
		ui.Div("ways", ui.Link("Its "+side+" half is "+other.FullName+", on "+other.Engine,
			action.SelectInRun{Ref: c.Run().Files[other.File].Ref, Req: other.Req}, ui.ID("other-half"))),
	), true
}

// renderStoryParts lists parts in their order. Each leads to its moment on its own engine.
func renderStoryParts(c *Context, parts []analysis.StoryPart) ui.Part {
	return ui.Each(parts, func(_ int, part *analysis.StoryPart) ui.Part {
		text := when(part.Engine != "", "on "+part.Engine+": ") + part.Text
		link := ui.Link(text, action.Go{Link: part.Link, In: c.Run().Files[part.File].Ref}, ui.Title("Go to "+words.Clock(part.Link.Time, 2)))
		return renderReason(string(part.Cause), words.Duration(part.Seconds), link)
	})
}
