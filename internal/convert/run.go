package convert

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/analysis/perfetto"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// convertRun writes a file for each of the run's, and gives them their names only once all are whole.
func (c *conversion) convertRun() error {
	headers, err := runfiles.Headers(c.inputs)
	switch {
	case err != nil:
		return err
	case !fleet.OneRun(headers):
		return errors.New("these are not the files of one run's engines: convert them one at a time")
	case c.Format == Perfetto:
		return c.traceRun(fleet.Engines(headers))
	}
	target, err := runfiles.NewTarget(c.Output, c.Force, c.inputs)
	if err != nil {
		return err
	}
	defer target.Abort()
	for _, engine := range fleet.Engines(headers) {
		for restart, i := range engine.Files {
			output := target.Path(engine.Rank, max(restart, fleet.Restart(headers[i])))
			file, err := c.stage(c.inputs[i], output)
			if err == nil {
				target.Add(output, file)
			} else if !c.leftOut(err) {
				return err
			}
		}
	}
	if target.Len() == 0 {
		return store.ErrEmptyRange
	}
	return target.Commit()
}

// leftOut reports whether an error only says that a file has nothing in the range, as when its engine joined later.
func (c *conversion) leftOut(err error) bool {
	if !errors.Is(err, store.ErrEmptyRange) {
		return false
	}
	c.Warnings = append(c.Warnings, fmt.Sprintf("left out %v", err))
	return true
}

// traceRun writes one Perfetto trace, in which each file has its own tracks.
func (c *conversion) traceRun(engines []fleet.Engine) error {
	file, err := outfile.Create(c.Output, outfile.Options{Inputs: c.inputs, Force: &c.Force, Compressed: true})
	if err != nil {
		return err
	}
	defer file.Abort()
	var trace *perfetto.Writer
	begin := func(h *event.Header) (err error) {
		if trace != nil {
			return trace.Next(h)
		}
		trace, err = perfetto.NewWriter(file, h, store.CompressionFor(c.Output))
		return err
	}
	kept := false
	for _, engine := range engines {
		for _, i := range engine.Files {
			s, err := c.open(c.inputs[i])
			if err != nil {
				return err
			}
			err = begin(s.Header)
			if err == nil {
				err = c.copy(s, trace.Write)
			}
			s.Close()
			if err != nil && !c.leftOut(err) {
				return err
			}
			kept = kept || err == nil
		}
	}
	if !kept {
		return store.ErrEmptyRange
	}
	if err := trace.Close(); err != nil {
		return err
	}
	return file.Commit()
}
