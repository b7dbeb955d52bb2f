package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/internal/statusline"
	"github.com/kvreel/kvreel/internal/supervise"
	"github.com/kvreel/kvreel/recorder/vllm"
)

func init() { commands = append(commands, newRecord) }

type recordCommand struct {
	job  supervise.Record
	view *viewFlags
	save *saveFlags
}

func newRecord() *cobra.Command {
	var c recordCommand
	cmd := &cobra.Command{
		Use:     "record [flags] (-- vllm serve ... | --attach [NAME=]ADDR ...)",
		GroupID: groupMake,
		Short:   "Record what vLLM's scheduler and block pool do",
		Long: `Record starts vLLM with the tap, or attaches to one that already has it (see 'kvreel tap'), and writes every
step to a file until Ctrl-C. A vLLM that it started ends with it.

Several engines, be they replicas behind a router or data-parallel ranks, make one run, with a file for each:
FILE.rankN.jsonl. Attached ones may join late, restart or die, and the others carry on.

To leave it running, give --keep and --save-on. When a request passes a limit, an engine dies or SIGUSR1 comes, it saves
the window to a file that opens on the event, and logs the main cause. A storm makes one file.

The recording holds no text, token ids or keys, unless --text asks for the text.`,
		Example: `  kvreel record -o events.jsonl -- vllm serve Qwen/Qwen3-0.6B
  kvreel record --attach 127.0.0.1:5570 --duration 30s -o events.jsonl.zst
  kvreel record --attach a=127.0.0.1:5570 --attach b=127.0.0.1:5580 -o run/
  kvreel record --view -- vllm serve Qwen/Qwen3-0.6B
  kvreel record --attach /tmp/tap/tap.sock --keep 10m -o spike.jsonl.zst
  kvreel record --attach /tmp/tap/tap.sock --keep 10m -o window.jsonl.zst --save-on ttft=2s,itl=500ms`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // so that vLLM's flags, and any key among them, are never read as ours
	flags.StringVarP(&c.job.Output, "output", "o", "events.jsonl", "the recording's `file`, or a folder; .zst or .gz compresses a file, and - is standard output")
	flags.BoolVar(&c.job.Force, "force", false, "replace an existing recording")
	flags.StringArrayVar(&c.job.Attach, "attach", nil, "record the tap at this `address`: a socket's path or 127.0.0.1:PORT, after an optional NAME=; repeat it for each engine")
	flags.DurationVar(&c.job.Duration, "duration", 0, "stop after recording for this long, such as 30s")
	flags.DurationVar(&c.job.Keep, "keep", 0, "keep only the latest stretch of this length, such as 10m")
	flags.BoolVar(&c.job.Text, "text", false, "record prompts and output too; an attached engine needs KVREEL_TAP_TEXT=1")
	flags.StringVar(&c.job.Title, "title", "", "a title for the viewer to show")
	c.view = addViewFlags(cmd)
	c.save = addSaveFlags(cmd)
	addMetricsFlag(cmd)
	return cmd
}

func (c *recordCommand) validate(cmd *cobra.Command, command []string) error {
	for _, name := range []string{"metrics", "save-on", "save-dir", "save-budget"} {
		// A flag with no value takes the next flag for one. A list prints in brackets.
		if strings.HasPrefix(strings.TrimPrefix(cmd.Flag(name).Value.String(), "["), "--") {
			return usagef("--%s needs a value before the next flag", name)
		}
	}
	switch {
	case len(command) > 0 && len(c.job.Attach) > 0 && cmd.ArgsLenAtDash() < 0:
		return usagef("%.40q belongs to no flag: join triggers with commas and no spaces, and repeat --attach for each engine", command[0])
	case len(command) == 0 && len(c.job.Attach) == 0:
		return usagef("give vLLM's command after --, or --attach ADDR")
	case len(command) > 0 && len(c.job.Attach) > 0:
		return usagef("give either a command or --attach, not both")
	case c.job.Duration < 0:
		return usagef("--duration cannot be negative")
	case c.job.Keep != 0 && c.job.Keep < time.Second:
		return usagef("--keep must be at least 1s")
	case c.view.on && c.job.Output == "-":
		return usagef("--view follows a file: name one with -o")
	case len(c.job.Attach) > 1 && c.job.Output == "-":
		return usagef("each --attach needs a file of its own: name a folder with -o")
	}
	if err := vllm.CheckAttach(c.job.Attach); err != nil {
		return usagef("--attach: %w", err)
	}
	return nil
}

func (c *recordCommand) run(cmd *cobra.Command, command []string) error {
	if err := c.validate(cmd, command); err != nil {
		return err
	}
	job, status := &c.job, statusline.New()
	job.Command, job.Status = command, status
	job.Log = func(news string) { status.Say(printable(news)) }
	if err := c.save.start(job); err != nil {
		return err
	}
	stopMetrics, err := c.serveMetrics(cmd)
	if err != nil {
		return err
	}
	defer stopMetrics()
	stopView, err := c.view.serve(job.Paths, job.Lost)
	if err != nil {
		return err
	}
	defer stopView()
	counts, err := job.Run(cmd.Context())
	if counts != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "kvreel: recorded", counts)
		for _, paths := range c.toView() {
			for i, path := range paths {
				paths[i] = printable(shellWord(path))
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "  kvreel view", strings.Join(paths, " "))
		}
	}
	return err
}

// toView returns the arguments that open what was recorded: a folder, or each file and then a run's files together.
func (c *recordCommand) toView() (calls [][]string) {
	if runfiles.IsFolder(c.job.Output) {
		return [][]string{{c.job.Output}}
	}
	paths := slices.DeleteFunc(c.job.Paths(), func(path string) bool { return path == "-" })
	for _, path := range paths {
		calls = append(calls, []string{path})
	}
	if len(paths) > 1 {
		calls = append(calls, paths)
	}
	return calls
}
