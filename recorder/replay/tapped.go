package replay

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// How long a tap may take to appear once its server answers. One that we installed comes before its server does.
const (
	attachPatience = 10 * time.Second
	launchPatience = 3 * time.Second
)

// tapped adds the client's events to what a tap records.
type tapped struct {
	*joiner
	recorder *vllm.Recorder
	header   *event.Header // of the first rank
	alone    bool          // the engine was started for this run
	closed   bool
	failure  firstError
}

func newTapped() *tapped {
	t := &tapped{}
	t.joiner = newJoiner(func(rank int, e *event.Event) {
		t.failure.keep(t.recorder.Annotate(rank, e.Time, e.Payload))
	})
	return t
}

func (t *tapped) options(s *Session) vllm.Options {
	return vllm.Options{Output: s.Recording, Force: s.Force, Clients: s.Clients, Log: s.Note, OnEvent: t.see, OnNewFile: t.restart}
}

// awaitTap attaches if it was asked to, and waits until the taps are recording.
func (s *Session) awaitTap(ctx context.Context) error {
	if len(s.Attach) > 0 {
		tap := newTapped()
		var err error
		if tap.recorder, err = vllm.Attach(s.Attach, tap.options(s)); err != nil {
			return err
		}
		s.tap = tap
	}
	if s.tap == nil {
		return nil
	}
	patience := attachPatience
	if s.tap.alone {
		patience = launchPatience
	}
	soon, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	recordings, err := s.tap.recorder.Ready(soon)
	if err != nil && soon.Err() != nil && ctx.Err() == nil {
		switch {
		case !s.tap.alone:
			return fmt.Errorf("no tap answered at %s within %v; check the address, and that the engine was started with the tap "+
				"(see `kvreel tap --help`)", cmp.Or(strings.Join(s.tap.recorder.Absent(), ", "), strings.Join(s.Attach, ", ")), patience)
		case len(s.tap.paths()) == 0:
			s.notef("warning: the tap did not appear in the engine, as happens in a container, so the recording is only observed")
			s.tap.discard()
			s.tap = nil
			return nil
		}
		recordings, err = s.tap.recorder.Ready(ctx)
	}
	if err != nil {
		return err
	}
	s.tap.header = recordings[0].Header
	s.tap.home = recordings[0].Rank
	s.takeSettings(recordings)
	if s.Tapped != nil {
		s.Tapped(s.tap.recorder)
	}
	return nil
}

func (t *tapped) paths() []string { return t.recorder.Paths() }

func (t *tapped) clock(at time.Time) float64 { return t.recorder.Clock(at) }

func (t *tapped) close(string) error {
	// Requests that the client has just dropped take a moment to end in the engine.
	for deadline := time.Now().Add(2 * time.Second); t.alone && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if s := t.recorder.Status(); s.Running+s.Waiting == 0 || s.Attached == 0 {
			break
		}
	}
	t.recorder.Detach()
	t.flush()
	t.closed = true
	return cmp.Or(t.recorder.Close(), t.failure.err)
}

// discard ends a recording whose run never began. If it holds no request it is removed, or it would be in the next run's way.
func (t *tapped) discard() {
	if t.closed {
		return
	}
	t.closed = true
	t.recorder.Detach()
	empty := t.recorder.Status().Requests == 0
	_ = t.recorder.Close() // the caller has the error that matters
	for _, path := range t.paths() {
		if info, err := os.Lstat(path); empty && err == nil && info.Mode().IsRegular() {
			_ = os.Remove(path)
		}
	}
}
