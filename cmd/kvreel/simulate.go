package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/convert"
	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/report"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func init() { commands = append(commands, newSimulate) }

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "simulate WORKLOAD -o FILE",
		GroupID: groupMake,
		Short:   "Run a workload through vLLM's scheduling rules, with no GPU",
		Long: "Make the recording that vLLM would: the same decisions, block for block, with modelled step times.\n\n" +
			engineHelp() + "\n" + workloadHelp(),
		Example: "  kvreel simulate gen:chat -o chat.jsonl.zst\n" +
			"  kvreel simulate gen:chat --max-concurrency 16 --follow-turns -o closed.jsonl.zst\n" +
			"  kvreel simulate trace.jsonl --gpu a100 --model qwen3-32b --tensor-parallel-size 2 -o run.jsonl.zst",
		Args: cobra.ExactArgs(1),
	}
	out, workloads, engine := addRecordingFlags(cmd, ""), addWorkloadFlags(cmd).withClients(), addEngineFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print a summary as JSON")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *asJSON && out.path == "-" {
			return usagef("--json and -o - both want standard output")
		}
		if err := out.validate(); err != nil {
			return err
		}
		workloads.IndexOnly = true
		w, err := workloads.load(args[0])
		if err != nil {
			return err
		}
		config, err := engine.configure(w)
		if err != nil {
			return err
		}
		simulation := &sim.Simulation{Config: config, Workload: w}
		result := simulateResult{File: out.path, Source: event.Simulated}
		var progress stagedProgress
		err = out.write(simulation.Header(), append(engine.inputs, workload.File(args[0])), func(emit sim.Emit) error {
			figures, summary, err := experiment.Simulate(cmd.Context(), simulation, emit, func(done, total int64) { progress.set("simulating", done, total) })
			result.Figures, result.Steps, result.Seconds = figures, summary.Steps, event.Round(summary.Seconds)
			return err
		})
		progress.stop()
		if err != nil {
			return err
		}
		return result.print(cmd, *asJSON)
	}
	return cmd
}

// simulateResult is what simulate --json prints.
type simulateResult struct {
	File    string       `json:"file"`
	Source  event.Source `json:"source"`
	Steps   int          `json:"steps"`
	Seconds float64      `json:"simulated_s"`
	*experiment.Figures
}

func (r *simulateResult) print(cmd *cobra.Command, asJSON bool) error {
	printWarnings(r.Warnings)
	if asJSON {
		return printJSON(cmd.OutOrStdout(), r, "")
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s requests, %s steps, %s preemptions, %s simulated\n",
		printable(r.File), report.Count(r.Requests), report.Count(r.Steps), report.Count(r.Preemptions), report.Seconds(r.Seconds))
	if r.LoadedPromptTokens > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "prompt tokens: %s hit in the pool, %s loaded from the CPU tier\n", report.Share(r.HitRate), report.Share(r.LoadedRate))
	}
	return nil
}

// recordingFlags say where and how to write a fabricated recording.
type recordingFlags struct {
	path, format string
	force        bool
}

func addRecordingFlags(cmd *cobra.Command, defaultPath string) *recordingFlags {
	f := &recordingFlags{}
	cmd.Flags().StringVarP(&f.path, "output", "o", defaultPath, "the `file` to write (.zst and .gz compress), or - for standard output")
	cmd.Flags().StringVar(&f.format, "format", "events", "`form` of the recording: events, or snapshots (a whole pool in every step)")
	cmd.Flags().BoolVar(&f.force, "force", false, forceHelp)
	return f
}

func (f *recordingFlags) validate() error {
	if f.format != "events" && f.format != "snapshots" {
		return usagef("--format is %q: it must be events or snapshots", f.format)
	}
	return nil
}

// write stores what run emits. A failure leaves the old file.
func (f *recordingFlags) write(h *event.Header, inputs []string, run func(sim.Emit) error) error {
	file, err := outfile.Create(f.path, outfile.Options{Inputs: inputs, Force: &f.force})
	if err != nil {
		return err
	}
	defer file.Abort()
	w, err := file.Recording(h, store.Options{Snapshots: f.format == "snapshots"})
	if err != nil {
		return err
	}
	if f.format == "snapshots" {
		printWarnings(convert.SnapshotWarnings(h))
	}
	if err := run(w.Write); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return file.Commit()
}
