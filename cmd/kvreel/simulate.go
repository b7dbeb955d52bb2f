package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/collect"
	"github.com/kvreel/kvreel/internal/eventqueue"
	"github.com/kvreel/kvreel/internal/report"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/workload"
)

// A long workload is most of the heap and never becomes garbage, so collecting sooner saves a fifth of the memory for about 1% of the time.
const (
	longWorkload        = 50_000 // requests
	longWorkloadGarbage = 50     // percent of what is in use
)

func init() { commands = append(commands, newSimulate) }

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "simulate WORKLOAD -o FILE|FOLDER",
		GroupID: groupMake,
		Short:   "Run a workload through vLLM's scheduling rules, with no GPU",
		Long: "Make the recording that vLLM would: the same decisions, block for block, with modelled step times.\n" +
			"With --replicas, a router spreads the requests, and -o names a folder for a file from each engine.\n\n" +
			engineHelp() + "\n" + workloadHelp(),
		Example: "  kvreel simulate gen:chat -o chat.jsonl.zst\n" +
			"  kvreel simulate gen:chat --max-concurrency 16 --follow-turns -o closed.jsonl.zst\n" +
			"  kvreel simulate gen:chat --replicas 3 --routing round_robin -o fleet\n" +
			"  kvreel simulate trace.jsonl --gpu a100 --model qwen3-32b --tensor-parallel-size 2 -o run.jsonl.zst",
		Args: cobra.MinimumNArgs(1),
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
		workloads.IndexOnly, workloads.WholePassages = true, true
		collect.Postpone()
		w, err := workloads.load(args...)
		if err != nil {
			return err
		}
		if len(w.Requests) >= longWorkload {
			defer collect.At(longWorkloadGarbage)()
		}
		config, err := engine.configure(w)
		if err != nil {
			return err
		}
		simulation := &sim.Simulation{Config: config, Workload: w}
		result := simulateResult{File: out.path, Source: event.Simulated}
		var progress stagedProgress
		simulate := func(emits []sim.Emit) error {
			figures, summary, err := experiment.SimulateReplicas(cmd.Context(), simulation, emits, func(done, total int64) { progress.set("simulating", done, total) })
			result.Figures, result.Steps, result.Seconds = figures, summary.Steps, event.Round(summary.Seconds)
			return err
		}
		write := out.writeOne
		if _, asked := engine.values["replicas"]; config.Replicas > 1 || asked && out.namesFolder() {
			write = out.writeRun
		}
		err = write(simulation.Headers(), append(engine.inputs, workload.Files(args...)...), func(emits []sim.Emit) error {
			return eventqueue.Run(cmd.Context(), emits, simulate)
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
	written := r.File
	if n := len(r.Replicas); n > 1 && !runfiles.IsFolder(written) {
		written = runfiles.RankPath(written, 0) + " to " + runfiles.RankPath(written, n-1)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s requests, %s steps, %s preemptions, %s simulated\n",
		printable(written), report.Count(r.Requests), report.Count(r.Steps), report.Count(r.Preemptions), report.Seconds(r.Seconds))
	if r.LoadedPromptTokens > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "prompt tokens: %s hit in the pool, %s loaded from the CPU tier\n", report.Share(r.HitRate), report.Share(r.LoadedRate))
	}
	if r.Replicas == nil {
		return nil
	}
	return printAll(cmd.ErrOrStderr(), r.printReplicas)
}

func (r *simulateResult) printReplicas(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\trequests\tshare\thit rate\tTTFT mean\tTTFT p99\tpreempted\t\n")
	all := experiment.ReplicaFigures{Name: "all", Requests: r.Requests, Share: 1, Preemptions: r.Preemptions, HitRate: r.HitRate, TTFT: r.TTFT}
	for _, e := range append([]experiment.ReplicaFigures{all}, r.Replicas...) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", printable(e.Name), report.Count(e.Requests), report.Share(e.Share), report.Share(e.HitRate),
			e.TTFT.Mean.Format(analysis.UnitSeconds), e.TTFT.P99.Format(analysis.UnitSeconds), report.Count(e.Preemptions))
	}
	table.Flush()
}
