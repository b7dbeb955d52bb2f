// Package store reads and writes recordings as files: plain, gzip and seekable zstd, and the snapshot form.
//
// A Reader streams any of them. A Reel seeks in a zstd file that has an index, which a Writer makes from any stream.
package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// ErrNotRecording is matched by the error for a file that is readable but of another kind, such as a trace.
var ErrNotRecording = errors.New("this is not a recording")

var errNoEnd = errors.New(`the file is cut short or still being written: it has no "end" line; everything up to here was read`)

// Reader streams the events of a recording. A snapshot-form file reads as an imported recording.
type Reader struct {
	Header *event.Header
	Start  float64 // the header's timestamp
	// Warnings says what was wrong with the file but did not stop it from opening. It is complete at io.EOF.
	Warnings []string
	// Missing is set, and is among the Warnings, if a part from the middle of the file is gone. It is known at io.EOF.
	Missing error

	file       *input.File
	records    *input.Records
	decoder    event.Decoder
	importer   *importer // nil unless the file is in the snapshot form
	line       int
	ended      bool // an End was read
	continuity continuity
	work       workLimit
}

// Open opens the recording at path; "-" is standard input.
func Open(path string) (*Reader, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(f)
	if err != nil {
		f.Close()
		return nil, err
	}
	r.continuity.readPointer(path)
	return r, nil
}

// NewReader reads f as far as its header. Close closes f.
func NewReader(f *input.File) (*Reader, error) {
	const traceAdvice = "if it is a trace of requests, `kvreel simulate` makes a recording from it"
	r := &Reader{file: f, records: f.Records()}
	head := bytes.TrimSpace(f.Peek(1))
	startsAsJSON := len(head) == 0 || head[0] == '{'
	first, err := r.records.Next()
	r.line = r.records.Line()
	switch {
	case errors.Is(err, io.EOF):
		return nil, &input.Error{File: f.Name, Err: input.ErrEmpty}
	case errors.Is(err, input.ErrMalformed) && !startsAsJSON:
		return nil, r.fail(fmt.Errorf("%w: it does not begin with a line of JSON; %s", ErrNotRecording, traceAdvice))
	case err != nil:
		return nil, err
	}
	kind, hasPayload, err := lineType(first)
	switch {
	case err != nil:
		return nil, r.fail(err)
	case !hasPayload:
		return nil, r.fail(fmt.Errorf(`%w: its first line has no "payload"; %s`, ErrNotRecording, traceAdvice))
	case kind != "header":
		if err := r.importHeader(first); err != nil {
			return nil, err
		}
		return r, nil
	}
	e, err := r.decoder.Decode(first)
	if err != nil {
		return nil, r.fail(err)
	}
	r.Header, r.Start = e.Payload.(*event.Header), e.Time
	if err := r.Header.Validate(); err != nil {
		return nil, r.fail(err)
	}
	return r, nil
}

func lineType(line []byte) (kind string, hasPayload bool, err error) {
	var s scan.Scanner
	s.Reset(line)
	for ok := s.Object(); ok; ok = s.NextField() {
		if string(s.Key()) == "type" && s.Peek() == '"' {
			kind = s.String()
			continue
		}
		hasPayload = hasPayload || string(s.Key()) == "payload"
		s.Skip()
	}
	return kind, hasPayload, s.End()
}

// Next returns the next event after the header, valid until the next call, or io.EOF.
// A file that is cut short ends at its last whole event, with a warning.
func (r *Reader) Next() (*event.Event, error) {
	if r.importer != nil {
		return r.nextImported()
	}
	var e *event.Event
	var size int
	err := r.parseRecord(func(line []byte) (err error) {
		size = len(line)
		e, err = r.decoder.Decode(line)
		return err
	})
	if err != nil {
		if errors.Is(err, io.EOF) {
			r.warnAtEnd()
		}
		return nil, err
	}
	err = r.work.add(r.Header, e, size)
	if err != nil {
		return nil, r.fail(err)
	}
	if r.Missing == nil {
		r.Missing = r.fail(r.continuity.note(e))
	}
	switch e.Payload.(type) {
	case *event.Header:
		return nil, r.fail(errors.New("a second header: one file holds one recording, so split the file at this line"))
	case *event.End:
		r.ended = true
	}
	return e, nil
}

// warnAtEnd completes Warnings and Missing. It may be called again.
func (r *Reader) warnAtEnd() {
	if read, _ := r.file.Progress(); r.ended && len(r.Warnings) == 0 && r.Missing == nil {
		if err := r.continuity.checkSize(read); err != nil {
			r.Missing = &input.Error{File: r.file.Name, Err: err}
		}
	}
	if !r.ended && len(r.Warnings) == 0 {
		r.Warnings = append(r.Warnings, r.fail(errNoEnd).Error())
	}
	if r.Missing != nil && !slices.Contains(r.Warnings, r.Missing.Error()) {
		r.Warnings = append(r.Warnings, r.Missing.Error())
	}
}

// parseRecord gives the next record to parse, which may first be tried on a line that turns out not to be one.
func (r *Reader) parseRecord(parse func([]byte) error) error {
	if r.records.NextIf(func(line []byte) bool { return parse(line) == nil }) {
		r.line = r.records.Line()
		return nil
	}
	line, err := r.record()
	if err != nil {
		return err
	}
	return r.fail(parse(line))
}

func (r *Reader) record() ([]byte, error) {
	line, err := r.records.Next()
	if errors.Is(err, input.ErrTruncated) {
		if len(r.Warnings) == 0 {
			r.Warnings = append(r.Warnings, err.Error()+"; everything before that was read")
		}
		return nil, io.EOF
	}
	if err == nil {
		r.line = r.records.Line()
	}
	return line, err
}

// Each calls visit for every remaining event, and gives its errors their file and line.
func (r *Reader) Each(visit func(*event.Event) error) error {
	for {
		e, err := r.Next()
		if err == io.EOF { //nolint:errorlint // Next returns it bare, and this runs for every line
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(e); err != nil {
			return r.fail(err)
		}
	}
}

func (r *Reader) fail(err error) error {
	if err == nil {
		return nil
	}
	return &input.Error{File: r.file.Name, Line: r.line, Err: err}
}

// Line returns the line, from 1, that the latest event came from.
func (r *Reader) Line() int { return r.line }

// Progress returns how many of the file's bytes were read, and its size (0 if unknown). Any goroutine may call it.
func (r *Reader) Progress() (read, size int64) { return r.file.Progress() }

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
