package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/store"
)

// rerunFlags are check's flags for comparing a recording with the simulator.
type rerunFlags struct {
	on    bool
	rules string
}

func (f *rerunFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "simulate", false, "also rerun the recording in the simulator, and report the first step that differs")
	cmd.Flags().StringVar(&f.rules, "rules", "", "rerun under this vLLM `version`'s rules: 0.10 or 0.35 (default: the recording's)")
}

// each is r.Each, with the simulator running alongside if it was asked for.
func (f *rerunFlags) each(path string, r *store.Reader, visit func(*event.Event) error) (*experiment.Agreement, error) {
	if !f.on && f.rules == "" {
		return nil, r.Each(visit)
	}
	rerun, err := experiment.NewRerun(r.Header, f.rules)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	err = r.Each(func(e *event.Event) error {
		if err := visit(e); err != nil {
			return err
		}
		return rerun.Apply(e, r.Line())
	})
	if err != nil {
		return nil, err
	}
	rerun.Finish(r.Line())
	return &rerun.Agreement, nil
}

func agrees(a *experiment.Agreement) bool { return a == nil || a.Difference == nil }

func printAgreement(out io.Writer, path string, a *experiment.Agreement) {
	if a == nil {
		return
	}
	text := fmt.Sprintf("%s: the simulator (vLLM %s rules) ", path, a.Rules)
	switch d := a.Difference; {
	case d != nil:
		text += fmt.Sprintf("first differs at step %d, line %d, in %s:\n  recorded:  %s\n  simulated: %s", d.Step, d.Line, d.What, d.Recorded, d.Simulated)
	case a.Compared == 0:
		text += "had no step to compare"
	case a.Skipped > 0:
		text += fmt.Sprintf("agrees at %d steps; %d just after an attach or a gap could not be compared", a.Compared, a.Skipped)
	default:
		text += fmt.Sprintf("agrees at all %d steps", a.Compared)
	}
	fmt.Fprintln(out, printable(text))
}
