package kvcache

import "math/bits"

// extentIndex finds an extent by its first identity. It is a hash table that chains the extents themselves, because a chat
// of short turns has an extent for every block or two, and a Go map would then cost more than extents save.
type extentIndex struct {
	buckets []*extent // no fewer than count
	count   int
}

// slot returns the link to the extent with that first identity, or else the nil that ends its chain.
func (x *extentIndex) slot(first int64) **extent {
	const spread = 0x9e3779b97f4a7c15
	bucket, _ := bits.Mul64(uint64(first)*spread, uint64(len(x.buckets)))
	slot := &x.buckets[bucket]
	for *slot != nil && (*slot).first != first {
		slot = &(*slot).chain
	}
	return slot
}

func (x *extentIndex) find(first int64) *extent { return *x.slot(first) }

// add takes an extent with a first identity that no other in the index has.
func (x *extentIndex) add(e *extent) {
	*x.slot(e.first), e.chain = e, nil
	if x.count++; x.count <= len(x.buckets) {
		return
	}
	old := x.buckets
	x.buckets = make([]*extent, 2*len(old))
	for _, next := range old {
		for e := next; e != nil; e = next {
			next, e.chain = e.chain, nil
			*x.slot(e.first) = e
		}
	}
}

// remove reports whether e was in the index.
func (x *extentIndex) remove(e *extent) bool {
	slot := x.slot(e.first)
	if *slot != e {
		return false
	}
	*slot, e.chain = e.chain, nil
	x.count--
	return true
}
