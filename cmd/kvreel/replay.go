package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/send"
	"github.com/kvreel/kvreel/recorder/workload"
)

func init() { commands = append(commands, newReplay) }

const replayHelp = `Send a workload to an engine on its arrival times, or in a closed loop with --max-concurrency,
measure every request and record the run.

Prompts are made-up token ids in which equal block hashes give equal tokens, and output lengths
are forced. The output folder gets request_metrics.csv, summary.json and events.jsonl.zst; another
run replaces the first two and numbers its recording. The exit status is 1 if any request failed,
or the server did not produce the workload's lengths.

There are three ways to reach an engine:
  --model M, or -- vllm serve …   start vLLM with the tap, replay, and stop it
  --base-url URL --attach ADDR    a running vLLM that has the tap, or a router, with an --attach
                                  for each engine behind it
  --base-url URL                  any OpenAI-compatible server; the recording has only what a
                                  client observes, and --tokenizer or --vocab-size is needed
The API key is read from OPENAI_API_KEY.

`

type replayCommand struct {
	cmd      *cobra.Command
	target   *targetFlags
	serve    *serveFlags
	workload *workloadFlags
	job      send.Replay
	names    []string // of the workload, or of a run's files
}

func newReplay() *cobra.Command {
	c := &replayCommand{}
	c.cmd = &cobra.Command{
		Use:   "replay WORKLOAD --output-dir DIR [flags] [-- vllm serve MODEL …]",
		Short: "Send a trace to vLLM, measure it and record it",
		Long:  replayHelp + workloadHelp(),
		Example: "  kvreel replay trace.jsonl --limit 200 -o run -- vllm serve Qwen/Qwen3-0.6B\n" +
			"  kvreel replay --fixture-dir fixture --model Qwen/Qwen3-0.6B --output-dir run\n" +
			"  kvreel replay gen:chat -o run --base-url http://localhost:8000/v1 --tokenizer Qwen/Qwen3-0.6B",
		GroupID: groupMake,
		RunE:    func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	c.target, c.serve, c.workload = addTargetFlags(c.cmd), addServeFlags(c.cmd), addWorkloadFlags(c.cmd).withClients()
	flags := c.cmd.Flags()
	flags.StringVar(&c.job.Call.Workload, "fixture-dir", "", "the workload, in place of the argument: a `folder` with sidecar.jsonl")
	flags.StringVarP(&c.job.Folder.Dir, "output-dir", "o", "", "`folder` for the results (required)")
	flags.StringVar(&c.target.Model, "model", "", "the `model` to start; for a server, the name to ask for (default: its first)")
	flags.IntVar(&c.job.Trace.MaxOutputTokens, "max-output-tokens", 0, "generate at most `N` tokens for a request")
	flags.BoolVar(&c.job.Trace.SkipTooLong, "skip-too-long", false, "leave out requests that are over the engine's max_model_len")
	flags.Float64Var(&c.job.Trace.StepSeconds, "step-time", 0.01, "`seconds` that a step stands for, in a scenario whose requests arrive at steps")
	flags.StringVar(&c.job.Tokenizer, "tokenizer", "", "take the vocabulary from this `folder`, or model in the Hugging Face cache (default: from the tap)")
	flags.IntVar(&c.job.Vocabulary.Size, "vocab-size", 0, "the tokenizer has `N` ids (default: from --tokenizer or the tap)")
	flags.IntSliceVar(&c.job.Vocabulary.Special, "special-ids", nil, "token `ids` to keep out of prompts, with --vocab-size")
	return c.cmd
}

func (c *replayCommand) check(args []string) (err error) {
	if args, err = c.target.complete(c.cmd, args); err != nil {
		return err
	}
	if c.job.Call.Settings, err = c.serve.settings(); err != nil {
		return err
	}
	given, t := c.cmd.Flags().Changed, c.target
	for name, n := range map[string]float64{
		"limit": float64(c.workload.Limit), "max-output-tokens": float64(c.job.Trace.MaxOutputTokens), "vocab-size": float64(c.job.Vocabulary.Size),
		"time-scale": c.workload.TimeScale, "step-time": c.job.Trace.StepSeconds,
	} {
		if given(name) && (!(n > 0) || math.IsInf(n, 0)) {
			return usagef("--%s must be a positive number", name)
		}
	}
	if c.job.Call.Workload != "" {
		args = append(args, filepath.Clean(c.job.Call.Workload))
	}
	switch {
	case len(args) == 0 || (len(args) > 1 && c.job.Call.Workload != ""):
		return usagef("name one workload, as the argument or with --fixture-dir")
	case c.job.Folder.Dir == "":
		return usagef("name a folder for the results with --output-dir")
	case c.job.Folder.Dir == "-":
		return usagef("--output-dir must name a folder; the summary goes to standard output too")
	case len(t.Attach) > 0 && t.BaseURL == "":
		return usagef("--attach needs the engine's --base-url")
	case t.BaseURL == "" && t.Model == "" && len(t.Command) == 0:
		return usagef("name an engine: --model or `-- vllm serve MODEL` starts one, and --base-url uses a running one")
	case given("special-ids") && !given("vocab-size"):
		return usagef("--special-ids goes with --vocab-size")
	}
	if err := c.workload.Validate(); err != nil {
		return usageError{err}
	}
	c.names = args
	c.job.Call.Workload, c.job.Call.TimeScale = workload.Name(args...), c.workload.TimeScale
	c.job.Folder.Input, c.job.Inputs = workload.File(args[0]), workload.Files(args...)
	c.job.Limit = c.workload.Limit
	c.job.Trace.Seed, c.job.Trace.BlockSize = c.workload.Seed, c.serve.blockSize
	if len(t.Command) > 0 {
		t.Command = append(t.Command, c.serve.args(false)...)
	} else if t.BaseURL == "" {
		t.Command = append([]string{"vllm", "serve", t.Model, "--disable-uvicorn-access-log"}, c.serve.args(true)...)
		c.job.Call.Model, t.Model = t.Model, ""
	}
	return nil
}

func (c *replayCommand) run(args []string) error {
	if err := c.check(args); err != nil {
		return err
	}
	c.job.Target, c.job.ServeView = &c.target.Target, c.target.serveView
	c.job.LoadWorkload = func(fileOrder bool) (*workload.Workload, error) {
		c.workload.FileOrder = fileOrder
		return c.workload.load(c.names...)
	}
	results, err := c.job.Run(c.cmd.Context())
	fmt.Fprint(c.cmd.ErrOrStderr(), printable(results.Remarks))
	_, printErr := fmt.Fprint(c.cmd.OutOrStdout(), results.Summary)
	return cmp.Or(err, printErr)
}
