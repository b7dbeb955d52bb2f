package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/workload"
)

// workloadHelp ends the long help of every command that takes a workload.
func workloadHelp() string {
	var help strings.Builder
	help.WriteString(`A workload is a trace (Mooncake, Bailian, Azure, BurstGPT, Vidur, Frontier, Dynamo, AIPerf,
GenAI-Perf, LLMServingSim, vllm-vcr, a result of vllm bench serve, WEKA's file or folder, or a
ReplayServe sidecar or fixture folder), a scenario file, a kvreel recording, or the files or
folder of a run. Its format is recognised by content, plain or compressed; "-" is standard input.
With no trace at hand, name a generator, and any parameters that differ from these defaults:
`)
	abouts, specs := workload.Generators()
	for i := range specs {
		fmt.Fprintf(&help, "\n  %s\n      %s", specs[i], abouts[i])
	}
	return help.String()
}

// workloadFlags are the flags that say how to read a workload. A command may set further Options before load.
type workloadFlags struct {
	workload.Options
	cmd *cobra.Command
}

func addWorkloadFlags(cmd *cobra.Command) *workloadFlags {
	f := &workloadFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&f.Format, "trace-format", "", "read the workload as this `format`: "+strings.Join(workload.Formats(), ", ")+" (default: by content)")
	flags.StringVar(&f.TimeUnit, "time-unit", "", "`unit` of the trace's times: "+strings.Join(workload.TimeUnits(), ", ")+" (default: the format's own)")
	flags.IntVar(&f.HashBlockSize, "hash-block-size", 0, "`tokens` that one hash id stands for (default: what fits the trace)")
	flags.IntVar(&f.Limit, "limit", 0, "take only the first `N` requests (default: all)")
	flags.Float64Var(&f.TimeScale, "time-scale", 1, "multiply arrival times by this `factor`: 0.5 doubles the load")
	flags.Float64Var(&f.RequestRate, "request-rate", 0, "replace arrival times with Poisson arrivals, `N` a second (sessions, if turns follow); inf is all at once")
	flags.Int64Var(&f.Seed, "seed", 0, "seed of everything drawn at random")
	return f
}

// addClientFlags adds the flags that make clients react. Those that are given go into values.
func addClientFlags(cmd *cobra.Command, values map[string]string) {
	add := func(name string, isBool bool, help string) {
		flag := cmd.Flags().VarPF(settingFlag{values: values, name: name, isBool: isBool}, strings.ReplaceAll(name, "_", "-"), "", help)
		if isBool {
			flag.NoOptDefVal = "true"
		}
	}
	add(workload.MaxConcurrency, false, "keep `N` requests in flight, in a closed loop, as vllm bench serve does; 0 is no limit")
	add(workload.SelfTimed, true, "with --max-concurrency, still wait for each request's own time (implied by --request-rate and --time-scale)")
	add(workload.FollowTurns, true, "send a session's next turn when the last has ended and its think time has passed (default: if the trace has delays)")
	add(workload.ThinkTime, false, "let turns follow, with this many `seconds` in place of each think time")
}

// withClients adds the clients' flags, for a command that runs the workload once.
func (f *workloadFlags) withClients() *workloadFlags {
	f.Clients = map[string]string{}
	addClientFlags(f.cmd, f.Clients)
	return f
}

// load reads one workload, or the files of a run, and says on standard error how it was taken and what was left out.
func (f *workloadFlags) load(names ...string) (*workload.Workload, error) {
	if f.TimeScale == 0 {
		return nil, usagef("--time-scale must be a positive number")
	}
	if err := f.Validate(); err != nil {
		return nil, usageError{err}
	}
	name := workload.Name(names...)
	var read, size atomic.Int64
	f.Progress = func(n, total int64) { read.Store(n); size.Store(total) }
	stop := showProgress("reading "+name, func() (int64, int64) { return read.Load(), size.Load() })
	w, err := workload.LoadRun(names, f.Options)
	if stop(); err != nil && strings.HasPrefix(name, workload.GeneratorPrefix) && !errors.Is(err, input.ErrLimit) {
		return nil, usageError{err} // a generator reads nothing but the argument
	} else if err != nil {
		return nil, err
	}
	fmt.Fprintln(f.cmd.ErrOrStderr(), printable(w.Summary()))
	if f.Clients != nil {
		fmt.Fprintln(f.cmd.ErrOrStderr(), "arrivals:", w.DescribeClients(w.Clients))
	}
	for _, warning := range w.Warnings() {
		fmt.Fprintln(f.cmd.ErrOrStderr(), "warning:", printable(warning))
	}
	return w, nil
}
