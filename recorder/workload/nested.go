package workload

import (
	"errors"
	"io"

	"github.com/kvreel/kvreel/recorder/input"
)

// readNested reads a file in which a row may hold many requests, or none.
func (rd *reader) readNested(table *input.Table) error {
	for {
		if rd.options.Progress != nil {
			rd.options.Progress(rd.progress())
		}
		row, err := table.Next()
		if err == nil {
			rd.line = row.Line
			err = rd.format.expand(rd, row)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, input.ErrTruncated):
			rd.w.skip(err)
			return nil
		case err != nil:
			if err := rd.leaveOut(err); err != nil {
				return err
			}
		}
	}
}

// leaveOut counts a fault that costs one row or request, and returns any other with its place.
func (rd *reader) leaveOut(err error) error {
	if _, placed := errors.AsType[*input.Error](err); !placed {
		err = &input.Error{File: rd.file.Name, Line: rd.line, Err: err}
	}
	if !isRowFault(err) {
		return err
	}
	rd.w.skip(err)
	return input.CheckUnusable(rd.w.SkippedRows(), len(rd.w.Requests), rd.w.Skipped[0].First)
}

// take reads one request of a nested file, lets complete add to it, and keeps it. It returns nil if the request was left
// out. The pointer is valid until the next call.
func (rd *reader) take(row input.Row, complete func(*Request) error) (*Request, error) {
	r, err := rd.request(row)
	if rd.rows++; err == nil {
		err = complete(&r)
	}
	if err != nil {
		return nil, rd.leaveOut(err)
	}
	if err := rd.add(r); err != nil {
		return nil, err
	}
	return &rd.w.Requests[len(rd.w.Requests)-1], nil
}
