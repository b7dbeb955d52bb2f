package experiment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Trial is a what-if's workload under some changed settings.
type Trial struct {
	Config *sim.Config

	whatIf  *WhatIf
	changes map[string]string
	load    float64
}

// Figures sum up a trial, by the definitions of analysis.Summary.
type Figures struct {
	Requests    int `json:"requests"`
	Completed   int `json:"completed"`
	Rejected    int `json:"rejected"` // they can never fit, and are in no latency
	Preemptions int `json:"preemptions"`

	Duration        analysis.Number       `json:"duration_s"`
	HitRate         analysis.Number       `json:"hit_rate"`
	RequestRate     analysis.Number       `json:"requests_per_s"`
	TokenThroughput analysis.Number       `json:"generated_tokens_per_s"`
	TTFT            analysis.Distribution `json:"ttft_s"`
	TPOT            analysis.Distribution `json:"tpot_s"`
	E2E             analysis.Distribution `json:"e2e_s"`

	// Warnings say why the figures may not be what was meant.
	Warnings []string `json:"warnings,omitempty"`
}

// Header returns the header of the trial's recording, which says what was changed and what it rests on.
func (t *Trial) Header() *event.Header {
	w, changed := t.whatIf, []string(nil)
	for _, name := range slices.Sorted(maps.Keys(t.changes)) {
		changed = append(changed, name+"="+t.changes[name])
	}
	h := t.simulation().Header()
	h.Title = fmt.Sprintf("What if: %s, %s", h.Title, cmp.Or(strings.Join(changed, ", "), "unchanged"))
	notes := w.Notes
	if w.Fidelity != nil {
		notes = append([]string{w.Fidelity.Verdict}, notes...)
	}
	h.Note = strings.Join(notes, " ")
	if source := w.Workload.Header; source != nil {
		h.Model = cmp.Or(source.Model, h.Model) // the preset only gave the fit its shape
	}
	return h
}

// Run simulates the trial until it ends, ctx is done or emit fails. Emit gets the events that follow Header, and
// progress the requests that have finished; both may be nil, and are called on the caller's goroutine.
func (t *Trial) Run(ctx context.Context, emit sim.Emit, progress func(done, total int64)) (*Figures, error) {
	return t.run(ctx, emit, progress, func(sim.Outcome) {})
}

func (t *Trial) run(ctx context.Context, emit sim.Emit, progress func(done, total int64), onFinish func(sim.Outcome)) (*Figures, error) {
	requests := t.whatIf.Workload.Requests
	var all latencies
	var finished, completed, prompt, cached, generated int
	summary, err := t.simulate(ctx, emit, func(o sim.Outcome) {
		onFinish(o)
		if all.add(latencyOf(o)); ranToEnd(o) {
			completed++
		}
		if o.Admitted {
			prompt, cached, generated = prompt+requests[o.Req-1].InputLength, cached+o.Cached, generated+o.Generated
		}
		if finished++; progress != nil {
			progress(int64(finished), int64(len(requests)))
		}
	})
	if err != nil {
		return nil, err
	}
	f := &Figures{
		Requests: summary.Requests, Completed: completed, Rejected: summary.Rejected, Preemptions: summary.Preemptions,
		Duration: analysis.Number(summary.Seconds), HitRate: quotient(cached, float64(prompt)),
		RequestRate: quotient(completed, summary.Seconds), TokenThroughput: quotient(generated, summary.Seconds),
		Warnings: t.warnings(summary),
	}
	f.TTFT, f.TPOT, f.E2E = all.describe()
	return f, nil
}

func (t *Trial) simulation() *sim.Simulation {
	return &sim.Simulation{Config: t.Config, Workload: t.whatIf.Workload, TimeScale: 1 / t.load}
}

func (t *Trial) simulate(ctx context.Context, emit sim.Emit, onFinish func(sim.Outcome)) (sim.Summary, error) {
	s := t.simulation()
	s.Index, s.OnFinish = t.whatIf.index(t.Config.BlockSize), onFinish
	return s.Run(ctx, emit)
}

func (t *Trial) warnings(summary sim.Summary) (warnings []string) {
	w := t.whatIf
	if summary.Rejected > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d requests can never fit, and are in no latency; the first: %s.",
			summary.Rejected, summary.Requests, summary.FirstRejected))
	}
	if c := t.Config; c.MaxNumSeqs > c.MaxNumBatchedTokens {
		warnings = append(warnings, fmt.Sprintf("vLLM does not start with more seats than tokens in a step: use max_num_seqs=%d.", c.MaxNumBatchedTokens))
	}
	if t.changes["scheduling_policy"] == sched.Priority && !w.hasPriorities() {
		warnings = append(warnings, "All requests have the same priority, so the policy changes little.")
	}
	hasIDs := func(r workload.Request) bool { return len(r.HashIDs) > 0 }
	if _, changed := t.changes["enable_prefix_caching"]; changed && !slices.ContainsFunc(w.Workload.Requests, hasIDs) {
		warnings = append(warnings, "The workload does not say which prompts are alike, so caching has nothing to reuse.")
	}
	if t.load != 1 && w.arrivalRate() == 0 && !w.Workload.Stepped {
		warnings = append(warnings, "All requests arrive at once, so the load changes nothing.")
	}
	return warnings
}

func ranToEnd(o sim.Outcome) bool {
	return o.Reason != event.FinishAbort && o.Reason != event.FinishRejected
}

// latencyOf knows only the TTFT of a request that did not run to its end.
func latencyOf(o sim.Outcome) latency {
	switch {
	case o.Generated == 0:
		return latency{}
	case !ranToEnd(o):
		return latency{o.FirstToken - o.Arrival}
	}
	return newLatency(o.Arrival, o.FirstToken, o.End, o.Generated)
}

// latencies collects the known figures of many requests.
type latencies [3][]float64

func (all *latencies) add(l latency) {
	for k, seconds := range l {
		if seconds > 0 {
			all[k] = append(all[k], seconds)
		}
	}
}

func (all *latencies) describe() (ttft, tpot, e2e analysis.Distribution) {
	return analysis.Describe(all[0], analysis.ByEngine), analysis.Describe(all[1], analysis.ByEngine), analysis.Describe(all[2], analysis.ByEngine)
}

func quotient(part int, whole float64) analysis.Number {
	if whole == 0 {
		return analysis.Unknown()
	}
	return analysis.Number(float64(part) / whole)
}
