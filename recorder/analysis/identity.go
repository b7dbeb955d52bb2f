package analysis

import "github.com/kvreel/kvreel/recorder/event"

// An hour of traffic has millions of identities, so each gets one byte: whether it has been seen, whether it has been
// evicted, and how many blocks hold it. Who used it and what evicted it are kept for runs of identities, in lists that
// hang off each page, newest first. The newest answer is the one wanted, so walks are short.
const (
	pageLen  = 512
	maxPages = 1 << 20 // about 600 MB, and 90 hours of a busy engine

	flagSeen    = 0x80
	flagEvicted = 0x40
	maxCopies   = 0x3f // copies past this are counted in identities.surplus
)

type identities struct {
	pages   list[page]
	pageOf  map[int64]int32
	surplus map[int64]int
	full    bool
	// latest is the page used last, which is nearly always the next one wanted.
	latest      *page
	latestIndex int32

	claims    list[claim]
	evictions list[eviction]
	misses    list[miss]
}

type page struct {
	first                     int64
	claims, evictions, misses int32 // 1 + the index of the newest of each
	flags                     [pageLen]uint8
}

// span is the slots lo to hi of a page, inclusive, and a link to the record before it.
type span struct {
	older  int32
	lo, hi uint16
}

func (s span) has(slot uint16) bool { return s.lo <= slot && slot <= s.hi }

// claim says that a request had these identities.
type claim struct {
	span
	req ref
}

// eviction says that consecutive blocks of a journal entry, from offset on, lost these identities.
type eviction struct {
	span
	page, entry int32
	offset      int32
	down        bool // the block at offset had slot hi, not lo
}

// miss says that a request wanted these identities after they had been evicted.
type miss struct {
	span
	req       ref
	evictions int32 // how many evictions there had been
}

func slotOf(identity int64) uint16 { return uint16(identity % pageLen) }

// find returns the page of a positive identity, or nil.
func (x *identities) find(identity int64) *page {
	first := identity - identity%pageLen
	if x.latest == nil || x.latest.first != first {
		index, ok := x.pageOf[first]
		if !ok {
			return nil
		}
		x.latest, x.latestIndex = x.pages.at(index), index
	}
	return x.latest
}

func (x *identities) page(identity int64) *page {
	if p := x.find(identity); p != nil {
		return p
	}
	if x.full = x.pages.len == maxPages; x.full {
		return x.latest // any page will do until Apply has returned its error
	}
	if x.pageOf == nil {
		x.pageOf, x.surplus = map[int64]int32{}, map[int64]int{}
	}
	first := identity - identity%pageLen
	x.pageOf[first] = x.pages.add(page{first: first})
	return x.find(identity)
}

func (x *identities) flags(identity int64) uint8 {
	if identity > 0 && !x.full {
		if p := x.find(identity); p != nil {
			return p.flags[slotOf(identity)]
		}
	}
	return 0
}

// claim makes a request the latest to have had these identities.
func (x *identities) claim(ids event.IDs, id ref) {
	for _, identity := range ids.All() {
		x.claimOne(identity, id)
	}
}

// claimNew is claim for those of the identities that have not been seen.
func (x *identities) claimNew(ids event.IDs, id ref) {
	for _, identity := range ids.All() {
		if x.flags(identity)&flagSeen == 0 {
			x.claimOne(identity, id)
		}
	}
}

func (x *identities) claimOne(identity int64, id ref) {
	if identity <= 0 {
		return
	}
	p, slot := x.page(identity), slotOf(identity)
	p.flags[slot] |= flagSeen
	if p.claims != 0 {
		if c := x.claims.at(p.claims - 1); c.req == id && c.hi+1 == slot {
			c.hi = slot
			return
		}
	}
	if id != 0 {
		p.claims = 1 + x.claims.add(claim{span{p.claims, slot, slot}, id})
	}
}

// claimant returns the latest request that had a seen identity, or 0.
func (x *identities) claimant(identity int64) ref {
	for i := x.page(identity).claims; i != 0; i = x.claims.at(i - 1).older {
		if c := x.claims.at(i - 1); c.has(slotOf(identity)) {
			return c.req
		}
	}
	return 0
}

// cache counts one more block with the identity, which a request has just computed.
func (x *identities) cache(identity int64, id ref) {
	if identity <= 0 {
		return
	}
	flags := &x.page(identity).flags[slotOf(identity)]
	if *flags&flagSeen == 0 {
		x.claimOne(identity, id)
	}
	if *flags&maxCopies == maxCopies {
		x.surplus[identity]++
	} else {
		*flags++
	}
}

func (x *identities) uncache(identity int64) {
	if identity <= 0 {
		return
	}
	switch flags := &x.page(identity).flags[slotOf(identity)]; {
	case *flags&maxCopies == maxCopies && x.surplus[identity] > 0:
		x.surplus[identity]--
	case *flags&maxCopies > 0:
		*flags--
	}
}

// evict records that the block at an offset of a journal entry lost the identity.
func (x *identities) evict(identity int64, entry, offset int32) {
	if identity <= 0 {
		return
	}
	x.uncache(identity)
	p, slot := x.page(identity), slotOf(identity)
	p.flags[slot] |= flagEvicted
	if e := x.evictions.last(); e != nil && e.page == x.latestIndex && e.entry == entry && e.offset+int32(e.hi-e.lo)+1 == offset {
		switch single := e.lo == e.hi; {
		case slot+1 == e.lo && (single || e.down):
			e.lo, e.down = slot, true
			return
		case slot == e.hi+1 && !e.down:
			e.hi = slot
			return
		}
	}
	p.evictions = 1 + x.evictions.add(eviction{span: span{p.evictions, slot, slot}, page: x.latestIndex, entry: entry, offset: offset})
}

// evictionOf returns the index of the identity's latest eviction among the first limit, or -1.
func (x *identities) evictionOf(identity int64, limit int32) int32 {
	for i := x.page(identity).evictions; i != 0; i = x.evictions.at(i - 1).older {
		if i <= limit && x.evictions.at(i-1).has(slotOf(identity)) {
			return i - 1
		}
	}
	return -1
}

// offsetOf returns the place, in its journal entry, of the block that lost the identity.
func (e *eviction) offsetOf(identity int64) int32 {
	if e.down {
		return e.offset + int32(e.hi-slotOf(identity))
	}
	return e.offset + int32(slotOf(identity)-e.lo)
}

// evicted returns the identity that the block at an offset of a journal entry lost and that eviction's index, or 0.
func (x *identities) evicted(entry, offset int32) (identity int64, index int32) {
	index = x.evictions.search(func(e *eviction) bool { return e.entry > entry || (e.entry == entry && e.offset > offset) }) - 1
	if index < 0 {
		return 0, 0
	}
	e := x.evictions.at(index)
	past := offset - e.offset
	if e.entry != entry || past > int32(e.hi-e.lo) {
		return 0, 0
	}
	if e.down {
		return x.pages.at(e.page).first + int64(e.hi) - int64(past), index
	}
	return x.pages.at(e.page).first + int64(e.lo) + int64(past), index
}

func (x *identities) miss(identity int64, id ref) {
	p, slot := x.page(identity), slotOf(identity)
	if p.misses != 0 {
		if m := x.misses.at(p.misses - 1); m.req == id && m.hi+1 == slot {
			m.hi = slot
			return
		}
	}
	p.misses = 1 + x.misses.add(miss{span{p.misses, slot, slot}, id, x.evictions.len})
}

// missedBy returns the first request that missed the identity because of that eviction, or 0.
func (x *identities) missedBy(identity int64, eviction int32) ref {
	var first *miss
	for i := x.page(identity).misses; i != 0 && x.misses.at(i-1).evictions > eviction; i = x.misses.at(i - 1).older {
		if m := x.misses.at(i - 1); m.has(slotOf(identity)) {
			first = m
		}
	}
	if first == nil || x.evictionOf(identity, first.evictions) != eviction {
		return 0
	}
	return first.req
}
