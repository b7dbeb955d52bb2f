package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

// reportFile is a recording that has been read.
type reportFile struct {
	*analysis.Analysis
	path     string
	warnings []string
	advice   *experiment.Advice
}

// read analyses a recording, and with findings set, tries their changes. That takes a second reading.
func (c *reportFlags) read(ctx context.Context, path string, findings bool) (*reportFile, error) {
	open := func() (*input.File, error) { return input.Open(path) }
	reopen := open
	if info, err := os.Stat(path); findings && !c.noTrials && (path == "-" || err == nil && info.Mode()&os.ModeNamedPipe != 0) {
		pipe, err := newRereader(path)
		if err != nil {
			return nil, err
		}
		defer pipe.close()
		open, reopen = pipe.open, pipe.reopen
	}
	f := &reportFile{path: path}
	if err := f.analyse(open); err != nil {
		return nil, err
	}
	if from, to := f.Extent(); float64(c.from) > to || float64(c.to) < from {
		return nil, fmt.Errorf("%s runs from %.3f to %.3f s: --from and --to leave nothing of it", path, from, to)
	}
	var err error
	switch {
	case !findings:
	case c.noTrials:
		f.advice = experiment.NewAdviser(f.Analysis, c.within()).Untried("--no-trials was given")
	default:
		f.advice, err = tryAdvice(ctx, experiment.NewAdviser(f.Analysis, c.within()), reopen)
	}
	return f, err
}

// rereader lets a pipe be read twice, by keeping what was read in a temporary file.
type rereader struct {
	name       string
	pipe, kept *os.File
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

func (s *rereader) open() (*input.File, error) {
	return input.NewReader(s.name, io.TeeReader(s.pipe, s.kept))
}

func (s *rereader) reopen() (*input.File, error) {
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

func (f *reportFile) analyse(open func() (*input.File, error)) error {
	file, err := open()
	if err != nil {
		return err
	}
	defer file.Close()
	r, err := store.NewReader(file)
	if err != nil {
		return err
	}
	if f.Analysis, err = analysis.New(r.Header); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	stop := showProgress("reading "+f.path, r.Progress)
	err = r.Each(f.Apply)
	stop()
	f.warnings = append([]string{}, r.Warnings...)
	printWarnings(r.Warnings)
	return err
}

func tryAdvice(ctx context.Context, adviser *experiment.Adviser, open func() (*input.File, error)) (*experiment.Advice, error) {
	var progress stagedProgress
	defer progress.stop()
	return adviser.Try(ctx, experiment.AdviceOptions{
		Progress: func(stage string, done, total int64) { progress.set("trials, "+stage, done, total) },
		Prepare: func(o experiment.WhatIfOptions) (*experiment.WhatIf, error) {
			file, err := open()
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return experiment.ReadWhatIf(ctx, file, o)
		},
	})
}
