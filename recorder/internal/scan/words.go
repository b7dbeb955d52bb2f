package scan

import (
	"encoding/binary"
	"math/bits"
)

// In Go's WebAssembly, calls are dear. So the usual keys and numbers are read
// a word of eight bytes at a time, and anything else is left to the general methods.

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
	even  = 0x00ff00ff00ff00ff
)

// wordAt returns the first eight bytes, the first of them lowest.
func wordAt(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }

// leadingDigits returns how many of a word's bytes, from the first, are digits.
func leadingDigits(word uint64) int {
	values := word ^ ones*'0'
	return bits.TrailingZeros64((values+ones*6|values)&(ones*0xf0)) / 8
}

// isShortInt reports whether the digits end within the word, and have no leading zero.
func isShortInt(word uint64, digits int) bool {
	return digits == 1 || (digits > 1 && digits < 8 && byte(word) != '0')
}

// valueOf returns the number that a word's first digits spell.
func valueOf(word uint64, digits int) uint64 {
	values := word << uint(64-8*digits) & (ones * 15) // pad with leading zeros, and then join neighbours: pairs, fours, all
	values = (values*10 + values>>8) & even
	values = (values*100 + values>>16) & 0x0000ffff0000ffff
	return (values*10000 + values>>32) & 0xffffffff
}

// shortFloat reads a number with up to seven digits on each side of its point. All those digits and their power of ten
// are exact as floats, so one division rounds as strconv does.
func (s *Scanner) shortFloat() (f float64, ok bool) {
	rest := s.buf[s.pos:]
	if len(rest) < 16 {
		return 0, false
	}
	whole := wordAt(rest)
	digits := leadingDigits(whole)
	if !isShortInt(whole, digits) || rest[digits] != '.' {
		return 0, false
	}
	fraction := wordAt(rest[digits+1:])
	places := leadingDigits(fraction)
	if places == 0 || places == 8 || rest[digits+1+places]|0x20 == 'e' {
		return 0, false
	}
	s.pos += digits + 1 + places
	scale := powersOfTen[places]
	return float64(int64(valueOf(whole, digits)*scale+valueOf(fraction, places))) / float64(int64(scale)), true
}

var powersOfTen = [8]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// plainBytes returns how many of a word's bytes, from the first, are ASCII that stands for itself in a string.
func plainBytes(word uint64) int {
	return bits.TrailingZeros64((((word^ones*'"')-ones)|((word^ones*'\\')-ones)|(word-ones*' ')|word)&highs) / 8
}

// plainEnd passes over plain bytes from i. It may stop early within the last word of text.
func plainEnd(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if n := plainBytes(wordAt(text[i:])); n < 8 {
			return i + n
		}
	}
	return i
}

// shortKey takes the byte before a field, a plain key and its colon, if they are what comes next.
func (s *Scanner) shortKey(before byte) bool {
	rest := s.buf[s.pos:]
	if len(rest) < 3 || rest[0] != before {
		return false
	}
	start := 2
	if rest[1] == ' ' { // as Python writes
		start++
	}
	if rest[start-1] != '"' {
		return false
	}
	for end := start; end+9 <= len(rest); end += 8 {
		if n := plainBytes(wordAt(rest[end:])); n < 8 {
			if end += n; rest[end] != '"' || rest[end+1] != ':' {
				return false
			}
			s.key, s.pos = rest[start:end], s.pos+end+2
			return true
		}
	}
	return false
}
