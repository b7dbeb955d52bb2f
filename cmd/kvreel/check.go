package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

func init() { commands = append(commands, newCheck) }

// maxFaults bounds the faults that are listed. All are counted.
const maxFaults = 1000

type checkResult struct {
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

	reachedEnd bool // of the recording, even if the simulator did not
}

func newCheck() *cobra.Command {
	var asJSON bool
	var rerun rerunFlags
	cmd := &cobra.Command{
		Use:     "check FILE",
		GroupID: groupRead,
		Short:   "Check that a recording holds together",
		Long: "Check a recording against itself: reference counts against block tables, budgets, hashing, totals and order.\n" +
			"Each fault is listed with its line and step. The exit status is 1 if there is any.",
		Example: "  kvreel check events.jsonl\n  kvreel check --simulate events.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runCheck(cmd.OutOrStdout(), args[0], asJSON, rerun)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	rerun.add(cmd)
	return cmd
}

func runCheck(out io.Writer, path string, asJSON bool, rerun rerunFlags) error {
	r, err := store.Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	result := checkResult{File: path, Source: r.Header.Source, Faults: []state.Fault{}}
	checker, err := state.NewChecker(r.Header, func(f state.Fault) {
		if result.NumFaults++; result.NumFaults <= maxFaults {
			result.Faults = append(result.Faults, f)
		}
	})
	if err != nil {
		return err
	}
	stop := showProgress("checking "+path, r.Progress)
	audit, strays := store.NewAudit(), strayTypes{}
	result.Simulation, err = rerun.each(r, func(e *event.Event) error {
		audit.Note(e, r.Line())
		strays.note(e, r.Line())
		if _, ok := e.Payload.(*event.Client); ok && result.Source == event.Observed {
			result.Requests++ // the engine's side of it was not seen
		}
		return checker.Apply(e, r.Line())
	})
	if err == nil {
		err = checkIndex(path, audit)
	}
	stop()
	result.Steps, result.Requests = checker.State.Totals.Steps, max(result.Requests, checker.State.Totals.Requests)
	result.OK = err == nil && result.NumFaults == 0 && agrees(result.Simulation)
	result.Warnings = append(strays.warnings(path), r.Warnings...)
	printWarnings(result.Warnings)
	result.reachedEnd = err == nil
	err = cmp.Or(err, refusal(path, result.Simulation))
	if err != nil {
		result.Error = err.Error()
	}
	if asJSON {
		err = errors.Join(err, printJSON(out, result, ""))
	} else {
		err = errors.Join(err, printAll(out, result.print))
	}
	if err == nil && !result.OK {
		return exitStatus(1)
	}
	return err
}

// strayTypes counts the lines whose type is unknown and has no prefix, and so may be misspelt.
type strayTypes struct {
	count, firstLine int
	first            string
}

func (s *strayTypes) note(e *event.Event, line int) {
	if u, ok := e.Payload.(*event.Unknown); ok && !strings.Contains(u.Name, ".") {
		if s.count++; s.count == 1 {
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

func checkIndex(path string, audit *store.Audit) error {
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

func (c *checkResult) print(out io.Writer) {
	for _, f := range c.Faults {
		fmt.Fprintln(out, printable(fmt.Sprintf("%s: line %d, step %d: %s: %s", c.File, f.Line, f.Step, f.Rule, f.Detail)))
	}
	if more := c.NumFaults - len(c.Faults); more > 0 {
		fmt.Fprintf(out, "and %d more\n", more)
	}
	if !c.reachedEnd {
		return
	}
	verdict := "ok"
	if c.NumFaults > 0 {
		verdict = fmt.Sprintf("faults: %d", c.NumFaults)
	}
	fmt.Fprintf(out, "%s: %s (%s, %d steps, %d requests)\n", printable(c.File), verdict, c.Source, c.Steps, c.Requests)
	printAgreement(out, c.File, c.Simulation)
}

func printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", printable(warning))
	}
}
