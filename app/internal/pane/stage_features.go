package pane

import (
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
)

// lacks says what to do about a picture whose subject the engine does not have.
var lacks = map[string]string{
	slide.Groups: "This engine has one plain block table for each request. Choose the picture Blocks.",
	slide.Drafts: "This recording has no speculative decoding. Choose another picture.",
	slide.Tier:   "This engine has no CPU tier. Choose another picture.",
}

// tierTime returns the time at which to ask about the CPU tier. In a small engine the picture follows every event.
func tierTime(c *Context) float64 {
	if isSmall(c.Recording) && c.Moving() {
		return max(c.Recording.State().Time, c.SampleTime(0.1))
	}
	return c.SampleTime(0.25)
}

func (st *Stage) updateFeatures(c *Context) {
	switch picture := c.StagePicture(); {
	case !slide.Suits(picture, c.Recording.Header()):
	case picture == slide.Drafts:
		st.drafts.Ask(c.Asker, work.RequestDrafts, lesson.Featured(c.Recording.State(), c.View.Req), c.Recording)
	case picture == slide.Tier:
		st.tier.Ask(c.Asker, work.Tier, tierTime(c), c.Recording)
		if isSmall(c.Recording) {
			st.origins.Ask(c.Asker, work.Origins, struct{}{}, c.Recording)
		}
	}
}

func (st *Stage) castFeatures(c *Context, cast *paint.Cast) {
	switch picture := c.StagePicture(); {
	case !slide.Suits(picture, c.Recording.Header()):
		cast.Notice = lacks[picture]
	case picture == slide.Drafts:
		if st.drafts.Value == nil || st.drafts.Args != lesson.Featured(c.Recording.State(), c.View.Req) {
			cast.Incomplete = true
		} else {
			cast.Drafts = *st.drafts.Value
		}
	case picture == slide.Tier:
		cast.Tier = st.tier.Value
		cast.Incomplete = cast.Incomplete || cast.Tier == nil || st.tier.Args != tierTime(c)
	}
}
