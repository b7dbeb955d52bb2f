// Package supervise runs the commands that work beside an engine until they are told to stop, and sees to it that a
// signal costs nothing that was measured.
package supervise

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals returns the requests to end, and any further signals, until signal.Stop is called on the channel.
// From then on, too, writing to a closed pipe is an error and no sudden death.
func catchSignals(further ...os.Signal) chan os.Signal {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(further, os.Interrupt, syscall.SIGTERM)...)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

// UntilInterrupted returns a context that ends at the first Ctrl-C, so that what was measured can be written.
// A second one ends the program at once.
func UntilInterrupted(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := catchSignals()
	go func() {
		defer signal.Stop(signals)
		select {
		case <-signals:
			cancel(errors.New("interrupted"))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
