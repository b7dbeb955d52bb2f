package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/replay"
	"github.com/kvreel/kvreel/recorder/vllm/client"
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
	cmd       *cobra.Command
	target    *targetFlags
	selection longbench.Selection
	plan      longbench.Plan
	bench     replay.Bench

	host, tokenizer, csv      string
	port, eos                 int
	closedLoop, asJSON, debug bool
}

func newLongbench() *cobra.Command {
	c := &longbenchCommand{plan: longbench.Plan{Followups: longbench.Range{Min: 2, Max: 5}, Append: longbench.Range{Min: 500, Max: 10000}}}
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
	flags.StringVar(&c.tokenizer, "tokenizer", "", "`words` counts words, which needs no server (default: the server's tokenizer)")
	flags.IntVar(&c.selection.MaxDocs, "max-base-docs", 0, "take only the first `N` documents (default: all)")
	flags.StringVar(&c.selection.Domain, "domain", "", "take only the documents of this `domain`")
	flags.StringVar(&c.selection.Difficulty, "difficulty", "", "take only the questions of this `level`: easy or hard")
	flags.IntVar(&c.selection.MaxContextTokens, "max-context-tokens", 0, "cut the middle out of longer documents, and keep follow-ups within `N` tokens")
	flags.Var(&c.plan.Followups, "chain-followups", "how many follow-ups each document has")
	flags.Var(&c.plan.Append, "chain-append-tokens", "tokens that a follow-up adds, or removes at --max-context-tokens")
	flags.BoolVar(&c.plan.TwoPhase, "two-phase", false, "send every document before any follow-up, so that they can be evicted first")
	flags.Int64Var(&c.plan.Seed, "seed", 42, "seed of the schedule")
	flags.BoolVar(&c.closedLoop, "closed-loop", false, "send as fast as --max-concurrency allows (the default)")
	flags.Float64Var(&c.plan.ArrivalRate, "arrival-rate", 0, "send at Poisson arrivals, `N` a second")
	flags.IntVar(&c.bench.MaxConcurrency, "max-concurrency", 16, "most requests in flight")
	flags.IntVar(&c.bench.OutputLen, "output-len", 1, "most tokens to generate for a request")
	flags.BoolVar(&c.bench.Completions, "completions", false, "use /v1/completions, and not chat")
	flags.IntVar(&c.eos, "eos-token-id", 0, "forbid the token with this `id`, so that outputs reach --output-len")
	flags.StringVar(&c.csv, "csv-output", "", "write a row for each request to this `file`")
	flags.BoolVar(&c.asJSON, "json-output", false, "end the output with the summary as a line of JSON")
	flags.BoolVar(&c.asJSON, "json", false, "the same as --json-output")
	flags.BoolVar(&c.debug, "debug-specs", false, "print the schedule and send nothing")
	flags.StringVarP(&c.target.Recording, "output", "o", "", "record the run to this `file`; .zst or .gz compresses it")
	flags.BoolVar(&c.target.Force, "force", false, "replace an existing recording")
	c.cmd.MarkFlagsMutuallyExclusive("closed-loop", "arrival-rate")
	return c.cmd
}

// check completes the options, and returns the data's path.
func (c *longbenchCommand) check(args []string) (string, error) {
	args, err := c.target.complete(c.cmd, args)
	given, t, s := c.cmd.Flags().Changed, c.target, &c.selection
	switch {
	case err != nil:
		return "", err
	case len(args) != 1:
		return "", usagef("name one file of data: LongBench v2's data.json")
	case s.Difficulty != "" && s.Difficulty != "easy" && s.Difficulty != "hard":
		return "", usagef("--difficulty must be easy or hard")
	case min(s.MaxDocs, s.MaxContextTokens, c.eos) < 0:
		return "", usagef("--max-base-docs, --max-context-tokens and --eos-token-id must not be negative")
	case c.bench.MaxConcurrency < 1 || c.bench.OutputLen < 1 || c.bench.OutputLen > workload.MaxTokens:
		return "", usagef("--max-concurrency must be at least 1, and --output-len from 1 to %d", workload.MaxTokens)
	case given("arrival-rate") && (!(c.plan.ArrivalRate > 0) || math.IsInf(c.plan.ArrivalRate, 0)):
		return "", usagef("--arrival-rate must be a positive number")
	case c.port < 1 || c.port > math.MaxUint16:
		return "", usagef("--port must be from 1 to %d", math.MaxUint16)
	case (len(t.Attach) > 0 || t.view.on) && t.Recording == "":
		return "", usagef("--attach and --view need -o, the file to record to")
	case t.Recording == "-":
		return "", usagef("-o must name a file, because the summary goes to standard output")
	case t.Recording != "" && (namesSameFile(t.Recording, args[0]) || namesSameFile(t.Recording, c.csv)):
		return "", usagef("-o must name another file than the data and --csv-output")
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
		c.bench.EOSTokenID = &c.eos
	}
	if c.debug {
		t.Recording, t.Attach, t.view.on, c.csv = "", nil, false, ""
	}
	c.plan.Budget, c.bench.Paced = s.MaxContextTokens, c.plan.ArrivalRate > 0
	return args[0], nil
}

func (c *longbenchCommand) run(args []string) error {
	path, err := c.check(args)
	if err != nil {
		return err
	}
	file, err := input.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	items, err := longbench.Recognise(file)
	if err != nil {
		return err
	}
	stopView, err := c.target.serveView()
	if err != nil {
		return err
	}
	defer stopView()
	ctx, stop := untilInterrupted(c.cmd.Context())
	defer stop()
	var csv *outfile.File
	if c.csv != "" {
		if csv, err = outfile.Create(c.csv, outfile.Options{Inputs: []string{path}}); err != nil {
			return err
		}
		defer csv.Abort()
	}
	var session *replay.Session
	if !c.debug || c.tokenizer != "words" {
		if session, err = replay.Open(ctx, c.target.Target); err != nil {
			return err
		}
		defer session.Close()
		if c.target.Model == "" {
			fmt.Fprintln(c.cmd.OutOrStdout(), "Auto-selected model:", printable(session.ModelName()))
		}
	}
	stopProgress := showProgress("counting tokens", file.Progress)
	c.bench.Data, err = items.Read(ctx, c.selection, c.chooseTokenizer(session))
	if stopProgress(); errors.Is(err, client.ErrNoTokenizer) {
		return fmt.Errorf("%w; --tokenizer words counts words instead", err)
	} else if err != nil {
		return err
	}
	defer c.bench.Data.Close()
	if err := c.schedule(); err != nil {
		return err
	} else if c.debug {
		return c.bench.Data.WriteSpecs(ctx, c.cmd.OutOrStdout(), c.bench.Specs)
	}
	return c.send(ctx, session, csv)
}

func (c *longbenchCommand) chooseTokenizer(session *replay.Session) longbench.Tokenizer {
	if c.tokenizer == "words" {
		return longbench.Tokenizer{}
	} else if c.tokenizer != "" {
		c.target.Note(fmt.Sprintf("warning: tokens are counted by the server's tokenizer, so --tokenizer %s is not used", c.tokenizer))
	}
	return longbench.Tokenizer{Codec: session.Tokenizer()}
}

func (c *longbenchCommand) schedule() (err error) {
	data := c.bench.Data
	if data.Skipped.Count > 0 {
		c.target.Note(fmt.Sprintf("warning: items skipped: %d; the first is %v", data.Skipped.Count, data.Skipped.First))
	}
	if c.bench.Specs, err = data.Schedule(c.plan); err != nil {
		return err
	}
	arrivals, phases := "closed", ""
	if c.bench.Paced {
		arrivals = "poisson"
	}
	if c.plan.TwoPhase {
		phases = "  (two-phase)"
	}
	fmt.Fprintf(c.cmd.OutOrStdout(), "Arrival model: %s\nBase docs: %d  Total requests: %d%s\n", arrivals, len(data.Records), len(c.bench.Specs), phases)
	return nil
}

func (c *longbenchCommand) send(ctx context.Context, session *replay.Session, csv *outfile.File) error {
	run, err := session.Bench(ctx, &c.bench)
	if err != nil {
		return err
	}
	summary := run.Summary()
	if csv != nil {
		if err = run.WriteCSV(csv); err == nil {
			err = csv.Commit()
		}
		if err == nil {
			summary += "  Per-request data -> " + printable(c.csv) + "\n"
		}
	}
	if c.asJSON {
		summary += run.JSON()
	}
	session.Close() // so that the results come after the engine's last words
	fmt.Fprint(c.cmd.ErrOrStderr(), printable(run.Describe()))
	_, printErr := fmt.Fprint(c.cmd.OutOrStdout(), summary)
	return cmp.Or(errors.Join(run.Err(), err), printErr)
}
