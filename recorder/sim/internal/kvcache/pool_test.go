package kvcache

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
			p.hash(b, id, 0)
			plain[id] = append(plain[id], b)
		}
		if id := anyID(); p.find(id, 0) != append(slices.Clip(plain[id]), 0)[0] {
			t.Fatalf("identity %d is found in block %d, but was hashed in %v", id, p.find(id, 0), plain[id])
		}
	}
}
