package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// splitter reads delimited text. encoding/csv cannot try several delimiters on a line, or bound a row before it allocates.
type splitter struct {
	name    string
	r       *bufio.Reader
	newline byte
	line    int
	limit   int
	buf     []byte
	blank   int // bytes passed over since the last row
	from    int // the line on which they began
}

func newSplitter(f *File) *splitter {
	s := &splitter{name: f.Name, r: f.text, newline: '\n', limit: RecordLimit()}
	if head := f.Peek(MaxPeekBytes); bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		s.newline = '\r' // Excel's "Macintosh" CSV
	}
	return s
}

// readLine returns a line without its ending. A line that a failure cut short is dropped.
func (s *splitter) readLine() (string, error) {
	s.line++
	for s.buf = s.buf[:0]; ; {
		part, err := s.r.ReadSlice(s.newline)
		if len(s.buf)+len(part) > s.limit {
			return "", s.fail(s.line, fmt.Errorf("%w: a line is longer than %d MiB", ErrLimit, s.limit>>20))
		}
		if len(s.buf)+len(part) > cap(s.buf) {
			s.buf = append(make([]byte, 0, min(4*(len(s.buf)+len(part)), s.limit)), s.buf...)
		}
		s.buf = append(s.buf, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil, errors.Is(err, io.EOF) && len(s.buf) > 0:
			// Files joined with cat have a byte order mark inside, and DOS tools end one with Ctrl-Z.
			return strings.TrimPrefix(strings.Trim(string(s.buf), "\r\n\x1a"), utf8BOM), nil
		case errors.Is(err, io.EOF):
			return "", io.EOF
		default:
			return "", s.fail(s.line, err)
		}
	}
}

// pass counts the last line as one that held nothing. A short one counts for more, as it takes as long to read.
func (s *splitter) pass() error {
	if s.blank == 0 {
		s.from = s.line
	}
	if s.blank += max(len(s.buf), 16); s.blank > maxBlankBytes {
		return s.fail(s.from, errBlank)
	}
	return nil
}

func (s *splitter) fail(line int, err error) error { return &Error{File: s.name, Line: line, Err: err} }

// split cuts a line into trimmed fields. It calls more for the next line while a quoted field is open.
// A space as the delimiter stands for any run of spaces.
func split(line string, delimiter byte, more func() (string, error)) (fields []string, err error) {
	fields = make([]string, 0, 8)
	for found := true; found; {
		if len(fields) == maxColumns {
			return nil, fmt.Errorf("%w: more than %d columns", ErrLimit, maxColumns)
		}
		var quoted, plain string
		if line = strings.TrimLeft(line, " "); strings.HasPrefix(line, `"`) {
			if quoted, line, err = cutQuoted(line[1:], more); err != nil {
				return nil, err
			}
		}
		plain, line, found = strings.Cut(line, string(rune(delimiter)))
		fields = append(fields, strings.TrimSpace(quoted+plain))
	}
	return fields, nil
}

// maxQuotedBytes is room for any prompt, and soon ends the search for a quote that is missing.
const maxQuotedBytes = 32 << 20

var errOpenQuote = errors.New(`a quoted cell is never closed; look for a stray " on this line`)

func cutQuoted(line string, more func() (string, error)) (field, rest string, err error) {
	var text strings.Builder
	for text.Len() <= maxQuotedBytes {
		part, after, closed := strings.Cut(line, `"`)
		text.WriteString(part)
		switch {
		case !closed:
			text.WriteByte('\n')
			if line, err = more(); errors.Is(err, io.EOF) {
				return "", "", errOpenQuote
			} else if err != nil {
				return "", "", err
			}
		case strings.HasPrefix(after, `"`):
			text.WriteByte('"')
			line = after[1:]
		default:
			return text.String(), after, nil
		}
	}
	return "", "", errOpenQuote
}
