package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/report"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/workload"
)

func init() { commands = append(commands, newCalibrate) }

type calibrateFlags struct {
	workloads *workloadFlags
	engine    *engineFlags
	output    string
	fitFirst  int
	asJSON    bool
}

func newCalibrate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "calibrate RUN... [-o FILE]",
		GroupID: groupStudy,
		Short:   "Fit the simulator's step times to a real run",
		Long: "Fit the step-time model to a recording, to all engines of a run's files or folder, to a result of\n" +
			"vllm bench serve --save-detailed, to a vllm-vcr trace,\n" +
			"or to a fixture folder whose request_metrics.csv covers some or all of its requests.\n" +
			"The error is measured on the last third, which that fit leaves out; the file for --timing\n" +
			"is then fitted to everything. Give the settings that the engine really had, above all --num-blocks.\n\n" + engineHelp(),
		Example: "  kvreel calibrate events.jsonl.zst --gpu a100 --model qwen3-8b -o timing.json\n" +
			"  kvreel simulate trace.jsonl --timing timing.json -o run.jsonl.zst",
		Args: cobra.MinimumNArgs(1),
	}
	f := &calibrateFlags{workloads: addWorkloadFlags(cmd).withClients(), engine: addEngineFlags(cmd)}
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "the timing `file` to write, or - for standard output")
	cmd.Flags().IntVar(&f.fitFirst, "fit-first", 0, "fit only the first `N` measured requests (a recording's first N steps), and score the rest")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the result as JSON")
	cobra.CheckErr(cmd.Flags().MarkHidden("request-rate")) // the times were measured under the run's own arrivals
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) }
	return cmd
}

func (f *calibrateFlags) run(cmd *cobra.Command, paths []string) error {
	switch {
	case f.asJSON && f.output == "-":
		return usagef("--json and -o - both want standard output")
	case f.fitFirst < 0:
		return usagef("--fit-first must not be negative")
	case f.workloads.RequestRate != 0:
		return usagef("--request-rate would replace the arrivals under which the times were measured")
	}
	var measured experiment.Measurements
	f.workloads.Watch, f.workloads.IndexOnly = measured.Watch, true
	w, err := f.workloads.load(paths...)
	if err != nil {
		return err
	}
	if err := measured.Match(workload.Name(paths...), w); err != nil {
		return err
	}
	config, err := f.engine.configure(w)
	if err != nil {
		return err
	}
	var progress stagedProgress
	result, err := experiment.Calibrate(cmd.Context(), &measured, config, experiment.CalibrateOptions{
		FitFirst: f.fitFirst, Progress: func(done, total int64) { progress.set("fitting", done, total) },
	})
	progress.stop()
	printWarnings(measured.Warnings)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if f.output == "-" {
		out = cmd.ErrOrStderr()
	}
	if f.output != "" {
		if err := writeTiming(f.output, result, slices.Concat(f.engine.inputs, workload.Files(paths...), []string{measured.File})); err != nil {
			return err
		}
	}
	if f.asJSON {
		return printJSON(out, result, "")
	}
	return printAll(out, func(w io.Writer) { printCalibration(w, result, f.output) })
}

func writeTiming(path string, c *experiment.Calibration, inputs []string) error {
	text, err := c.Profile.Encode()
	if err != nil {
		return err
	}
	return outfile.WriteFile(path, text, outfile.Options{Inputs: inputs})
}

func printCalibration(out io.Writer, c *experiment.Calibration, path string) {
	fmt.Fprintf(out, "Fitted to the first %s %s; error on the %s held out:\n\n", report.Count(c.Fitted), c.Unit, report.Count(c.HeldOut))
	const row = "  %-10s %12s %12s %8s %14s\n"
	fmt.Fprintf(out, row, "mean", "measured", "simulated", "error", "before the fit")
	labels := map[string]string{"step": "step", "ttft": "TTFT", "tpot": "TPOT", "e2e": "end to end"}
	for _, s := range c.Scores {
		fmt.Fprintf(out, row, labels[s.Name], report.Seconds(s.Measured), report.Seconds(s.Simulated), showError(s.Error), showError(s.Before))
	}
	fmt.Fprintln(out)
	if c.LeftOut > 0 {
		fmt.Fprintf(out, "Requests left out, as they failed, were aborted or were not timed to their end: %s.\n", report.Count(c.LeftOut))
	}
	if c.PoolFitted {
		fmt.Fprintf(out, "The pool's size was fitted too: %s blocks. Give --num-blocks if you know it.\n", report.Count(c.Profile.NumBlocks))
	}
	switch {
	case path == "":
		fmt.Fprintln(out, "Nothing was written: -o FILE makes a file for --timing.")
	case c.Refitted:
		fmt.Fprintf(out, "Wrote %s, fitted again to all %s %s, for --timing.\n", printable(path), report.Count(c.Fitted+c.HeldOut), c.Unit)
	default:
		fmt.Fprintf(out, "Wrote %s, for --timing.\n", printable(path))
	}
}

// showError writes a share with its sign.
func showError(share float64) string {
	if share < 0 {
		return "-" + report.Share(analysis.Number(-share))
	}
	return "+" + report.Share(analysis.Number(share))
}
