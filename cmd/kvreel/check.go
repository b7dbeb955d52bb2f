package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/check"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/internal/saved"
)

func init() { commands = append(commands, newCheck) }

func newCheck() *cobra.Command {
	var asJSON bool
	var options check.Options
	cmd := &cobra.Command{
		Use:     "check FILE...",
		GroupID: groupRead,
		Short:   "Check that a recording holds together",
		Long: "Check a recording against itself: reference counts against block tables, budgets, hashing, totals and order.\n" +
			"Each fault is listed with its line and step. The exit status is 1 if there is any.\n" +
			"A folder stands for the files of the run in it, or for all its saves.",
		Example: "  kvreel check events.jsonl\n  kvreel check --simulate events.jsonl\n  kvreel check --simulate run/",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runCheck(cmd.OutOrStdout(), args, asJSON, options)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.Flags().BoolVar(&options.Simulate, "simulate", false, "also rerun the recording in the simulator, and report the first step that differs")
	cmd.Flags().StringVar(&options.Rules, "rules", "", "rerun under this vLLM `version`'s rules, from 0.10.2 to 0.35 (default: the recording's)")
	return cmd
}

func runCheck(out io.Writer, args []string, asJSON bool, options check.Options) error {
	if err := checkRules(options.Rules); err != nil {
		return err
	}
	paths, err := runfiles.Expand(saved.Expand(args))
	if err != nil {
		return err
	}
	var progress stagedProgress
	options.Progress = progress.set
	all, err := check.Files(paths, options)
	progress.stop()
	if len(paths) == 1 && !all.Files[0].Opened {
		return err
	}
	printWarnings(all.Warnings)
	switch {
	case !asJSON:
		err = errors.Join(err, printAll(out, func(w io.Writer) { printChecks(w, all) }))
	case len(paths) == 1:
		err = errors.Join(err, printJSON(out, all.Files[0], ""))
	default:
		err = errors.Join(err, printJSON(out, all, ""))
	}
	if err == nil && !all.OK {
		return exitStatus(1)
	}
	return err
}

func printChecks(out io.Writer, all *check.Results) {
	for _, c := range all.Files {
		printCheck(out, c)
	}
	if len(all.Files) > 1 {
		fmt.Fprintln(out, all.Verdict())
	}
}

func printCheck(out io.Writer, c *check.Result) {
	for _, f := range c.Faults {
		fmt.Fprintln(out, printable(fmt.Sprintf("%s: line %d, step %d: %s: %s", c.File, f.Line, f.Step, f.Rule, f.Detail)))
	}
	if more := c.NumFaults - len(c.Faults); more > 0 {
		fmt.Fprintf(out, "and %d more\n", more)
	}
	if !c.ReachedEnd {
		return
	}
	verdict := "ok"
	if c.NumFaults > 0 {
		verdict = fmt.Sprintf("faults: %d", c.NumFaults)
	}
	fmt.Fprintf(out, "%s: %s (%s, %d steps, %d requests)\n", printable(c.File), verdict, c.Source, c.Steps, c.Requests)
	if c.Simulation != nil {
		fmt.Fprintln(out, printable(c.File+": "+c.Simulation.Verdict()))
	}
}

func printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", printable(warning))
	}
}
