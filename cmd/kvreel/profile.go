package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kvreel/kvreel/internal/study"
	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/profile"
)

func init() { commands = append(commands, newProfile) }

type profileCommand struct {
	cmd                   *cobra.Command
	workload              *workloadFlags
	study, output, cohort string
	thresholds            []float64
	cacheSizes            []int
	json                  bool
	names                 []string // of the workload, or of a run's files
}

func newProfile() *cobra.Command {
	c := &profileCommand{}
	c.cmd = &cobra.Command{
		Use:     "profile [WORKLOAD]",
		GroupID: groupStudy,
		Short:   "Describe a trace: lengths, arrivals, and hit rate against cache size",
		Long: `Describe a workload: its lengths and arrivals, how much of it repeats, and the hit rate of prefix
caches of several sizes. With --json, --output, --cohort-output or --study, standard output is
JSON and the summary goes to standard error. Flags override a study file.

` + workloadHelp(),
		Example: `  kvreel profile gen:chat
  kvreel profile trace.jsonl --max-input-tokens 8192 --max-requests 500 --json
  kvreel profile --study study.json --output profile.json --cohort-output cohort.jsonl --thresholds 0.25 0.5`,
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	c.workload = addWorkloadFlags(c.cmd)
	flags := c.cmd.Flags()
	flags.StringVar(&c.study, "study", "", "JSON `file` that names the trace and says how to choose from it")
	flags.StringVarP(&c.output, "output", "o", "", "write the JSON to this `file` too")
	flags.StringVar(&c.cohort, "cohort-output", "", "write the chosen requests to this `file`, which is itself a workload")
	flags.Float64SliceVar(&c.thresholds, "thresholds", []float64{0.125, 0.25, 0.5, 1}, "also describe the requests whose sampling_u is below each of these `numbers`")
	flags.Lookup("thresholds").DefValue = "0.125 0.25 0.5 1.0"
	flags.IntSliceVar(&c.cacheSizes, "cache-sizes", nil, "cache `sizes` to try, in hash blocks and parted by commas (default: round sizes up to the whole trace)")
	flags.Int("min-input-tokens", 0, "leave out prompts shorter than `N` tokens")
	flags.Int("max-input-tokens", 0, "leave out prompts longer than `N` tokens")
	flags.Int("max-requests", 0, "downsample evenly to at most `N` requests, in whole conversations")
	flags.Int("completion-tokens-override", 0, "give every request an output of `N` tokens")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	return c.cmd
}

func (c *profileCommand) run(args []string) error {
	s, err := c.readStudy(args)
	if err != nil {
		return err
	}
	c.workload.AsWritten, c.workload.HashBlockSize, c.workload.TimeScale = true, s.BlockSize, s.TimeScale
	w, err := c.workload.load(c.names...)
	if err != nil {
		return err
	}
	if c.cohort != "" && w.Clients.React() {
		printWarnings([]string{"a cohort file has fixed times, so it loses the workload's kind of arrival: " + w.Clients.String()})
	}
	p := profile.New(w, s, c.thresholds, c.cacheSizes)
	if !c.json && c.output == "" && c.cohort == "" && c.study == "" {
		_, err := fmt.Fprint(c.cmd.OutOrStdout(), p.Summary())
		return err
	}
	fmt.Fprint(c.cmd.ErrOrStderr(), p.Summary())
	report, err := study.Outputs{Report: c.output, Cohort: c.cohort, Inputs: append(workload.Files(c.names...), c.study)}.Save(p)
	if err == nil && c.cohort != "-" && c.output != "-" { // otherwise standard output is taken
		_, err = c.cmd.OutOrStdout().Write(report)
	}
	return err
}

// traceArgument takes the numbers among args as thresholds, since `--thresholds 0.25 0.5` leaves all but one there.
func (c *profileCommand) traceArgument(args []string) (trace string, err error) {
	for _, arg := range args {
		if f, err := strconv.ParseFloat(arg, 64); err == nil && c.cmd.Flags().Changed("thresholds") {
			c.thresholds = append(c.thresholds, f)
		} else {
			c.names = append(c.names, arg)
		}
	}
	for _, f := range c.thresholds {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return "", usagef("--thresholds must be finite numbers")
		}
	}
	for _, n := range c.cacheSizes {
		if n < 1 || n > math.MaxInt32 {
			return "", usagef("--cache-sizes must be from 1 to %d", math.MaxInt32)
		}
	}
	return workload.Name(c.names...), nil
}

// readStudy lays the arguments and flags over the study file, if there is one.
func (c *profileCommand) readStudy(args []string) (*profile.Study, error) {
	trace, err := c.traceArgument(args)
	if err != nil {
		return nil, err
	}
	flags := c.cmd.Flags()
	number := func(name string) *int { return ifGiven(flags, name, flags.GetInt) }
	s, err := study.Load(c.study, study.Overrides{
		Trace: trace, MinInput: number("min-input-tokens"), MaxInput: number("max-input-tokens"),
		MaxRequests: number("max-requests"), OutputTokens: number("completion-tokens-override"),
		BlockSize: number("hash-block-size"), TimeScale: ifGiven(flags, "time-scale", flags.GetFloat64),
	})
	if err != nil {
		return nil, err
	}
	if len(s.Ignored) > 0 {
		fmt.Fprintln(c.cmd.ErrOrStderr(), "warning: the study's keys", printable(strings.Join(s.Ignored, ", ")), "are not used")
	}
	if s.Trace == "" {
		return nil, usagef(`name a workload, or a --study whose "trace" has a "path"`)
	}
	if c.names == nil {
		c.names = []string{s.Trace}
	}
	if err := s.Validate(); err != nil {
		return nil, usageError{err}
	}
	if c.cohort != "" && namesSameFile(c.cohort, c.output) {
		return nil, usagef("--output and --cohort-output must differ")
	}
	return s, nil
}

// ifGiven returns a flag's value, or nil if the command line does not set it.
func ifGiven[T any](flags *pflag.FlagSet, name string, get func(string) (T, error)) *T {
	if value, err := get(name); err == nil && flags.Changed(name) {
		return &value
	}
	return nil
}
