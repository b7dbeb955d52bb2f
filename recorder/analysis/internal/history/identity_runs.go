package history

import "github.com/kvreel/kvreel/recorder/event"

// This file does for a run of consecutive identities what claimOne, Cache and Evict do for one. An hour of traffic has
// millions of identities in runs of dozens, and each is claimed, cached and evicted. Every function here takes an
// identity the plain way, and then goes on through its page for as long as nothing is unusual.

// flagsAfter returns the flags of up to n identities after one that has just been used, as far as its page has them.
func (x *Identities) flagsAfter(identity int64, n int) []uint8 {
	if identity <= 0 || x.Full || x.latest.flags == nil {
		return nil
	}
	flags := x.latest.flags[slotOf(identity)+1:]
	return flags[:min(n, len(flags))]
}

// claimRun claims some of the n identities that count up from first, and returns how many.
func (x *Identities) claimRun(first int64, n int, id Ref) int {
	x.claimOne(first, id)
	rest := x.flagsAfter(first, n-1)
	for i := range rest {
		rest[i] |= FlagSeen
	}
	if len(rest) > 0 && id != 0 {
		x.claims.At(x.latest.claims - 1).hi += uint16(len(rest))
	}
	return 1 + len(rest)
}

// CacheRun caches the n identities that count up from first.
func (x *Identities) CacheRun(first int64, n int, id Ref) {
	for done := 0; done < n; {
		identity := first + int64(done)
		x.Cache(identity, id)
		done++
		rest := x.flagsAfter(identity, n-done)
		for i := 0; i < len(rest) && rest[i]&FlagSeen != 0 && rest[i]&MaxCopies != MaxCopies; i++ {
			rest[i]++
			done++
		}
	}
}

// EvictRun evicts the identities of some blocks of a journal entry, from an offset on, and returns how many. No two of
// them are the same. The first block must have one.
func (x *Identities) EvictRun(blocks []int32, identityOf []int64, entry, offset int32) int {
	identity := identityOf[blocks[offset]]
	x.Evict(identity, entry, offset)
	e := x.Evictions.Last()
	if identity <= 0 || x.Full || x.latest.flags == nil || e.lo == e.hi { // one identity does not show the direction
		return 1
	}
	by, end := int64(1), &e.hi
	if e.down {
		by, end = -1, &e.lo
	}
	flags, slot, n := x.latest.flags, int64(*end), 1
	for _, b := range blocks[offset+1:] {
		identity, slot = identity+by, slot+by
		if identityOf[b] != identity || identity == 0 || slot < 0 || slot >= PageLen {
			break
		}
		if copies := flags[slot] & MaxCopies; copies == 0 || copies == MaxCopies {
			break
		}
		flags[slot] = (flags[slot] - 1) | FlagEvicted
		*end = uint16(slot)
		n++
	}
	return n
}

// Rising returns how many of a run's identities count up from its first.
func Rising(run event.Run) int {
	if run.Down || run.First == 0 {
		return 1
	}
	return int(run.Len)
}

// After returns a run without its first n identities.
func After(run event.Run, n int) event.Run {
	run.Len -= int32(n)
	if run.Down {
		n = -n
	}
	if run.First != 0 {
		run.First += int64(n)
	}
	return run
}
