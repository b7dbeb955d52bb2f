// Package normalize speeds a trace up by its tensor-parallel size, so that every GPU is offered the same load.
// It takes a Frontier CSV and its private twin, which has the prompts, and writes both again with a manifest.
package normalize

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload/internal/provenance"
)

// Job is one export.
type Job struct {
	PublicCSV, PrivateJSONL string
	OutputRoot              string
	TP                      int
	WindowSeconds           float64 // the time that the base trace covers
	BlockSize               int

	pass    atomic.Int64
	reading atomic.Pointer[input.File]
}

// Validate reports a setting that no trace could be exported with.
func (j *Job) Validate() error {
	switch {
	case j.TP < 1:
		return errors.New("--tp must be at least 1")
	case j.BlockSize < 1:
		return errors.New("--runtime-block-size must be at least 1")
	case !(j.WindowSeconds > 0) || math.IsInf(j.WindowSeconds, 0):
		return errors.New("--base-window-seconds must be a positive number")
	}
	return nil
}

// Run exports the trace and returns its manifest as one line of JSON.
// It reads the input twice, so that a refusal writes nothing although only one row is in memory.
func (j *Job) Run() ([]byte, error) {
	if err := j.Validate(); err != nil {
		return nil, err
	}
	if err := j.each(func(*request) error { return nil }); err != nil {
		return nil, err
	}
	for _, path := range []string{j.PublicCSV, j.PrivateJSONL} {
		if !provenance.IsFile(path) {
			return nil, &input.Error{File: path, Err: errors.New("this is a pipe, and is needed twice; save it as a file")}
		}
	}
	j.pass.Store(1)
	return j.export()
}

// Progress returns the bytes read and to be read. Any goroutine may call it.
func (j *Job) Progress() (done, total int64) {
	if f := j.reading.Load(); f != nil {
		read, size := f.Progress()
		return j.pass.Load()*size + read, 2 * size
	}
	return 0, 0
}

// each calls visit with every request, and stops at the first that breaks a rule.
func (j *Job) each(visit func(*request) error) error {
	public, err := openLines(j.PublicCSV)
	if err != nil {
		return err
	}
	defer public.file.Close()
	private, err := openLines(j.PrivateJSONL)
	if err != nil {
		return err
	}
	defer private.file.Close()
	j.reading.Store(private.file)
	names, err := public.header()
	if err != nil {
		return err
	}
	for latest := 0.0; public.next() && private.next(); {
		r, err := j.request(public, private, names)
		if err == nil && r.arrival < latest {
			err = public.errorf("arrived_at goes back from %v to %v; sort both files by it", latest, r.arrival)
		}
		if err != nil {
			// A missing row makes the next ones disagree, so the counts are the better explanation.
			if counts := sameCounts(public, private); counts != nil {
				return counts
			}
			return err
		}
		if err := visit(r); err != nil {
			return err
		}
		latest = r.arrival
	}
	return sameCounts(public, private)
}

func (j *Job) request(public, private *lines, names []string) (*request, error) {
	row, err := public.row(names)
	if err != nil {
		return nil, err
	}
	r, err := parsePrivate(private.scanner.Bytes())
	if err != nil {
		return nil, private.errorf("%w", err)
	}
	if err = r.join(row, fmt.Sprintf("%s:%d", private.file.Name, private.line)); err == nil {
		err = r.project(j.BlockSize)
	}
	if err != nil {
		return nil, public.errorf("%w", err)
	}
	return r, nil
}

// sameCounts reads what is left of both files.
func sameCounts(public, private *lines) error {
	for _, l := range []*lines{public, private} {
		for more := true; more; {
			more = l.next()
		}
		if err := l.err(); err != nil {
			return err
		}
	}
	if public.count != private.count || public.count == 0 {
		return fmt.Errorf("%s has %d rows and %s has %d lines; they must hold the same requests, one a line, and at least one",
			public.file.Name, public.count, private.file.Name, private.count)
	}
	return nil
}
