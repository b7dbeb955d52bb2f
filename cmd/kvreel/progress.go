package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// showProgress reports on standard error until stop is called: a bar on a terminal, and otherwise a line now and then.
// A quick job prints nothing. poll is called from another goroutine; a total of 0 means that it is unknown.
func showProgress(label string, poll func() (done, total int64)) (stop func()) {
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	interval := 10 * time.Second
	if terminal {
		interval = 250 * time.Millisecond
	}
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		start, erase := time.Now(), ""
		for {
			select {
			case <-quit:
				fmt.Fprint(os.Stderr, erase)
				return
			case <-ticker.C:
			}
			done, total := poll()
			line := printable(label) + progressText(done, total, time.Since(start), terminal)
			if terminal {
				erase = "\r\x1b[K"
				fmt.Fprint(os.Stderr, erase, line)
			} else {
				fmt.Fprintln(os.Stderr, line)
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(quit)
		<-ended
	})
}

func progressText(done, total int64, elapsed time.Duration, bar bool) string {
	const width = 24
	if total <= 0 {
		return fmt.Sprintf(": %d so far, %s", done, elapsed.Round(time.Second))
	}
	share := min(float64(done)/float64(total), 1)
	text := fmt.Sprintf(" %3.0f%%, %s", 100*share, elapsed.Round(time.Second))
	if !bar {
		return ":" + text
	}
	return fmt.Sprintf(" [%-*s]", width, strings.Repeat("=", int(share*width))) + text
}
