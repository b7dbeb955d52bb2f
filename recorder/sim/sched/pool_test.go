package sched

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// TestPrefixCacheAgainstAMap compares the buckets with their plain twin, on identities that collide and repeat.
func TestPrefixCacheAgainstAMap(t *testing.T) {
	random, p, plain := rand.New(rand.NewPCG(1, 1)), newPool(16), map[int64][]int32{}
	anyID := func() int64 { return 1 + random.Int64N(3) + int64(len(p.buckets))*random.Int64N(3) }
	for range 20_000 {
		b := 1 + random.Int32N(15)
		if id := p.blocks[b].id; id != 0 {
			p.evict(b)
			plain[id] = slices.DeleteFunc(plain[id], func(other int32) bool { return other == b })
		} else {
			id = anyID()
			p.hash(b, id)
			plain[id] = append(plain[id], b)
		}
		if id := anyID(); p.find(id) != append(slices.Clip(plain[id]), 0)[0] {
			t.Fatalf("identity %d is found in block %d, but was hashed in %v", id, p.find(id), plain[id])
		}
	}
}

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
