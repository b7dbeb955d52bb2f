package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/internal/supervise"
	"github.com/kvreel/kvreel/internal/trigger"
)

// saveFlags are those with which record saves its window when a trigger fires.
type saveFlags struct {
	cmd         *cobra.Command
	triggers    []string
	dir, budget string
	saver       *saved.Saver // nil until start, and without --save-on
}

func addSaveFlags(cmd *cobra.Command) *saveFlags {
	s := &saveFlags{cmd: cmd}
	cmd.Flags().StringSliceVar(&s.triggers, "save-on", nil, "save the window on these `triggers`: ttft=2s, itl=500ms, preemptions=20/m, death, signal; the last two count whenever any is given")
	cmd.Flags().StringVar(&s.dir, "save-dir", "", "the `folder` for --save-on (default: saved/ beside the recording)")
	cmd.Flags().StringVar(&s.budget, "save-budget", "1GB", "the `size` of all saves, past which the oldest are removed")
	return s
}

// start adds the saver to a job whose Log is set, if it was asked for.
func (s *saveFlags) start(job *supervise.Record) error {
	flags := s.cmd.Flags()
	switch asked := flags.Changed("save-on"); {
	case !asked && (flags.Changed("save-dir") || flags.Changed("save-budget")):
		return usagef("--save-dir and --save-budget need --save-on, such as --save-on ttft=2s")
	case !asked:
		return nil
	case len(s.triggers) == 0:
		return usagef("--save-on needs a trigger, such as ttft=2s")
	case job.Keep == 0:
		return usagef("--save-on saves a rolling window: give its length, such as --keep 10m")
	case runfiles.IsStream(job.Output):
		return usagef("--save-on saves a part of the recording, which must be a file: name one with -o")
	}
	limits, err := trigger.Parse(s.triggers, job.Keep)
	if err != nil {
		return usagef("--save-on %w", err)
	}
	budget, err := saved.ParseBudget(s.budget)
	if err != nil {
		return usagef("--save-budget %w", err)
	}
	dir, err := s.folder(job.Output)
	if err != nil {
		return err
	}
	s.saver, err = saved.New(saved.Options{Limits: limits, Keep: job.Keep, Dir: dir, Budget: budget, Log: job.Log})
	if err != nil {
		return fmt.Errorf("%w: name another folder with --save-dir", err)
	}
	job.Watchers, job.AlwaysOn = append(job.Watchers, s.saver), true
	return nil
}

func (s *saveFlags) folder(output string) (string, error) {
	switch {
	case s.dir == "" && runfiles.IsOutputFolder(output):
		return filepath.Join(output, "saved"), nil
	case s.dir == "":
		return filepath.Join(filepath.Dir(output), "saved"), nil
	case filepath.Clean(s.dir) == filepath.Clean(output):
		return "", usagef("--save-dir and -o are the same: saves would be taken for files of the run, so give them a folder of their own")
	}
	return s.dir, nil
}
