package work

import (
	"context"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// Advising is how far the trials of a range's findings have come.
type Advising struct {
	Stage       string // with Done and Total, until they end
	Done, Total int64
	Advice      *experiment.Advice // nil in a reply that brings only progress
}

// Advise tries changes for the findings of a recording that has been read to its end. It replies as each finding is
// settled, and a later call on the same recording ends it.
var Advise = define("advise", func(j *job, within analysis.Range) (state Advising, err error) {
	r, err := j.get(0)
	if err != nil {
		return state, err
	}
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	var adviser *experiment.Adviser
	err = j.locked(func() error {
		if r.analysis == nil {
			return errClosed
		} else if r.stopTrying != nil {
			r.stopTrying()
		}
		r.stopTrying, adviser = stop, experiment.NewAdviser(r.analysis, within)
		return nil
	})
	if err != nil {
		return state, err
	}
	r.trying.Lock()
	defer r.trying.Unlock()
	pacer := pacer{ctx: ctx}
	advice, err := adviser.Try(ctx, experiment.AdviceOptions{
		Prepare: r.whatIfForTrials,
		Update: func(a *experiment.Advice) {
			j.sendMore(Advising{Stage: state.Stage, Done: state.Done, Total: state.Total, Advice: a})
		},
		Progress: func(stage string, done, total int64) {
			state = Advising{Stage: stage, Done: done, Total: total}
			if pacer.yielded() {
				j.sendMore(state)
			}
		},
	})
	return Advising{Advice: advice}, err
})

// whatIfForTrials reads the workload once for all ranges. The caller holds r.trying.
func (r *recording) whatIfForTrials(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
	if w := r.tried.Load(); w != nil {
		return w, nil
	}
	w, err := r.readWhatIf(o)
	if err == nil {
		r.tried.Store(w)
	}
	return w, err
}
