package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/workload"
)

func init() { commands = append(commands, newSweep) }

type sweepCommand struct {
	cmd            *cobra.Command
	workload       *workloadFlags
	engine         *engineFlags
	axes           []experiment.Axis // in the order of the command line
	limits         []string
	slo            experiment.SLO
	output, format string
	json           bool
}

func newSweep() *cobra.Command {
	c := &sweepCommand{}
	c.cmd = &cobra.Command{
		Use:     "sweep WORKLOAD",
		GroupID: groupStudy,
		Short:   "Simulate a grid of settings, and find the best and its highest arrival rate",
		Long: `Simulate every combination of some settings, on all cores. Give any engine setting, --load or
--max-concurrency several values parted by commas; a switch takes them as
--enable-prefix-caching=true,false.
Step times are fitted to the workload if it is a recording, unless hardware or --timing is named.
The pool's size is held fixed unless it, or the hardware, is swept.
With --slo, --replicas auto finds the fewest replicas that meet it, for each combination of the rest.

` + engineHelp() + "\n" + workloadHelp(),
		Example: `  kvreel sweep gen:chat,sessions=300,rate=4 --max-num-seqs 16,64,256 --num-blocks 2000,8000 --slo ttft=500ms,tpot=20ms
  kvreel sweep gen:system-prompt --max-concurrency 1,8,32,128 --slo tpot=20ms
  kvreel sweep gen:chat,sessions=300,rate=20 --replicas auto --routing round_robin,cache_aware --slo tpot=10ms
  kvreel sweep events.jsonl.zst --kv-offloading-size 0,200
  kvreel sweep events.jsonl.zst --max-num-batched-tokens 2048,8192 --load 1,1.5,2 -o sweep.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	c.engine = addEngineFlags(c.cmd)
	flags := c.cmd.Flags()
	flags.Var(settingFlag{values: c.engine.values, name: experiment.Load}, "load", "multiply the arrival rate by this `factor` (default 1)")
	addClientFlags(c.cmd, c.engine.values)
	flags.VisitAll(func(f *pflag.Flag) {
		if setting, ok := f.Value.(settingFlag); ok {
			f.Value = axisFlag{setting, &c.axes}
		}
	})
	flags.Lookup("replicas").Usage = "`engines` behind a router, or auto for the fewest that meet --slo (default: a recorded run's, or 1)"
	c.workload = addWorkloadFlags(c.cmd)
	c.workload.WholePassages = true
	flags.StringSliceVar(&c.limits, "slo", nil, "`limits` on each request, such as ttft=500ms,tpot=50ms,e2e=30s")
	flags.Float64Var(&c.slo.Attainment, "slo-attainment", 0.9, "`share` of requests that must meet the limits at the highest arrival rate, or on the fewest replicas")
	flags.BoolVar(&c.slo.FindRate, "max-rate", true, "with --slo, search for each setting's highest arrival rate; --max-rate=false is faster")
	flags.StringVarP(&c.output, "output", "o", "-", "write the result to this `file`")
	flags.StringVar(&c.format, "format", "", "`form` of the result: table, csv or json (default: by the file's extension, or table)")
	flags.BoolVar(&c.json, "json", false, "the same as --format json")
	c.cmd.MarkFlagsMutuallyExclusive("json", "format")
	return c.cmd
}

// validate settles the format, and returns the limits, or nil if there are none.
func (c *sweepCommand) validate() (*experiment.SLO, error) {
	if c.json {
		c.format = "json"
	}
	name := strings.ToLower(c.output)
	if store.CompressionFor(name) != store.Plain {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	c.format = cmp.Or(c.format, map[string]string{".csv": "csv", ".json": "json"}[filepath.Ext(name)], "table")
	if !slices.Contains([]string{"table", "csv", "json"}, c.format) {
		return nil, usagef("--format is %q: it must be table, csv or json", c.format)
	}
	if !(c.slo.Attainment > 0 && c.slo.Attainment <= 1) {
		return nil, usagef("--slo-attainment must be a share above 0 and at most 1, such as 0.99")
	}
	for _, axis := range c.axes {
		if axis.Setting != "rules" {
			continue
		}
		for _, rules := range axis.Values {
			if err := checkRules(rules); err != nil {
				return nil, err
			}
		}
	}
	for _, limit := range c.limits {
		if err := c.slo.Set(limit); err != nil {
			return nil, usagef("--slo: %w", err)
		}
	}
	if len(c.limits) == 0 {
		return nil, nil
	}
	return &c.slo, nil
}

func (c *sweepCommand) run(names []string) error {
	slo, err := c.validate()
	if err != nil {
		return err
	}
	c.axes = slices.DeleteFunc(c.axes, func(axis experiment.Axis) bool { return len(axis.Values) == 1 && !axis.FindsReplicas() })
	if slices.ContainsFunc(c.axes, experiment.Axis.FindsReplicas) {
		delete(c.engine.values, "replicas") // which no engine could take
	}
	whatIf, err := c.prepare(names)
	if err != nil {
		return err
	}
	sweep, err := whatIf.Sweep(c.axes, slo)
	if err != nil {
		return usageError{err}
	}
	file, err := outfile.Create(c.output, outfile.Options{Inputs: append(c.engine.inputs, workload.Files(names...)...)})
	if err != nil {
		return err
	}
	defer file.Abort()
	described := sweep.Config().Describe()
	if len(c.axes) > 0 {
		described = "first " + described
	}
	fmt.Fprintln(c.cmd.ErrOrStderr(), printable(described))
	printWarnings(sweep.Config().Notes)
	stop := showProgress(fmt.Sprintf("simulating %d settings", len(sweep.Rows)), sweep.Progress)
	err = sweep.Run(c.cmd.Context())
	stop()
	if err != nil {
		return err
	}
	if err := c.render(file, sweep); err != nil {
		return err
	}
	return file.Commit()
}

func (c *sweepCommand) prepare(names []string) (*experiment.WhatIf, error) {
	engine, err := c.engine.options()
	if err != nil {
		return nil, err
	}
	if engine.Model != nil && slices.ContainsFunc(c.axes, func(axis experiment.Axis) bool { return axis.Setting == "model" }) {
		return nil, usagef("--model can sweep presets only; run once for each config.json")
	}
	load := func(options workload.Options) (*workload.Workload, error) {
		if options.RequestRate > 0 { // whether turns follow decides which requests the rate is of
			options.Clients = engine.Values
		}
		clients, limited := engine.Values[workload.MaxConcurrency]
		options.ClosedLoop = limited && clients != "0" && !slices.ContainsFunc(c.axes, func(axis experiment.Axis) bool {
			return axis.Setting == workload.MaxConcurrency && slices.Contains(axis.Values, "0")
		})
		c.workload.Options = options
		return c.workload.load(names...) // which shows its own progress
	}
	var progress stagedProgress
	defer progress.stop()
	return experiment.NewWhatIf(c.cmd.Context(), load, experiment.WhatIfOptions{Workload: c.workload.Options, Engine: engine, Progress: progress.set})
}

// render writes the result. The sentences that go with a CSV or JSON go to standard error.
func (c *sweepCommand) render(w io.Writer, sweep *experiment.Sweep) error {
	conclusions := printable(strings.Join(sweep.Conclusions(), "\n")) + "\n"
	if c.format == "table" {
		_, err := io.WriteString(w, "Simulated:\n"+printable(sweep.Table())+"\n"+conclusions)
		return err
	}
	fmt.Fprint(c.cmd.ErrOrStderr(), conclusions)
	if c.format == "csv" {
		return sweep.WriteCSV(w)
	}
	return printJSON(w, struct {
		Source event.Source `json:"source"`
		*experiment.Sweep
	}{event.Simulated, sweep}, "  ")
}
