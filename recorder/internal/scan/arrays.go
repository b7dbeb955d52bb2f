package scan

import (
	"math"
	"slices"
)

// Lists of blocks, and the snapshot form's two arrays as long as the pool, are most of a recording's bytes.
// These loops take an element and its comma in one move, and leave anything else to the general methods.

// Int32 reads a whole number that fits 32 bits.
func (s *Scanner) Int32() int32 {
	n := s.Int()
	if n < math.MinInt32 || n > math.MaxInt32 {
		s.Failf("%d is out of range", n)
		return 0
	}
	return int32(n)
}

// AppendInts reads an array of whole numbers onto dst.
func (s *Scanner) AppendInts(dst []int32) []int32 {
	for ok := s.Array(); ok; ok = s.NextElement() {
		dst = s.AppendShortInts(dst)
		dst = append(dst, s.Int32())
	}
	return dst
}

// GrowingInts reads an array that is likely to begin as the one before it did, and then compares that part's text in
// place of reading it. The zero value is ready to use.
type GrowingInts struct {
	text   []byte // of the latest array, up to its last comma
	values []int32
}

// Read gives what AppendInts would. The result is valid until the next call.
func (g *GrowingInts) Read(s *Scanner) []int32 {
	s.Peek()
	start := s.pos
	ok := len(g.text) > 0 && s.SkipIfEqual(g.text)
	if ok {
		g.values = g.values[:len(g.values)-1]
	} else {
		g.text, g.values, ok = g.text[:0], g.values[:0], s.Array()
	}
	for ; ok; ok = s.NextElement() {
		if g.values = s.AppendShortInts(g.values); len(g.values) > 0 {
			g.text = append(g.text, s.buf[start+len(g.text):s.pos]...)
		}
		g.values = append(g.values, s.Int32())
	}
	if s.Failed() {
		g.text = g.text[:0]
	}
	return g.values
}

// AppendShortInts reads, inside an array, as many elements as it quickly can, which may be none. They are from 0 to
// 999,999, and one more element follows them.
func (s *Scanner) AppendShortInts(dst []int32) []int32 {
	text, i := s.buf, s.pos
	for i+8 < len(text) {
		if text[i] == ' ' {
			i++
		}
		word := wordAt(text[i:])
		if digits := leadingDigits(word); word&^even == ones*','&^even && leadingDigits(word&even|ones*'0'&^even) == 8 { // four single digits
			dst, i = append(dst, int32(word&15), int32(word>>16&15), int32(word>>32&15), int32(word>>48&15)), i+8
		} else if digits < 7 && isShortInt(word, digits) && text[i+digits] == ',' {
			dst, i = append(dst, int32(valueOf(word, digits))), i+digits+1
		} else {
			break
		}
	}
	s.pos = i
	return dst
}

// LoneInt reads an array of one number above 0 and below limit, if it quickly can. Otherwise it reads nothing, and returns 0.
func (s *Scanner) LoneInt(limit int) int {
	rest := s.buf[s.pos:]
	if len(rest) < 9 || rest[0] != '[' {
		return 0
	}
	word := wordAt(rest[1:])
	digits := leadingDigits(word)
	if !isShortInt(word, digits) || rest[1+digits] != ']' {
		return 0
	}
	n := int(valueOf(word, digits))
	if n == 0 || n >= limit {
		return 0
	}
	s.pos += digits + 2
	return n
}

// ShortPair reads an array of two whole numbers, if it quickly can. Otherwise it reads nothing.
func (s *Scanner) ShortPair() (first, second int, ok bool) {
	rest := s.buf[s.pos:]
	if len(rest) < 18 || rest[0] != '[' {
		return 0, 0, false
	}
	a := wordAt(rest[1:])
	m := leadingDigits(a)
	b := wordAt(rest[2+m:])
	n := leadingDigits(b)
	if !isShortInt(a, m) || !isShortInt(b, n) || rest[1+m] != ',' || rest[2+m+n] != ']' {
		return 0, 0, false
	}
	s.pos += m + n + 3
	return int(valueOf(a, m)), int(valueOf(b, n)), true
}

// AppendBools reads an array of true and false onto dst.
func (s *Scanner) AppendBools(dst []bool) []bool {
	const (
		trueComma  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24 | ','<<32
		falseComma = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32 | ','<<40
	)
	for ok := s.Array(); ok; ok = s.NextElement() {
		text, i := s.buf, s.pos
		for i+16 <= len(text) {
			word, length := wordAt(text[i:]), 6
			value := word&(1<<40-1) == trueComma
			if value {
				length = 5
			} else if word&(1<<48-1) != falseComma {
				break
			}
			if text[i+length] == ' ' {
				length++
			}
			dst = append(dst, value)
			if i += length; wordAt(text[i:]) == word { // most of a pool is in long runs
				n := repeatedBytes(text[i-length:], text[i:]) / length
				dst, i = appendRepeats(dst, n), i+n*length
			}
		}
		s.pos = i
		dst = append(dst, s.Bool())
	}
	return dst
}

// repeatedBytes returns the length of a common start of a and the shorter b, which may be up to 31 short of the longest.
func repeatedBytes(a, b []byte) (n int) {
	for ; n+32 <= len(b); n += 32 {
		x, y := (*[32]byte)(a[n:]), (*[32]byte)(b[n:])
		if (wordAt(x[:])^wordAt(y[:]))|(wordAt(x[8:])^wordAt(y[8:]))|(wordAt(x[16:])^wordAt(y[16:]))|(wordAt(x[24:])^wordAt(y[24:])) != 0 {
			break
		}
	}
	return n
}

// appendRepeats repeats the last value n times more.
func appendRepeats(dst []bool, n int) []bool {
	last := len(dst) - 1
	dst = slices.Grow(dst, n)[:len(dst)+n]
	for run, filled := dst[last:], 1; filled < len(run); filled *= 2 {
		copy(run[filled:], run[:filled])
	}
	return dst
}
