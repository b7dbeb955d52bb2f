// Package scan walks one JSON value without building it. Recordings are mostly arrays of small numbers, on which
// encoding/json is about twenty times too slow in WebAssembly; tests compare the two.
package scan

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// maxDepth bounds the nesting of a value that is skipped.
const maxDepth = 200

// Scanner reads values from a buffer in order. The first failure sticks: later calls return zero values and loops
// end, so a caller checks End once. JSON null reads as the zero value of any type.
type Scanner struct {
	buf []byte
	pos int
	key []byte // the latest object key, for messages
	err error
}

// Reset starts on a new buffer.
func (s *Scanner) Reset(buf []byte) { *s = Scanner{buf: buf} }

// Failf records a failure at the current place, unless there is one already.
func (s *Scanner) Failf(format string, args ...any) {
	if s.err != nil {
		return
	}
	place := fmt.Sprintf("column %d", s.pos+1)
	if s.key != nil {
		place += fmt.Sprintf(", at %.40q", s.key)
	}
	s.err = fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
	s.pos = len(s.buf)
}

// Failed reports whether there has been a failure.
func (s *Scanner) Failed() bool { return s.err != nil }

// End returns the first failure, or an error if anything follows the value.
func (s *Scanner) End() error {
	if s.Peek(); s.pos < len(s.buf) {
		s.Failf("unexpected text after the JSON value")
	}
	return s.err
}

// Peek returns the first byte of the next token, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.buf); s.pos++ {
		if c := s.buf[s.pos]; c > ' ' || (c != ' ' && c != '\t' && c != '\n' && c != '\r') {
			return c
		}
	}
	return 0
}

func (s *Scanner) take(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.pos++
	return true
}

// Take passes over text if it comes next, with no space before it. It checks no syntax, and does not set the Key.
func (s *Scanner) Take(text string) bool {
	if rest := s.buf[s.pos:]; len(rest) < len(text) || string(rest[:len(text)]) != text {
		return false
	}
	s.pos += len(text)
	return true
}

func (s *Scanner) word(w string) bool { return s.Peek() == w[0] && s.Take(w) }

// Null consumes a null if one is next.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.word("null") }

// Array enters an array and reports whether it has an element:
//
//	for ok := s.Array(); ok; ok = s.NextElement() { … }
func (s *Scanner) Array() bool {
	if s.take('[') {
		return !s.take(']')
	}
	if !s.Null() {
		s.Failf("expected an array")
	}
	return false
}

// NextElement moves on after an element and reports whether there is another.
func (s *Scanner) NextElement() bool {
	if s.take(',') {
		return true
	}
	if !s.take(']') {
		s.Failf("expected ',' or ']'")
	}
	return false
}

// Object enters an object and reports whether it has a field. The caller reads or skips each value:
//
//	for ok := s.Object(); ok; ok = s.NextField() { switch string(s.Key()) { … } }
func (s *Scanner) Object() bool {
	if s.shortKey('{') {
		return true
	}
	if s.take('{') {
		return !s.take('}') && s.field()
	}
	if !s.Null() {
		s.Failf("expected an object")
	}
	return false
}

// NextField moves on after a field's value and reports whether there is another field.
func (s *Scanner) NextField() bool {
	if s.Peek() == ',' {
		return s.shortKey(',') || (s.take(',') && s.field())
	}
	if !s.take('}') {
		s.Failf("expected ',' or '}'")
	}
	return false
}

func (s *Scanner) field() bool {
	if s.Peek() != '"' {
		s.Failf("expected a key in double quotes")
		return false
	}
	s.key = s.Bytes()
	if !s.take(':') {
		s.Failf("expected ':'")
	}
	return s.err == nil
}

// Key returns the name of the current field.
func (s *Scanner) Key() []byte { return s.key }

// String reads a string.
func (s *Scanner) String() string { return string(s.Bytes()) }

// Bytes reads a string. The result may alias the buffer.
func (s *Scanner) Bytes() []byte {
	if !s.take('"') {
		if !s.Null() {
			s.Failf("expected a string")
		}
		return nil
	}
	start, plain := s.pos, true
	for i := plainEnd(s.buf, start); i < len(s.buf); i++ {
		switch c := s.buf[i]; {
		case c == '"':
			s.pos = i + 1
			if plain {
				return s.buf[start:i]
			}
			return s.unquote(s.buf[start-1 : i+1])
		case c == '\\':
			plain = false
			i++
		case c < ' ' || c >= utf8.RuneSelf:
			plain = false
		}
	}
	s.Failf("a string is not closed")
	return nil
}

func (s *Scanner) unquote(quoted []byte) []byte {
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		s.Failf("%v", err)
	}
	return []byte(text)
}

// Bool reads true or false.
func (s *Scanner) Bool() bool {
	if s.word("true") {
		return true
	}
	if !s.word("false") && !s.Null() {
		s.Failf("expected true or false")
	}
	return false
}

// Int reads a whole number. Spreadsheets and pandas write 12 as 12.0, so that form is accepted too.
func (s *Scanner) Int() int {
	if s.Peek(); s.pos+8 <= len(s.buf) {
		word := wordAt(s.buf[s.pos:])
		if digits := leadingDigits(word); isShortInt(word, digits) && endsInt(byte(word>>(8*digits))) {
			s.pos += digits
			return int(valueOf(word, digits))
		}
	}
	n, i := 0, s.pos
	for ; i < len(s.buf) && s.buf[i]-'0' < 10; i++ {
		n = n*10 + int(s.buf[i]-'0')
	}
	digits := i - s.pos
	ended := i == len(s.buf) || endsInt(s.buf[i])
	if ended && (digits == 1 || (digits > 1 && digits < 16 && s.buf[s.pos] != '0')) {
		s.pos = i
		return n
	}
	f := s.Float()
	if f != math.Trunc(f) || math.Abs(f) > 1<<53 {
		s.Failf("expected a whole number below 2^53, not %g", f)
		return 0
	}
	return int(f)
}

func endsInt(c byte) bool { return c != '.' && c|0x20 != 'e' }

// Float reads a finite number.
func (s *Scanner) Float() float64 {
	if s.Null() {
		return 0
	}
	if f, ok := s.shortFloat(); ok {
		return f
	}
	start := s.pos
	if !s.number() {
		s.pos = start
		s.Failf("expected a number")
		return 0
	}
	f, err := strconv.ParseFloat(string(s.buf[start:s.pos]), 64)
	if err != nil {
		s.Failf("the number is out of range")
		return 0
	}
	return f
}

// number passes over a number and reports whether it follows JSON's grammar.
func (s *Scanner) number() bool {
	s.accept('-')
	if !s.accept('0') && !s.digits() {
		return false
	}
	if s.accept('.') && !s.digits() {
		return false
	}
	if s.accept('e') || s.accept('E') {
		_ = s.accept('+') || s.accept('-')
		return s.digits()
	}
	return true
}

func (s *Scanner) accept(c byte) bool {
	if s.pos < len(s.buf) && s.buf[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) digits() bool {
	start := s.pos
	for s.pos < len(s.buf) && s.buf[s.pos]-'0' < 10 {
		s.pos++
	}
	return s.pos > start
}

// Skip passes over any value, checking its syntax, and returns its text, which aliases the buffer.
func (s *Scanner) Skip() []byte { return s.Text(func() { s.skip(0) }) }

// Text calls read, which takes one value, and returns that value's text, which aliases the buffer.
func (s *Scanner) Text(read func()) []byte {
	s.Peek()
	start := s.pos
	read()
	return s.buf[start:s.pos]
}

// SkipIfEqual passes over text if that comes next. It must have been read before, and not end inside a token.
func (s *Scanner) SkipIfEqual(text []byte) bool {
	s.Peek()
	rest := s.buf[s.pos:]
	if len(rest) < len(text) {
		return false
	}
	if n := repeatedBytes(rest, text); string(rest[n:len(text)]) != string(text[n:]) {
		return false
	}
	s.pos += len(text)
	return true
}

func (s *Scanner) skip(depth int) {
	if depth > maxDepth {
		s.Failf("values are nested more than %d deep", maxDepth)
		return
	}
	switch s.Peek() {
	case '{':
		for ok := s.Object(); ok; ok = s.NextField() {
			s.skip(depth + 1)
		}
	case '[':
		for ok := s.Array(); ok; ok = s.NextElement() {
			s.skip(depth + 1)
		}
	case '"':
		s.Bytes()
	case 't', 'f', 'n':
		s.Bool()
	default:
		if !s.number() {
			s.Failf("expected a JSON value")
		}
	}
}
