package report

import (
	"context"

	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
)

// advise tries changes for a run's findings on all its engines at once.
func (r *Run) advise(ctx context.Context, o Options) (*experiment.Advice, error) {
	adviser := experiment.NewRunAdviser(r.Run, o.Within)
	if !r.hasReplicas() {
		return adviser.Untried("these files share only their clock, so changes are tried on each by itself"), nil
	}
	return try(ctx, adviser, o, func(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
		return experiment.ReadRunWhatIf(ctx, r.Name, len(r.files), r.reopen, o)
	})
}

// reopen yields each file from its start, and closes it afterwards.
func (r *Run) reopen(yield func(*input.File, error) bool) {
	for _, f := range r.files {
		file, err := f.open()
		more := yield(file, err)
		if err == nil {
			file.Close()
		}
		if !more {
			return
		}
	}
}
