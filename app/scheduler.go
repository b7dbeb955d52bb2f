//go:build js

package app

import (
	"cmp"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

func (p *page) renderScheduler(s *session) []any {
	st, set := s.player.State, &s.header().Settings
	step := paint.CurrentStep(st)
	took := "idle"
	if seconds, known := s.player.StepDuration(); step != nil {
		took = when(known, words.Duration(seconds))
	}
	outOf := func(n, limit int) string { return words.Count(n) + when(limit > 0, " / "+words.Count(limit)) }
	decodes, prefills := countGrants(step)
	mix := words.Plural(decodes, "decode") + ", " + words.Plural(prefills, "prefill")
	title, reason := describeStop(st, step)
	return []any{
		div("heading", tag("h2", "", "Scheduler"), span("muted number", attr{"id", "duration"}, took), span("grow"),
			span("muted number", attr{"id", "totals"}, attr{"title", "Prompt tokens found in the cache at first admission, and preemptions, so far"},
				"hit rate "+words.Percent(float64(st.Totals.CachedPromptTokens), float64(st.Totals.PromptTokens))+" · "+words.Plural(st.Totals.Preemptions, "preemption"))),
		div("meter", span("muted clip", "Budget · "+mix), span("number", attr{"id", "tokens"}, outOf(paint.StepTokens(step), set.MaxNumBatchedTokens))),
		canvas("budget", 0, "This step's tokens: "+mix),
		div("meter", span("muted", "Seats"), bar("thin grow", float64(max(set.MaxNumSeqs, len(st.Running))), share{"used", float64(len(st.Running))}),
			span("number", attr{"id", "seats"}, outOf(len(st.Running), set.MaxNumSeqs))),
		div("stop "+when(reason != "", "active"), attr{"id", "stop"}, tag("b", "clip", title), span("clip", reason)),
		tag("h3", "", "Running "+words.Count(len(st.Running))),
		p.renderList("running", len(st.Running), func(i int) goapp.UI { return p.renderRunning(st, st.Running[len(st.Running)-1-i]) }),
		tag("h3", "", "Waiting "+words.Count(len(st.Waiting))),
		p.renderList("waiting", len(st.Waiting), func(i int) goapp.UI { return p.renderWaiting(s, step, i) }),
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

func nameOf(st *state.State, req int) string {
	if r := st.Request(req); r != nil {
		return paint.Name(r)
	}
	return either(req == 0, "the next request", analysis.Name(req, ""))
}

// describeStop says why the step admitted no more. reason is "" if no limit was met.
func describeStop(st *state.State, step *state.Step) (title, reason string) {
	if st.Paused != "" {
		return "The engine is paused", either(st.Paused == event.PauseAll, "no request runs", "running requests go on, and none is admitted")
	}
	if step != nil && step.Report != nil {
		return "This file does not say why admission stopped", ""
	}
	if step == nil || step.Stop.Reason == "" {
		return either(len(st.Waiting) == 0, "Nobody is waiting", "Arrivals wait for the next step"), ""
	}
	const prefix = "Admission stopped: "
	stop := analysis.StopOf(st, step)
	next := nameOf(st, stop.Req)
	switch stop.Reason {
	case event.StopTokenBudget:
		return prefix + "token budget spent", next + " is next; max_num_batched_tokens"
	case event.StopMaxNumSeqs:
		return prefix + "every seat is taken", next + " is next; max_num_seqs"
	case event.StopNoBlocks:
		return prefix + "not enough blocks", next + either(stop.Need > 0, " needs "+words.Count(stop.Need), " does not fit") + "; " + words.Count(stop.Have) + " free"
	case event.StopPreempted:
		return prefix + "this step preempted", "a step that preempts admits nobody"
	case event.StopPassedOver:
		return prefix + "the rest were passed over", "they are blocked, or did not fit a limit"
	case event.StopPaused:
		return prefix + "the engine is paused", next + " is next"
	case event.StopPrefillInterval:
		return prefix + "no prefill in this step", next + " is next; prefill_schedule_interval"
	case event.StopMicrobatch:
		return prefix + "micro-batch is full", next + " is next; pp_microbatch_min_tokens"
	case event.StopMambaState:
		return prefix + "a Mamba state is not ready", next + " would reuse one that this step caches"
	case event.StopEncoderBudget:
		return prefix + "encoder budget spent", "the media of " + next + " do not fit"
	case event.StopMaxLoRAs:
		return prefix + "every LoRA slot is taken", "those waiting need other adapters; max_loras"
	case event.StopUnknown:
		return prefix + "the recording does not say why", next + " is next"
	}
	return prefix + string(stop.Reason), next + " is next"
}

// renderList draws only the rows of a long list that are in sight.
func (p *page) renderList(id string, n int, build func(i int) goapp.UI) goapp.UI {
	const rowHeight = 24 // as in the style sheet
	shown := max(int(window.Get("innerHeight").Float()*0.2)/rowHeight, 6) + 2
	first := min(int(p.scrolled[id])/rowHeight, max(n-shown, 0))
	rows := make([]goapp.UI, min(shown, n-first))
	for i := range rows {
		rows[i] = build(first + i)
	}
	pad := itoa(first*rowHeight) + "px 0 " + itoa((n-first-len(rows))*rowHeight) + "px"
	return div("scroll list", attr{"id", id}, div("padded", attr{"data-pad", pad}, rows)).On("scroll", func(ctx goapp.Context, e goapp.Event) {
		ctx.PreventUpdate()
		p.scrolled[e.Get("target").Get("id").String()] = max(e.Get("target").Get("scrollTop").Float(), 0)
		p.changed()
	})
}

func (p *page) renderRunning(st *state.State, r *state.Request) goapp.UI {
	phase := paint.Phase(st, r)
	prompt := min(r.Computed, r.PromptLen)
	return button("request", selects(r.Req), pressed(r.Req == p.view.Req),
		span("clip", paint.Name(r)), span("muted", phase),
		bar("thin", float64(max(r.PromptLen+r.MaxTokens, r.NumTokens())),
			share{"shared", float64(min(r.Cached, prompt))}, share{"prefill", float64(prompt - r.Cached)}, share{"used", float64(r.Generated)}),
	)
}

func (p *page) renderWaiting(s *session, step *state.Step, i int) goapp.UI {
	st := s.player.State
	r, why := st.Waiting[i], "next step"
	switch {
	case r.Status != "":
		why = r.Status
	case r.Blocked != "":
		why = "blocked: " + r.Blocked
	case st.Paused != "":
		why = "paused"
	case r.Preemptions > 0:
		why = "preempted"
	case step == nil || step.Stop.Reason == "" || r.Queued > step.Start:
	case step.Stop.Req != 0 && step.Stop.Req != r.Req:
		why = "behind " + nameOf(st, step.Stop.Req)
	default:
		why = cmp.Or(map[event.StopReason]string{
			event.StopTokenBudget: "no budget", event.StopMaxNumSeqs: "no seat", event.StopNoBlocks: "no blocks",
			event.StopPaused: "paused", event.StopPrefillInterval: "prefill interval", event.StopMicrobatch: "micro-batch full",
			event.StopMambaState: "Mamba state", event.StopEncoderBudget: "encoder budget", event.StopMaxLoRAs: "no LoRA slot",
			event.StopUnknown: "unknown",
		}[analysis.StopOf(st, step).Reason], "passed over")
	}
	return button("request waiter", selects(r.Req), pressed(r.Req == p.view.Req),
		span("clip", paint.Name(r)), span("muted clip", why),
		span("muted number", when(r.Preemptions == 0, when(r.Unseen, "over ")+words.Duration(max(s.player.Time-r.Queued, 0)))),
	)
}
