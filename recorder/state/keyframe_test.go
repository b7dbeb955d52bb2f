package state

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
)

func TestKeyframesListsEqualPlainOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		s := &State{Pool: newPool(1+random.IntN(20), nil)}
		for range random.IntN(8) {
			s.Pool.unlink(random.Int32N(s.Pool.sentinel()))
			s.Pool.pushBack(random.Int32N(s.Pool.sentinel()))
		}
		queue := slices.Collect(s.Pool.Free())
		var want event.IDs
		id, step := int64(0), int64(0)
		for _, b := range queue {
			if random.IntN(4) == 0 {
				id, step = random.Int64N(6), random.Int64N(3)-1
			}
			id = max(id+step, event.UnknownID)
			s.Pool.IDs[b], want = id, want.Append(max(id, 0))
		}
		if want[len(want)-1].First == 0 {
			want = want[:len(want)-1]
		}
		if got, ids := s.Pool.freeQueue(), s.identities(queue); !slices.Equal(got, queue) || !slices.Equal(ids, want) {
			t.Fatalf("%v with %v is listed as %v with %v", queue, want, got, ids)
		}
	}
}
