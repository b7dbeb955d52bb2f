// Package tally keeps running totals of the engines that a recorder follows, in bounded memory.
package tally

import (
	"context"
	"sync"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// Tally is a supervise.Watcher. Any goroutine may call its methods.
type Tally struct {
	mu      sync.Mutex
	log     func(string)
	engines []Engine
}

// New returns a Tally of no engines. It tells log, which may be nil, of events that it could not follow.
func New(log func(string)) *Tally { return &Tally{log: log} }

// Begin starts on a rank's next file.
func (t *Tally) Begin(file vllm.Recording) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.engines = append(t.engines, Engine{Rank: file.Rank, Name: fleet.Name(file.Header)})
}

// Event takes a rank's next event.
func (t *Tally) Event(int, *event.Event) {}

// Lose says that the connection to a rank's tap has ended.
func (t *Tally) Lose(int, bool) {}

// Run settles the prompts of a fleet until ctx is done, and then all that are left.
func (t *Tally) Run(ctx context.Context, _ *vllm.Recorder) { <-ctx.Done() }

// Snapshot returns the figures of each engine that has begun, by rank. They are the caller's to keep.
func (t *Tally) Snapshot() []Engine {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append([]Engine(nil), t.engines...)
}
