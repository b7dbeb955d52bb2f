// Package capture writes the recordings of engines that are running: a file for each rank, which can be read at any
// moment and may be a rolling window. It knows nothing of where the events come from.
package capture

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// Options say how a run's files are written.
type Options struct {
	Force bool // replace an existing file
	// Keep, if set, makes each file a rolling window: at least this long, and at most half as long again.
	Keep time.Duration
}

// File is a recording that is being written. Any goroutine may call its methods.
type File struct {
	path   string
	header *event.Header
	keep   float64 // seconds; 0 keeps everything

	mu         sync.Mutex
	out        *outfile.File
	writer     *store.Writer
	start, end float64 // of what the file holds
	step       int
}

// Create starts a recording whose events come no earlier than start, and writes its header through to the disk.
func Create(path string, header *event.Header, start float64, o Options) (*File, error) {
	f := &File{path: path, header: header, keep: o.Keep.Seconds(), start: start, end: start}
	var err error
	f.out, f.writer, err = f.open(path, o.Force, start)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) open(path string, force bool, start float64) (*outfile.File, *store.Writer, error) {
	out, err := outfile.Create(path, outfile.Options{Live: true, Force: &force})
	if err != nil {
		return nil, nil, err
	}
	writer, err := out.Recording(f.header, store.Options{Live: true, Start: start})
	if err != nil {
		out.Abort()
		return nil, nil, err
	}
	_, err = writer.Flush()
	if err != nil {
		abandon(out, writer)
		return nil, nil, err
	}
	return out, writer, nil
}

// Write adds one of the engine's events, and moves the window on if it has grown too long.
func (f *File) Write(e *event.Event) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.writer.Write(e)
	if err != nil || e.IsAnnotation() {
		return err
	}
	f.step, f.end = max(f.step, e.Step), e.Time
	if _, isGap := e.Payload.(*event.Gap); !isGap && f.keep > 0 && f.end-f.start > 1.5*f.keep {
		return f.dropBefore(f.end - f.keep)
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
	return f.writer.Write(e)
}

// Flush hands every event so far to the file.
func (f *File) Flush() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := f.writer.Flush()
	return err
}

// Inspect shows look the state after the latest event, also once the file is closed.
func (f *File) Inspect(look func(*state.State)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writer.Inspect(look)
}

// Close says when and why the recording ended, cuts the window to its length, and finishes the file. The End comes
// before the cut, so that a reader who is following the file that the cut replaces gets it too.
func (f *File) Close(timestamp float64, reason string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	endErr := f.writer.Write(&event.Event{Step: f.step, Time: max(f.end, timestamp), Payload: &event.End{Reason: reason}})
	var cutErr error
	if f.keep > 0 && f.end-f.start > f.keep {
		cutErr = f.dropBefore(f.end - f.keep)
	}
	defer f.out.Abort()
	closeErr := f.writer.Close()
	commitErr := f.out.Commit()
	return cmp.Or(endErr, closeErr, commitErr, cutErr)
}

// dropBefore replaces the file with a copy that begins at a time. The copy takes the file's name only once it is
// whole, so that a crash leaves one or the other.
func (f *File) dropBefore(from float64) error {
	_, err := f.writer.Flush()
	if err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	from = event.Round(from)
	// The copy's name ends in the recording's extension, which picks its compression.
	copyPath := filepath.Join(filepath.Dir(path), "."+f.header.RunID+"."+filepath.Base(f.path)+".tmp"+filepath.Ext(f.path))
	out, writer, err := f.open(copyPath, false, from)
	if err != nil {
		return err
	}
	err = copyFrom(path, from, writer)
	if err == nil {
		err = os.Rename(copyPath, path)
	}
	if err != nil {
		abandon(out, writer)
		_ = os.Remove(copyPath)
		return err
	}
	abandon(f.out, f.writer)
	f.out, f.writer, f.start = out, writer, from
	return nil
}

// abandon closes a file and adds nothing to it. The file goes first, because closing the writer writes an End, which
// would tell a reader who is following it that the recording is over.
func abandon(out *outfile.File, writer *store.Writer) {
	out.Abort()
	_ = writer.Close() // only to stop its timer
}

func copyFrom(path string, from float64, writer *store.Writer) error {
	reader, err := store.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	cut, err := store.NewCut(reader.Header, from, math.Inf(1), writer.Write)
	if err != nil {
		return err
	}
	err = reader.Each(cut.Write)
	err = errors.Join(err, cut.Close())
	if err != nil {
		return err
	}
	_, err = writer.Flush()
	return err
}
