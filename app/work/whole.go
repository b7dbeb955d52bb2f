package work

import (
	"context"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
)

// This file lets a whole run be the subject of advice and what-ifs, as one recording with parts and no analysis.

// Gather makes the call's first recording, of that name, stand for the run of the others, which are open.
var Gather = Method[string, struct{}]{"gather"}

func (j *job) gather(name string) (struct{}, error) {
	return struct{}{}, j.locked(func() error {
		whole := &recording{name: name, partIDs: j.Recordings[1:]}
		for n := range whole.partIDs {
			part, err := j.find(1 + n)
			if err != nil {
				return err
			}
			whole.parts = append(whole.parts, part)
		}
		whole.ctx, whole.cancel = context.WithCancel(context.Background())
		j.recordings[j.Recordings[0]] = whole
		return nil
	})
}

// files returns the parts of a whole run, or else r itself.
func (r *recording) files() []*recording {
	if r.parts != nil {
		return r.parts
	}
	return []*recording{r}
}

// runOf returns the analysis of a whole run. The caller holds the lock.
func (s *Service) runOf(whole *recording) (*analysis.Run, error) {
	return (&job{Call: Call{Recordings: whole.partIDs}, Service: s}).run(0, len(whole.partIDs))
}

func (r *recording) readWhatIf(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
	if r.parts != nil {
		return experiment.ReadRunWhatIf(r.ctx, r.name, len(r.parts), r.openParts, o)
	}
	f, closeFile, err := r.open()
	if err != nil {
		return nil, err
	}
	defer closeFile()
	return experiment.ReadWhatIf(r.ctx, f, o)
}

func (r *recording) openParts(yield func(*input.File, error) bool) {
	for _, part := range r.parts {
		f, closeFile, err := part.open()
		more := yield(f, err)
		if err == nil {
			closeFile()
		}
		if !more {
			return
		}
	}
}
