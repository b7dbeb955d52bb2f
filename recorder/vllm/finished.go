package vllm

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/kvreel/kvreel/recorder/internal/capture"
)

// finished is what is kept of a file that a restart ended.
type finished struct {
	Recording
	totals Status
	at     time.Time
}

// removeFinished removes each finished file when it is as old as the start of a window can be, if that was asked for.
func (r *Recorder) removeFinished() {
	if !r.options.AlwaysOn || r.options.Keep == 0 {
		return
	}
	age := time.Duration(capture.Longest * float64(r.options.Keep))
	for r.waitToRetry(min(r.options.Keep/10, 10*time.Second)) {
		for path := r.dropOldest(age); path != ""; path = r.dropOldest(age) {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				r.options.Log("a file that has left the window stays: " + err.Error())
			}
		}
	}
}

// dropOldest forgets the oldest finished file and returns its path, if it has that age.
func (r *Recorder) dropOldest(age time.Duration) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.earlier) == 0 || time.Since(r.earlier[0].at) < age {
		return ""
	}
	oldest := r.earlier[0]
	r.earlier, r.removedGaps = r.earlier[1:], r.removedGaps+oldest.totals.Gaps
	return oldest.Path
}
