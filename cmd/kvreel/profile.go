package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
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
	study, err := c.readStudy(args)
	if err != nil {
		return err
	}
	c.workload.AsWritten, c.workload.HashBlockSize, c.workload.TimeScale = true, study.BlockSize, study.TimeScale
	w, err := c.workload.load(study.Trace)
	if err != nil {
		return err
	}
	p := profile.New(w, study, c.thresholds, c.cacheSizes)
	if !c.json && c.output == "" && c.cohort == "" && c.study == "" {
		_, err := fmt.Fprint(c.cmd.OutOrStdout(), p.Summary())
		return err
	}
	fmt.Fprint(c.cmd.ErrOrStderr(), p.Summary())
	return c.write(p, workload.File(study.Trace))
}

// traceArgument takes the numbers among args as thresholds, since `--thresholds 0.25 0.5` leaves all but one there.
func (c *profileCommand) traceArgument(args []string) (trace string, err error) {
	for _, arg := range args {
		if f, err := strconv.ParseFloat(arg, 64); err == nil && c.cmd.Flags().Changed("thresholds") {
			c.thresholds = append(c.thresholds, f)
		} else if trace != "" {
			return "", usagef("one workload at a time, but got %q and %q", trace, arg)
		} else {
			trace = arg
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
	return trace, nil
}

// readStudy lays the arguments and flags over the study file, if there is one.
func (c *profileCommand) readStudy(args []string) (*profile.Study, error) {
	trace, err := c.traceArgument(args)
	if err != nil {
		return nil, err
	}
	s, flags := &profile.Study{}, c.cmd.Flags()
	if c.study != "" {
		if s, err = profile.ReadStudy(c.study); err != nil {
			return nil, err
		}
	}
	if len(s.Ignored) > 0 {
		fmt.Fprintln(c.cmd.ErrOrStderr(), "warning: the study's keys", printable(strings.Join(s.Ignored, ", ")), "are not used")
	}
	if trace != "" {
		s.Trace = trace
	} else if s.Trace == "" {
		return nil, usagef(`name a workload, or a --study whose "trace" has a "path"`)
	}
	for name, field := range map[string]**int{
		"min-input-tokens": &s.MinInput, "max-input-tokens": &s.MaxInput,
		"max-requests": &s.MaxRequests, "completion-tokens-override": &s.OutputTokens,
	} {
		if n, _ := flags.GetInt(name); flags.Changed(name) {
			*field = &n
		}
	}
	if flags.Changed("hash-block-size") {
		s.BlockSize = c.workload.HashBlockSize
	}
	if flags.Changed("time-scale") || s.TimeScale == 0 {
		s.TimeScale = c.workload.TimeScale
	}
	if err := s.Validate(); err != nil {
		return nil, usageError{err}
	}
	if c.cohort != "" && namesSameFile(c.cohort, c.output) {
		return nil, usagef("--output and --cohort-output must differ")
	}
	return s, nil
}

// write commits neither file until both are written. A cohort on standard output takes the JSON's place there.
func (c *profileCommand) write(p *profile.Profile, trace string) error {
	var files []*outfile.File
	defer func() {
		for _, f := range files {
			f.Abort()
		}
	}()
	create := func(path string) (io.Writer, error) {
		if path == "" {
			return io.Discard, nil
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		f, err := outfile.Create(path, outfile.Options{Inputs: []string{trace, c.study}})
		if err == nil {
			files = append(files, f)
		}
		return f, err
	}
	cohort, err := create(c.cohort)
	if err != nil {
		return err
	}
	report, err := create(c.output)
	if err != nil {
		return err
	}
	digest, err := p.WriteCohort(cohort)
	if err != nil {
		return err
	}
	doc, err := p.JSON(c.cohort, digest)
	if err != nil {
		return err
	}
	if _, err := report.Write(doc); err != nil {
		return err
	}
	for _, f := range files {
		if err := f.Commit(); err != nil {
			return err
		}
	}
	if c.cohort != "-" && c.output != "-" {
		_, err = c.cmd.OutOrStdout().Write(doc)
	}
	return err
}
