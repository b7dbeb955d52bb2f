package event

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// Blocks is a list of block numbers. On a line, [a, b] inside it stands for a to b inclusive, upwards or downwards.
type Blocks []int32

// IDs is a list of identities, kept as runs because a prompt's are mostly consecutive.
//
// An identity is a positive integer that names a full block's tokens together with all the tokens before them.
// Zero in the list means "none". On a line it is written like Blocks, and -n stands for n zeros.
type IDs []Run

// Run is Len identities from First: counting up, or down if Down is set. If First is 0, they are all 0.
type Run struct {
	First int64
	Len   int32
	Down  bool
}

func (r Run) at(i int) int64 {
	switch {
	case r.First == 0:
		return 0
	case r.Down:
		return r.First - int64(i)
	}
	return r.First + int64(i)
}

// Len returns the number of identities.
func (ids IDs) Len() int {
	n := 0
	for _, r := range ids {
		n += int(r.Len)
	}
	return n
}

// At returns identity i, or 0 past the end. It takes time in the number of runs.
func (ids IDs) At(i int) int64 {
	for _, r := range ids {
		if i < int(r.Len) {
			return r.at(i)
		}
		i -= int(r.Len)
	}
	return 0
}

// All yields each identity with its index.
func (ids IDs) All() iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		index := 0
		for _, r := range ids {
			for i := range int(r.Len) {
				if !yield(index, r.at(i)) {
					return
				}
				index++
			}
		}
	}
}

// Append adds one identity. Like the built-in append, it may change the storage of ids.
func (ids IDs) Append(id int64) IDs { return ids.AppendRun(Run{First: id, Len: 1}) }

// AppendRun adds a run, joining it to the last one where it continues it.
func (ids IDs) AppendRun(r Run) IDs {
	if r.Len <= 0 {
		return ids
	}
	r.Down = r.Down && r.Len > 1 && r.First != 0
	if len(ids) == 0 || (ids[len(ids)-1].First == 0) != (r.First == 0) {
		return append(ids, r)
	}
	last := &ids[len(ids)-1]
	joined := Run{First: last.First, Len: last.Len + r.Len, Down: r.First < last.First}
	if joined.at(int(last.Len)) != r.First || (last.Len > 1 && last.Down != joined.Down) || (r.Len > 1 && r.Down != joined.Down) {
		return append(ids, r)
	}
	*last = joined
	return ids
}

// AppendRange adds identities from to to-1 of src, as far as it has them.
func (ids IDs) AppendRange(src IDs, from, to int) IDs {
	for _, r := range src {
		if to <= 0 {
			break
		}
		if lo, hi := max(from, 0), min(to, int(r.Len)); lo < hi {
			ids = ids.AppendRun(Run{First: r.at(lo), Len: int32(hi - lo), Down: r.Down})
		}
		from, to = from-int(r.Len), to-int(r.Len)
	}
	return ids
}

// MarshalJSON implements json.Marshaler.
func (b Blocks) MarshalJSON() ([]byte, error) { return b.appendJSON(nil), nil }

// MarshalJSON implements json.Marshaler.
func (ids IDs) MarshalJSON() ([]byte, error) { return ids.appendJSON(nil), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (b *Blocks) UnmarshalJSON(text []byte) error {
	var d Decoder
	d.s.Reset(text)
	*b = d.blocks()
	return d.s.End()
}

// UnmarshalJSON implements json.Unmarshaler.
func (ids *IDs) UnmarshalJSON(text []byte) error {
	var s scan.Scanner
	s.Reset(text)
	*ids = scanIDs(&s, nil)
	return s.End()
}

func (b Blocks) appendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	for {
		var n int
		dst, n = appendLone(dst, b)
		if b = b[n:]; len(b) == 0 {
			return closeWith(dst, ']')
		}
		if n = 1; len(b) > 1 && adjacent(b[0], b[1]) {
			for step := b[1] - b[0]; n < len(b) && b[n]-b[n-1] == step; {
				n++
			}
		}
		dst, b = appendRange(dst, int64(b[0]), int64(b[n-1])), b[n:]
	}
}

func (ids IDs) appendJSON(dst []byte) []byte {
	dst = append(dst, '[')
	for _, r := range ids {
		if r.First == 0 {
			dst = appendRange(dst, -int64(r.Len), -int64(r.Len))
		} else {
			dst = appendRange(dst, r.First, r.at(int(r.Len)-1))
		}
	}
	return closeWith(dst, ']')
}

// appendRange writes first to last in the shortest form, and a comma.
func appendRange(dst []byte, first, last int64) []byte {
	if first == last {
		return append(appendNumber(dst, first), ',')
	}
	if last-first == 1 || last-first == -1 {
		return appendRange(appendRange(dst, first, first), last, last)
	}
	dst = appendNumber(append(dst, '['), first)
	dst = appendNumber(append(dst, ','), last)
	return append(dst, ']', ',')
}

// scanRange reads a number or a [first, last] pair.
func scanRange(s *scan.Scanner) (first, last int) {
	if s.Peek() != '[' {
		first = s.Int()
		return first, first
	}
	if first, last, ok := s.ShortPair(); ok {
		return first, last
	}
	var pair [2]int
	scanTuple(s, pair[:])
	return pair[0], pair[1]
}

// blocks reads a list into the decoder's arena.
func (d *Decoder) blocks() Blocks {
	s, start := &d.s, len(d.blockArena)
	for ok := s.Array(); ok; ok = s.NextElement() {
		d.blockArena = s.AppendShortInts(d.blockArena) // all are below MaxBlocks
		first, last := scanRange(s)
		if lo, hi := min(first, last), max(first, last); lo < 0 || hi >= MaxBlocks {
			s.Failf("a block number must be from 0 to %d", MaxBlocks-1)
			break
		} else if len(d.blockArena)+hi-lo >= MaxListed {
			s.Failf("the line lists more than %d blocks", MaxListed)
			break
		}
		step := 1
		if last < first {
			step = -1
		}
		for b := first; b != last+step; b += step {
			d.blockArena = append(d.blockArena, int32(b))
		}
	}
	return tail(d.blockArena, start)
}

// scanIDs reads a list into dst, which must be empty.
func scanIDs(s *scan.Scanner, dst IDs) IDs {
	total := 0
	for ok := s.Array(); ok; ok = s.NextElement() {
		first, last := scanRange(s)
		n := max(first, last) - min(first, last) + 1
		if first == last && first <= 0 {
			first, n = 0, max(1, -first)
		} else if first <= 0 || last <= 0 {
			s.Failf("a range of identities must be positive")
			break
		}
		if total += n; total > MaxListed {
			s.Failf("the list has more than %d identities", MaxListed)
			break
		}
		dst = dst.AppendRun(Run{First: int64(first), Len: int32(n), Down: last < first})
	}
	return dst
}

// tail returns arena[start:] with no room to grow into later entries, or nil if that is empty.
func tail[T any](arena []T, start int) []T {
	if start == len(arena) {
		return nil
	}
	return arena[start:len(arena):len(arena)]
}
