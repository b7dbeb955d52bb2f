package experiment

import (
	"context"
	"errors"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/advice"
	"github.com/kvreel/kvreel/recorder/sim"
)

type (
	// Advice is a recording's findings, each with a change that helped in the simulator, or the reason that it has none.
	Advice = advice.Advice
	// AdvisedFinding is one of them.
	AdvisedFinding = advice.Finding
	// Trials is what their simulations have in common.
	Trials = advice.Trials
	// Effect is what the advised flags do to one request.
	Effect = advice.Effect
)

// AdvicePending is the Status of a finding whose trials have yet to finish.
const AdvicePending = advice.Pending

// The statuses of a finding whose trials have finished.
const (
	AdviceHelps    = advice.Helps
	AdviceNoHelp   = advice.NoHelp
	AdviceConflict = advice.Conflict // a change helps alone, and not beside those for costlier findings
)

// Adviser tries changes for the findings of one range of a recording or a run.
type Adviser struct {
	findings *advice.Case
	source   event.Source
}

// NewAdviser takes the findings of a range. It keeps no hold on the analysis.
func NewAdviser(a *analysis.Analysis, within analysis.Range) *Adviser {
	return &Adviser{advice.NewCase(a, within), a.Header().Source}
}

// NewRunAdviser is NewAdviser for a run. Every change is tried on all its engines, behind a simulated router.
func NewRunAdviser(r *analysis.Run, within analysis.Range) *Adviser {
	return &Adviser{advice.NewRunCase(r, within), r.Files()[0].Header().Source}
}

// Untried returns the findings with no trials, for a reason that can follow "because".
func (a *Adviser) Untried(reason string) *Advice { return a.findings.Untried(reason) }

// AdviceOptions say where the workload comes from, and who follows the trials.
type AdviceOptions struct {
	// Prepare returns the what-if of the same recording or run. It is called only if there is something to try.
	Prepare func(WhatIfOptions) (*WhatIf, error)
	// Progress is called often, and Update whenever the advice has changed, with a value that is valid during the call.
	// They may be nil. Calls never overlap, but may come from other goroutines.
	Progress func(stage string, done, total int64)
	Update   func(*Advice)
}

// Try simulates changes for each finding. What cannot be simulated is left untried, with the reason, so it fails only
// when ctx is done.
func (a *Adviser) Try(ctx context.Context, o AdviceOptions) (*Advice, error) {
	switch {
	case a.source == event.Imported:
		return a.Untried("the snapshot form does not say what each step computed"), nil
	case !a.findings.Triable():
		return a.findings.Pending(), nil
	}
	if o.Update != nil {
		o.Update(a.findings.Pending())
	}
	result, err := a.try(ctx, o)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		result = a.Untried(whyNotSimulated(err))
	}
	return result, nil
}

// whyNotSimulated gives a refusal's own words without the file's name before them.
func whyNotSimulated(err error) string {
	if !errors.Is(err, sim.ErrUnsupported) {
		return "the recording could not be simulated (" + err.Error() + ")"
	}
	for inner := errors.Unwrap(err); inner != nil && inner != sim.ErrUnsupported; inner = errors.Unwrap(err) { //nolint:errorlint // it walks the chain itself
		err = inner
	}
	return err.Error()
}

func (a *Adviser) try(ctx context.Context, o AdviceOptions) (*Advice, error) {
	w, err := o.Prepare(WhatIfOptions{Progress: o.Progress})
	if err != nil {
		return nil, err
	}
	if w.Fidelity == nil {
		return a.Untried("the recording holds no request from start to end, so nothing could check a simulation"), nil
	}
	rerun := advice.Rerun{
		Basis: append([]string{w.Fidelity.Verdict}, w.Notes...), Close: w.Fidelity.Close,
		Simulation: func(changes map[string]string) (*sim.Simulation, error) {
			t, err := w.Trial(changes)
			if err != nil {
				return nil, err
			}
			return t.ready(nil), nil
		},
	}
	watcher := advice.Watcher{Update: o.Update}
	if o.Progress != nil {
		watcher.Progress = func(done, total int64) { o.Progress("trying changes", done, total) }
	}
	return a.findings.Try(ctx, rerun, watcher)
}
