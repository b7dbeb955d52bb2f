package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/replay"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// targetFlags say which engine replay and longbench send to.
type targetFlags struct {
	replay.Target
	timeout moment
	view    *viewFlags
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	f := &targetFlags{view: addViewFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.BaseURL, "base-url", "", "`URL` of a running OpenAI-compatible server, such as http://localhost:8000/v1")
	flags.StringArrayVar(&f.Attach, "attach", nil, "record the running engine through its tap at `[NAME=]ADDR`; repeat it for each replica or data-parallel rank")
	flags.Var(&f.timeout, "timeout", "fail a request that takes longer than this, such as 90 or 5m (default: no limit)")
	return f
}

// complete checks the flags and takes the engine's command from after "--". It returns the arguments before that.
func (f *targetFlags) complete(cmd *cobra.Command, args []string) ([]string, error) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		if args, f.Command = args[:dash], args[dash:]; len(f.Command) == 0 {
			return nil, usagef("give the engine's command after --, such as: -- vllm serve MODEL")
		}
	}
	switch {
	case len(f.Command) > 0 && len(f.Attach) > 0:
		return nil, usagef("--attach is for an engine that is already running, and cannot go with a command")
	case !(f.timeout >= 0 && f.timeout < 1e9):
		return nil, usagef("--timeout must be from 0 to 1e9 seconds")
	}
	if err := vllm.CheckAttach(f.Attach); err != nil {
		return nil, usageError{err}
	}
	if f.Model == "auto" {
		f.Model = ""
	}
	f.Timeout = time.Duration(float64(f.timeout) * float64(time.Second))
	f.APIKey, f.EngineLog, f.Progress = os.Getenv("OPENAI_API_KEY"), cmd.ErrOrStderr(), showProgress
	f.Note = func(news string) { fmt.Fprintln(cmd.ErrOrStderr(), printable(news)) }
	return args, nil
}

// serveView shows the run as it is recorded, if --view was given. Call it before opening the target.
func (f *targetFlags) serveView() (stop func(), err error) {
	var observed atomic.Value
	var tapped atomic.Pointer[vllm.Recorder] // whose files grow in number when an engine restarts
	f.Started, f.Tapped = func(recordings []string) { observed.Store(recordings) }, tapped.Store
	paths := func() []string {
		if recorder := tapped.Load(); recorder != nil {
			return recorder.Paths()
		}
		recordings, _ := observed.Load().([]string)
		return recordings
	}
	return f.view.serve(paths, func(path string) bool { return tapped.Load() != nil && tapped.Load().Lost(path) })
}
