package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// How far a table is searched for its header, and read ahead for its way of writing numbers and dates.
const (
	maxPreamble    = 100
	lookAheadRows  = 2000
	lookAheadBytes = 4 << 20
)

// ErrNoHeader means that no row near the start has the columns that the caller looks for.
var ErrNoHeader = errors.New("no known columns")

// Table reads rows of named cells from delimited text or from JSON objects alike.
type Table struct {
	// Header is the row of names, or the first JSON object that has the wanted keys.
	Header Row
	// Preamble counts the lines of titles and comments above a delimited header.
	Preamble int
	// ShortRows counts the rows so far that had fewer cells than the header, and were taken to lack the last ones.
	ShortRows int

	name   string
	read   func() (Row, error)
	ahead  []result
	locale locale
}

type result struct {
	row Row
	err error
}

// Row is one line of delimited text or one JSON object.
type Row struct {
	Line  int
	Cells []Cell

	missing int      // cells that a delimited row lacks
	columns *columns // of a row that lacks some
}

// Get returns the cell of the first of names that the row has, or else an empty one.
// Names match whatever their case, spaces and punctuation: "Request tokens" is "request_tokens".
func (r Row) Get(names ...string) Cell {
	for _, name := range names {
		for i := len(r.Cells) - 1; i >= 0; i-- {
			if have := r.Cells[i].Name; !beginsApart(have, name) && (have == name || sameName(have, name)) {
				return r.Cells[i]
			}
		}
	}
	if len(names) == 0 {
		return Cell{}
	}
	return Cell{Name: names[0]}
}

// Has reports whether the row has a column with one of these names, even an empty one.
func (r Row) Has(names ...string) bool { return r.Get(names...).locale != nil }

// beginsApart reports whether two names begin with different small letters, which spares most pairs a closer look.
func beginsApart(a, b string) bool {
	return a != "" && b != "" && a[0] != b[0] && a[0]-'a' < 26 && b[0]-'a' < 26
}

func sameName(a, b string) bool {
	for {
		a, b = skipPunctuation(a), skipPunctuation(b)
		if a == "" || b == "" {
			return a == b
		}
		if a[0]|0x20 != b[0]|0x20 {
			return false
		}
		a, b = a[1:], b[1:]
	}
}

func skipPunctuation(s string) string {
	for s != "" && !isDigit(s[0]) && (s[0]|0x20 < 'a' || s[0]|0x20 > 'z') {
		s = s[1:]
	}
	return s
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// Table starts reading f as a table. Its header is the first row that isHeader accepts, under any usual delimiter.
func (f *File) Table(isHeader func(Row) bool) (*Table, error) {
	t := &Table{name: f.Name}
	f.text = bufio.NewReaderSize(&oneEncoding{r: f.text}, MaxPeekBytes)
	head := bytes.TrimSpace(f.Peek(MaxPeekBytes))
	if len(head) == 0 && len(f.Peek(MaxPeekBytes)) < MaxPeekBytes {
		return nil, &Error{File: f.Name, Err: ErrEmpty}
	}
	if looksLikeJSON(head) {
		return t, t.startJSON(f.Records(), isHeader)
	}
	return t, t.startDelimited(newSplitter(f), isHeader)
}

func looksLikeJSON(head []byte) bool {
	start := bytes.TrimLeft(head, "[ \t\r\n\x1e")
	return len(start) == 0 || start[0] == '{' || start[0] == ']' || bytes.Contains(head[:min(len(head), 500)], []byte("\n{\""))
}

// Next returns the next row that is not blank, or io.EOF. Other errors are of type *Error.
// After one that matches ErrMalformed, Next goes on with the following row.
func (t *Table) Next() (Row, error) {
	var next result
	if len(t.ahead) == 0 {
		next.row, next.err = t.read()
	} else {
		next = t.ahead[0]
		t.ahead[0], t.ahead = result{}, t.ahead[1:]
	}
	if next.row.missing > 0 {
		return t.judgeShort(next.row)
	}
	return next.row, next.err
}

// Learn reads ahead to see how columns of times and of counts are written, which settles values such as 1,234 and 01/02/2024.
func (t *Table) Learn(times, counts []string) {
	for i, size := 0, 0; i < lookAheadRows && size < lookAheadBytes; i++ {
		if i == len(t.ahead) {
			row, err := t.read()
			t.ahead = append(t.ahead, result{row, err})
		}
		if err := t.ahead[i].err; err != nil && !errors.Is(err, ErrMalformed) {
			return
		}
		row := t.ahead[i].row
		t.locale.learn(row.Get(times...), false)
		for _, name := range counts {
			t.locale.learn(row.Get(name), true)
		}
		for _, c := range row.Cells {
			size += len(c.text) + 64
		}
	}
}

func (t *Table) startJSON(records *Records, isHeader func(Row) bool) error {
	t.read = func() (Row, error) {
		var flat Row
		if records.NextIf(func(line []byte) (ok bool) { flat, ok = flatRow(string(line), &t.locale); return ok }) {
			flat.Line = records.Line()
			return flat, nil
		}
		record, err := records.Next()
		if err != nil {
			return Row{}, err
		}
		row, err := objectRow(record, &t.locale)
		if row.Line = records.Line(); err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				row.Line += bytes.Count(record[:min(int(syntax.Offset), len(record))], []byte("\n"))
			}
			return row, &Error{File: t.name, Line: row.Line, Err: err}
		}
		return row, nil
	}
	for len(t.ahead) < maxPreamble {
		row, err := t.read()
		if err == nil && isHeader(row) {
			t.Header, t.ahead = row, append(t.ahead, result{row, nil})
			return nil
		}
		if t.ahead = append(t.ahead, result{row, err}); err != nil && !errors.Is(err, ErrMalformed) {
			break
		}
	}
	switch first := t.ahead[0]; {
	case errors.Is(first.err, io.EOF):
		return &Error{File: t.name, Err: fmt.Errorf("%w: its JSON array has no rows", ErrEmpty)}
	case first.err != nil:
		return first.err
	default:
		var keys []string
		for _, c := range first.row.Cells {
			keys = append(keys, c.Name)
		}
		cause := fmt.Errorf("%w among the keys %s", ErrNoHeader, Quote(strings.Join(keys, ", ")))
		return &Error{File: t.name, Line: first.row.Line, Err: cause}
	}
}

// objectRow splits a JSON object into cells.
func objectRow(object []byte, l *locale) (Row, error) {
	if !json.Valid(object) {
		// Python writes NaN and Infinity, which cost only the cells that hold them.
		lenient := strings.NewReplacer("NaN", "0.0", "Infinity", "0.000000").Replace(string(object))
		var raw json.RawMessage
		if err := json.Unmarshal([]byte(lenient), &raw); err != nil {
			return Row{}, fmt.Errorf("%w: %w", ErrMalformed, err)
		}
	}
	row := Row{Cells: make([]Cell, 0, 8)}
	for rest := string(object[1:]); ; {
		var key, value string
		if key, rest = nextJSON(rest); key == "" {
			return row, nil
		}
		if len(row.Cells) == maxColumns {
			return Row{}, fmt.Errorf("%w: an object has more than %d keys", ErrLimit, maxColumns)
		}
		value, rest = nextJSON(rest)
		row.Cells = append(row.Cells, Cell{Name: unquote(key), text: value, isJSON: true, locale: l})
	}
}

// nextJSON cuts the next key or value from the inside of a valid object or array. It returns "" at the end.
func nextJSON(text string) (value, rest string) {
	for text != "" && (text[0] <= ' ' || text[0] == ',' || text[0] == ':') {
		text = text[1:]
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '{', c == '[':
			depth++
		case depth == 0 && (c <= ' ' || c == ',' || c == ':' || c == '}' || c == ']'):
			return text[:i], text[i:]
		case c == '}', c == ']':
			depth--
		}
	}
	return text, ""
}

func unquote(quoted string) string {
	if len(quoted) >= 2 && !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return quoted
	}
	return text
}
