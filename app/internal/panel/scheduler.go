package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "scheduler", Title: "Scheduler", Place: Cell, New: func() Panel { return new(scheduler) }})
}

type scheduler struct{ budget pane.Budget }

func (s *scheduler) Render(c *Context) ui.Part {
	const rowHeight = 24 // as in the style sheet
	st, set := c.Recording.State(), &c.Recording.Header().Settings
	step := paint.CurrentStep(st)
	took := "idle"
	if seconds, known := c.Recording.Player.StepDuration(); step != nil {
		took = when(known, words.Duration(seconds))
	}
	outOf := func(n, limit int) string { return words.Count(n) + when(limit > 0, " / "+words.Count(limit)) }
	decodes, prefills := countGrants(step)
	mix := words.Plural(decodes, "decode") + ", " + words.Plural(prefills, "prefill")
	title, reason := describeStop(st, step)
	return ui.Group{
		c.Heading(ui.Span("muted number", took, ui.ID("duration")), ui.Span("muted number clip grow",
			"hit rate "+words.Percent(float64(st.Totals.CachedPromptTokens), float64(st.Totals.PromptTokens))+" · "+words.Plural(st.Totals.Preemptions, "preemption"),
			ui.ID("totals"), ui.Title("Prompt tokens found in the cache at first admission, and preemptions, so far"))),
		ui.Div("meter", ui.Span("muted clip", "Budget · "+mix), ui.Span("number", outOf(paint.StepTokens(step), set.MaxNumBatchedTokens), ui.ID("tokens"))),
		c.Picture("budget", &s.budget, "This step's tokens: "+mix),
		ui.Div("meter", ui.Span("muted", "Seats"),
			ui.Bar("thin grow", float64(max(set.MaxNumSeqs, len(st.Running))), ui.Share{Class: "used", Size: float64(len(st.Running))}),
			ui.Span("number", outOf(len(st.Running), set.MaxNumSeqs), ui.ID("seats"))),
		ui.Div("stop "+when(reason != "", "active"), ui.ID("stop"), ui.B("clip", title), ui.Span("clip", reason)),
		ui.H3("", "Running "+words.Count(len(st.Running))),
		c.List("running", len(st.Running), rowHeight, func(i int) ui.Part { return renderRunning(c, st.Running[len(st.Running)-1-i]) }),
		ui.H3("", "Waiting "+words.Count(len(st.Waiting))),
		c.List("waiting", len(st.Waiting), rowHeight, func(i int) ui.Part { return renderWaiting(c, step, st.Waiting[i]) }),
	}
}

func countGrants(step *state.Step) (decodes, prefills int) {
	if step == nil {
		return 0, 0
	}
	if step.Report != nil {
		return step.Report.DecodeSeqs, step.Report.PrefillSeqs
	}
	for _, g := range step.Grants {
		decodes += when(g.Decode, 1)
	}
	return decodes, len(step.Grants) - decodes
}

func renderRunning(c *Context, r *state.Request) ui.Node {
	prompt := min(r.Computed, r.PromptLen)
	return ui.Button("request", "", action.SelectRequest(r.Req), ui.Pressed(r.Req == c.View.Req),
		ui.Span("clip", paint.Name(r)), ui.Span("muted", paint.Phase(c.Recording.State(), r)),
		ui.Bar("thin", float64(max(r.PromptLen+r.MaxTokens, r.NumTokens())),
			ui.Share{Class: "shared", Size: float64(min(r.Cached, prompt))},
			ui.Share{Class: "prefill", Size: float64(prompt - r.Cached)},
			ui.Share{Class: "used", Size: float64(r.Generated)}),
	)
}

func renderWaiting(c *Context, step *state.Step, r *state.Request) ui.Node {
	waited := when(r.Unseen, "over ") + words.Duration(max(c.Recording.Player.Time-r.Queued, 0))
	return ui.Button("request waiter", "", action.SelectRequest(r.Req), ui.Pressed(r.Req == c.View.Req),
		ui.Span("clip", paint.Name(r)), ui.Span("muted clip", whyWaiting(c.Recording.State(), step, r)),
		ui.Span("muted number", when(r.Preemptions == 0, waited)),
	)
}
