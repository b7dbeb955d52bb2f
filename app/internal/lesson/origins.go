package lesson

import (
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Origin is the entry of a request's block table whose tokens a block holds.
type Origin struct{ Req, Entry int }

// Origins gives the first Origin of each identity in the prefix cache.
type Origins map[int64]Origin

// Note learns from an op, as state.State.OnOp.
func (o Origins) Note(op *event.Op, r *state.Request, _ []int32) {
	if op.Kind != event.OpHash || r == nil || op.Group != 0 || len(op.Blocks) > 0 {
		return
	}
	for i, id := range op.IDs.All() {
		if _, known := o[id]; !known && id > 0 {
			o[id] = Origin{r.Req, op.At + i}
		}
	}
}
