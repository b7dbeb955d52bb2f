// Package check is `kvreel check`: it holds a recording against itself, its index and, if asked, the simulator.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// maxFaults bounds the faults that are listed. All are counted.
const maxFaults = 1000

// Options say whether the simulator runs alongside.
type Options struct {
	Simulate bool
	Rules    string // the vLLM version to simulate; "" for the recording's. Naming one implies Simulate.
	// Progress is called often, with the bytes of the file being checked.
	Progress func(label string, done, total int64)
}

// Result is what `check --json` prints.
type Result struct {
	File      string        `json:"file"`
	OK        bool          `json:"ok"`
	Source    event.Source  `json:"source"`
	Steps     int           `json:"steps"`
	Requests  int           `json:"requests"`
	NumFaults int           `json:"num_faults"`
	Faults    []state.Fault `json:"faults"`
	Warnings  []string      `json:"warnings"`
	Error     string        `json:"error,omitempty"` // why the check, or the simulator, could not reach the end

	Simulation *experiment.Agreement `json:"simulation,omitempty"`

	// Opened says that the file began as a recording does.
	Opened bool `json:"-"`
	// ReachedEnd says that the whole recording was checked, even if the simulator could not follow it.
	ReachedEnd bool `json:"-"`
}

// run checks the recording that r has opened. After an error, the Result has what was found so far.
func (result *Result) run(r *store.Reader, o Options) error {
	path := result.File
	checker, err := state.NewChecker(r.Header, result.addFault)
	if err != nil {
		return err
	}
	result.Opened, result.Source = true, r.Header.Source
	audit, strays, label := store.NewAudit(), strayTypes{}, "checking "+path
	visit := func(e *event.Event) error {
		if r.Line()%256 == 0 {
			done, total := r.Progress()
			o.Progress(label, done, total)
		}
		audit.Note(e, r.Line())
		strays.note(e, r.Line())
		if _, ok := e.Payload.(*event.Client); ok && result.Source == event.Observed {
			result.Requests++ // the engine's side of it was not seen
		}
		return checker.Apply(e, r.Line())
	}
	if o.Simulate || o.Rules != "" {
		result.Simulation, err = experiment.RerunAlong(r, o.Rules, visit)
	} else {
		err = r.Each(visit)
	}
	if err == nil {
		err = verifyIndex(path, audit)
	}
	if err == nil && result.NumFaults == 0 {
		err = r.Missing // such as from an observed recording, which has no totals to contradict
	}
	result.ReachedEnd = err == nil
	agreement := cmp.Or(result.Simulation, new(experiment.Agreement))
	if err == nil && agreement.Refusal != "" {
		err = fmt.Errorf("%s: %s", path, agreement.Refusal)
	}
	result.Steps, result.Requests = checker.State.Totals.Steps, max(result.Requests, checker.State.Totals.Requests)
	result.OK = err == nil && result.NumFaults == 0 && agreement.Difference == nil
	result.Warnings = append(strays.warnings(path), r.Warnings...)
	return err
}

func (result *Result) addFault(f state.Fault) {
	result.NumFaults++
	if result.NumFaults <= maxFaults {
		result.Faults = append(result.Faults, f)
	}
}

// strayTypes counts the lines whose type is unknown and has no prefix, and so may be misspelt.
type strayTypes struct {
	count, firstLine int
	first            string
}

func (s *strayTypes) note(e *event.Event, line int) {
	if u, ok := e.Payload.(*event.Unknown); ok && !strings.Contains(u.Name, ".") {
		s.count++
		if s.count == 1 {
			s.first, s.firstLine = u.Name, line
		}
	}
}

func (s *strayTypes) warnings(path string) []string {
	if s.count == 0 {
		return []string{}
	}
	return []string{fmt.Sprintf("%s:%d: the type %.40q is unknown (lines skipped for an unknown type: %d); "+
		"check its spelling, update kvreel, or give a type of your own a prefix, as in mine.power", path, s.firstLine, s.first, s.count)}
}

func verifyIndex(path string, audit *store.Audit) error {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // a stream cannot be read again, and has no use for an index
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reel, err := store.OpenReel(path, file)
	if errors.Is(err, store.ErrNoIndex) {
		return nil
	} else if err != nil {
		return err
	}
	return audit.Verify(reel)
}
