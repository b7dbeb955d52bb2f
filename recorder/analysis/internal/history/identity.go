package history

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// An hour of traffic has millions of identities, so each gets one byte: whether it has been seen, whether it has been
// evicted, and how many blocks hold it. Who used it and what evicted it are kept for runs of identities, in lists that
// hang off each page, newest first. The newest answer is the one wanted, so walks are short.
const (
	PageLen  = 512
	MaxPages = 1 << 20 // with all their slots: up to 600 MB, and 90 hours of a busy engine
	// A file may number its identities sparsely, so a page has room for only a few until it needs more.
	fewSlots      = 4
	maxSmallPages = 1 << 23 // about as much memory again

	FlagSeen    = 0x80
	FlagEvicted = 0x40
	FlagKept    = 0x20 // a window or Mamba group has cached it
	MaxCopies   = 0x1f // copies past this are counted in Identities.surplus
)

// Identities is what is known of each identity that the recording has named.
type Identities struct {
	pages   List[page]
	dense   int   // pages that have outgrown their few slots
	hand    int32 // the page last looked at for one to put to rest
	pageOf  map[int64]int32
	surplus map[int64]int
	Full    bool
	// latest is the page used last, which is nearly always the next one wanted.
	latest      *page
	latestIndex int32

	claims    List[claim]
	Evictions Packed[Eviction, *Eviction]
	misses    List[miss]
}

type page struct {
	first                     int64
	flags                     *[PageLen]uint8 // nil while few is enough, and while the page rests
	resting                   string          // its flags meanwhile; see runsOf
	claims, evictions, misses int32           // 1 + the index of the newest of each
	few                       [fewSlots]slotFlags
}

// slotFlags is the flags of one slot. It is unused while they are zero.
type slotFlags struct {
	slot  uint16
	flags uint8
}

// flagsOf returns where the flags of a positive identity are kept, until the next call.
func (x *Identities) flagsOf(identity int64) *uint8 {
	p, slot := x.page(identity), slotOf(identity)
	if p.flags != nil {
		return &p.flags[slot]
	}
	if i := slices.IndexFunc(p.few[:], func(s slotFlags) bool { return s.flags != 0 && s.slot == slot }); i >= 0 {
		return &p.few[i].flags
	}
	if i := slices.IndexFunc(p.few[:], func(s slotFlags) bool { return s.flags == 0 }); i >= 0 {
		p.few[i].slot = slot
		return &p.few[i].flags
	}
	if x.dense == MaxPages {
		x.Full = true
		return new(uint8)
	}
	p.flags, x.dense = x.takeArray(), x.dense+1
	for _, s := range p.few {
		p.flags[s.slot] = s.flags
	}
	return &p.flags[slot]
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
	req Ref
}

// Eviction says that consecutive blocks of a journal entry, from offset on, lost these identities.
type Eviction struct {
	span
	page, Entry int32
	offset      int32
	down        bool // the block at offset had slot hi, not lo
}

// miss says that a request wanted these identities after they had been evicted.
type miss struct {
	span
	req       Ref
	evictions int32 // how many evictions there had been
}

func slotOf(identity int64) uint16 { return uint16(identity % PageLen) }

// find returns the page of a positive identity, awake, or nil.
func (x *Identities) find(identity int64) *page {
	if p := x.latest; p != nil && p.first == identity&-PageLen {
		return p
	}
	return x.findOther(identity)
}

func (x *Identities) findOther(identity int64) *page {
	index, ok := x.pageOf[identity&-PageLen]
	if !ok {
		return nil
	}
	x.latest, x.latestIndex = x.pages.At(index), index
	if x.latest.resting != "" {
		x.wake(x.latest)
	}
	return x.latest
}

func (x *Identities) page(identity int64) *page {
	if p := x.find(identity); p != nil {
		return p
	}
	if x.pages.Len == maxSmallPages {
		x.Full = true
		return x.latest // any page will do until Apply has returned its error
	}
	if x.pageOf == nil {
		x.pageOf, x.surplus = map[int64]int32{}, map[int64]int{}
	}
	first := identity - identity%PageLen
	x.pageOf[first] = x.pages.Add(page{first: first})
	return x.find(identity)
}

// Flags returns an identity's flags and, in the bits of MaxCopies, how many blocks hold it.
func (x *Identities) Flags(identity int64) uint8 {
	if identity <= 0 || x.Full {
		return 0
	}
	switch p := x.find(identity); {
	case p == nil:
	case p.flags != nil:
		return p.flags[slotOf(identity)]
	default:
		for _, s := range p.few {
			if s.flags != 0 && s.slot == slotOf(identity) {
				return s.flags
			}
		}
	}
	return 0
}

// Keep sets FlagKept.
func (x *Identities) Keep(identity int64) {
	if identity > 0 {
		*x.flagsOf(identity) |= FlagKept
	}
}

// Claim makes a request the latest to have had these identities.
func (x *Identities) Claim(ids event.IDs, id Ref) {
	for _, run := range ids {
		for run.Len > 0 && run.First != 0 {
			run = After(run, x.claimRun(run.First, Rising(run), id))
		}
	}
}

// ClaimNew is claim for those of the identities that have not been seen.
func (x *Identities) ClaimNew(ids event.IDs, id Ref) {
	for _, identity := range ids.All() {
		if x.Flags(identity)&FlagSeen == 0 {
			x.claimOne(identity, id)
		}
	}
}

func (x *Identities) claimOne(identity int64, id Ref) {
	if identity <= 0 {
		return
	}
	p, slot := x.page(identity), slotOf(identity)
	*x.flagsOf(identity) |= FlagSeen
	if p.claims != 0 {
		if c := x.claims.At(p.claims - 1); c.req == id && c.hi+1 == slot {
			c.hi = slot
			return
		}
	}
	if id != 0 {
		p.claims = 1 + x.claims.Add(claim{span{p.claims, slot, slot}, id})
	}
}

// Claimant returns the latest request that had a seen identity, or 0.
func (x *Identities) Claimant(identity int64) Ref {
	for i := x.page(identity).claims; i != 0; i = x.claims.At(i - 1).older {
		if c := x.claims.At(i - 1); c.has(slotOf(identity)) {
			return c.req
		}
	}
	return 0
}

// Cache counts one more block with the identity, which a request has just computed.
func (x *Identities) Cache(identity int64, id Ref) {
	if identity <= 0 {
		return
	}
	flags := x.flagsOf(identity)
	if *flags&FlagSeen == 0 {
		x.claimOne(identity, id) // which sets the same byte
	}
	if *flags&MaxCopies == MaxCopies {
		x.surplus[identity]++
	} else {
		*flags++
	}
}

// Uncache counts one block fewer with the identity.
func (x *Identities) Uncache(identity int64) {
	if identity <= 0 {
		return
	}
	switch flags := x.flagsOf(identity); {
	case *flags&MaxCopies == MaxCopies && x.surplus[identity] > 0:
		x.surplus[identity]--
	case *flags&MaxCopies > 0:
		*flags--
	}
}

// Evict records that the block at an offset of a journal entry lost the identity.
func (x *Identities) Evict(identity int64, entry, offset int32) {
	if identity <= 0 {
		return
	}
	x.Uncache(identity)
	x.noteEviction(identity, entry, offset)
}

func (x *Identities) noteEviction(identity int64, entry, offset int32) {
	p, slot := x.page(identity), slotOf(identity)
	*x.flagsOf(identity) |= FlagEvicted
	if e := x.Evictions.Last(); e != nil && e.page == x.latestIndex && e.Entry == entry && e.offset+int32(e.hi-e.lo)+1 == offset {
		switch single := e.lo == e.hi; {
		case slot+1 == e.lo && (single || e.down):
			e.lo, e.down = slot, true
			return
		case slot == e.hi+1 && !e.down:
			e.hi = slot
			return
		}
	}
	p.evictions = 1 + x.Evictions.Add(Eviction{span: span{p.evictions, slot, slot}, page: x.latestIndex, Entry: entry, offset: offset})
}

// EvictionOf returns the index of the identity's latest eviction among the first limit, or -1.
func (x *Identities) EvictionOf(identity int64, limit int32) int32 {
	for i := x.page(identity).evictions; i != 0; i = x.Evictions.At(i - 1).older {
		if i <= limit && x.Evictions.At(i-1).has(slotOf(identity)) {
			return i - 1
		}
	}
	return -1
}

// OffsetOf returns the place, in its journal entry, of the block that lost the identity.
func (e Eviction) OffsetOf(identity int64) int32 {
	if e.down {
		return e.offset + int32(e.hi-slotOf(identity))
	}
	return e.offset + int32(slotOf(identity)-e.lo)
}

// Evicted returns the identity that the block at an offset of a journal entry lost and that eviction's index, or 0.
func (x *Identities) Evicted(entry, offset int32) (identity int64, index int32) {
	index = x.Evictions.Search(func(e *Eviction) bool { return e.Entry > entry || (e.Entry == entry && e.offset > offset) }) - 1
	if index < 0 {
		return 0, 0
	}
	e := x.Evictions.At(index)
	past := offset - e.offset
	if e.Entry != entry || past > int32(e.hi-e.lo) {
		return 0, 0
	}
	if e.down {
		return x.pages.At(e.page).first + int64(e.hi) - int64(past), index
	}
	return x.pages.At(e.page).first + int64(e.lo) + int64(past), index
}

// Miss records that a request wanted the identity and lost it to an eviction.
func (x *Identities) Miss(identity int64, id Ref) {
	p, slot := x.page(identity), slotOf(identity)
	if p.misses != 0 {
		if m := x.misses.At(p.misses - 1); m.req == id && m.hi+1 == slot {
			m.hi = slot
			return
		}
	}
	p.misses = 1 + x.misses.Add(miss{span{p.misses, slot, slot}, id, x.Evictions.Len})
}

// MissedBy returns the first request that missed the identity because of that eviction, or 0.
func (x *Identities) MissedBy(identity int64, eviction int32) Ref {
	var first *miss
	for i := x.page(identity).misses; i != 0 && x.misses.At(i-1).evictions > eviction; i = x.misses.At(i - 1).older {
		if m := x.misses.At(i - 1); m.has(slotOf(identity)) {
			first = m
		}
	}
	if first == nil || x.EvictionOf(identity, first.evictions) != eviction {
		return 0
	}
	return first.req
}
