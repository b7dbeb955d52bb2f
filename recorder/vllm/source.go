package vllm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

const (
	retryInterval = 100 * time.Millisecond
	// unfitInterval is longer, because what answers may be a server that logs each try as a bad request.
	unfitInterval = 5 * time.Second
)

// source is an address at which an engine's tap is expected, for the whole run.
type source struct {
	name, addr string // the name may be empty
	place      int    // among the addresses given to Attach

	// The Recorder's lock guards these.
	recorded bool  // it has had a file
	absence  error // why the latest try to connect failed
}

// String gives the address as the user did.
func (s *source) String() string { return strings.TrimPrefix(s.name+"="+s.addr, "=") }

func (s *source) isUnfit() bool {
	_, unfit := errors.AsType[tap.UnfitError](s.absence)
	return unfit
}

// discover follows each socket that appears in the launched tap's folder.
func (r *Recorder) discover() {
	followed := map[string]bool{}
	for ok := true; ok; ok = r.waitToRetry(retryInterval) {
		entries, _ := os.ReadDir(r.dir) // if the folder has gone, so has the tap, and Close says so
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, "tap.sock") && !followed[name] {
				followed[name] = true
				r.work.Go(func() { r.follow(&source{addr: filepath.Join(r.dir, name)}) })
			}
		}
	}
}

// waitToRetry waits before another try, and reports whether to make one.
func (r *Recorder) waitToRetry(interval time.Duration) bool {
	select {
	case <-r.ctx.Done():
		return false
	case <-time.After(interval):
		return true
	}
}

// follow records a source, through as many connections as it takes.
func (r *Recorder) follow(s *source) {
	var t *track
	lastNews := ""
	say := func(news string) {
		if r.process == nil && news != lastNews && r.ctx.Err() == nil {
			r.options.Log(news)
		}
		lastNews = news
	}
	for interval := time.Duration(0); interval == 0 || r.waitToRetry(interval); {
		interval = retryInterval
		conn, err := tap.Dial(r.ctx, s.addr, r.options.Text)
		unfit := r.noteTry(s, err)
		switch {
		case err == nil:
			t, err = r.record(s, t, conn)
			if err != nil {
				r.fail(err)
				return
			}
			lastNews = "" // each loss is news
			say(fmt.Sprintf("lost the tap at %s; waiting for it to return", s))
		case unfit:
			interval = unfitInterval
			say(fmt.Sprintf("%s is left out until it is mended: %v", s, err))
		case errors.Is(err, tap.ErrBusy):
			say(fmt.Sprintf("waiting for the tap at %s: %v", s, err))
		case t == nil:
			say(fmt.Sprintf("waiting for a tap at %s: %v", s, rootCause(err)))
		}
	}
}

// noteTry keeps the outcome of a try to connect, and reports whether the engine is unfit. That ends the recording
// only if every engine is, and not when it is always on: a sidecar that exits takes its pod out of service.
func (r *Recorder) noteTry(s *source, err error) (unfit bool) {
	r.mu.Lock()
	if r.ctx.Err() == nil {
		s.absence = err
	}
	unfit, hope := s.isUnfit(), slices.ContainsFunc(r.sources, func(other *source) bool { return !other.isUnfit() })
	r.mu.Unlock()
	if unfit && err != nil && !hope && (!r.options.AlwaysOn || r.process != nil) {
		if r.process == nil {
			err = fmt.Errorf("%s: %w", s, err)
		}
		r.fail(err)
	}
	return unfit
}

// record writes what one connection brings, to t or to a new track, which it returns. t is nil for a source's first.
func (r *Recorder) record(s *source, t *track, conn *tap.Conn) (_ *track, err error) {
	defer func() { _ = conn.Close() }()
	before := t
	if t == nil {
		t, err = r.addRank(s, conn)
	} else {
		t, err = r.resume(t, conn)
	}
	if err == nil && t != before && r.options.OnFile != nil {
		r.options.OnFile(t.Recording)
	}
	if err == nil {
		err = t.follow(r.ctx, conn)
	}
	if err != nil || r.ctx.Err() != nil {
		return t, err
	}
	t.lost.Store(true)
	// The run goes on without this engine, and must not take its last pool for a cache that still exists.
	// A launched server's ranks end together, and so does their run.
	if len(r.sources) > 1 {
		err = t.stream.MarkLoss()
	}
	if r.options.OnLoss != nil {
		r.options.OnLoss(t.Rank, t.stream.SaidBye())
	}
	return t, err
}

// Absent returns each address given to Attach that has not been recorded, with the reason in brackets.
func (r *Recorder) Absent() (reasons []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sources {
		switch {
		case s.recorded:
		case s.absence == nil:
			reasons = append(reasons, fmt.Sprintf("%s (no answer)", s))
		default:
			reasons = append(reasons, fmt.Sprintf("%s (%v)", s, rootCause(s.absence)))
		}
	}
	return reasons
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
