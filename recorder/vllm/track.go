package vllm

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/capture"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// track carries one rank's events from its tap to one file.
type track struct {
	Recording
	options Options
	epoch   time.Time
	stream  *tap.Stream
	file    *capture.File

	firstPath string // of the rank's first file
	restarts  int    // how many files of the rank came before this one

	hasKeyframe, attached, lost atomic.Bool
	gaps                        atomic.Int64
}

// newTrack creates the file, whose events come no earlier than start.
func newTrack(recording Recording, epoch time.Time, start float64, o Options) (t *track, err error) {
	t = &track{Recording: recording, options: o, epoch: epoch, firstPath: recording.Path}
	t.stream, err = tap.NewStream(t.Header, epoch, t.write)
	if err != nil {
		return nil, err
	}
	t.file, err = capture.Create(t.Path, t.Header, start, o.files())
	return t, err
}

// successor returns the track that goes on from t once its engine has restarted with settings that t cannot hold.
func (t *track) successor(conn *tap.Conn) (*track, error) {
	h := conn.Header
	h.RunID, h.Epoch, h.Title, h.Rank, h.Ranks = t.Header.RunID, t.Header.Epoch, t.Header.Title, t.Header.Rank, t.Header.Ranks
	recording := Recording{Rank: t.Rank, Path: capture.RestartPath(t.firstPath, t.restarts+1), Header: h}
	next, err := newTrack(recording, t.epoch, event.Round(conn.Attached.Sub(t.epoch).Seconds()), t.options)
	if err != nil {
		return nil, err
	}
	next.firstPath, next.restarts = t.firstPath, t.restarts+1
	return next, nil
}

func (t *track) follow(ctx context.Context, conn *tap.Conn) error {
	t.lost.Store(false)
	t.attached.Store(true)
	defer t.attached.Store(false)
	return t.stream.Follow(ctx, conn)
}

// write takes the tap's events.
func (t *track) write(e *event.Event) error {
	err := t.file.Write(e)
	if err != nil {
		return err
	}
	switch p := e.Payload.(type) {
	case *event.Keyframe:
		t.hasKeyframe.Store(true)
	case *event.Gap:
		t.gaps.Add(1)
		t.options.Log(fmt.Sprintf("a gap in %s at %.1f s: %s", t.Path, e.Time, p.Reason))
	}
	if t.options.OnEvent != nil {
		t.options.OnEvent(t.Rank, e)
	}
	return nil
}

func (t *track) close(reason string) error {
	return t.file.Close(event.Round(time.Since(t.epoch).Seconds()), reason)
}

// addTotals adds what has happened in the file.
func (t *track) addTotals(sum *Status) {
	sum.Gaps += int(t.gaps.Load())
	t.file.Inspect(func(s *state.State) {
		sum.Steps += s.Totals.Steps
		sum.Requests += s.Totals.Requests
		sum.Preemptions += s.Totals.Preemptions
	})
}

// addLoad adds how busy the engine is now.
func (t *track) addLoad(sum *Status) {
	if t.attached.Load() {
		sum.Attached++
	}
	t.file.Inspect(func(s *state.State) {
		sum.Running += len(s.Running)
		sum.Waiting += len(s.Waiting)
		sum.UsedBlocks += s.Pool.Used + s.Pool.Shared
		sum.Blocks += s.Pool.Capacity()
	})
}

// sameEngine reports whether one header can stand for both.
func sameEngine(a, b *event.Header) bool {
	return sameButForPool(a, b) && a.Settings.NumBlocks == b.Settings.NumBlocks
}

// sameButForPool allows for vLLM's measuring free memory at each start, which seldom gives exactly the same pool.
func sameButForPool(a, b *event.Header) bool {
	settings := b.Settings
	settings.NumBlocks = a.Settings.NumBlocks
	return a.EngineVersion == b.EngineVersion && a.Model == b.Model &&
		reflect.DeepEqual(a.Settings, settings) && reflect.DeepEqual(a.Groups, b.Groups)
}
