package state

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

// The blocks are drawn at random, so they repeat, are released when they are free, and include the null block.
func TestBatchesEqualOneBlockAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		const size = 24
		null := []*int32{nil, new(int32(3))}[round%2]
		batched, plain := newPool(size, null), newPool(size, null)
		for range 40 {
			blocks := make([]int32, random.IntN(8))
			for i := range blocks {
				blocks[i] = random.Int32N(size)
			}
			flag, to := random.IntN(2) == 0, []event.Place{event.ToTail, event.ToHead, event.ToSplit}[random.IntN(3)]
			switch random.IntN(8) {
			case 0, 1:
				evicted := batched.acquireAll(blocks, flag)
				for _, b := range blocks {
					evicted -= plain.acquire(b, flag)
				}
				if evicted != 0 {
					t.Fatalf("round %d: acquiring %v counts %d evictions too many", round, blocks, evicted)
				}
			case 2, 3:
				batched.releaseAll(blocks, flag, to)
				if flag {
					slices.Reverse(blocks)
				}
				queue := plain.enqueuer(to)
				for _, b := range blocks {
					queue.release(b)
				}
			case 4, 5:
				var ids event.IDs
				for _, b := range blocks {
					id := random.Int64N(4)
					ids = ids.Append(id)
					plain.set(b, plain.Refs[b], id)
				}
				batched.nameAll(blocks, ids)
			case 6:
				batched.pushBack(blocks...)
				queue := plain.enqueuer(event.ToTail)
				for _, b := range blocks {
					if b != plain.Null {
						queue.add(b)
					}
				}
			default:
				batched.recount()
			}
			if !reflect.DeepEqual(batched, plain) {
				t.Fatalf("round %d: after %v the pool is\n%+v, not\n%+v", round, blocks, batched, plain)
			}
		}
	}
}
