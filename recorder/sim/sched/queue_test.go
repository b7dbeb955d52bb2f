package sched

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueAgainstASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q queue
	var plain []*Request
	for range 20_000 {
		if at := random.IntN(len(plain) + 1); at < len(plain) && random.IntN(40) < len(plain) {
			q.remove(at)
			plain = slices.Delete(plain, at, at+1)
		} else {
			r := new(Request)
			q.insert(at, r)
			plain = slices.Insert(plain, at, r)
		}
		if !slices.Equal(q.all(), plain) || len(q.items) > 200 {
			t.Fatalf("the queue has %v in %d places, not %v", q.all(), len(q.items), plain)
		}
	}
}
