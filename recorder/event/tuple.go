package event

import (
	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// The most numerous records are written as arrays of numbers, with no keys.

// MarshalJSON implements json.Marshaler.
func (c Count) MarshalJSON() ([]byte, error) { return appendTuple(nil, c.Req, c.Tokens), nil }

// MarshalJSON implements json.Marshaler.
func (b BlockState) MarshalJSON() ([]byte, error) { return b.appendJSON(nil), nil }

// MarshalJSON implements json.Marshaler.
func (g Grant) MarshalJSON() ([]byte, error) { return g.appendTo(nil), nil }

func (g *Grant) appendTo(dst []byte) []byte {
	decode := 0
	if g.Decode {
		decode = 1
	}
	return appendTuple(dst, g.Req, g.Tokens, g.End, decode)
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Count) UnmarshalJSON(text []byte) error { return unmarshal(text, c, scanCount) }

// UnmarshalJSON implements json.Unmarshaler.
func (b *BlockState) UnmarshalJSON(text []byte) error { return unmarshal(text, b, scanBlockState) }

// UnmarshalJSON implements json.Unmarshaler.
func (g *Grant) UnmarshalJSON(text []byte) error { return unmarshal(text, g, scanGrant) }

func unmarshal[T any](text []byte, dst *T, read func(*scan.Scanner) T) error {
	var s scan.Scanner
	s.Reset(text)
	*dst = read(&s)
	return s.End()
}

func (b BlockState) appendJSON(dst []byte) []byte {
	return appendTuple(dst, int(b.Block), int(b.Refs), int(b.ID))
}

func scanCount(s *scan.Scanner) Count {
	var v [2]int
	scanTuple(s, v[:])
	return Count{Req: v[0], Tokens: v[1]}
}

func scanBlockState(s *scan.Scanner) BlockState {
	var v [3]int
	scanTuple(s, v[:])
	if v[0] < 0 || v[0] >= MaxBlocks || v[1] != int(int32(v[1])) || v[2] < UnknownID {
		s.Failf("[block, ref_count, identity] is out of range: %v", v)
	}
	return BlockState{Block: int32(v[0]), Refs: int32(v[1]), ID: int64(v[2])}
}

func scanGrant(s *scan.Scanner) Grant {
	var v [4]int
	scanTuple(s, v[:])
	return Grant{Req: v[0], Tokens: v[1], End: v[2], Decode: v[3] != 0}
}

// scanTuple reads an array of exactly len(dst) whole numbers.
func scanTuple(s *scan.Scanner, dst []int) {
	n := 0
	for ok := s.Array(); ok; ok = s.NextElement() {
		if v := s.Int(); n < len(dst) {
			dst[n] = v
		}
		n++
	}
	if n != len(dst) {
		s.Failf("expected an array of %d numbers, not %d", len(dst), n)
	}
}

func appendTuple(dst []byte, values ...int) []byte {
	dst = append(dst, '[')
	for _, v := range values {
		dst = append(appendNumber(dst, int64(v)), ',')
	}
	return closeWith(dst, ']')
}
