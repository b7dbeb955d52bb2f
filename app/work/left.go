package work

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// Leavings is the hashed blocks that a request had to itself when it ended, and so left in the cache.
type Leavings struct {
	Time   float64 // of its end
	Blocks []event.BlockState
}

// Left returns what a request left in the cache. That is nothing while it is live, and in an imported file, whose blocks
// have no identities to know them by later.
var Left = Method[int, Leavings]{"left"}

func (j *job) left(req int) (Leavings, error) {
	var r *recording
	var detail *analysis.Detail
	err := j.locked(func() (err error) {
		r, err = j.find(0)
		if err == nil {
			detail = r.analysis.Request(req)
		}
		return err
	})
	if err != nil || detail == nil || !detail.End.Known() {
		return Leavings{}, err
	}
	reel, err := r.reel()
	if err != nil || reel.Header.Source == event.Imported {
		return Leavings{}, err
	}
	return leavingsOf(reel, req, float64(detail.End))
}

func leavingsOf(reel *store.Reel, req int, end float64) (Leavings, error) {
	cursor, err := reel.NewCursor()
	if err != nil {
		return Leavings{}, err
	}
	if err := cursor.SeekTime(math.Nextafter(end, math.Inf(-1))); err != nil {
		return Leavings{}, err
	}
	left, pool := Leavings{Time: end}, &cursor.State.Pool
	cursor.State.OnOp = func(op *event.Op, _ *state.Request, blocks []int32) {
		if op.Kind != event.OpRelease || op.Req != req {
			return
		}
		for _, b := range blocks {
			if pool.Refs[b] == 1 && pool.IDs[b] > 0 {
				left.Blocks = append(left.Blocks, event.BlockState{Block: b, ID: pool.IDs[b]})
			}
		}
	}
	err = cursor.SeekTime(end)
	return left, err
}
