package main

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/send"
	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/longbench"
)

func init() { commands = append(commands, newLongbench) }

const longbenchHelp = `Measure what the prefix cache saves on long documents, with LongBench v2's data.json (or JSON Lines).

Each document is sent with its question, and then as the prefix of a few follow-ups. The summary
compares the time to first token of fresh and reuse requests; answers are not scored.

Requests go in order to a running server, by default at localhost:8000. After "--", a command starts
the engine instead. With -o the run is recorded: through the tap if the engine was started here or
--attach is given, and otherwise as a client observes it. The API key is read from OPENAI_API_KEY.
The exit status is 1 if any request failed.`

type longbenchCommand struct {
	cmd    *cobra.Command
	target *targetFlags
	job    send.Longbench

	host       string
	port, eos  int
	closedLoop bool
}

func newLongbench() *cobra.Command {
	c := &longbenchCommand{}
	c.job.Plan = longbench.Plan{Followups: longbench.Range{Min: 2, Max: 5}, Append: longbench.Range{Min: 500, Max: 10000}}
	c.cmd = &cobra.Command{
		Use:   "longbench DATA [flags] [-- vllm serve MODEL …]",
		Short: "Compare fresh and reused long documents on a server",
		Long:  longbenchHelp,
		Example: "  kvreel longbench data.json --max-base-docs 20 --max-context-tokens 30000 --csv-output requests.csv\n" +
			"  kvreel longbench data.json --max-context-tokens 30000 --two-phase -o events.jsonl.zst -- vllm serve Qwen/Qwen3-4B\n" +
			"  kvreel longbench data.json --tokenizer words --debug-specs",
		GroupID: groupMake,
		RunE:    func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	c.target = addTargetFlags(c.cmd)
	flags := c.cmd.Flags()
	flags.StringVar(&c.host, "host", "localhost", "the server's `host`, unless --base-url is given")
	flags.IntVar(&c.port, "port", 8000, "the server's `port`, unless --base-url is given")
	flags.StringVar(&c.target.Model, "model", "auto", "the model's `name`; auto takes the server's first")
	flags.StringVar(&c.job.Tokenizer, "tokenizer", "", "`words` counts words, which needs no server (default: the server's tokenizer)")
	flags.IntVar(&c.job.Selection.MaxDocs, "max-base-docs", 0, "take only the first `N` documents (default: all)")
	flags.StringVar(&c.job.Selection.Domain, "domain", "", "take only the documents of this `domain`")
	flags.StringVar(&c.job.Selection.Difficulty, "difficulty", "", "take only the questions of this `level`: easy or hard")
	flags.IntVar(&c.job.Selection.MaxContextTokens, "max-context-tokens", 0, "cut the middle out of longer documents, and keep follow-ups within `N` tokens")
	flags.Var(&c.job.Plan.Followups, "chain-followups", "how many follow-ups each document has")
	flags.Var(&c.job.Plan.Append, "chain-append-tokens", "tokens that a follow-up adds, or removes at --max-context-tokens")
	flags.BoolVar(&c.job.Plan.TwoPhase, "two-phase", false, "send every document before any follow-up, so that they can be evicted first")
	flags.Int64Var(&c.job.Plan.Seed, "seed", 42, "seed of the schedule")
	flags.BoolVar(&c.closedLoop, "closed-loop", false, "send as fast as --max-concurrency allows (the default)")
	flags.Float64Var(&c.job.Plan.ArrivalRate, "arrival-rate", 0, "send at Poisson arrivals, `N` a second")
	flags.IntVar(&c.job.Bench.MaxConcurrency, "max-concurrency", 16, "most requests in flight")
	flags.IntVar(&c.job.Bench.OutputLen, "output-len", 1, "most tokens to generate for a request")
	flags.BoolVar(&c.job.Bench.Completions, "completions", false, "use /v1/completions, and not chat")
	flags.IntVar(&c.eos, "eos-token-id", 0, "forbid the token with this `id`, so that outputs reach --output-len")
	flags.StringVar(&c.job.CSVPath, "csv-output", "", "write a row for each request to this `file`")
	flags.BoolVar(&c.job.JSON, "json-output", false, "end the output with the summary as a line of JSON")
	flags.BoolVar(&c.job.JSON, "json", false, "the same as --json-output")
	flags.BoolVar(&c.job.ScheduleOnly, "debug-specs", false, "print the schedule and send nothing")
	flags.StringVarP(&c.target.Recording, "output", "o", "", "record the run to this `file`; .zst or .gz compresses it")
	flags.BoolVar(&c.target.Force, "force", false, "replace an existing recording")
	c.cmd.MarkFlagsMutuallyExclusive("closed-loop", "arrival-rate")
	return c.cmd
}

// check completes the job from the flags and arguments.
func (c *longbenchCommand) check(args []string) error {
	args, err := c.target.complete(c.cmd, args)
	given, t, s := c.cmd.Flags().Changed, c.target, &c.job.Selection
	switch {
	case err != nil:
		return err
	case len(args) != 1:
		return usagef("name one file of data: LongBench v2's data.json")
	case s.Difficulty != "" && s.Difficulty != "easy" && s.Difficulty != "hard":
		return usagef("--difficulty must be easy or hard")
	case min(s.MaxDocs, s.MaxContextTokens, c.eos) < 0:
		return usagef("--max-base-docs, --max-context-tokens and --eos-token-id must not be negative")
	case c.job.Bench.MaxConcurrency < 1 || c.job.Bench.OutputLen < 1 || c.job.Bench.OutputLen > workload.MaxTokens:
		return usagef("--max-concurrency must be at least 1, and --output-len from 1 to %d", workload.MaxTokens)
	case given("arrival-rate") && (!(c.job.Plan.ArrivalRate > 0) || math.IsInf(c.job.Plan.ArrivalRate, 0)):
		return usagef("--arrival-rate must be a positive number")
	case c.port < 1 || c.port > math.MaxUint16:
		return usagef("--port must be from 1 to %d", math.MaxUint16)
	case (len(t.Attach) > 0 || t.view.on) && t.Recording == "":
		return usagef("--attach and --view need -o, the file to record to")
	case t.Recording == "-":
		return usagef("-o must name a file, because the summary goes to standard output")
	case t.Recording != "" && (namesSameFile(t.Recording, args[0]) || namesSameFile(t.Recording, c.job.CSVPath)):
		return usagef("-o must name another file than the data and --csv-output")
	}
	if len(t.Command) > 0 {
		for _, flag := range [][2]string{{"host", c.host}, {"port", strconv.Itoa(c.port)}} {
			if given(flag[0]) {
				t.Command = append(t.Command, "--"+flag[0], flag[1])
			}
		}
	} else if t.BaseURL == "" {
		t.BaseURL = "http://" + net.JoinHostPort(c.host, strconv.Itoa(c.port)) + "/v1"
	}
	if given("eos-token-id") {
		c.job.Bench.EOSTokenID = &c.eos
	}
	if c.job.ScheduleOnly {
		t.Recording, t.Attach, t.view.on, c.job.CSVPath = "", nil, false, ""
	}
	c.job.Plan.Budget, c.job.Bench.Paced = s.MaxContextTokens, c.job.Plan.ArrivalRate > 0
	c.job.DataPath = args[0]
	return nil
}

func (c *longbenchCommand) run(args []string) error {
	if err := c.check(args); err != nil {
		return err
	}
	c.job.Target, c.job.ServeView = &c.target.Target, c.target.serveView
	c.job.Out, c.job.Printable = c.cmd.OutOrStdout(), printable
	results, err := c.job.Run(c.cmd.Context())
	fmt.Fprint(c.cmd.ErrOrStderr(), printable(results.Remarks))
	_, printErr := fmt.Fprint(c.cmd.OutOrStdout(), results.Summary)
	return cmp.Or(err, printErr)
}
