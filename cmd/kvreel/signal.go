package main

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
)

// stopsItself lists the commands that take a signal as a request to finish in good order.
var stopsItself = []string{"record", "replay", "longbench", "view"}

// cleanUpOnSignal makes any other command remove its unfinished outputs before it dies of a signal.
func cleanUpOnSignal(cmd *cobra.Command) {
	if slices.Contains(stopsItself, cmd.Name()) {
		return
	}
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup, or in the background of a script
			signal.Notify(signals, s)
		}
	}
	go func() {
		s := <-signals
		outfile.DropPending()
		// A shell stops its loop only if the program dies of the signal itself, which Windows cannot do.
		signal.Reset(s)
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(s) == nil {
			time.Sleep(time.Second)
		}
		os.Exit(130)
	}()
}
