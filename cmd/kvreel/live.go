package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel"
	"github.com/kvreel/kvreel/web"
)

// viewFlags are those of a command that can show its recording while making it.
type viewFlags struct {
	on, noOpen bool
	port       int
}

func addViewFlags(cmd *cobra.Command) *viewFlags {
	v := new(viewFlags)
	cmd.Flags().BoolVar(&v.on, "view", false, "show the engines in the browser as they run")
	cmd.Flags().IntVar(&v.port, "view-port", 0, "the `port` for --view (default: any that is free)")
	cmd.Flags().BoolVar(&v.noOpen, "no-open", false, "with --view, print the address and do not open a browser")
	return v
}

// serve starts the live viewer if it was asked for. paths and lost are those of web.ServeOptions. Call stop once the
// files are closed.
func (v *viewFlags) serve(paths func() []string, lost func(path string) bool) (stop func(), err error) {
	if !v.on {
		return func() {}, nil
	}
	viewer, err := web.LoadSplitViewer(kvreel.ViewerSource, os.Stderr)
	if err != nil {
		return nil, err
	}
	server, err := web.Serve(viewer, web.ServeOptions{Port: v.port, Paths: paths, Live: true, Lost: lost})
	if err != nil {
		return nil, fmt.Errorf("--view: %w", err)
	}
	fmt.Fprintln(os.Stderr, "Live view:", server.URL)
	stopped := make(chan struct{})
	go func() {
		// The page opens on the files that there are as it loads, so wait until engines have stopped appearing.
		for before := 0; !v.noOpen; {
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
			}
			now := len(paths())
			if now > 0 && now == before {
				openBrowser(server.URL)
				return
			}
			before = now
		}
	}()
	return func() {
		close(stopped)
		server.Close()
	}, nil
}
