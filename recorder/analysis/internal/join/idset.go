package join

import (
	"math/bits"

	"github.com/kvreel/kvreel/recorder/event"
)

// idSet is a set of identities, as words of 64 bits. Identities mostly come in runs, so one lookup serves many.
type idSet map[int64]uint64

// change is what a word of a set was before it was changed.
type change struct {
	set  idSet
	word int64
	was  uint64
}

// put adds or removes n identities from first on, and appends to undo what it changed.
func (s idSet) put(first int64, n int32, present bool, undo []change) []change {
	for left := int64(n); left > 0; {
		word, bit := first/64, first%64
		count := min(left, 64-bit)
		mask, was := ^uint64(0)>>(64-count)<<bit, s[word]
		now := was &^ mask
		if present {
			now |= mask
		}
		if now != was {
			s.store(word, now)
			undo = append(undo, change{s, word, was})
		}
		first, left = first+count, left-count
	}
	return undo
}

func (s idSet) store(word int64, value uint64) {
	if value == 0 {
		delete(s, word)
	} else {
		s[word] = value
	}
}

func (s idSet) has(identity int64) bool { return identity > 0 && s[identity/64]>>(identity%64)&1 != 0 }

// prefix returns how many identities at the start of a list the set has.
func (s idSet) prefix(ids event.IDs) (n int) {
	for _, run := range ids {
		for at, left := run.First, int(run.Len); left > 0; {
			if at <= 0 {
				return n
			}
			word, bit := s[at/64], int(at%64)
			found, toEdge, direction := bits.TrailingZeros64(^(word >> bit)), 64-bit, 1
			if run.Down {
				found, toEdge, direction = bits.LeadingZeros64(^(word << (63 - bit))), bit+1, -1
			}
			if found < min(left, toEdge) {
				return n + found
			}
			found = min(found, left)
			n, left, at = n+found, left-found, at+int64(direction*found)
		}
	}
	return n
}
