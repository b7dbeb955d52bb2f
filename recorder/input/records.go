package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Records splits a file into JSON objects: JSON Lines, pretty-printed objects one after another, or arrays of objects.
// It finds where each begins and ends; parsing the inside is the caller's job.
type Records struct {
	name string
	r    io.Reader

	buf     []byte // buf[pos:] is unread
	pos     int
	dropped int64 // bytes of text before buf
	readErr error // why buf cannot grow
	limit   int

	line, start int // the line of buf[pos], and of the last record
	offset      int64
	inArray     bool
	oneALine    bool // the last record took one line, so this is JSON Lines
}

// Records starts reading the rest of f as JSON objects.
func (f *File) Records() *Records {
	return &Records{name: f.Name, r: &lineEnds{r: f}, line: 1, limit: RecordLimit()}
}

// Line returns the line, from 1, on which the last record began.
func (s *Records) Line() int { return s.start }

// Offset returns how many bytes of text precede the last record.
func (s *Records) Offset() int64 { return s.offset }

// Next returns the next object, valid until the next call, or io.EOF after the last. Other errors are of type *Error.
// After one that matches ErrMalformed, Next goes on with the following line.
// It never waits for more than the object's closing brace.
func (s *Records) Next() ([]byte, error) {
	for blank, from := 0, s.line; s.pos < len(s.buf) || s.fill(); blank++ {
		switch c := s.buf[s.pos]; {
		case blank > maxBlankBytes:
			s.start = from
			return nil, s.fail(errBlank)
		case c == '{':
			s.start, s.offset = s.line, s.dropped+int64(s.pos)
			return s.object()
		case c == '\n':
			s.line++
		case c == ' ', c == '\r', c == '\t', c == ',', c == 0x1e: // 0x1e parts the records of `jq --seq`
		case c == '[' && !s.inArray && !s.oneALine, c == ']' && s.inArray:
			s.inArray = c == '['
		case c == utf8BOM[0] && s.has(len(utf8BOM)) && bytes.HasPrefix(s.buf[s.pos:], []byte(utf8BOM)):
			s.pos += len(utf8BOM) - 1 // files that were joined with cat
		default:
			return nil, s.stray()
		}
		s.pos++
	}
	s.start = s.line
	if errors.Is(s.readErr, io.EOF) && !s.inArray {
		return nil, io.EOF
	}
	return nil, s.cut("its JSON array is not closed")
}

// NextIf offers the next line to parses, which must accept nothing but one whole JSON object. If it does, that is the next
// record, and has been spared Next's scan. Otherwise the line is left for Next.
func (s *Records) NextIf(parses func(line []byte) bool) bool {
	if !s.oneALine || s.inArray || !s.has(3) {
		return false
	}
	start := 1
	if s.buf[s.pos] == '\r' {
		start++
	}
	if s.buf[s.pos+start-1] != '\n' || s.buf[s.pos+start] != '{' {
		return false
	}
	end := LineEnd(s.buf[s.pos:], start)
	for s.pos+end == len(s.buf) {
		// A record that may be whole must not wait, and a line of many is not held to the limit of one.
		if s.buf[len(s.buf)-1] == '}' || end > s.limit/2 || !s.fill() {
			return false
		}
		end = LineEnd(s.buf[s.pos:], end)
	}
	if !parses(s.buf[s.pos+start : s.pos+end]) {
		return false
	}
	s.line++
	s.start, s.offset, s.pos = s.line, s.dropped+int64(s.pos+start), s.pos+end
	return true
}

// Bytes at which the scan of an object stops, outside and inside a string.
var (
	stopsOutside = [256]bool{'{': true, '}': true, '[': true, ']': true, '"': true, '\n': true}
	stopsInside  = [256]bool{'"': true, '\\': true, '\n': true}
)

// object scans from the opening brace at pos to the one that closes it.
func (s *Records) object() ([]byte, error) {
	depth, stops := 0, &stopsOutside
	for n := 0; ; n++ {
		rest := s.buf[s.pos:]
		if stops == &stopsOutside && n+8 <= len(rest) && !stops[rest[n]] && !stops[rest[n+2]] {
			n = skipPlain(rest, n)
		}
		for n < len(rest) && !stops[rest[n]] {
			n++
		}
		if n >= len(rest) {
			if !s.has(n + 1) {
				return nil, s.cut("its last record is incomplete")
			}
			n--
			continue
		}
		switch rest[n] {
		case '"':
			if stops == &stopsInside {
				stops = &stopsOutside
			} else {
				stops = &stopsInside
			}
		case '\\':
			if s.has(n+2) && s.buf[s.pos+n+1] != '\n' {
				n++
			}
		case '{', '[':
			if depth++; depth > MaxNesting {
				return nil, s.fail(fmt.Errorf("%w: JSON nested more than %d deep", ErrLimit, MaxNesting))
			}
		case '}', ']':
			if depth--; depth == 0 {
				s.pos += n + 1
				s.oneALine = s.line == s.start
				return rest[:n+1], nil
			}
		case '\n':
			s.line++
			if s.has(n+2) && (stops == &stopsInside || s.startsRecord(n+1)) {
				s.pos += n + 1
				return nil, s.fail(fmt.Errorf("%w: the JSON object is not closed", ErrMalformed))
			}
		}
	}
}

// startsRecord reports whether the line at pos+n begins a new record although the last is still open.
func (s *Records) startsRecord(n int) bool {
	if s.buf[s.pos+n] != '{' {
		return false
	}
	before := bytes.TrimRight(s.buf[s.pos:s.pos+n], " \t\r\n")
	last := before[len(before)-1]
	return s.oneALine || last != '[' && last != ',' && last != ':'
}

// stray skips a line that holds no object.
func (s *Records) stray() error {
	s.start = s.line
	var found []byte
	for length, ended := 0, false; !ended && (s.pos < len(s.buf) || s.fill()); {
		var part []byte
		part, _, ended = bytes.Cut(s.buf[s.pos:], []byte("\n"))
		found = append(found, part[:min(len(part), 200-len(found))]...)
		if s.pos, length = s.pos+len(part), length+len(part); length > s.limit {
			return s.fail(fmt.Errorf("%w: a line is longer than %d MiB", ErrLimit, s.limit>>20))
		}
	}
	if found[0] == 0 && s.pos == len(s.buf) {
		return s.cut("it ends in zero bytes, as after a power failure")
	}
	return s.fail(fmt.Errorf("%w: expected a JSON object, found %s", ErrMalformed, Quote(string(bytes.TrimSpace(found)))))
}

// cut explains why no more text came, and leaves nothing to read.
func (s *Records) cut(where string) error {
	s.pos, s.inArray = len(s.buf), false
	if errors.Is(s.readErr, io.EOF) {
		return s.fail(fmt.Errorf("%w: %s", ErrTruncated, where))
	}
	return s.fail(s.readErr)
}

func (s *Records) fail(err error) error { return &Error{File: s.name, Line: s.start, Err: err} }

// has reads until n bytes are unread, and reports whether that many came.
func (s *Records) has(n int) bool {
	for len(s.buf)-s.pos < n {
		if !s.fill() {
			return false
		}
	}
	return true
}

// fill reads more text after the unread bytes, which it may move.
func (s *Records) fill() bool {
	for s.readErr == nil {
		if len(s.buf) == cap(s.buf) && !s.makeRoom() {
			s.readErr = fmt.Errorf("%w: a record is longer than %d MiB; write one record a line", ErrLimit, s.limit>>20)
			break
		}
		var n int
		n, s.readErr = s.r.Read(s.buf[len(s.buf):cap(s.buf)])
		if s.buf = s.buf[:len(s.buf)+n]; n > 0 {
			return true
		}
	}
	return false
}

func (s *Records) makeRoom() bool {
	unread := s.buf[s.pos:]
	if len(unread) >= s.limit {
		return false
	}
	if len(unread) >= cap(s.buf)/2 && cap(s.buf) < s.limit {
		s.buf = make([]byte, 0, min(max(4*cap(s.buf), 256<<10), s.limit))
	}
	s.buf = append(s.buf[:0], unread...)
	s.dropped += int64(s.pos)
	s.pos = 0
	return true
}

// Quote shows a piece of a file in a message: quoted, escaped and short.
func Quote(text string) string {
	const most = 60
	for i := range text {
		if i >= most {
			return fmt.Sprintf("%q…", text[:i])
		}
	}
	return fmt.Sprintf("%q", text)
}
