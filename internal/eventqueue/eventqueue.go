// Package eventqueue lets a simulation run ahead of whatever takes its events, which then has a goroutine of its own.
package eventqueue

import (
	"cmp"
	"context"

	"github.com/kvreel/kvreel/internal/relay"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
)

// A batch is large enough to be worth handing over, and all of them together fit a core's cache.
const (
	batches    = 8
	batchBytes = 128 << 10
)

// Run calls produce with an Emit for each of emits. Those get the same events in the same order, but later, and one at a
// time on another goroutine. They have had the last when Run returns. An error of theirs ends the calls, is passed on to
// produce some events later, and is returned in place of any of its own.
func Run(ctx context.Context, emits []sim.Emit, produce func([]sim.Emit) error) error {
	queue := relay.New(batches, func(b *batch) error {
		defer b.empty()
		for i := range b.entries {
			if err := b.entries[i].emit(&b.entries[i].event); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	queued := make([]sim.Emit, len(emits))
	for i, emit := range emits {
		queued[i] = func(e *event.Event) error {
			b := queue.Batch()
			payload, copied := b.copy(e.Payload)
			b.entries = append(b.entries, entry{emit, event.Event{Step: e.Step, Time: e.Time, Payload: payload}})
			switch {
			case !copied: // so it has to be taken while it is valid
				return queue.Drain()
			case b.size() >= batchBytes:
				return queue.Pass()
			}
			return nil
		}
	}
	err := produce(queued)
	return cmp.Or(queue.Drain(), err)
}
