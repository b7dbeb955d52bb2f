package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

// ErrAmbiguous means that a value can be read in two ways, and nothing in the file says which. Do not read on.
var ErrAmbiguous = errors.New("ambiguous")

// Cell is one value of a Row.
type Cell struct {
	Name string // its column, as the file spells it

	text   string
	isJSON bool
	locale *locale // nil if the row has no such column
}

// CellError says why a cell does not hold what was asked of it.
type CellError struct {
	Column, Text string
	Problem      error // worded to follow the column's name; the same for all cells with this fault
}

func (e *CellError) Error() string {
	if e.Text == "" {
		return fmt.Sprintf("%s %v", e.Column, e.Problem)
	}
	return fmt.Sprintf("%s %s %v", e.Column, Quote(e.Text), e.Problem)
}

func (e *CellError) Unwrap() error { return e.Problem }

// Errorf returns a *CellError for this cell.
func (c Cell) Errorf(format string, args ...any) error {
	return &CellError{Column: c.Name, Text: strings.Clone(c.plain()), Problem: fmt.Errorf(format, args...)}
}

// Empty reports whether the cell is absent, blank, or one of the usual spellings of no value.
func (c Cell) Empty() bool {
	switch c.plain() {
	case "", "null", "NULL", "None", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaT", `\N`:
		return true
	}
	return false
}

func (c Cell) quoted() bool { return c.isJSON && strings.HasPrefix(c.text, `"`) }

// plain is the cell without quotes or padding. It may share memory with the whole row.
func (c Cell) plain() string {
	if c.quoted() {
		return strings.TrimSpace(unquote(c.text))
	}
	return c.text
}

// Text returns a JSON string's exact value, and any other cell as written. It is "" for null.
func (c Cell) Text() string {
	switch {
	case c.quoted():
		return strings.Clone(unquote(c.text))
	case c.isJSON && c.text == "null":
		return ""
	}
	return strings.Clone(c.text)
}

// JSON returns the cell as JSON text. Delimited text becomes null, a number or a string.
func (c Cell) JSON() string {
	switch {
	case c.isJSON:
		return strings.Clone(c.text)
	case c.Empty():
		return "null"
	}
	if n, err := c.Int(); err == nil {
		return strconv.FormatInt(n, 10)
	}
	quoted, _ := json.Marshal(c.text) // a string always encodes
	return string(quoted)
}

// Label returns the cell as a name, with 7, 7.0 and "7" alike. It is "" for an empty cell.
func (c Cell) Label() string {
	if c.Empty() {
		return ""
	}
	text := c.plain()
	if i := strings.IndexAny(text, ".,"); i > 0 && len(text)-i != len(",000") && strings.Trim(text[i+1:], "0") == "" {
		if allDigits(strings.TrimPrefix(text[:i], "-")) {
			text = text[:i]
		}
	}
	return strings.Clone(text)
}

// Float returns the cell as a finite number.
func (c Cell) Float() (float64, error) { return c.number(false) }

// Int returns the cell as a whole number, which may be written as 12.0, 1.2e1 or 1,200.
func (c Cell) Int() (int64, error) {
	if n, err := strconv.ParseInt(c.text, 10, 64); err == nil {
		return n, nil
	}
	f, err := c.number(true)
	switch {
	case err != nil:
		return 0, err
	case math.Abs(f) > 1<<53:
		return 0, c.Errorf("is too large to be exact")
	case f != math.Trunc(f):
		return 0, c.Errorf("is not a whole number")
	}
	return int64(f), nil
}

// Items yields the elements of a JSON array, or of a list in text: 1|2, "1,2", [1, 2] or NumPy's [1 2].
func (c Cell) Items() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		if c.isJSON && strings.HasPrefix(c.text, "[") {
			for value, rest := nextJSON(c.text[1:]); value != ""; value, rest = nextJSON(rest) {
				if !yield(Cell{Name: c.Name, text: value, isJSON: true, locale: c.locale}) {
					return
				}
			}
			return
		}
		if c.Empty() {
			return
		}
		for item := range strings.FieldsFuncSeq(c.plain(), func(r rune) bool { return r <= ' ' || strings.ContainsRune(`|,;[]()'"`, r) }) {
			if strings.HasPrefix(item, "np.") { // NumPy 2 prints a list as [np.int64(1), np.int64(2)]
				continue
			}
			if !yield(Cell{Name: c.Name, text: item, locale: c.locale}) {
				return
			}
		}
	}
}

// IsObject reports whether the cell holds a JSON object.
func (c Cell) IsObject() bool { return c.isJSON && strings.HasPrefix(c.text, "{") }

// Row returns the members of the JSON object that the cell holds.
func (c Cell) Row() (Row, error) {
	if !c.IsObject() {
		return Row{}, c.Errorf("is not a JSON object")
	}
	if row, ok := flatRow(c.text, c.locale); ok {
		return row, nil
	}
	return objectRow([]byte(c.text), c.locale)
}

func allDigits(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return s != ""
}
