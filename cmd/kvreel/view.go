package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/internal/viewfiles"
	"github.com/kvreel/kvreel/web"
)

func init() { commands = append(commands, newView) }

func newView() *cobra.Command {
	var port int
	var noOpen, follow bool
	cmd := &cobra.Command{
		Use:     "view [FILE|FOLDER...]",
		GroupID: groupRead,
		Short:   "Play recordings in the browser",
		Long: "Serve the viewer on loopback until Ctrl-C, and open it. With no file it opens the tour.\n" +
			"A run's files, or its folder, open as a fleet. Two recordings or two runs open side by side.\n" +
			"Files that are growing are shown live. A folder that `record --save-on` saves to opens as a list of its saves.",
		Example: "  kvreel view events.jsonl\n  kvreel view run/\n  kvreel view saved/\n  kvreel view before.jsonl.zst after.jsonl.zst --port 8080 --no-open",
		RunE: func(cmd *cobra.Command, args []string) error {
			if port < 0 || port > 65535 {
				return usagef("--port must be from 0 to 65535")
			}
			return runView(cmd.OutOrStdout(), args, port, !noOpen, follow)
		},
	}
	cmd.Flags().IntVar(&port, "port", 0, "the port to listen on (default: any that is free)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the address and do not open a browser")
	cmd.Flags().BoolVar(&follow, "follow", false, "show a recording live even if it is not growing now, as when its engines are idle")
	return cmd
}

func runView(out io.Writer, args []string, port int, open, follow bool) error {
	piped := false
	for i, path := range args {
		if runfiles.IsStream(path) {
			dir, err := os.MkdirTemp("", "kvreel-view")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir) //nolint:gocritic // each is served until the command ends
			args[i], piped = filepath.Join(dir, "piped.jsonl"), true
			if err := spool(path, args[i]); err != nil {
				return err
			}
		}
	}
	options, err := chooseShown(args, follow, piped)
	if err != nil {
		return err
	}
	options.Port = port
	viewer, err := web.LoadSplitViewer(kvreel.ViewerSource, os.Stderr)
	if err != nil {
		return err
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	server, err := web.Serve(viewer, options)
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Fprintln(out, server.URL)
	fmt.Fprintln(os.Stderr, "Serving the viewer at that address. Press Ctrl-C to stop.")
	if open {
		go openBrowser(server.URL)
	}
	<-interrupted
	return nil
}

// chooseShown says what the page opens on: a list of saves, recordings, or a run that is followed.
func chooseShown(args []string, follow, piped bool) (options web.ServeOptions, err error) {
	var paths []string
	options.Paths = func() []string { return paths }
	if len(args) == 1 && !follow && saved.IsFolder(args[0]) {
		options.Saves = func() *shell.Saves { return viewfiles.ListSaves(args[0]) }
		return options, nil
	}
	paths, err = viewfiles.Gather(args)
	if errors.Is(err, runfiles.ErrNoRecording) && len(args) == 1 {
		return options, fmt.Errorf("%w. If it is a --save-dir, nothing has been saved yet", err)
	} else if err != nil {
		return options, err
	}
	switch run, err := viewfiles.Follow(args, paths); {
	case err != nil && follow:
		return options, usagef("--follow: %v", err)
	case err == nil && !piped && (follow || viewfiles.Growing(paths)):
		options.Live, options.Paths = true, run.Paths
		fmt.Fprintln(os.Stderr, "Following the recording as it grows.")
	}
	return options, nil
}

// spool copies a pipe to a file, because a browser may read a recording more than once.
func spool(from, to string) (err error) {
	pipe := os.Stdin
	if from != "-" {
		if pipe, err = os.Open(from); err != nil {
			return err
		}
		defer pipe.Close()
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, pipe)
	return errors.Join(err, file.Close())
}

func openBrowser(url string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if browser.OpenURL(url) != nil {
		fmt.Fprintln(os.Stderr, "No browser could be started: open the address yourself.")
	}
}
