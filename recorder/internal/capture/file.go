// Package capture writes the recordings of engines that are running: a file for each rank, which can be read at any
// moment and may be a rolling window. It knows nothing of where the events come from.
package capture

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// Options say how a run's files are written.
type Options struct {
	Force bool // replace an existing file
	// Keep, if set, makes each file a rolling window: at least this long, and at most half as long again, unless it
	// has to wait for other files to roll.
	Keep time.Duration
	// AlwaysOn makes a write that fails no error. The file then takes events without writing them, and goes on after
	// a gap once it can.
	AlwaysOn bool
	// Log hears when that begins and ends. It must be set if AlwaysOn is.
	Log func(string)
}

// File is a recording that is being written. Any goroutine may call its methods.
type File struct {
	path    string
	header  *event.Header
	options Options
	keep    float64 // seconds; 0 keeps everything

	wake, stop chan struct{} // for the goroutine that runs tend
	tending    sync.WaitGroup
	trouble    atomic.Pointer[error] // why the file is not being written, or nil

	mu         sync.Mutex
	out        *sheet
	start, end float64 // of the window
	step       int
	offloaded  int     // chunks in the CPU tier
	outage     *outage // nil while events go to out
	roll       *roll   // nil unless one is due or under way
	rolled     sync.Cond
}

// Create starts a recording whose events come no earlier than start, and writes its header through to the disk.
func Create(path string, header *event.Header, start float64, o Options) (*File, error) {
	f := &File{
		path: path, header: header, options: o, keep: o.Keep.Seconds(), start: start, end: start,
		wake: make(chan struct{}, 1), stop: make(chan struct{}),
	}
	f.rolled.L = &f.mu
	var err error
	f.out, err = newSheet(&spool{path: path, force: o.Force}, header, start)
	if err != nil {
		return nil, err
	}
	if err := f.Flush(); err != nil && !o.AlwaysOn {
		f.out.abandon()
		return nil, err
	}
	f.tending.Go(f.tend)
	return f, nil
}

// Write adds one of the engine's events, and has the window moved on if it has grown too long.
func (f *File) Write(e *event.Event) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.awaitRoll(e.Time)
	err := f.add(e)
	if p, ok := e.Payload.(*event.Offload); ok {
		f.offloaded = p.Used
	}
	if err != nil || e.IsAnnotation() {
		return err
	}
	f.step, f.end = max(f.step, e.Step), e.Time
	if _, isGap := e.Payload.(*event.Gap); !isGap {
		f.rollIfDue()
	}
	return nil
}

// Annotate adds an annotation at the latest step.
func (f *File) Annotate(timestamp float64, p event.Payload) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := &event.Event{Step: f.step, Time: timestamp, Payload: p}
	if !e.IsAnnotation() {
		return fmt.Errorf("a %s event is not an annotation", p.Type())
	}
	return f.add(e)
}

// add gives an event to the file or, while that cannot be written, to the outage. The caller holds the lock.
func (f *File) add(e *event.Event) error {
	f.checkDisk()
	switch {
	case f.outage == nil:
		return f.out.Write(e)
	case f.options.AlwaysOn:
		return f.outage.take(e)
	}
	return f.Trouble()
}

// Flush hands every event so far to the file, or says why it cannot.
func (f *File) Flush() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.flush()
}

func (f *File) flush() error {
	if f.outage == nil {
		if err := f.out.flush(); err != nil {
			f.pause(err)
		}
	}
	if f.outage != nil {
		return f.Trouble()
	}
	return nil
}

// Trouble says why the file is not being written, or returns nil. It waits for nothing.
func (f *File) Trouble() error {
	if err := f.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Inspect shows look the state after the latest event, also once the file is closed.
func (f *File) Inspect(look func(*state.State)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.outage != nil {
		look(f.outage.state)
	} else {
		f.out.Inspect(look)
	}
}

// Close says when and why the recording ended and finishes the file, having cut a window to its length if trim is set.
// The End comes before the cut, so that a reader who is following the file that the cut replaces gets it too.
func (f *File) Close(timestamp float64, reason string, trim bool) error {
	close(f.stop)
	f.tending.Wait()
	f.mu.Lock()
	if f.outage != nil && f.options.AlwaysOn {
		f.resume()
	}
	endErr := f.out.Write(&event.Event{Step: f.step, Time: max(f.end, timestamp), Payload: &event.End{Reason: reason}})
	flushErr := f.flush()
	from := f.end - f.keep
	trim = trim && flushErr == nil && f.keep > 0 && from > f.start
	f.mu.Unlock()

	var cutErr error
	if trim {
		turn <- struct{}{}
		cutErr = f.dropBefore(from)
		<-turn
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	closeErr := f.out.finish()
	return cmp.Or(flushErr, endErr, closeErr, cutErr)
}

// tend does the work that must not hold up the events: it rolls the window, and tries again after a failure.
func (f *File) tend() {
	var retry <-chan time.Time
	if f.options.AlwaysOn {
		retry = time.Tick(retryInterval)
	}
	var pace backoff
	for {
		select {
		case <-f.stop:
			return
		case <-f.wake:
			if !f.rollInTurn() {
				pace.fail()
			}
		case <-retry:
			if f.Trouble() == nil {
				pace = backoff{}
			}
			if pace.due() {
				f.retry()
			}
		}
	}
}
