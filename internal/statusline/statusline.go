// Package statusline keeps one line of status at the foot of a terminal, under another program's output.
package statusline

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// Line draws on standard error. Where that is no terminal, it prints the status now and then, if it has changed.
type Line struct {
	// Every, if set, is the time between two lines of status where that is no terminal.
	Every time.Duration

	terminal bool

	mu      sync.Mutex
	drawn   bool
	midLine bool // the other program has not finished its line, which may be a progress bar
}

// New returns a line that shows nothing yet.
func New() *Line { return &Line{terminal: term.IsTerminal(int(os.Stderr.Fd()))} }

// Show draws text() until stop is called.
func (l *Line) Show(text func() string) (stop func()) {
	interval := cmp.Or(l.Every, 10*time.Second)
	if l.terminal {
		interval = 250 * time.Millisecond
	}
	quit, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for last := ""; ; {
			select {
			case <-quit:
				l.mu.Lock()
				defer l.mu.Unlock()
				l.erase()
				return
			case <-time.After(interval):
			}
			line := text()
			if l.terminal {
				l.draw("kvreel: " + line)
			} else if line != last {
				l.Say(line)
				last = line
			}
		}
	}()
	return func() {
		close(quit)
		<-ended
	}
}

func (l *Line) draw(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)] // a line that wrapped could not be erased
	}
	if !l.midLine {
		fmt.Fprint(os.Stderr, "\r\x1b[K", line)
		l.drawn = true
	}
}

func (l *Line) erase() {
	if l.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		l.drawn = false
	}
}

// Say prints a line that stays.
func (l *Line) Say(news string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
	if l.midLine {
		fmt.Fprintln(os.Stderr)
		l.midLine = false
	}
	fmt.Fprintln(os.Stderr, "kvreel:", news)
}

// Share returns what the other program should write to in place of file.
func (l *Line) Share(file *os.File) io.Writer {
	if !l.terminal || !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return sharedTerminal{l, file}
}

type sharedTerminal struct {
	line *Line
	file *os.File
}

func (t sharedTerminal) Write(p []byte) (int, error) {
	t.line.mu.Lock()
	defer t.line.mu.Unlock()
	t.line.erase()
	t.line.midLine = !bytes.HasSuffix(p, []byte("\n"))
	return t.file.Write(p)
}
