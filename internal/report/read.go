package report

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

// File is a recording that has been read.
type File struct {
	*analysis.Analysis
	Warnings []string

	path   string
	folder folder
	pipe   *rereader     // nil unless it came through a pipe and is needed again
	ahead  *readingAhead // nil unless the second reading has begun early
}

// read analyses a recording, or standard input for "-". alone says that no other file was named.
func (f *File) read(o Options, alone bool, progress func(done, total int64)) (err error) {
	if info, statErr := os.Stat(f.path); o.Trials && (f.path == "-" || statErr == nil && info.Mode()&os.ModeNamedPipe != 0) {
		if f.pipe, err = newRereader(f.path); err != nil {
			return err
		}
	}
	file, err := f.open()
	if err != nil {
		return err
	}
	defer file.Close()
	r, err := store.NewReader(file)
	if err != nil {
		return err
	}
	if o.Trials && (alone || r.Header.Replica == nil) { // a run's replicas are tried together
		f.ahead = f.readAhead()
	}
	return f.analyse(r, o, progress)
}

// close drops the copy of a pipe, and stops reading ahead.
func (f *File) close() {
	if f.ahead != nil {
		f.ahead.cancel()
	}
	if f.pipe != nil {
		f.pipe.close()
	}
}

func (f *File) open() (*input.File, error) {
	if f.pipe != nil {
		return f.pipe.open()
	}
	return input.Open(f.path)
}

func (f *File) analyse(r *store.Reader, o Options, progress func(done, total int64)) (err error) {
	newAnalysis := analysis.New
	if o.NoBlockHistory {
		newAnalysis = analysis.NewWithoutBlockHistory
	}
	if f.Analysis, err = newAnalysis(r.Header); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	events := 0
	err = r.Each(func(e *event.Event) error {
		if events%256 == 0 {
			progress(r.Progress())
		}
		events++
		return f.Apply(e)
	})
	f.Warnings = append([]string{}, r.Warnings...)
	if err != nil {
		return err
	}
	// A file that was cut short lacks its end, and would pass for that of an idle engine.
	_, last := f.Extent()
	return f.Apply(&event.Event{Time: last, Payload: &event.End{}})
}

func (f *File) advise(ctx context.Context, o Options) (*experiment.Advice, error) {
	return try(ctx, experiment.NewAdviser(f.Analysis, o.Within), o, func(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
		if f.ahead != nil {
			return f.ahead.wait(ctx, o.Progress)
		}
		return f.readWhatIf(ctx, o)
	})
}

func try(ctx context.Context, adviser *experiment.Adviser, o Options, prepare func(experiment.WhatIfOptions) (*experiment.WhatIf, error)) (*experiment.Advice, error) {
	if !o.Trials {
		return adviser.Untried("--no-trials was given"), nil
	}
	progress := func(stage string, done, total int64) { o.Progress("trials, "+stage, done, total) }
	return adviser.Try(ctx, experiment.AdviceOptions{Progress: progress, Prepare: prepare})
}

func (f *File) readWhatIf(ctx context.Context, o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
	file, err := f.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return experiment.ReadWhatIf(ctx, file, o)
}

// rereader lets a pipe be read twice, by keeping what was read in a temporary file.
type rereader struct {
	name       string
	pipe, kept *os.File
	opened     bool
}

func newRereader(path string) (s *rereader, err error) {
	s = &rereader{name: "standard input", pipe: os.Stdin}
	if path != "-" {
		s.name = path
		if s.pipe, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	if s.kept, err = os.CreateTemp("", "kvreel-report"); err != nil {
		return nil, fmt.Errorf("%w; --no-trials needs no temporary file", err)
	}
	os.Remove(s.kept.Name()) // so that Ctrl-C leaves nothing behind; Windows refuses until it is closed
	return s, nil
}

// open reads the pipe the first time, and after that what was kept of it.
func (s *rereader) open() (*input.File, error) {
	if !s.opened {
		s.opened = true
		return input.NewReader(s.name, io.TeeReader(s.pipe, s.kept))
	}
	if _, err := s.kept.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return input.NewReader(s.name, s.kept)
}

func (s *rereader) close() {
	s.pipe.Close()
	s.kept.Close()
	os.Remove(s.kept.Name())
}
