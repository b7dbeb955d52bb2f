package work

import (
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// Setup is what a what-if can change, and how far it can be trusted.
type Setup struct {
	Stage       string // with Done and Total, while it is being prepared
	Done, Total int64

	Requests int
	Knobs    []experiment.Knob
	Notes    []string
	Fidelity *experiment.Fidelity
}

// Prepare readies a what-if on a file that Open has read, or has found to be no recording.
var Prepare = define("prepare", func(j *job, _ struct{}) (setup Setup, err error) {
	r, err := j.get(0)
	if err != nil {
		return setup, err
	}
	whatIf := r.tried.Load()
	if whatIf == nil {
		pacer := pacer{ctx: r.ctx}
		whatIf, err = r.readWhatIf(experiment.WhatIfOptions{Progress: func(stage string, done, total int64) {
			if pacer.yielded() {
				j.sendMore(Setup{Stage: stage, Done: done, Total: total})
			}
		}})
		if err != nil {
			return setup, err
		}
	}
	r.whatIf = whatIf
	setup = Setup{Requests: len(whatIf.Workload.Requests), Notes: whatIf.Notes, Fidelity: whatIf.Fidelity}
	for _, skipped := range whatIf.Workload.Skipped {
		setup.Notes = append(setup.Notes, skippedNote(skipped.Count, skipped.Cause))
	}
	setup.Notes = append(setup.Notes, whatIf.Workload.Notes...)
	setup.Knobs, err = whatIf.Knobs()
	return setup, err
})

func (r *recording) readWhatIf(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
	f, closeFile, err := r.open()
	if err != nil {
		return nil, err
	}
	defer closeFile()
	return experiment.ReadWhatIf(r.ctx, f, o)
}

func skippedNote(count int, cause string) string {
	return "Left out " + words.Plural(count, "row") + ": " + cause + "."
}

// SimulateArgs describes a what-if.
type SimulateArgs struct {
	Name    string
	Changes map[string]string // by Knob.Setting
}

// Simulate makes the call's first recording by running the workload of its second, which Prepare has readied.
// It replies as Open does with Copy.
var Simulate = define("simulate", func(j *job, args SimulateArgs) (Progress, error) {
	source, err := j.get(1)
	if err != nil || source.whatIf == nil {
		return Progress{}, errClosed
	}
	trial, err := source.whatIf.Trial(args.Changes)
	if err != nil {
		return Progress{}, err
	}
	return j.load(args.Name, func(r *recording) error {
		var done, total int64
		if err := j.begin(r, trial.Header(), 0, true, func() (int64, int64) { return done, total }); err != nil {
			return err
		}
		figures, err := trial.Run(r.ctx, func(e *event.Event) error { return j.add(r, e) }, func(finished, all int64) {
			j.mu.Lock()
			defer j.mu.Unlock()
			done, total = finished, all
		})
		if err != nil {
			return err
		}
		return j.locked(func() error {
			r.progress.Warnings = figures.Warnings
			return nil
		})
	})
})
