package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "stage-picture", Title: "The stage's picture", New: func() Panel { return new(stagePicture) }})
}

// stagePicture is the stage's canvas, and its text equivalent.
type stagePicture struct{ picture pane.Stage }

func (s *stagePicture) Render(c *Context) ui.Part {
	cast := s.picture.Cast(&c.Context)
	about := ""
	if cast.Fleet != nil {
		about = describeFleet(s.picture.DescribeReplicas(cast.Fleet.FleetFrame), cast.Fleet)
	} else {
		about = describePicture(c, &cast, s.picture.Actors.Frame(&c.Context))
	}
	return ui.Group{
		c.Picture("stage", &s.picture, about,
			ui.Attr("data-picture", c.StagePicture()), ui.Attr("aria-busy", either(cast.Incomplete || !c.Settled(), "true", "false"))),
		ui.If(cast.Series != nil || cast.Request != nil || cast.Fleet != nil, renderReach(c)), // the other pictures are of one moment
	}
}

func describePicture(c *Context, cast *paint.Cast, f *paint.Frame) string {
	if cast.Notice != "" {
		return cast.Notice
	}
	switch c.StagePicture() {
	case slide.Pool:
		return describeWholePool(f)
	case slide.Time:
		return describeTime(cast.Request)
	case slide.Chart:
		return describeChart(slide.FindChart(c.View.Chart), cast.Series, f.Time)
	case slide.Change:
		return describeChange(cast.Change)
	case slide.Attention:
		return describeAttention(f)
	case slide.Groups, slide.Drafts, slide.Tier:
		return describeFeature(c.StagePicture(), cast, f)
	case slide.Slabs:
		return describeSlabs(f.State)
	}
	return describeBlocks(f)
}

// describeHolder returns a space and a sentence on a request and its blocks, or nothing for nil.
func describeHolder(f *paint.Frame, r *state.Request) string {
	const mostBlocks = 12
	if r == nil {
		return ""
	}
	var blocks []string
	for _, b := range slices.Concat(r.Tables...) {
		blocks = append(blocks, itoa(int(b)))
	}
	return " " + paint.Name(r) + ": " + f.Phase(r) + ", " +
		either(len(blocks) == 0 || len(blocks) > mostBlocks, words.Plural(len(blocks), "block"), "blocks "+strings.Join(blocks, ", ")) + "."
}

func describeWholePool(f *paint.Frame) string {
	st := f.State
	pool, totals := &st.Pool, &st.Totals
	return "At " + words.Clock(f.Time, 1) + ": " + words.Count(len(st.Waiting)) + " waiting, " + words.Count(len(st.Running)) + " running. " +
		"GPU memory has " + words.Plural(len(pool.Refs), "block") + ": " + words.Count(pool.Shared) + " shared, " + words.Count(pool.Used) + " held, " +
		words.Count(pool.Cached) + " cached, " + words.Count(pool.Empty) + " empty" + when(pool.Null >= 0, ", 1 never used") + ". " +
		"So far: hit rate " + words.Percent(float64(totals.CachedPromptTokens), float64(totals.PromptTokens)) + ", " +
		"blocks evicted " + slide.EvictedSoFar(st) + ", " + words.Plural(totals.Preemptions, "preemption") + "." +
		when(st.InGap, " Events were lost here, so this is out of date.") + describeHolder(f, st.Request(f.View.Req))
}

func describeTime(d *analysis.Detail) string {
	text := d.Name + ": " + d.Answer.Text
	for _, part := range d.Answer.Causes {
		text += " " + words.Duration(part.Seconds) + " " + part.Text + "."
	}
	text += " " + slide.PromptTitle(d) + "."
	for _, t := range d.Prompt {
		text += " " + words.Count(t.Tokens) + " " + t.Text + "."
	}
	return text
}

func describeChart(chart *slide.NamedChart, series *analysis.Series, now float64) string {
	text := chart.Title + " from " + words.Stretch(series.From, series.To) + ". At " + words.Clock(now, 1) + ":"
	lines := chart.Lines(series)
	for _, line := range lines {
		text += " " + line.Label + " " + slide.ValueAt(series, &line, now).Format(line.Unit) + "."
	}
	if line, i := slide.Highest(lines); line != nil {
		text += " The highest is " + line.Values[i].Format(line.Unit) + ", at " + words.Clock(series.From+float64(i)*series.Width, 1) + "."
	}
	return text
}

func describeChange(change *slide.Outcome) string {
	text := "Simulated:"
	for _, s := range change.Settings {
		text += " " + s.Name + " " + s.Values + "."
	}
	for _, s := range change.Figures {
		text += " " + s.Label + ": " + s.A.Format(s.Unit) + " before, " + s.B.Format(s.Unit) + " after" + when(s.String() != "", ", "+s.String()) + "."
	}
	return text + " " + change.Note + " " + change.Doubts
}
