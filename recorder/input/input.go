// Package input is the one way in for any file. It recognises compression and text encodings by content,
// splits JSON and tables into records however they were saved, and refuses what is past its limits.
package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/kvreel/kvreel/recorder/internal/room"
)

// Limits. Input past one is refused with an error that matches ErrLimit.
const (
	maxRecordBytes       = 256 << 20 // one line, or one JSON object
	MaxNesting           = 200       // arrays and objects inside one another
	maxDecompressedBytes = 256 << 30 // all the text of one compressed file
	MaxWindowBytes       = 128 << 20 // a zstd frame's window: what `zstd --long` and `--ultra -22` use
	maxColumns           = 1 << 14   // of a table, as in a spreadsheet
	maxBlankBytes        = 64 << 20  // of blank text in a row; a spreadsheet's million empty rows fit
	MaxPeekBytes         = 64 << 10  // the most that Peek returns
)

// RecordLimit returns the most bytes of a line or a JSON object. It is lower where memory is short,
// as reading one takes several times its size.
func RecordLimit() int { return int(min(max(room.Bytes()/8, 32<<20), maxRecordBytes)) }

// Kinds of failure, for errors.Is.
var (
	// ErrTruncated means that the file ends inside a record or a compressed stream. All before the cut was delivered.
	ErrTruncated = errors.New("the file is cut short")
	// ErrMalformed means that one record cannot be read. Reading may go on with the next.
	ErrMalformed = errors.New("malformed record")
	// ErrEmpty means that the file holds no text.
	ErrEmpty = errors.New("the file is empty")
	// ErrLimit means that the input is past one of the limits.
	ErrLimit = errors.New("over the limit")
)

var errBlank = fmt.Errorf("%w: too much blank text in a row from here on; remove it", ErrLimit)

// CheckUnusable ends the reading of a file that is nearly all junk. first is the fault of its first unusable row.
func CheckUnusable(unusable, usable int, first error) error {
	const patience, forEachUsable = 100_000, 100
	if unusable < patience || unusable < forEachUsable*usable {
		return nil
	}
	return fmt.Errorf("%w; %w: %d of the first %d rows cannot be used", first, ErrLimit, unusable, unusable+usable)
}

// Error is a failure and its place.
type Error struct {
	File string
	Line int // from 1; 0 when the failure concerns the whole file
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// File reads as UTF-8 text without a byte order mark, whatever was done to it on the way.
type File struct {
	Name        string
	Compression string // "gzip", "zstd" or ""
	Recoded     bool   // the text was UTF-16 or had a byte order mark, so its offsets are not the file's

	raw     countingReader
	size    int64
	text    *bufio.Reader
	closers []io.Closer
}

// Open opens the file at path; "-" is standard input.
func Open(path string) (*File, error) {
	if path == "-" {
		return NewReader("standard input", os.Stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, &Error{File: path, Err: errors.New("this is a directory; name a file in it")}
	}
	raw, err := os.Open(path)
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		return nil, &Error{File: path, Err: err}
	}
	f, err := NewReader(path, raw)
	if err != nil {
		raw.Close()
		return nil, err
	}
	f.closers = append(f.closers, raw)
	return f, nil
}

// NewReader reads r as a file called name. It waits for r's first few bytes only. Close does not close r.
func NewReader(name string, r io.Reader) (*File, error) {
	f := &File{Name: name, size: sizeOf(r)}
	f.raw.r = r
	if err := f.sniff(); err != nil {
		f.Close()
		return nil, &Error{File: name, Err: err}
	}
	return f, nil
}

func sizeOf(r io.Reader) int64 {
	switch r := r.(type) {
	case interface{ Size() int64 }:
		return r.Size()
	case interface{ Stat() (fs.FileInfo, error) }:
		if info, err := r.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// Read reads text. A cut compressed stream ends with ErrTruncated.
func (f *File) Read(p []byte) (int, error) { return f.text.Read(p) }

// Peek returns the next n bytes of text without consuming them, and fewer at the end of the file or past MaxPeekBytes.
// They are valid until the next read, which also reports any failure that Peek met.
func (f *File) Peek(n int) []byte {
	head, _ := f.text.Peek(min(n, MaxPeekBytes))
	return head
}

// Progress returns how many of the file's own bytes were read, and its size (0 if unknown). Any goroutine may call it.
func (f *File) Progress() (read, size int64) { return f.raw.n.Load(), f.size }

// Close releases the file and its decompressor.
func (f *File) Close() error {
	var errs []error
	for _, c := range f.closers {
		errs = append(errs, c.Close())
	}
	f.closers = nil
	return errors.Join(errs...)
}

// countingReader counts bytes, and repeats its first error, which a Peek would otherwise swallow.
type countingReader struct {
	r   io.Reader
	n   atomic.Int64
	err error
}

func (c *countingReader) Read(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.r.Read(p)
		c.n.Add(int64(n))
	}
	return n, c.err
}
