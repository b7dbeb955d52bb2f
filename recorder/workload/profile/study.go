package profile

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Study says which requests of a trace make the cohort. A nil or zero field changes nothing.
type Study struct {
	File     string // the study file; "" if all comes from flags
	Trace    string // as workload.Load takes it
	WindowID string

	BlockSize          int
	MinInput, MaxInput *int // inclusive
	OutputTokens       *int // replaces every output length
	MaxRequests        *int
	TimeScale          float64

	Ignored []string // keys of the file's "trace" section that mean nothing here
}

// Validate reports a setting that no cohort could be chosen with.
func (s *Study) Validate() error {
	switch {
	case s.MinInput != nil && *s.MinInput < 0, s.MaxInput != nil && *s.MaxInput < 0:
		return errors.New("the bounds on input tokens must not be negative")
	case s.MinInput != nil && s.MaxInput != nil && *s.MinInput > *s.MaxInput:
		return fmt.Errorf("the least input length, %d, is above the greatest, %d", *s.MinInput, *s.MaxInput)
	case s.OutputTokens != nil && (*s.OutputTokens < 1 || *s.OutputTokens > workload.MaxTokens):
		return fmt.Errorf("the output length must be from 1 to %d", workload.MaxTokens)
	case s.MaxRequests != nil && *s.MaxRequests < 1:
		return errors.New("the most requests must be at least 1")
	}
	return nil
}

// ReadStudy reads a JSON study file. Its trace's path is relative to the file.
func ReadStudy(path string) (*Study, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	table, err := f.Table(func(row input.Row) bool { return row.Get("trace").IsObject() })
	if errors.Is(err, input.ErrNoHeader) {
		err = &input.Error{File: path, Err: errors.New(`a study is a JSON object such as {"trace": {"path": "trace.jsonl"}}; a trace itself needs no --study`)}
	}
	if err != nil {
		return nil, err
	}
	s := &Study{File: path}
	if err = s.read(table.Header.Get("trace")); err == nil {
		err = s.Validate()
	}
	if err != nil {
		return nil, &input.Error{File: path, Err: err}
	}
	if s.Trace != "" && !filepath.IsAbs(s.Trace) && !strings.HasPrefix(s.Trace, workload.GeneratorPrefix) {
		s.Trace = filepath.Join(filepath.Dir(path), s.Trace)
	}
	return s, nil
}

// read takes the "trace" section, or the filter inside it.
func (s *Study) read(section input.Cell) error {
	row, err := section.Row()
	if err != nil {
		return err
	}
	for _, c := range row.Cells {
		if c.Empty() {
			continue
		}
		if err := s.set(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Study) set(c input.Cell) (err error) {
	whole := func() *int {
		var n int64
		if n, err = c.Int(); err == nil && (n < 0 || n > math.MaxInt32) {
			err = c.Errorf("must be from 0 to %d", math.MaxInt32)
		}
		return new(int(n))
	}
	switch strings.ToLower(c.Name) {
	case "path":
		s.Trace = c.Text()
	case "window_id":
		s.WindowID = c.Label()
	case "block_size":
		s.BlockSize = *whole()
	case "input_length_filter":
		err = s.read(c)
	case "min_input_tokens":
		s.MinInput = whole()
	case "max_input_tokens":
		s.MaxInput = whole()
	case "completion_tokens_override":
		s.OutputTokens = whole()
	case "max_requests_per_probe":
		s.MaxRequests = whole()
	case "replay_time_scale":
		if s.TimeScale, err = c.Float(); err == nil && s.TimeScale <= 0 {
			err = c.Errorf("must be positive")
		}
	default:
		s.Ignored = append(s.Ignored, c.Name)
	}
	return err
}
