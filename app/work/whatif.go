package work

import (
	"errors"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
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
	// Assumed names the GPU and model that the step times come from, in a sentence. It is empty if they are fitted.
	Assumed string
	// Warnings say what is wrong with the file, or was left out of it. They are also among the Notes.
	Warnings []string
}

// whatIfState is what a recording keeps for what-ifs. The service's lock guards it.
type whatIfState struct {
	whatIf *experiment.WhatIf // set by Prepare
	// baseline is the unchanged run of this recording's workload, and unchanged that of the one it is a what-if of.
	baseline, unchanged *unchangedRun
}

// unchangedRun is the simulation of a recording's own settings.
type unchangedRun struct {
	of       []*recording // the recording, or the files of the run
	whatIf   *experiment.WhatIf
	run      *analysis.Run
	fidelity string
	close    bool
}

// Prepare readies a what-if on a file that Open has read or has found to be no recording, or on what Gather has made.
var Prepare = Method[struct{}, Setup]{"prepare"}

func (j *job) prepare(_ struct{}) (setup Setup, err error) {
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
			return setup, dialogError(err, nil)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	r.whatIf = whatIf
	return r.setup(nil)
}

// Reconfigure returns a prepared what-if's Setup on other hardware, given by Knob.Setting. The other knobs' values follow it.
var Reconfigure = Method[map[string]string, Setup]{"reconfigure"}

func (j *job) reconfigure(hardware map[string]string) (Setup, error) {
	r, _, err := j.prepared(0)
	if err != nil {
		return Setup{}, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return r.setup(hardware)
}

// prepared returns the call's nth recording, and the what-if that Prepare has readied on it.
func (j *job) prepared(n int) (*recording, *experiment.WhatIf, error) {
	r, err := j.get(n)
	if err != nil {
		return nil, nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.whatIf == nil {
		return nil, nil, errors.New("the what-if has not been prepared")
	}
	return r, r.whatIf, nil
}

// setup describes the prepared what-if under some changes. The caller holds the lock.
func (r *recording) setup(changes map[string]string) (Setup, error) {
	w := r.whatIf
	trial, err := newTrial(w, changes)
	if err != nil {
		return Setup{}, err
	}
	setup := Setup{Requests: len(w.Workload.Requests), Fidelity: w.Fidelity, Knobs: trial.Knobs()}
	if slices.ContainsFunc(setup.Knobs, func(k experiment.Knob) bool { return k.Hardware }) {
		setup.Assumed = "Step times are those of " + trial.Config.Cost.Name + "."
	}
	for _, warning := range slices.Concat(r.workloadWarnings(), trial.Config.Notes) {
		setup.Warnings = append(setup.Warnings, forDialog(warning, setup.Knobs))
	}
	setup.Notes = slices.Concat(w.Notes, setup.Warnings)
	return setup, nil
}

// workloadWarnings says what the prepared workload lacks. The caller holds the lock.
func (r *recording) workloadWarnings() (warnings []string) {
	loaded := r.whatIf.Workload
	for _, skipped := range loaded.Skipped {
		warnings = append(warnings, "Left out "+words.Plural(skipped.Count, "row")+": "+skipped.Cause+".")
	}
	warnings = append(warnings, loaded.Notes...)
	for _, file := range r.files() {
		warnings = file.correctWarnings(warnings)
	}
	return slices.Compact(warnings)
}

func (r *recording) correctWarnings(warnings []string) []string {
	if r.writer == nil {
		return warnings
	}
	// The workload was read from the copy, which is never closed and so always seems cut short. What its reader said of
	// it begins with the file's name, and gives way to what is known of the original.
	warnings = slices.DeleteFunc(warnings, func(note string) bool { return strings.HasPrefix(note, r.name+":") })
	switch {
	case !r.ended:
		return append(warnings, "The recording is still arriving, so this uses the part that is here.")
	case r.failure != nil:
		return append(warnings, r.failure.Error()+"; everything before that was read")
	}
	return append(warnings, r.fileWarnings...)
}

// newTrial checks some changes, and words what is wrong with them for the dialog.
func newTrial(w *experiment.WhatIf, changes map[string]string) (*experiment.Trial, error) {
	trial, err := w.Trial(changes)
	if err != nil {
		offered, _ := w.Knobs() // if the unchanged settings fail too, nothing is on offer
		return nil, dialogError(err, offered)
	}
	return trial, nil
}
