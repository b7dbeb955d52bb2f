package input

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Finding the header of delimited text, and fitting each row's cells to it.

const delimiters = ",;\t| "

// columns is a header, and what has been seen under it.
type columns struct {
	names []string
	named int    // names but for the empty ones at the end
	kinds []kind // for each column, the kinds of value that it held in rows of full length
}

// kind is a set of kinds of value.
type kind uint8

const (
	kindNumber kind = 1 << iota
	kindText
)

func kindOf(field string) kind {
	switch {
	case field == "":
		return 0
	case strings.Trim(field, "0123456789.,+-eE") == "":
		return kindNumber
	}
	return kindText
}

func newColumns(names []string) *columns {
	return &columns{names: names, named: len(withoutEmptyEnd(names)), kinds: make([]kind, len(names))}
}

func withoutEmptyEnd(fields []string) []string {
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// delimited reads the rows of a table of delimited text.
type delimited struct {
	*Table
	lines    *splitter
	isHeader func(Row) bool
	columns  *columns
}

func (t *Table) startDelimited(s *splitter, isHeader func(Row) bool) error {
	d, first := &delimited{Table: t, lines: s, isHeader: isHeader}, ""
	for t.Preamble < maxPreamble {
		line, err := s.readLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if strings.Trim(line, " \t,;") == "" {
			if err := s.pass(); err != nil {
				return err
			}
			continue
		}
		if names, delimiter := d.asHeader(line); names != nil {
			t.Header, t.locale.delimiter, t.read = t.row(s.line, names, names), delimiter, d.next
			return d.takeHeader(names)
		}
		if t.Preamble++; first == "" {
			first = line
		}
	}
	return &Error{File: t.name, Err: fmt.Errorf("%w in a file that begins %s", ErrNoHeader, Quote(first))}
}

// asHeader returns the names in a line and what parts them, or nil if it is no header.
func (d *delimited) asHeader(line string) (names []string, delimiter byte) {
	for _, delimiter := range []byte(delimiters) {
		names, err := split(line, delimiter, func() (string, error) { return "", io.EOF })
		if err == nil && d.accepts(names) {
			return names, delimiter
		}
	}
	return nil, 0
}

func (d *delimited) accepts(names []string) bool { return d.isHeader(d.row(0, names, names)) }

// takeHeader puts the next rows under these names. It refuses a header in which a column that is needed appears twice.
func (d *delimited) takeHeader(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		key := strings.ToLower(name)
		if seen[key] && name != "" {
			others := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return sameName(other, name) })
			if !d.accepts(others) {
				return d.lines.fail(d.lines.line, fmt.Errorf("two columns are named %s; remove one", Quote(name)))
			}
		}
		seen[key] = true
	}
	d.columns = newColumns(names)
	return nil
}

func (t *Table) row(line int, names, fields []string) Row {
	row := Row{Line: line, Cells: make([]Cell, len(names))}
	for i, name := range names {
		row.Cells[i] = Cell{Name: name, locale: &t.locale}
		if i < len(fields) {
			row.Cells[i].text = fields[i]
		}
	}
	return row
}

func (d *delimited) next() (Row, error) {
	s := d.lines
	for s.blank = 0; ; {
		text, err := s.readLine()
		if err != nil {
			return Row{}, err
		}
		line := s.line
		fields, err := split(text, d.locale.delimiter, s.readLine)
		if _, placed := errors.AsType[*Error](err); placed {
			return Row{}, err
		} else if err != nil {
			return Row{}, s.fail(line, err)
		}
		written := len(fields)
		fields = withoutEmptyEnd(fields)
		if d.locale.delimiter == ' ' {
			written = len(fields) // spaces cannot mark an empty cell
		}
		if len(fields) > 0 {
			isHeader, err := d.laterHeader(text, fields)
			if err != nil {
				return Row{}, err
			}
			if !isHeader {
				return d.fit(line, fields, written)
			}
		}
		if err := s.pass(); err != nil {
			return Row{}, err
		}
	}
}

// laterHeader reports whether a line is the header of a further file that was joined on, as with cat.
// Its order of columns holds from there on.
func (d *delimited) laterHeader(line string, fields []string) (bool, error) {
	old := d.columns.names[:d.columns.named]
	isOld := func(name string) bool {
		return name != "" && slices.ContainsFunc(old, func(other string) bool { return other != "" && sameName(name, other) })
	}
	unlike := func(how string) error {
		return d.lines.fail(d.lines.line, fmt.Errorf("a second header begins here, %s; give the joined files the same columns, or read them apart", how))
	}
	switch {
	case slices.Equal(fields, old):
		return true, nil
	case slices.ContainsFunc(fields, func(field string) bool { return kindOf(field) == kindNumber }):
		// A file with no last newline runs into the next one's header, whose first name is then lost in a cell.
		if len(fields) > len(old) && len(old) > 1 && d.accepts(append(slices.Clone(fields[len(old):]), lostName(fields[len(old)-1], old))) &&
			!slices.Equal(fields[len(old):], old[1:]) {
			return false, unlike("in the middle of the line")
		}
		return false, nil
	}
	names, delimiter := d.asHeader(line)
	switch {
	case names == nil:
		return false, nil
	case delimiter != d.locale.delimiter:
		return false, unlike("with another delimiter")
	case !d.accepts(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isOld(name) })):
		return false, unlike("with other names")
	}
	return true, d.takeHeader(names)
}

// lostName returns the one of names in which a cell ends, or "".
func lostName(cell string, names []string) string {
	for _, name := range names {
		if name != "" && strings.HasSuffix(cell, name) {
			return name
		}
	}
	return ""
}

// fit makes a row of fields. written also counts the empty ones at its end.
func (d *delimited) fit(line int, fields []string, written int) (Row, error) {
	c := d.columns
	if len(fields) > len(c.names) {
		return Row{}, d.lines.fail(line, fmt.Errorf("%w: %d cells under %d column names", ErrMalformed, len(fields), len(c.names)))
	}
	row := d.row(line, c.names, fields)
	if written < c.named {
		row.missing, row.columns = c.named-written, c
		return row, nil
	}
	for i, field := range fields {
		c.kinds[i] |= kindOf(field)
	}
	return row, nil
}

// judgeShort decides about a row with too few cells, once the rows after it have been seen. Some programs leave out empty
// cells at the end. But if the row's last cell looks like the values of a later column, the cells may have shifted.
func (t *Table) judgeShort(row Row) (Row, error) {
	c := row.columns
	written := c.named - row.missing
	last := kindOf(row.Cells[written-1].text)
	if last == 0 || slices.ContainsFunc(c.kinds[written:c.named], func(later kind) bool { return later&last != 0 }) {
		return Row{}, &Error{File: t.name, Line: row.Line, Err: fmt.Errorf(
			"%w: %d cells under %d column names, and nothing says which is missing", ErrMalformed, written, c.named)}
	}
	t.ShortRows++
	return row, nil
}
