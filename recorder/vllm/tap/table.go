package tap

import (
	"iter"
	"math/bits"
)

// table maps hashes to identities. It holds most of a recorder's memory, and takes 19 to 24 bytes for an entry where a
// map of a generation's size takes 36. Its zero value is empty.
type table struct {
	slots []slot // open addressing, with linear probing
	used  int    // slots, including those whose entry was taken out
}

// slot is free while its hash is zero. An identity of zero means that the entry was taken out.
type slot struct {
	hash hash
	id   int64
}

// find returns the slot that has h, or the free one where it belongs. The table must have slots.
func (t *table) find(h hash) *slot {
	const spread = 0x9e3779b97f4a7c15 // a hash need not be even in its high bits
	i, _ := bits.Mul64(uint64(h)*spread, uint64(len(t.slots)))
	for t.slots[i].hash != h && t.slots[i].hash != 0 {
		if i++; int(i) == len(t.slots) {
			i = 0
		}
	}
	return &t.slots[i]
}

// entry returns where the identity of h, which is not zero, is kept until the next call. For a new hash that holds 0.
func (t *table) entry(h hash) *int64 {
	if 100*t.used >= 85*len(t.slots) {
		old := *t
		t.slots, t.used = make([]slot, 64+len(old.slots)*5/4), 0
		for h, id := range old.all() {
			*t.entry(h) = id
		}
	}
	s := t.find(h)
	if s.hash == 0 {
		s.hash = h
		t.used++
	}
	return &s.id
}

// take removes the identity of h and returns it, or 0.
func (t *table) take(h hash) (id int64) {
	if t.used > 0 {
		s := t.find(h)
		id, s.id = s.id, 0
	}
	return id
}

func (t *table) all() iter.Seq2[hash, int64] {
	return func(yield func(hash, int64) bool) {
		for _, s := range t.slots {
			if s.id != 0 && !yield(s.hash, s.id) {
				return
			}
		}
	}
}

// reset leaves only those entries, and keeps the memory.
func (t *table) reset(entries []slot) {
	clear(t.slots)
	t.used = 0
	for _, e := range entries {
		*t.entry(e.hash) = e.id
	}
}
