// Package tally keeps running totals of the engines that a recorder follows, in bounded memory.
//
// The totals come from the analysis that makes the report. That keeps all that it has seen, so it works in generations:
// after a set amount of work, a fresh analysis takes over the cache's past and the live requests, and the old is dropped.
package tally

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// tickTime is how long an engine must be silent for its events up to the tick before to be taken as in.
const tickTime = time.Second

// Tally is a supervise.Watcher. Any goroutine may call its methods.
type Tally struct {
	log    func(string)
	clock  func() time.Time
	limits limits

	mu       sync.Mutex
	ranks    []*rank // in order
	failures int

	run *analysis.Run // of the generation whose prompts are being counted; nil when its files have changed
	// turnover is the time after which events go to the next generation, or +Inf while there is only one.
	turnover float64
	// The latest event of any engine was at horizon at the last tick, and at quiet at the one before.
	horizon, quiet float64
}

// New returns a Tally of no engines. It tells log, which may be nil, of events that it could not follow.
func New(log func(string)) *Tally {
	if log == nil {
		log = func(string) {}
	}
	return &Tally{log: log, clock: time.Now, limits: defaultLimits, turnover: math.Inf(1), horizon: math.Inf(-1), quiet: math.Inf(-1)}
}

// find returns a rank's place, and whether it has begun.
func (t *Tally) find(number int) (int, bool) {
	return slices.BinarySearchFunc(t.ranks, number, func(r *rank, number int) int { return r.number - number })
}

// Begin starts on a rank's next file.
func (t *Tally) Begin(file vllm.Recording) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finishTurnover()
	i, known := t.find(file.Rank)
	if known {
		t.countPrompts(t.ranks[i], math.Inf(1))
	} else {
		t.ranks = slices.Insert(t.ranks, i, &rank{number: file.Rank})
	}
	t.run = nil
	t.try(t.ranks[i], func() error { return t.ranks[i].begin(file.Header, len(t.ranks) > 1, t.clock()) })
}

// Event takes a rank's next event.
func (t *Tally) Event(number int, e *event.Event) {
	if _, isText := e.Payload.(*event.Text); isText {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	i, known := t.find(number)
	if !known {
		return
	}
	r := t.ranks[i]
	r.attached, r.heard, r.silent = true, true, false
	t.makeRoom(r, e.Time)
	t.try(r, func() error { return r.apply(e, t.clock()) })
	t.finishIfSettled()
}

// Lose says that the connection to a rank's tap has ended. The rank's next event says that it is back.
func (t *Tally) Lose(number int, _ bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i, known := t.find(number); known {
		t.ranks[i].attached = false
		t.ranks[i].loseSight(t.clock())
	}
}

// Run settles the prompts of a fleet until ctx is done, and then all that are left.
func (t *Tally) Run(ctx context.Context, _ *vllm.Recorder) {
	for {
		select {
		case <-time.After(tickTime): // a Ticker's ticks may come close together, and would take an engine for silent
			t.tick()
		case <-ctx.Done():
			t.mu.Lock()
			defer t.mu.Unlock()
			t.finishTurnover()
			t.count(math.Inf(1))
			return
		}
	}
}

func (t *Tally) tick() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.quiet, t.horizon = t.horizon, t.latest()
	for _, r := range t.ranks {
		r.silent, r.heard = !r.heard, false
	}
	t.finishIfSettled()
	for _, r := range t.ranks {
		if r.file == nil && r.attached && r.state != nil && !r.state.InGap {
			t.finishTurnover()
			t.run = nil
			t.try(r, func() error { return r.startAgain(t.clock()) })
		}
	}
	t.count(t.settled())
}

// Snapshot returns the figures of each engine that has begun, by rank. They are the caller's to keep. It holds up the
// events only for counting that a tick would do within a second anyway.
func (t *Tally) Snapshot() []Engine {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count(t.settled())
	engines := make([]Engine, len(t.ranks))
	for i, r := range t.ranks {
		engines[i] = r.snapshot(t.clock())
	}
	return engines
}

// try runs some work on a rank's analysis. If that fails, the rank is in a gap until a tick starts it again.
func (t *Tally) try(r *rank, work func() error) {
	if err := safely(work); err != nil {
		t.fail(r, err)
	}
}

// safely returns a panic as an error, since a fault in the totals must not cost the recording.
func safely(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	return work()
}

func (t *Tally) fail(r *rank, err error) {
	r.drop(t.clock())
	t.run = nil
	t.failures++
	if t.failures&(t.failures-1) == 0 { // a fault that keeps coming back must not fill the log
		t.log(fmt.Sprintf("the metrics of %s have a gap, which the recording does not have: %v (failures so far: %d)", r.name, err, t.failures))
	}
}
