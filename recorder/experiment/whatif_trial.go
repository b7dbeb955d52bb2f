package experiment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	clients event.Clients
}

// Header returns the header of the trial's recording, or of its first replica's.
func (t *Trial) Header() *event.Header { return t.Headers()[0] }

// Headers returns the header of each replica's recording, which says what was changed and what it rests on.
func (t *Trial) Headers() []*event.Header {
	w, changed := t.whatIf, []string(nil)
	for _, name := range slices.Sorted(maps.Keys(t.changes)) {
		changed = append(changed, name+"="+t.changes[name])
	}
	notes := w.Notes
	if note := w.arrivalsNote(t.clients); len(notes) > 0 && note != notes[0] {
		notes = append([]string{note}, notes[1:]...)
	}
	if w.Fidelity != nil {
		notes = append([]string{w.Fidelity.Verdict}, notes...)
	}
	headers, note := t.simulation().Headers(), strings.Join(slices.Concat(notes, t.Assumptions()), " ")
	for _, h := range headers {
		h.Title, h.Note = fmt.Sprintf("What if: %s, %s", h.Title, cmp.Or(strings.Join(changed, ", "), "unchanged")), note
		if source := w.Workload.Header; source != nil {
			h.Model = cmp.Or(source.Model, h.Model) // the preset only gave the fit its shape
		}
	}
	return headers
}

// Assumptions says in sentences what the changes made the simulator assume, such as how many drafts are accepted.
func (t *Trial) Assumptions() (sentences []string) {
	var before []string
	if unchanged, err := t.whatIf.Trial(nil); err == nil {
		before = unchanged.Config.Notes
	}
	for _, note := range t.Config.Notes {
		if !slices.Contains(before, note) {
			sentences = append(sentences, sentence(note))
		}
	}
	if c := t.Config; t.changes[replicasSetting] != "" && t.changes[routingSetting] == "" && c.Replicas > 1 && c.Routing != recordedRouting {
		sentences = append(sentences, fmt.Sprintf("No routing was chosen, so the %d replicas are behind %s.", c.Replicas, c.Routing))
	}
	return sentences
}

// sentence gives a note its full stop, and its capital unless it begins with a name.
func sentence(note string) string {
	if strings.HasPrefix(note, "the ") || strings.HasPrefix(note, "with ") || strings.HasPrefix(note, "any ") {
		note = strings.ToUpper(note[:1]) + note[1:]
	}
	return note + "."
}

// Run simulates the trial until it ends, ctx is done or emit fails. Emit gets the events that follow Header, and
// progress the requests that have finished; both may be nil, and are called on the caller's goroutine.
func (t *Trial) Run(ctx context.Context, emit sim.Emit, progress func(done, total int64)) (*Figures, error) {
	if emit == nil {
		return t.RunReplicas(ctx, nil, progress)
	}
	return t.RunReplicas(ctx, []sim.Emit{emit}, progress)
}

// RunReplicas is Run with an Emit for each of Headers, or with none.
func (t *Trial) RunReplicas(ctx context.Context, emits []sim.Emit, progress func(done, total int64)) (*Figures, error) {
	return t.run(ctx, emits, progress, func(sim.Outcome) {})
}

func (t *Trial) run(ctx context.Context, emits []sim.Emit, progress func(done, total int64), onFinish func(sim.Outcome)) (*Figures, error) {
	f, _, err := SimulateReplicas(ctx, t.ready(onFinish), emits, progress)
	if err != nil {
		return nil, err
	}
	f.Warnings = append(f.Warnings, t.warnings()...)
	return f, nil
}

func (t *Trial) simulation() *sim.Simulation {
	return &sim.Simulation{Config: t.Config, Workload: t.whatIf.Workload, TimeScale: 1 / t.load, Clients: &t.clients}
}

// ready returns the simulation with the index that all trials share.
func (t *Trial) ready(onFinish func(sim.Outcome)) *sim.Simulation {
	s := t.simulation()
	s.Index, s.OnFinish = t.whatIf.index(t.Config.BlockSize), onFinish
	return s
}

func (t *Trial) warnings() (warnings []string) {
	w := t.whatIf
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
	switch {
	case t.load == 1 || w.Workload.Stepped || t.clients.FollowTurns:
	case !t.clients.Timed():
		warnings = append(warnings, "A closed loop ignores arrival times, so the load changes nothing: vary max_concurrency, or set self_timed.")
	case w.arrivalRate() == 0:
		warnings = append(warnings, "All requests arrive at once, so the load changes nothing.")
	}
	return warnings
}

// arrivalRate returns the requests a second, or 0 if the workload has no such rate or the engine's speed decides it.
func (t *Trial) arrivalRate() float64 {
	if t.clients.React() {
		return 0
	}
	return t.whatIf.arrivalRate() * t.load
}
