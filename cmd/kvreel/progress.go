package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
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

// stagedProgress shows each stage of a job in turn. The zero value is ready to use, by one goroutine at a time.
type stagedProgress struct {
	label       string
	done, total atomic.Int64
	stopStage   func()
}

func (p *stagedProgress) set(label string, done, total int64) {
	if label != p.label {
		p.stop()
		p.label, p.stopStage = label, showProgress(label, func() (int64, int64) { return p.done.Load(), p.total.Load() })
	}
	p.done.Store(done)
	p.total.Store(total)
}

func (p *stagedProgress) stop() {
	if p.stopStage != nil {
		p.stopStage()
	}
	p.label = ""
}
