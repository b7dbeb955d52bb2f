package report

import (
	"context"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/kvreel/kvreel/recorder/experiment"
)

// readingAhead is the trials' reading of a file, begun on another core while the analysis still reads it.
type readingAhead struct {
	cancel   context.CancelFunc
	progress atomic.Pointer[func(stage string, done, total int64)] // set once somebody waits
	done     chan struct{}
	whatIf   *experiment.WhatIf
	err      error
}

// readAhead returns nil where it would save little. If there turns out to be nothing to try, its work is thrown away.
func (f *File) readAhead() *readingAhead {
	const worthwhile = 4 << 20 // bytes
	if info, err := os.Stat(f.path); f.pipe != nil || err != nil || info.Size() < worthwhile || runtime.GOMAXPROCS(0) < 2 {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &readingAhead{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		r.whatIf, r.err = f.readWhatIf(ctx, experiment.WhatIfOptions{Progress: func(stage string, done, total int64) {
			if show := r.progress.Load(); show != nil {
				(*show)(stage, done, total)
			}
		}})
	}()
	return r
}

func (r *readingAhead) wait(ctx context.Context, progress func(stage string, done, total int64)) (*experiment.WhatIf, error) {
	defer context.AfterFunc(ctx, r.cancel)()
	r.progress.Store(&progress)
	<-r.done
	return r.whatIf, r.err
}
