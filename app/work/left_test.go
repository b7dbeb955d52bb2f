package work

import (
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

func TestARequestLeavesTheBlocksThatItsEndMadeIdle(t *testing.T) {
	for _, async := range []string{"true", "false"} {
		p := &workerPage{t: t}
		run := chatRun{settings: map[string]string{"num_blocks": "300", "async_scheduling": async}}
		id := p.open(run.file(t))

		reel, err := p.recordings[id].reel()
		succeed(t, err)
		cursor, err := reel.NewCursor()
		succeed(t, err)
		want, pool := map[int][]event.BlockState{}, &cursor.State.Pool
		cursor.State.OnOp = func(op *event.Op, _ *state.Request, blocks []int32) {
			if op.Kind == event.OpRelease {
				want[op.Req] = nil
				for _, b := range blocks {
					if pool.Refs[b] == 1 && pool.IDs[b] != 0 {
						want[op.Req] = append(want[op.Req], event.BlockState{Block: b, ID: pool.IDs[b]})
					}
				}
			}
		}
		for step := 1; step <= reel.Index.Steps+1; step++ {
			succeed(t, cursor.SeekNth(step))
		}

		if len(want) != 36 {
			t.Fatalf("%d requests released blocks", len(want))
		}
		want[99] = nil // there is no such request
		for req, blocks := range want {
			left, err := lastReply(p, Left, req, nil, id)
			succeed(t, err)
			if !slices.Equal(left.Blocks, blocks) || (req != 99 && len(blocks) == 0) {
				t.Errorf("with async_scheduling=%s, request %d left %v, not %v", async, req, left.Blocks, blocks)
			}
		}
	}
}
