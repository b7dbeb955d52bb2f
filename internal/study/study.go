// Package study is the part of `kvreel profile` that is not statistics: it settles what to study, and saves the results.
package study

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/workload/profile"
)

// Overrides are what the command line says of a study. Nil and "" leave the study file's value.
type Overrides struct {
	Trace                                                    string
	MinInput, MaxInput, MaxRequests, OutputTokens, BlockSize *int
	TimeScale                                                *float64
}

// Load reads the study file at path, if one is named, and lays the overrides over it. The result is not yet validated.
func Load(path string, o Overrides) (s *profile.Study, err error) {
	s = new(profile.Study)
	if path != "" {
		if s, err = profile.ReadStudy(path); err != nil {
			return nil, err
		}
	}
	s.Trace = cmp.Or(o.Trace, s.Trace)
	s.MinInput, s.MaxInput = cmp.Or(o.MinInput, s.MinInput), cmp.Or(o.MaxInput, s.MaxInput)
	s.MaxRequests, s.OutputTokens = cmp.Or(o.MaxRequests, s.MaxRequests), cmp.Or(o.OutputTokens, s.OutputTokens)
	s.BlockSize = *cmp.Or(o.BlockSize, &s.BlockSize)
	s.TimeScale = *cmp.Or(o.TimeScale, new(cmp.Or(s.TimeScale, 1)))
	return s, nil
}

// Outputs names the files to write; "" writes none. Their folders are made.
type Outputs struct {
	Report, Cohort string
	Inputs         []string // files that neither may replace
}

// Save returns the profile as JSON. It replaces neither output until both are written.
func (o Outputs) Save(p *profile.Profile) (report []byte, err error) {
	var files []*outfile.File
	writers := []io.Writer{io.Discard, io.Discard}
	for i, path := range []string{o.Cohort, o.Report} {
		if path == "" {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		file, err := outfile.Create(path, outfile.Options{Inputs: o.Inputs})
		if err != nil {
			return nil, err
		}
		defer file.Abort() //nolint:gocritic // both stay open until the end
		files, writers[i] = append(files, file), file
	}
	digest, err := p.WriteCohort(writers[0])
	if err != nil {
		return nil, err
	}
	if report, err = p.JSON(o.Cohort, digest); err != nil {
		return nil, err
	}
	if _, err := writers[1].Write(report); err != nil {
		return nil, err
	}
	for _, file := range files {
		if err := file.Commit(); err != nil {
			return nil, err
		}
	}
	return report, nil
}
