package store

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// A range names millions of blocks in a few bytes, and every reader takes time for each of them. So a file may name only
// so many for its size. Real engines stay far below this, as each of their steps takes a line.
const (
	workAtOnce  = 1 << 26 // blocks and identities; twice what one line may name
	workPerByte = 1 << 11
	// repeatDiscount divides the work of a keyframe that repeats the state. Most readers only decode it, and a Writer
	// adds many to a recording of a large pool.
	repeatDiscount = 8
)

// workLimit refuses a file whose few bytes would take minutes to read. The zero workLimit is ready to use.
type workLimit struct {
	// excess is the work so far beyond what the bytes have allowed. It stays at or above zero, so that a long, plain
	// start saves nothing up.
	excess int64
}

// add counts an event that took so many bytes.
func (w *workLimit) add(h *event.Header, e *event.Event, size int) error {
	w.excess = max(0, w.excess+workOf(h, e)-int64(size)*workPerByte)
	if w.excess <= workAtOnce {
		return nil
	}
	return fmt.Errorf("%w: its lines name far more blocks and identities than an engine's do: %s more than %s for each byte; "+
		"check its ranges, or simulate it with a larger --block-size", input.ErrLimit, digits.Count(workAtOnce), digits.Count(workPerByte))
}

// workOf returns how many blocks and identities a reader visits for an event. The release of a whole table is left
// out, as that visits no more than were named before.
func workOf(h *event.Header, e *event.Event) int64 {
	pool := int64(h.Settings.NumBlocks)
	var ops []event.Op
	switch p := e.Payload.(type) {
	case *event.Request:
		return int64(p.IDs.Len())
	case *event.Client:
		return int64(p.IDs.Len())
	case *event.Keyframe:
		work := pool + workOfRequests(p.Running) + workOfRequests(p.Waiting) + workOfRequests(p.Aside)
		if !p.Sync {
			work /= repeatDiscount
		}
		return work
	case *event.Schedule:
		ops = p.Ops
	case *event.Complete:
		ops = p.Ops
	case *event.Change:
		ops = p.Ops
	}
	var work int64
	for i := range ops {
		work += int64(len(ops[i].Blocks) + ops[i].IDs.Len())
		if ops[i].Kind == event.OpReset {
			work += pool
		}
	}
	return work
}

func workOfRequests(requests []event.RequestState) (work int64) {
	for i := range requests {
		work += int64(requests[i].IDs.Len())
		for _, table := range requests[i].Tables {
			work += int64(len(table))
		}
	}
	return work
}
