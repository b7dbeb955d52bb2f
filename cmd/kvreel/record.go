package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

func init() { commands = append(commands, newRecord) }

const noTapAdvice = "vLLM must be 0.10.2 or newer, and inherit this environment: for one in a container or on another host, see `kvreel tap --help`"

// tapPatience is how long a model may take to load before record wonders aloud about the tap.
const tapPatience = 3 * time.Minute

type recordCommand struct {
	options  vllm.Options
	attach   []string
	duration time.Duration
	view     *viewFlags
}

func newRecord() *cobra.Command {
	var c recordCommand
	cmd := &cobra.Command{
		Use:     "record [flags] (-- vllm serve ... | --attach ADDR)",
		GroupID: groupMake,
		Short:   "Record what vLLM's scheduler and block pool do",
		Long: `Record starts vLLM with the tap, or attaches to one that already has it (see 'kvreel tap'), and writes every
step to a file until Ctrl-C. A vLLM that it started ends with it. Each data-parallel rank gets a file, NAME.rankN.jsonl.

The recording holds no text, token ids or keys, unless --text asks for the text.`,
		Example: `  kvreel record -o events.jsonl -- vllm serve Qwen/Qwen3-0.6B
  kvreel record --attach 127.0.0.1:5570 --duration 30s -o events.jsonl.zst
  kvreel record --view -- vllm serve Qwen/Qwen3-0.6B
  kvreel record --attach /tmp/tap/tap.sock --keep 10m -o spike.jsonl.zst`,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // so that vLLM's flags, and any key among them, are never read as ours
	flags.StringVarP(&c.options.Output, "output", "o", "events.jsonl", "the recording's `file`; .zst or .gz compresses it, and - is standard output")
	flags.BoolVar(&c.options.Force, "force", false, "replace an existing recording")
	flags.StringArrayVar(&c.attach, "attach", nil, "record the tap at this `address`, a socket's path or 127.0.0.1:PORT; repeat it for each rank")
	flags.DurationVar(&c.duration, "duration", 0, "stop after recording for this long, such as 30s")
	flags.DurationVar(&c.options.Keep, "keep", 0, "keep only the latest stretch of this length, such as 10m")
	flags.BoolVar(&c.options.Text, "text", false, "record prompts and output too; an attached engine needs KVREEL_TAP_TEXT=1")
	flags.StringVar(&c.options.Title, "title", "", "a title for the viewer to show")
	c.view = addViewFlags(cmd)
	return cmd
}

func (c *recordCommand) validate(command []string) error {
	switch {
	case len(command) == 0 && len(c.attach) == 0:
		return usagef("give vLLM's command after --, or --attach ADDR")
	case len(command) > 0 && len(c.attach) > 0:
		return usagef("give either a command or --attach, not both")
	case c.duration < 0:
		return usagef("--duration cannot be negative")
	case c.options.Keep != 0 && c.options.Keep < time.Second:
		return usagef("--keep must be at least 1s")
	case c.view.on && c.options.Output == "-":
		return usagef("--view follows a file: name one with -o")
	case len(c.attach) > 1 && c.options.Output == "-":
		return usagef("each --attach needs a file of its own: name one with -o")
	}
	for _, addr := range c.attach {
		if err := tap.CheckAddress(addr); err != nil {
			return usagef("--attach: %w", err)
		}
	}
	return nil
}

func (c *recordCommand) run(cmd *cobra.Command, command []string) error {
	if err := c.validate(command); err != nil {
		return err
	}
	var started atomic.Pointer[vllm.Recorder]
	stopView, err := c.view.serve(func() (paths []string) {
		if recorder := started.Load(); recorder != nil {
			for _, recording := range recorder.Recordings() {
				paths = append(paths, recording.Path)
			}
		}
		return paths
	})
	if err != nil {
		return err
	}
	defer stopView()

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe is then an error, and no sudden death

	status := newStatusLine()
	c.options.Log = status.say
	var recorder *vllm.Recorder
	var process *vllm.Process
	if len(command) == 0 {
		recorder, err = vllm.Attach(c.attach, c.options)
	} else {
		stdout := os.Stdout
		if c.options.Output == "-" {
			stdout = os.Stderr
		}
		recorder, process, err = vllm.Launch(command, status.share(stdout), status.share(os.Stderr), c.options)
	}
	if err != nil {
		return err
	}
	started.Store(recorder)
	stop := status.show(func() string { return recordStatusText(recorder) })
	c.wait(cmd.Context(), recorder, process, signals, status)
	signal.Stop(signals) // if the output is stalled, one more Ctrl-C gets out
	stop()
	return finishRecording(recorder, process)
}

// wait returns when the recording is over and the process, if there is one, has ended.
func (c *recordCommand) wait(ctx context.Context, recorder *vllm.Recorder, process *vllm.Process, signals <-chan os.Signal, status *statusLine) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ready := make(chan []vllm.Recording, 1)
	go func() {
		if recordings, err := recorder.Ready(ctx); err == nil {
			ready <- recordings
		}
	}()
	var exited <-chan struct{}
	var timeUp, overdue <-chan time.Time
	if process != nil {
		exited, overdue = process.Exited(), time.After(tapPatience)
	} else if c.duration > 0 {
		timeUp = time.After(c.duration) // a tap that is not there gets that long to appear
	}
	for failed, stopping := recorder.Failed(), false; ; {
		select {
		case <-ready:
			if overdue = nil; c.duration > 0 {
				timeUp = time.After(c.duration)
			}
		case <-overdue:
			status.say("the tap has not appeared yet; it does once the model has loaded. " + noTapAdvice)
		case <-exited:
			return
		case <-failed:
			if process == nil {
				return
			}
			failed, overdue = nil, nil
			status.say(fmt.Sprintf("recording has stopped: %v. vLLM runs on until Ctrl-C.", recorder.Close()))
		case <-timeUp:
			if process == nil {
				return
			}
			go process.Stop()
		case s := <-signals:
			if process == nil {
				return
			}
			if stopping && s == os.Interrupt {
				s = syscall.SIGKILL
			} else if !stopping {
				status.say("waiting for vLLM to end; Ctrl-C kills it")
			}
			go process.Signal(s.(syscall.Signal))
			stopping = true
		}
	}
}

func finishRecording(recorder *vllm.Recorder, process *vllm.Process) error {
	err := recorder.Close()
	if s := recorder.Status(); err == nil {
		fmt.Fprintf(os.Stderr, "kvreel: recorded %s\n", recordCounts(s))
		for _, recording := range recorder.Recordings() {
			if recording.Path != "-" {
				fmt.Fprintf(os.Stderr, "  kvreel view %s\n", printable(shellWord(recording.Path)))
			}
		}
	}
	switch noTap := errors.Is(err, vllm.ErrNoTap); {
	case process == nil:
	case noTap && process.Err() != nil:
		return fmt.Errorf("the command failed (%w), and %w", process.Err(), err)
	case noTap:
		return fmt.Errorf("%w. %s", err, noTapAdvice)
	case err == nil && process.Err() != nil:
		return fmt.Errorf("vLLM died (%w); the recording is kept", process.Err())
	}
	return err
}

func recordCounts(s vllm.Status) string {
	text := fmt.Sprintf("%d steps, %d requests, %d preemptions", s.Steps, s.Requests, s.Preemptions)
	if s.Gaps > 0 {
		text += fmt.Sprintf(", %d gaps", s.Gaps)
	}
	return text
}

func recordStatusText(recorder *vllm.Recorder) string {
	switch s := recorder.Status(); {
	case s.Attached > 0:
		return fmt.Sprintf("%s | %d running, %d waiting, pool %d%% used", recordCounts(s), s.Running, s.Waiting, 100*s.UsedBlocks/max(s.Blocks, 1))
	case s.Blocks > 0:
		return recordCounts(s) + " | not attached"
	}
	return "waiting for the tap"
}
