package main

import (
	"bufio"
	"errors"
	"io"
	"math"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
)

func init() { commands = append(commands, newReport) }

type reportFlags struct {
	json, noTrials     bool
	from, to, at       moment
	request, csv, sort string
	block              int32
	top                int
}

// recordingReport is the report on one recording, as --json prints it.
type recordingReport struct {
	File          string         `json:"file"`
	Engine        string         `json:"engine,omitempty"`
	EngineVersion string         `json:"engine_version,omitempty"`
	Rules         string         `json:"rules,omitempty"`
	Model         string         `json:"model,omitempty"`
	Rank          int            `json:"rank"`
	Settings      event.Settings `json:"settings"`
	analysis.Summary
	Findings         []experiment.AdvisedFinding `json:"findings"`
	Trials           experiment.Trials           `json:"trials"`
	TopRequests      []analysis.Row              `json:"top_requests"`
	WorstPreemptions []analysis.Preemption       `json:"worst_preemptions"`
	Prefixes         []analysis.Prefix           `json:"cached_prefixes"` // at the end of the recording
	Warnings         []string                    `json:"warnings"`

	sortedBy, blockContents string
}

func newReport() *cobra.Command {
	flags := reportFlags{from: moment(math.Inf(-1)), to: moment(math.Inf(1)), at: moment(math.Inf(1))}
	cmd := &cobra.Command{
		Use:     "report FILE [FILE...]",
		GroupID: groupRead,
		Short:   "Explain a recording, or compare two",
		Long: "Say why requests waited, why prompts missed the cache, what preemption cost, and what would help.\n" +
			"A change is advised only if it helped when simulated on the recording's own workload.\n" +
			"Two recordings are compared. The ranks of one run are set side by side, with their imbalance.",
		Example: "  kvreel report events.jsonl\n" +
			"  kvreel report events.jsonl --request r-5108\n" +
			"  kvreel report events.jsonl --from 3:00 --to 4:00 --csv requests.csv\n" +
			"  kvreel report before.jsonl after.jsonl",
		Args: cobra.MinimumNArgs(1),
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.BoolVar(&flags.json, "json", false, "print the report as JSON")
	f.BoolVar(&flags.noTrials, "no-trials", false, "do not simulate changes for the findings, which then name no value")
	f.Var(&flags.from, "from", "report from this time on the recording's clock: 90, 1:30 or 1m30s")
	f.Var(&flags.to, "to", "report up to this time")
	f.StringVar(&flags.request, "request", "", "explain one request, by the client's `id`, the engine's, or a name such as r-12")
	f.Int32Var(&flags.block, "block", 0, "tell the life of the block with this `number`")
	f.Var(&flags.at, "at", "with --block: the contents that it had at this time (default: the end)")
	f.StringVar(&flags.csv, "csv", "", "also write every request to this `file`; with -, print them and no report")
	f.StringVar(&flags.sort, "sort", "ttft_s", "list the requests with the largest value in this `column` of the CSV")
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
	case single && (given("from") || given("to")):
		return usagef("--from and --to do not go with --request or --block")
	case len(paths) > 1 && (given("block") || given("csv")):
		return usagef("--block and --csv take one recording")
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
	var csv *outfile.File
	if c.csv != "" {
		var err error
		if csv, err = outfile.Create(c.csv, outfile.Options{Inputs: paths}); err != nil {
			return err
		}
		defer csv.Abort()
	}
	// An analysis only grows and has few pointers, so collecting often costs little and saves a third of the memory.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	files := make([]reportFile, len(paths))
	for i, path := range paths {
		f, err := c.read(cmd.Context(), path, c.request == "" && !cmd.Flags().Changed("block") && c.csv != "-")
		if err != nil {
			return err
		}
		files[i] = *f
	}
	if csv != nil {
		query := analysis.TableQuery{Range: c.within()}
		if cmd.Flags().Changed("sort") {
			query.Sort, query.Descending = c.sort, true
		}
		if err := files[0].WriteCSV(csv, query); err != nil {
			return err
		}
		if err := csv.Commit(); err != nil || c.csv == "-" {
			return err
		}
	}
	result, err := c.answer(files, cmd.Flags().Changed("block"))
	if err != nil {
		return err
	}
	return c.print(cmd.OutOrStdout(), result)
}

func (c *reportFlags) within() analysis.Range {
	if c.from == 0 && c.to == 0 { // the zero Range is the whole recording
		return analysis.Range{To: math.SmallestNonzeroFloat64}
	}
	return analysis.Range{From: float64(c.from), To: float64(c.to)}
}

// reportAnswer is what report prints: as JSON, or through its print method.
type reportAnswer interface{ print(*reportPage) }

func (c *reportFlags) print(out io.Writer, result reportAnswer) error {
	if c.json {
		return printJSON(out, result, "  ")
	}
	page := reportPage{bufio.NewWriter(out)}
	result.print(&page)
	return page.out.Flush()
}

func (c *reportFlags) answer(files []reportFile, block bool) (reportAnswer, error) {
	all := make([]*analysis.Analysis, len(files))
	for i, f := range files {
		all[i] = f.Analysis
	}
	switch {
	case c.request != "":
		return explainRequest(files, c.request)
	case block:
		return c.explainBlock(files[0])
	case len(files) == 1:
		return c.describe(files[0]), nil
	case analysis.SameRun(all):
		result := &ranksReport{Imbalance: analysis.Balance(all, c.within())}
		for _, f := range files {
			result.Ranks = append(result.Ranks, c.describe(f))
		}
		return result, nil
	case len(files) == 2:
		return &comparisonReport{c.describe(files[0]), c.describe(files[1]), analysis.Compare(all[0], all[1], c.within())}, nil
	}
	return nil, errors.New("these are not the ranks of one run, and only two recordings can be compared")
}

func (c *reportFlags) describe(f reportFile) *recordingReport {
	h, within := f.Header(), c.within()
	r := &recordingReport{
		File: f.path, Engine: h.Engine, EngineVersion: h.EngineVersion, Rules: h.Rules, Model: h.Model, Rank: h.Rank,
		Settings: h.Settings, Summary: f.Summary(within), Findings: f.advice.Findings, Trials: f.advice.Trials, TopRequests: []analysis.Row{},
		WorstPreemptions: f.Preemptions(within, 3), Prefixes: f.Prefixes(nil, 3), Warnings: f.warnings,
		blockContents: analysis.BlockContents(h),
	}
	if c.top > 0 {
		r.TopRequests = f.Requests(analysis.TableQuery{Range: within, Sort: c.sort, Descending: true, Limit: c.top}).Rows
	}
	r.sortedBy = c.sort
	return r
}

type comparisonReport struct {
	A *recordingReport `json:"a"`
	B *recordingReport `json:"b"`
	analysis.Comparison
}

type ranksReport struct {
	Ranks     []*recordingReport `json:"ranks"`
	Imbalance analysis.Imbalance `json:"imbalance"`
}
