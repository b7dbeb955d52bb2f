package main

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/report"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() { commands = append(commands, newReport) }

type reportFlags struct {
	json, noTrials     bool
	from, to, at       moment
	request, csv, sort string
	engine, search     string
	block              int32
	top                int
}

func newReport() *cobra.Command {
	flags := reportFlags{from: moment(math.Inf(-1)), to: moment(math.Inf(1)), at: moment(math.Inf(1))}
	cmd := &cobra.Command{
		Use:     "report FILE|FOLDER...",
		GroupID: groupRead,
		Short:   "Explain a recording or a run, or compare two",
		Long: "Say why requests waited, why prompts missed the cache, what preemption cost, and what would help.\n" +
			"A change is advised only if it helped when simulated on the recording's own workload.\n" +
			"The files of one run, or their folder, are explained together, with what was cached on another replica.\n" +
			"Two recordings or runs are compared. A folder of saves is listed, or searched for --request.",
		Example: "  kvreel report events.jsonl\n" +
			"  kvreel report events.jsonl --request r-5108\n" +
			"  kvreel report events.jsonl --from 3:00 --to 4:00 --csv requests.csv\n" +
			"  kvreel report before.jsonl after.jsonl\n" +
			"  kvreel report fleet/ --request r-532@2\n" +
			"  kvreel report saved/ --request 4bf92f3577b34da6a3ce929d0e0e4736",
		Args: cobra.MinimumNArgs(1),
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.BoolVar(&flags.json, "json", false, "print the report as JSON")
	f.BoolVar(&flags.noTrials, "no-trials", false, "do not simulate changes for the findings, which then name no value")
	f.Var(&flags.from, "from", "report from this time on the recording's clock: 90, 1:30 or 1m30s")
	f.Var(&flags.to, "to", "report up to this time")
	f.StringVar(&flags.request, "request", "", "explain one request, by the client's `id`, the engine's, a trace id, or a name such as r-12; in a run, r-12@RANK")
	f.Int32Var(&flags.block, "block", 0, "tell the life of the block with this `number`")
	f.StringVar(&flags.engine, "engine", "", "with --block, in a run: the engine's rank or `name`")
	f.Var(&flags.at, "at", "with --block: the contents that it had at this time (default: the end)")
	f.StringVar(&flags.csv, "csv", "", "also write every request to this `file`; with -, print them and no report")
	f.StringVar(&flags.sort, "sort", "ttft_s", "list the requests with the largest value in this `column` of the CSV")
	f.StringVar(&flags.search, "search", "", "list, and write to the CSV, only the requests that this `text` finds: part of an id, a trace id, salt=3, lora=NAME or priority=1")
	f.IntVar(&flags.top, "top", 10, "how many requests to list")
	cmd.MarkFlagsMutuallyExclusive("request", "block", "csv")
	return cmd
}

func (c *reportFlags) validate(cmd *cobra.Command, paths []string) error {
	given := cmd.Flags().Changed
	single := given("request") || given("block")
	switch {
	case c.from > c.to:
		return usagef("--from is later than --to")
	case !slices.Contains(analysis.SortKeys(), c.sort):
		return usagef("--sort is %q: it must be one of %s", c.sort, strings.Join(analysis.SortKeys(), ", "))
	case c.top < 0:
		return usagef("--top cannot be negative")
	case given("request") && c.request == "":
		return usagef("--request needs an id")
	case given("at") && !given("block"):
		return usagef("--at goes with --block")
	case given("engine") && !given("block"):
		return usagef("--engine goes with --block")
	case single && (given("from") || given("to")):
		return usagef("--from and --to do not go with --request or --block")
	case single && given("search"):
		return usagef("--search does not go with --request or --block")
	case c.csv == "-" && c.json:
		return usagef("--csv - and --json both want standard output")
	case slices.Contains(paths[slices.Index(paths, "-")+1:], "-"):
		return usagef("standard input can be read only once")
	}
	return nil
}

func (c *reportFlags) run(cmd *cobra.Command, paths []string) error {
	if err := c.validate(cmd, paths); err != nil {
		return err
	}
	if saves := report.FindSaves(paths); saves != nil {
		return c.runOnSaves(cmd, saves)
	}
	in, err := report.Find(paths)
	if err != nil {
		return err
	}
	defer in.Close()
	var csv *outfile.File
	if c.csv != "" {
		if csv, err = outfile.Create(c.csv, outfile.Options{Inputs: in.Paths()}); err != nil {
			return err
		}
		defer csv.Abort()
	}
	// An analysis only grows and has few pointers, so collecting often costs little and saves a third of the memory.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	var progress stagedProgress
	defer progress.stop()
	single := c.request != "" || cmd.Flags().Changed("block")
	o := report.Options{
		Within: c.within(), Top: c.top, Sort: c.sort, Search: c.search, JSON: c.json, Progress: progress.set,
		Trials: !single && c.csv != "-" && !c.noTrials, NoBlockHistory: !single,
	}
	runs, err := in.Read(o)
	progress.stop()
	if err != nil {
		return err
	}
	printWarnings(in.Warnings())
	if err := c.validateRuns(cmd, runs); err != nil {
		return err
	}
	if c.search != "" {
		if err := report.CheckSearch(runs, o); err != nil {
			return err
		}
	}
	if csv != nil {
		query := analysis.TableQuery{Range: c.within(), Search: c.search}
		if cmd.Flags().Changed("sort") {
			query.Sort, query.Descending = c.sort, true
		}
		if err := runs[0].WriteCSV(csv, query); err != nil {
			return err
		}
		if err := csv.Commit(); err != nil || c.csv == "-" {
			return err
		}
	}
	answer, err := c.answer(cmd, runs, o)
	progress.stop()
	if err != nil {
		return err
	}
	return c.print(cmd, answer)
}

func (c *reportFlags) runOnSaves(cmd *cobra.Command, saves *report.Saves) error {
	for _, flag := range []string{"block", "csv", "from", "to", "search", "sort", "top"} {
		if cmd.Flags().Changed(flag) {
			return usagef("%s is a folder of saves, and --%s takes one of them, such as %s", saves.Folder, flag, saves.Saves[len(saves.Saves)-1].Path)
		}
	}
	if c.request == "" {
		return c.print(cmd, saves)
	}
	var progress stagedProgress
	answer, err := saves.Request(cmd.Context(), c.request, report.Options{Progress: progress.set})
	progress.stop()
	printWarnings(saves.Warnings())
	if err != nil {
		return err
	}
	return c.print(cmd, answer)
}

func (c *reportFlags) print(cmd *cobra.Command, answer report.Answer) error {
	if c.json {
		return printJSON(cmd.OutOrStdout(), answer, "  ")
	}
	return report.Print(cmd.OutOrStdout(), answer, printable)
}

// validateRuns checks what can be known only once the files have been read.
func (c *reportFlags) validateRuns(cmd *cobra.Command, runs []*report.Run) error {
	if len(runs) > 1 && (cmd.Flags().Changed("block") || c.csv != "") {
		return usagef("--block and --csv take one recording, or one run")
	}
	for _, run := range runs {
		if from, to := run.Extent(); float64(c.from) > to || float64(c.to) < from {
			return fmt.Errorf("%s runs from %.3f to %.3f s: --from and --to leave nothing of it", run.Name, from, to)
		}
	}
	return nil
}

func (c *reportFlags) within() analysis.Range {
	if c.from == 0 && c.to == 0 { // the zero Range is the whole recording
		return analysis.Range{To: math.SmallestNonzeroFloat64}
	}
	return analysis.Range{From: float64(c.from), To: float64(c.to)}
}

func (c *reportFlags) answer(cmd *cobra.Command, runs []*report.Run, o report.Options) (report.Answer, error) {
	switch {
	case c.request != "":
		return report.Request(runs, c.request)
	case cmd.Flags().Changed("block"):
		return report.Block(runs[0], c.engine, c.block, float64(c.at))
	}
	return report.Describe(cmd.Context(), runs, o)
}
