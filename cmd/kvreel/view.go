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
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/web"
)

func init() { commands = append(commands, newView) }

func newView() *cobra.Command {
	var port int
	var noOpen bool
	cmd := &cobra.Command{
		Use:     "view [FILE...]",
		GroupID: groupRead,
		Short:   "Play recordings in the browser",
		Long: "Serve the viewer on loopback until Ctrl-C, and open it. With no file it opens the tour.\n" +
			"Several files open side by side: the ranks of one run, or two runs to compare.",
		Example: "  kvreel view events.jsonl\n  kvreel view before.jsonl.zst after.jsonl.zst --port 8080 --no-open",
		RunE: func(cmd *cobra.Command, args []string) error {
			if port < 0 || port > 65535 {
				return usagef("--port must be from 0 to 65535")
			}
			return runView(cmd.OutOrStdout(), args, port, !noOpen)
		},
	}
	cmd.Flags().IntVar(&port, "port", 0, "the port to listen on (default: any that is free)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the address and do not open a browser")
	return cmd
}

func runView(out io.Writer, paths []string, port int, open bool) error {
	for i, path := range paths {
		if info, err := os.Stat(path); path == "-" || (err == nil && !info.Mode().IsRegular() && !info.IsDir()) {
			dir, err := os.MkdirTemp("", "kvreel-view")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir) //nolint:gocritic // each is served until the command ends
			paths[i] = filepath.Join(dir, "piped.jsonl")
			if err := spool(path, paths[i]); err != nil {
				return err
			}
		}
		r, err := store.Open(paths[i])
		if err != nil {
			return err
		}
		r.Close()
	}
	viewer, err := web.LoadViewer(kvreel.ViewerSource, os.Stderr)
	if err != nil {
		return err
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	server, err := web.Serve(viewer, web.ServeOptions{Port: port, Paths: func() []string { return paths }})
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
