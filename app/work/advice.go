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

// Advise tries changes for the findings of a recording or a whole run that has been read to its end. It replies as each
// finding is settled, and a later call on the same recording ends it.
var Advise = Method[analysis.Range, Advising]{"advise"}

func (j *job) advise(within analysis.Range) (state Advising, err error) {
	r, err := j.get(0)
	if err != nil {
		return state, err
	}
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	var adviser *experiment.Adviser
	err = j.locked(func() error {
		if r.stopTrying != nil {
			r.stopTrying()
		}
		r.stopTrying = stop
		adviser, err = j.adviserOf(r, within)
		return err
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
	if err == nil {
		r.advised.Store(&advised{within, advice})
	}
	return Advising{Advice: advice}, err
}

// adviserOf takes the findings of a recording or a whole run. The caller holds the lock.
func (s *Service) adviserOf(r *recording, within analysis.Range) (*experiment.Adviser, error) {
	if r.analysis != nil {
		return experiment.NewAdviser(r.analysis, within), nil
	} else if r.parts == nil {
		return nil, errClosed
	}
	run, err := s.runOf(r)
	if err != nil {
		return nil, err
	}
	return experiment.NewRunAdviser(run, within), nil
}

// advised is what came of the trials of one range.
type advised struct {
	within analysis.Range
	advice *experiment.Advice
}

// EffectArgs names a request, and the range whose advice is meant.
type EffectArgs struct {
	Within analysis.Range
	Req    int
}

// Effect returns what the advised flags do to a request, from what the last call of Advise kept of its simulations. It is
// nil if that call was for another range or advised nothing, and for a request that was not simulated. The call names what
// was advised on, and then the request's file.
var Effect = Method[EffectArgs, *experiment.Effect]{"effect"}

func (j *job) effect(args EffectArgs) (effect *experiment.Effect, err error) {
	subject, err := j.get(0)
	if err != nil {
		return nil, err
	}
	err = j.locked(func() error {
		r, err := j.find(len(j.Recordings) - 1)
		if err != nil {
			return err
		}
		last, d := subject.advised.Load(), r.analysis.Request(args.Req)
		if last != nil && last.within == args.Within && d != nil {
			effect = last.advice.EffectOn(&d.Row)
		}
		return nil
	})
	return effect, err
}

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
