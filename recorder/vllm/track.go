package vllm

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/capture"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// track carries one rank's events from its tap to one file.
type track struct {
	Recording
	options Options
	start   float64 // the header's timestamp
	stream  *tap.Stream
	file    *capture.File

	firstPath string // of the rank's first file
	restarts  int    // how many files of the rank came before this one

	hasKeyframe, attached, lost atomic.Bool
	gaps                        atomic.Int64
}

// newTrack creates a file with the connection's header, which begins at the connection's greeting.
func (r *Recorder) newTrack(conn *tap.Conn, path string) (t *track, err error) {
	h := conn.Header
	t = &track{Recording: Recording{Rank: h.Rank, Path: path, Header: h}, options: r.options, firstPath: path}
	t.start = max(event.Round(conn.Attached.Sub(r.epoch).Seconds()), 0)
	if h.Replica == nil {
		t.stream, err = tap.NewStream(h, r.epoch, t.write)
	} else {
		t.stream, err = r.run.NewStream(conn, r.epoch, t.write)
	}
	if err != nil {
		return nil, err
	}
	if on := r.options.OnHeartbeat; on != nil {
		t.stream.OnHeartbeat = func(timestamp float64) { on(t.Rank, timestamp) }
	}
	t.file, err = capture.Create(path, h, t.start, r.options.files())
	return t, err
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

func (t *track) close(timestamp float64, reason string, trim bool) error {
	t.stream.Close()
	return t.file.Close(timestamp, reason, trim)
}

// totals returns what has happened in the file.
func (t *track) totals() (sum Status) {
	sum.Gaps = int(t.gaps.Load())
	t.file.Inspect(func(s *state.State) {
		sum.Steps, sum.Requests, sum.Preemptions = s.Totals.Steps, s.Totals.Requests, s.Totals.Preemptions
	})
	return sum
}

// addLoad adds how busy the engine is now.
func (t *track) addLoad(sum *Status) {
	if t.attached.Load() {
		sum.Attached++
	} else if t.lost.Load() && sum.Engines > 1 {
		return // its last load is no part of the others'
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

// sameHashes reports whether what one header says of comparing its engine with others holds for both.
func sameHashes(a, b *event.Header) bool {
	return a.Replica == nil || (a.Replica.Hashing == b.Replica.Hashing && a.Replica.Serves == b.Replica.Serves)
}

// sameButForPool allows for vLLM's measuring free memory at each start, which seldom gives exactly the same pool.
func sameButForPool(a, b *event.Header) bool {
	settings := b.Settings
	settings.NumBlocks = a.Settings.NumBlocks
	return a.EngineVersion == b.EngineVersion && a.Model == b.Model &&
		reflect.DeepEqual(a.Settings, settings) && reflect.DeepEqual(a.Groups, b.Groups)
}
