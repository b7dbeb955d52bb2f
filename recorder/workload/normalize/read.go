package normalize

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
)

// columns are those of a Frontier trace, in the order in which they are written.
var columns = []string{"arrived_at", "num_prefill_tokens", "num_decode_tokens", "session_id", "block_hash_ids"}

// lines reads the lines of a file that are not blank. It is stricter than input.Table on purpose:
// the manifest vouches for these files, so nothing in them is guessed at.
type lines struct {
	file    *input.File
	scanner *bufio.Scanner
	line    int
	count   int // rows so far
}

func openLines(path string) (*lines, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	if f.Recoded {
		f.Close()
		return nil, &input.Error{File: path, Err: errors.New("it has a byte order mark or is UTF-16; save it as plain UTF-8")}
	}
	l := &lines{file: f, scanner: bufio.NewScanner(f)}
	l.scanner.Buffer(make([]byte, 1<<20), input.RecordLimit())
	l.scanner.Split(splitLines)
	return l, nil
}

// splitLines ends a line at LF, CRLF or CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && cr < end-1 {
		return cr + 1, data[:cr], nil
	}
	if end == len(data) && (!atEOF || end == 0) {
		return 0, nil, nil
	}
	return min(end+1, len(data)), bytes.TrimSuffix(data[:end], []byte("\r")), nil
}

func (l *lines) next() bool {
	for l.scanner.Scan() {
		if l.line++; len(bytes.TrimSpace(l.scanner.Bytes())) > 0 {
			l.count++
			return true
		}
	}
	return false
}

// err returns what stopped next before the end of the file.
func (l *lines) err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = fmt.Errorf("%w: a line is longer than %d MiB", input.ErrLimit, input.RecordLimit()>>20)
	}
	if err != nil {
		return &input.Error{File: l.file.Name, Line: l.line + 1, Err: err}
	}
	return nil
}

func (l *lines) errorf(format string, args ...any) error {
	return &input.Error{File: l.file.Name, Line: l.line, Err: fmt.Errorf(format, args...)}
}

func (l *lines) cells() []string {
	text := l.scanner.Text()
	if strings.Contains(text, `"`) {
		if cells, err := csv.NewReader(strings.NewReader(text)).Read(); err == nil {
			return cells
		}
	}
	return strings.Split(text, ",")
}

// header reads the names, which must be exactly columns, in any order.
func (l *lines) header() ([]string, error) {
	l.next()
	l.count = 0
	names := l.cells()
	if err := l.err(); err != nil {
		return nil, err
	}
	if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(names))), slices.Sorted(slices.Values(columns))) {
		return nil, l.errorf("the columns must be exactly %s, in any order and parted by commas; found %s",
			strings.Join(columns, ","), input.Quote(l.scanner.Text()))
	}
	return names, nil
}

// row returns the cells by name. As in csv.DictReader, the last of two equal names wins,
// and spare cells count against the header in the first row only.
func (l *lines) row(names []string) (map[string]string, error) {
	cells := l.cells()
	if len(cells) < len(names) || len(cells) > len(names) && l.count == 1 {
		return nil, l.errorf("%d cells under %d columns", len(cells), len(names))
	}
	row := make(map[string]string, len(names))
	for i, name := range names {
		row[name] = cells[i]
	}
	return row, nil
}
