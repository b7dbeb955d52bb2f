package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/schedule"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "scheduler", Title: "Scheduler", Place: Cell, Turn: 1, New: func() Panel { return new(scheduler) }})
}

type scheduler struct {
	budget pane.Budget
	drafts library.Query[float64, *analysis.DraftCheck]
}

func (s *scheduler) Update(c *Context) {
	if slide.Speculates(c.Recording.Header()) {
		s.drafts.Ask(c.Asker, work.LatestDrafts, c.SampleTime(0.25), c.Recording)
	}
}

func (s *scheduler) Render(c *Context) ui.Part {
	const rowHeight = 24 // as in the style sheet
	f := s.budget.Details.Frame(&c.Context)
	st, mix := f.State, schedule.Mix(f.State)
	isSelected := func(r *state.Request) bool { return r.Req == c.View.Req }
	running := slices.Clone(st.Running)
	slices.Reverse(running)
	meters := ui.Group{s.renderMeters(c, mix)}
	if slide.Speculates(st.Header) {
		meters = append(meters, s.renderStepDrafts(c))
	}
	return ui.Group{
		c.Heading(ui.Span("muted number clip grow", describeDuration(f), ui.ID("duration"), ui.Title("How long this step took"))),
		meters,
		renderStop(schedule.StopOf(st)),
		ui.Div("list-heading", ui.H3("number", "Running "+words.Count(len(st.Running))), ui.Span("muted number clip", mix, ui.Title("In this step"))),
		c.List("running", len(running), rowHeight, slices.IndexFunc(running, isSelected), func(i int) ui.Part { return renderRunning(f, running[i]) }),
		ui.Div("list-heading", ui.H3("number", "Waiting "+words.Count(len(st.Waiting))), ui.Span("muted number clip", describeTotals(st), ui.ID("totals"),
			ui.Title("So far: prompt tokens found in the cache at first admission, and preemptions"))),
		c.List("waiting", len(st.Waiting), rowHeight, slices.IndexFunc(st.Waiting, isSelected), func(i int) ui.Part { return renderWaiting(f, st.Waiting[i]) }),
	}
}

func describeTotals(st *state.State) string {
	return "so far: " + words.Percent(float64(st.Totals.CachedPromptTokens), float64(st.Totals.PromptTokens)) +
		" hit · " + words.Plural(st.Totals.Preemptions, "preemption")
}

// describeDuration says how long the step took, or "" if that is unknown.
func describeDuration(f *paint.Frame) string {
	if paint.CurrentStep(f.State) == nil {
		return "idle"
	}
	seconds, known := f.StepDuration()
	return when(known, words.Duration(seconds))
}

func (s *scheduler) renderMeters(c *Context, mix string) ui.Node {
	const widestUnlimited = 99_999
	st, set := c.Recording.State(), &c.Recording.Header().Settings
	outOf := func(id string, n, limit int) ui.Node {
		suffix := when(limit > 0, " / "+words.Count(limit))
		return ui.Span("number widest", words.Count(n)+suffix, ui.ID(id),
			ui.Attr("data-widest", words.Count(either(limit > 0, limit, widestUnlimited))+suffix))
	}
	running := len(st.Running)
	return ui.Div("meters",
		ui.Span("muted", "Tokens", ui.Title("This step's tokens, of max_num_batched_tokens")),
		c.Picture("budget", &s.budget, "This step's tokens: "+mix),
		outOf("tokens", paint.StepTokens(paint.CurrentStep(st)), set.MaxNumBatchedTokens),
		ui.Span("muted", "Seats", ui.Title("Running requests, of max_num_seqs")),
		ui.Bar("thin", float64(set.MaxNumSeqs), ui.Share{Class: "used", Size: float64(when(set.MaxNumSeqs > 0, running))}),
		outOf("seats", running, set.MaxNumSeqs),
	)
}

// renderStop has room for the detail only in a tall panel, so the title has it too.
func renderStop(stop schedule.Stop) ui.Node {
	return ui.Div("stop "+when(stop.Detail != "", "active"), ui.ID("stop"), ui.Title(strings.TrimSpace(stop.Headline+"\n"+stop.Detail)),
		ui.B("clip", stop.Headline), ui.Span("clip", stop.Detail))
}

func renderRunning(f *paint.Frame, r *state.Request) ui.Node {
	p := schedule.ProgressOf(f, r)
	phase := p.Phase
	if h := f.State.Header; slide.Speculates(h) {
		if drafts := slide.DraftsInFlight(h, f.State.Last, r.Req); drafts > 0 {
			phase, p.Text = phase+" +"+itoa(drafts), p.Text+"; this step checks "+words.Plural(drafts, "draft")
		}
	}
	return ui.Button("queued", "", action.SelectRequest(r.Req), ui.Pressed(r.Req == f.View.Req), ui.Title(p.Text),
		ui.Span("clip", paint.Name(r)), ui.Span("muted clip", phase),
		ui.Bar("thin", float64(p.Total), ui.Share{Class: p.Phase, Size: float64(when(p.Total > 0, p.Done))}),
	)
}

func renderWaiting(f *paint.Frame, r *state.Request) ui.Node {
	return ui.Button("queued waiter", "", action.SelectRequest(r.Req), ui.Pressed(r.Req == f.View.Req),
		ui.Span("clip", paint.Name(r)), ui.Span("muted clip", schedule.WhyWaiting(f.State, r)),
		ui.Span("muted number", schedule.Waited(r, f.Time)),
	)
}
