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
	cmd.Flags().StringVar(&f.rules, "rules", "", "rerun under this vLLM `version`'s rules, from 0.10.2 to 0.35 (default: the recording's)")
}

// each is r.Each, with the simulator running alongside if it was asked for.
func (f *rerunFlags) each(r *store.Reader, visit func(*event.Event) error) (*experiment.Agreement, error) {
	if !f.on && f.rules == "" {
		return nil, r.Each(visit)
	}
	return experiment.RerunAlong(r, f.rules, visit)
}

func agrees(a *experiment.Agreement) bool { return a == nil || a.Difference == nil && a.Refusal == "" }

// refusal returns, as an error, why the simulator could not follow the recording to its end.
func refusal(path string, a *experiment.Agreement) error {
	if a == nil || a.Refusal == "" {
		return nil
	}
	return fmt.Errorf("%s: %s", path, a.Refusal)
}

func printAgreement(out io.Writer, path string, a *experiment.Agreement) {
	if a != nil {
		fmt.Fprintln(out, printable(path+": "+a.Verdict()))
	}
}
