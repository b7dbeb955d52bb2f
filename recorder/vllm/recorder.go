// Package vllm starts vLLM with the tap, or attaches to one that has it, and writes a recording for each engine.
package vllm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/capture"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

const (
	// rankPatience is how long Ready waits for further ranks of a launched server, since they may be on other hosts.
	rankPatience = time.Minute
	// detachPatience is how long a signal to a launched server waits for its taps to send what they hold.
	detachPatience = 5 * time.Second
	// notableStep is the least change of the wall clock that is not taken for a delay in reading it.
	notableStep = 50 * time.Millisecond
)

// ErrNoTap is what Close returns when no tap was ever heard from.
var ErrNoTap = errors.New("the tap never appeared, so nothing was recorded")

// Options says what to record, and where.
type Options struct {
	// Output is the file, "-", or a folder. With several engines, FILE.EXT becomes FILE.rankN.EXT.
	// An engine that restarts with another pool goes on in FILE.restartN.EXT. So does one with any other settings, among
	// several engines or under Keep.
	Output string
	Force  bool // replace an existing file
	Text   bool // record prompts and output, if the engine allows it
	Title  string
	// Clients, if set, goes into each header: the caller sends the requests, and reacts to the engine.
	Clients *event.Clients
	// Keep, if set, makes each file a rolling window: at least this long, and at most half as long again.
	Keep time.Duration
	// AlwaysOn suits a recorder that runs for weeks. A file that cannot be written, as on a full disk, does not end the
	// recording or keep events from OnEvent: it goes on after a gap when it can. Under Keep, a file that a restart ended
	// is removed once it has left the window. Force replaces all the files of an earlier run. An attached engine that
	// cannot be recorded is waited for.
	AlwaysOn bool
	// Log, if set, gets news for the user: attaching, gaps, a lost connection. Any goroutine may call it.
	Log func(string)
	// OnEvent, if set, sees each event of the tap once it is written. Each rank has its own goroutine.
	OnEvent func(rank int, e *event.Event)
	// OnNewFile, if set, is called just before a rank goes on in a new file, where its requests' handles start again.
	OnNewFile func(rank int)
	// OnFile, if set, is called on a rank's goroutine before the first event of each of its files.
	OnFile func(Recording)
	// OnHeartbeat, if set, is called there about once a second, with a time up to which the rank has no further events.
	OnHeartbeat func(rank int, timestamp float64)
	// OnLoss, if set, is called there when its tap has gone, with whether the engine said that it was shutting down.
	OnLoss func(rank int, orderly bool)
}

func (o Options) files() capture.Options {
	return capture.Options{Force: o.Force, Keep: o.Keep, AlwaysOn: o.AlwaysOn, Log: o.Log}
}

// Recording is one file that a Recorder writes.
type Recording struct {
	Rank   int
	Path   string
	Header *event.Header
}

// Recorder records the engines of one run. Any goroutine may call its methods.
type Recorder struct {
	options Options
	runID   string
	run     *tap.Run
	sources []*source       // none when launched
	ctx     context.Context // done once the taps are to be let go
	cancel  context.CancelFunc
	work    sync.WaitGroup
	process *Process // nil when attached
	dir     string   // the launched tap's
	failed  chan struct{}
	close   func() error

	mu          sync.Mutex
	epoch       time.Time
	ranks       int      // of the whole run
	awaited     int      // those that Ready waits for; fewer when other commands start the rest
	tracks      []*track // the current one of each rank
	earlier     []finished
	removedGaps int // in the earlier files that have been removed
	err         error

	warnedOfFirstTap bool
	mendsTold        []string // of caches that cannot be compared
	inFolder         bool     // the output is a folder
}

func newRecorder(o Options, sources []*source) (*Recorder, error) {
	inFolder, err := capture.InFolder(o.Output)
	if err != nil {
		return nil, err
	}
	o.Output = cmp.Or(inFolder, o.Output)
	err = capture.Check(o.Output, o.files())
	if err != nil {
		return nil, err
	}
	if o.AlwaysOn {
		capture.RemoveCopies(o.Output)
	}
	if o.Log == nil {
		o.Log = func(string) {}
	}
	r := &Recorder{
		options: o, runID: strings.ToLower(rand.Text()[:12]), run: tap.NewRun(), failed: make(chan struct{}),
		sources: sources, ranks: len(sources), awaited: len(sources), inFolder: inFolder != "",
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.close = sync.OnceValue(r.finish)
	return r, nil
}

// Attach records the taps at those addresses, each of which may be NAME=ADDRESS. It waits for one that is not there
// yet, and reconnects to one that goes. Of several engines, the others carry on whatever becomes of one.
func Attach(addrs []string, o Options) (*Recorder, error) {
	sources, err := parseSources(addrs)
	if err != nil {
		return nil, err
	}
	r, err := newRecorder(o, sources)
	if err != nil {
		return nil, err
	}
	for _, s := range sources {
		r.work.Go(func() { r.follow(s) })
	}
	r.work.Go(r.removeFinished)
	return r, nil
}

// Launch starts a command with the tap in its environment, and records each engine that it makes.
// The first signal to the process detaches the taps, because vLLM may kill its engines before they have sent all.
func Launch(command []string, stdout, stderr io.Writer, o Options) (*Recorder, *Process, error) {
	r, err := newRecorder(o, nil)
	if err != nil {
		return nil, nil, err
	}
	if r.dir, err = socketDir(); err != nil {
		return nil, nil, err
	}
	addr := filepath.Join(r.dir, "tap.sock")
	if err = tap.Install(r.dir); err == nil {
		// The engine waits for us as it starts, or a script that generates at once would lose its first steps.
		r.process, err = Start(command, append(tap.Env(r.dir, addr, o.Text), "KVREEL_TAP_WAIT=10"), stdout, stderr)
	}
	if err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(r.dir))
	}
	r.work.Go(r.discover)
	r.work.Go(r.removeFinished)
	r.process.beforeSignal = func() {
		detached := make(chan struct{})
		go func() { r.Detach(); close(detached) }()
		select {
		case <-detached:
		case <-time.After(detachPatience): // a stalled output must not hold the signal back
		}
	}
	return r, r.process, nil
}

// socketDir makes a private folder whose path is short enough for a socket.
func socketDir() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || tap.CheckAddress(filepath.Join(parent, "kvreel-0123456789", "tap.sock")) != nil {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, "kvreel-")
}

// track returns the track of a rank, or nil. The caller holds the lock.
func (r *Recorder) track(rank int) *track {
	if i := slices.IndexFunc(r.tracks, func(t *track) bool { return t.Rank == rank }); i >= 0 {
		return r.tracks[i]
	}
	return nil
}

// fail ends the recording of every rank, and leaves the engine alone.
func (r *Recorder) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
		close(r.failed)
		r.cancel()
	}
}

// Failed is closed when recording cannot go on, as on a full disk. Close then says why.
func (r *Recorder) Failed() <-chan struct{} { return r.failed }

// Ready waits until every rank has its first keyframe, from which nothing more is missed, and returns the recordings.
// It does not wait for an engine that cannot be recorded, but says why.
func (r *Recorder) Ready(ctx context.Context) ([]Recording, error) {
	var exited <-chan struct{}
	if r.process != nil {
		exited = r.process.Exited()
	}
	for ended := error(nil); ; {
		r.mu.Lock()
		enough := len(r.tracks) >= r.awaited || (r.process != nil && time.Since(r.epoch) > rankPatience)
		ready := len(r.tracks) > 0 && enough && !slices.ContainsFunc(r.tracks, func(t *track) bool { return !t.hasKeyframe.Load() })
		err := r.err
		if i := slices.IndexFunc(r.sources, (*source).isUnfit); err == nil && i >= 0 {
			err = fmt.Errorf("%s: %w", r.sources[i], r.sources[i].absence)
		}
		r.mu.Unlock()
		switch {
		case err != nil:
			return nil, err
		case ready:
			return r.Recordings(), nil
		case ended != nil:
			return nil, ended
		}
		select {
		case <-ctx.Done():
			ended = context.Cause(ctx)
		case <-exited:
			ended = ErrNoTap
		case <-r.ctx.Done():
			ended = ErrNoTap
		case <-time.After(retryInterval / 5):
		}
	}
}

// Recordings returns the files so far: each rank's current one, by rank, and then any that a restart ended.
func (r *Recorder) Recordings() (recordings []Recording) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.tracks {
		recordings = append(recordings, t.Recording)
	}
	for _, f := range r.earlier {
		recordings = append(recordings, f.Recording)
	}
	return recordings
}

// Paths returns those of the Recordings.
func (r *Recorder) Paths() (paths []string) {
	for _, recording := range r.Recordings() {
		paths = append(paths, recording.Path)
	}
	return paths
}

// Lost reports whether the engine that was being recorded to path has gone, and has not come back. A tap that the
// Recorder itself has let go is not lost.
func (r *Recorder) Lost(path string) bool {
	return slices.ContainsFunc(r.current(), func(t *track) bool { return t.Path == path && t.lost.Load() })
}

// WriteError says why a rank's file is not being written just now, under AlwaysOn, or returns nil.
func (r *Recorder) WriteError(rank int) error {
	for _, t := range r.current() {
		if t.Rank == rank {
			return t.file.Trouble()
		}
	}
	return nil
}

// current returns the track of each rank.
func (r *Recorder) current() []*track {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.tracks)
}

// Epoch returns the time of timestamp 0 by the wall clock as that stands now. It differs from the headers' if the clock
// has been set, or the host has slept, since the recording began. Call it once the Recorder is ready.
func (r *Recorder) Epoch() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	epoch := r.epoch.UTC()
	if moved := now.UTC().Sub(epoch) - now.Sub(r.epoch); moved.Abs() > notableStep {
		epoch = epoch.Add(moved)
	}
	return epoch.Truncate(time.Microsecond)
}

// Clock returns a moment from time.Now as a timestamp of the recordings. Call it once the Recorder is ready.
func (r *Recorder) Clock(t time.Time) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return event.Round(t.Sub(r.epoch).Seconds())
}

// Annotate adds an annotation to a rank's recording, at any time up to Close.
func (r *Recorder) Annotate(rank int, timestamp float64, p event.Payload) error {
	r.mu.Lock()
	defer r.mu.Unlock() // so that no restart closes the file meanwhile
	t := r.track(rank)
	if t == nil {
		return fmt.Errorf("rank %d is not being recorded", rank)
	}
	return t.file.Annotate(timestamp, p)
}

// Flush hands every event so far to the files, which otherwise lag by up to half a second.
func (r *Recorder) Flush() (err error) {
	for _, t := range r.current() {
		err = errors.Join(err, t.file.Flush())
	}
	return err
}

// Status sums up all ranks.
type Status struct {
	Engines                            int // that are expected
	Attached                           int // ranks whose tap is connected just now
	Steps, Requests, Preemptions, Gaps int
	Running, Waiting                   int
	UsedBlocks, Blocks                 int
}

func (s *Status) addTotals(more Status) {
	s.Steps += more.Steps
	s.Requests += more.Requests
	s.Preemptions += more.Preemptions
	s.Gaps += more.Gaps
}

// Status returns how far the recording has come.
func (r *Recorder) Status() (s Status) {
	r.mu.Lock()
	current := slices.Clone(r.tracks)
	s.Engines, s.Gaps = max(len(current), len(r.sources)), r.removedGaps
	for _, f := range r.earlier {
		s.addTotals(f.totals)
	}
	r.mu.Unlock()
	for _, t := range current {
		t.addLoad(&s)
		s.addTotals(t.totals())
	}
	return s
}

// Detach takes what the taps have queued, and lets them go. Annotations may still be added.
func (r *Recorder) Detach() {
	r.cancel()
	r.work.Wait()
}

// Close detaches and finishes the files. It returns the error, if any, that ended the recording early.
func (r *Recorder) Close() error { return r.close() }

func (r *Recorder) finish() error {
	reason := "stopped"
	if r.process != nil {
		reason = r.process.endReason()
	}
	r.Detach()
	err := r.err
	if err != nil {
		reason = "the recorder failed"
	} else if len(r.tracks) == 0 {
		err = ErrNoTap
	}
	for _, t := range r.tracks {
		if closeErr := t.close(r.Clock(time.Now()), reason, true); err == nil {
			err = closeErr
		}
	}
	if r.dir != "" {
		_ = os.RemoveAll(r.dir) // a leftover in the temporary folder is not worth failing for
	}
	return err
}
