package vllm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// track is the recording of one rank.
type track struct {
	Recording
	options         Options
	stream          *tap.Stream
	began, attached atomic.Bool

	mu         sync.Mutex
	file       *outfile.File
	writer     *store.Writer
	epoch      time.Time
	start, end float64 // of what the file holds
	step, gaps int
}

func newTrack(recording Recording, epoch time.Time, o Options) (t *track, err error) {
	t = &track{Recording: recording, options: o, epoch: epoch}
	if t.stream, err = tap.NewStream(t.Header, epoch, t.write); err != nil {
		return nil, err
	}
	t.file, t.writer, err = t.create(t.Path, o.Force, 0)
	return t, err
}

func (t *track) create(path string, force bool, start float64) (*outfile.File, *store.Writer, error) {
	file, err := outfile.Create(path, outfile.Options{Live: true, Force: &force})
	if err != nil {
		return nil, nil, err
	}
	writer, err := file.Recording(t.Header, store.Options{Live: true, Start: start})
	if err == nil {
		if _, err = writer.Flush(); err != nil {
			_ = writer.Close() // only to stop its timer
		}
	}
	if err != nil {
		file.Abort()
		return nil, nil, err
	}
	return file, writer, nil
}

func (t *track) follow(ctx context.Context, conn *tap.Conn) error {
	t.attached.Store(true)
	defer t.attached.Store(false)
	return t.stream.Follow(ctx, conn)
}

// write takes the tap's events.
func (t *track) write(e *event.Event) error {
	if err := t.store(e); err != nil {
		return err
	}
	switch p := e.Payload.(type) {
	case *event.Keyframe:
		t.began.Store(true)
	case *event.Gap:
		t.options.Log(fmt.Sprintf("a gap in %s at %.1f s: %s", t.Path, e.Time, p.Reason))
	}
	if t.options.OnEvent != nil {
		t.options.OnEvent(t.Rank, e)
	}
	return nil
}

func (t *track) store(e *event.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.writer.Write(e); err != nil || e.IsAnnotation() {
		return err
	}
	t.step, t.end = max(t.step, e.Step), e.Time
	if _, isGap := e.Payload.(*event.Gap); isGap {
		t.gaps++
	} else if keep := t.options.Keep.Seconds(); keep > 0 && t.end-t.start > 1.5*keep {
		return t.trim(t.end - keep)
	}
	return nil
}

func (t *track) annotate(timestamp float64, p event.Payload) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := &event.Event{Step: t.step, Time: timestamp, Payload: p}
	if !e.IsAnnotation() {
		return fmt.Errorf("a %s event is not an annotation", p.Type())
	}
	return t.writer.Write(e)
}

// trim drops what came before a time. The shorter copy takes the file's name only once it is whole, so that a crash
// leaves one or the other.
func (t *track) trim(from float64) error {
	if _, err := t.writer.Flush(); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(t.Path)
	if err != nil {
		return err
	}
	from = event.Round(from)
	// The spare ends in the recording's extension, which picks its compression.
	spare := filepath.Join(filepath.Dir(path), "."+t.Header.RunID+"."+filepath.Base(t.Path)+".tmp"+filepath.Ext(t.Path))
	file, writer, err := t.create(spare, false, from)
	if err != nil {
		return err
	}
	if err = copyFrom(path, from, writer); err == nil {
		err = os.Rename(spare, path)
	}
	if err == nil {
		file, writer, t.file, t.writer, t.start = t.file, t.writer, file, writer, from
	}
	_ = writer.Close() // of the file that is being dropped
	file.Abort()
	if err != nil {
		_ = os.Remove(spare)
	}
	return err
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
	if err := errors.Join(reader.Each(cut.Write), cut.Close()); err != nil {
		return err
	}
	_, err = writer.Flush()
	return err
}

func (t *track) close(reason string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var trimErr error
	if keep := t.options.Keep.Seconds(); keep > 0 && t.end-t.start > keep {
		trimErr = t.trim(t.end - keep)
	}
	defer t.file.Abort()
	end := &event.Event{Step: t.step, Time: max(t.end, event.Round(time.Since(t.epoch).Seconds())), Payload: &event.End{Reason: reason}}
	for _, err := range []error{t.writer.Write(end), t.writer.Close(), t.file.Commit(), trimErr} {
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *track) addStatus(sum *Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.attached.Load() {
		sum.Attached++
	}
	sum.Gaps += t.gaps
	t.writer.Inspect(func(s *state.State) {
		sum.Steps += s.Totals.Steps
		sum.Requests += s.Totals.Requests
		sum.Preemptions += s.Totals.Preemptions
		sum.Running += len(s.Running)
		sum.Waiting += len(s.Waiting)
		sum.UsedBlocks += s.Pool.Used + s.Pool.Shared
		sum.Blocks += s.Pool.Capacity()
	})
}

// sameEngine reports whether one header can stand for both.
func sameEngine(a, b *event.Header) bool {
	return a.EngineVersion == b.EngineVersion && a.Model == b.Model &&
		reflect.DeepEqual(a.Settings, b.Settings) && reflect.DeepEqual(a.Groups, b.Groups)
}

var extension = regexp.MustCompile(`(?i)(\.(jsonl|ndjson|json))?(\.(zst|zstd|gz))?$`)

// rankPath turns NAME.jsonl.zst into NAME.rankN.jsonl.zst.
func rankPath(path, rank string) string {
	ext := extension.FindString(path)
	return strings.TrimSuffix(path, ext) + ".rank" + rank + ext
}

// checkOutput finds out now, and not after the model has loaded, whether the recording could be written.
func checkOutput(o Options) error {
	info, err := os.Stat(o.Output)
	special := o.Output == "-" || (err == nil && !info.Mode().IsRegular())
	switch {
	case o.Output == "" || (o.Output != "-" && err == nil && info.IsDir()):
		return fmt.Errorf("the output %q must name a file", o.Output)
	case o.Keep > 0 && special:
		return errors.New("--keep rewrites its output, which must be a file")
	case o.Keep > 0 && runtime.GOOS == "windows":
		return errors.New("--keep renames a file that is open, which Windows does not allow")
	case special:
		return nil
	}
	dir, name := filepath.Split(o.Output)
	ranks := regexp.MustCompile("^" + strings.Replace(regexp.QuoteMeta(strings.ToValidUTF8(rankPath(name, "\x00"), "?")), "\x00", `\d+`, 1) + "$")
	entries, _ := os.ReadDir(filepath.Clean(dir)) // the probe reports a folder that cannot be used
	for _, entry := range entries {
		if !o.Force && (entry.Name() == name || ranks.MatchString(entry.Name())) {
			return fmt.Errorf("%s: %w: name another output, or give --force to replace it", dir+entry.Name(), fs.ErrExist)
		}
	}
	probe, err := outfile.Create(o.Output, outfile.Options{Force: &o.Force})
	if err == nil {
		probe.Abort()
	}
	return err
}
