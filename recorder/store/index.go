package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// ErrNoIndex means that a file can be streamed but not opened as a Reel.
var ErrNoIndex = errors.New("the file has no index")

// Index says where a zstd recording's frames are, and what the whole looks like. It is a cache of the events.
type Index struct {
	Start    float64  `json:"start"`
	End      float64  `json:"end"`
	Steps    int      `json:"steps"` // how many there are
	LastStep int      `json:"last_step"`
	Size     int64    `json:"size"` // the offset at which the last frame ends
	Frames   []Frame  `json:"frames"`
	Overview Overview `json:"overview"`
}

// Frame is one zstd frame. The first begins with the header, and each other with a keyframe.
type Frame struct {
	Offset int64   `json:"offset"`
	Line   int     `json:"line"`  // of its first event, from 1
	Time   float64 `json:"time"`  // the state's, at its keyframe
	Steps  int     `json:"steps"` // how many come before it
	Step   int     `json:"step"`  // the highest number among those
	// Sync says that the keyframe does more than repeat the state.
	Sync bool `json:"sync,omitempty"`
}

const (
	skippableMagic = "\x5e\x2a\x4d\x18"
	pointerTag     = "kvreel\x00\x01"
	pointerSize    = 32 // magic, length, tag, the index's offset and its size
	maxIndexBytes  = 64 << 20
)

func skippable(content []byte) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte(skippableMagic), uint32(len(content))), content...)
}

func pointerFrame(offset, size int64) []byte {
	content := binary.LittleEndian.AppendUint64([]byte(pointerTag), uint64(offset))
	return skippable(binary.LittleEndian.AppendUint64(content, uint64(size)))
}

func indexFrame(index *Index) ([]byte, error) {
	content, err := json.Marshal(index)
	return skippable(content), err
}

// readIndex asks only for byte ranges, and never for the file's size, which static hosts do not give reliably.
func readIndex(file io.ReaderAt) (*Index, error) {
	pointer := make([]byte, pointerSize)
	if n, err := file.ReadAt(pointer, 0); n < pointerSize && !errors.Is(err, io.EOF) {
		return nil, err
	} else if n < pointerSize || !bytes.HasPrefix(pointer, pointerFrame(0, 0)[:16]) {
		return nil, ErrNoIndex
	}
	offset, size := binary.LittleEndian.Uint64(pointer[16:]), binary.LittleEndian.Uint64(pointer[24:])
	if offset == 0 {
		return nil, ErrNoIndex
	}
	if offset > 1<<52 || size < 8 || size > maxIndexBytes {
		return nil, badIndex("bytes 16 to 31 put it at byte %d with a size of %d", offset, size)
	}
	frame := make([]byte, size)
	if n, err := file.ReadAt(frame, int64(offset)); n < len(frame) && !errors.Is(err, io.EOF) {
		return nil, err
	} else if n < len(frame) {
		return nil, ErrNoIndex // the file was cut, and a stream reads what is left of it
	}
	index := new(Index)
	if !bytes.HasPrefix(frame, []byte(skippableMagic)) || json.Unmarshal(frame[8:], index) != nil || index.Size != int64(offset) {
		return nil, badIndex("it is not at byte %d, where the start of the file says", offset)
	}
	return index, index.validate()
}

func badIndex(format string, args ...any) error {
	return fmt.Errorf("the index is wrong: %s; `kvreel convert` writes a copy with a new one", fmt.Sprintf(format, args...))
}

func (x *Index) validate() error {
	o := &x.Overview
	switch {
	case len(x.Frames) == 0 || x.Frames[0].Offset != pointerSize:
		return badIndex("its first frame is not at byte %d", pointerSize)
	case x.Start < -event.MaxTimeSeconds || x.End > event.MaxTimeSeconds || x.End < x.Start || x.Steps < 0:
		return badIndex("it has %d steps from %g s to %g s", x.Steps, x.Start, x.End)
	case len(o.Samples) > maxSamples || (len(o.Samples) > 0 && o.Width < firstSampleWidth):
		return badIndex("its overview has %d samples of %g s", len(o.Samples), o.Width)
	}
	for i, f := range x.Frames {
		if size := x.frameEnd(i) - f.Offset; size < 0 || size > maxFrameBytes || f.Offset < 0 {
			return badIndex("frame %d runs from byte %d to %d", i+1, f.Offset, x.frameEnd(i))
		}
		if i > 0 && (f.Time < x.Frames[i-1].Time || f.Steps < x.Frames[i-1].Steps) {
			return badIndex("frame %d, at byte %d, is earlier than the one before", i+1, f.Offset)
		}
	}
	return nil
}

func (x *Index) frameEnd(i int) int64 {
	if i+1 < len(x.Frames) {
		return x.Frames[i+1].Offset
	}
	return x.Size
}

func (x *Index) frameSize(i int) int64 { return x.frameEnd(i) - x.Frames[i].Offset }

// indexer builds an Index as events go by.
type indexer struct {
	Index
	lines   int
	highest int  // step number
	moved   bool // some event has changed the state
	sampler sampler
}

func newIndexer(start float64) indexer {
	return indexer{Index: Index{Start: start, End: start}, highest: math.MinInt32}
}

func (x *indexer) startFrame(s *state.State, sync bool) {
	x.Frames = append(x.Frames, Frame{Line: x.lines + 1, Time: s.Time, Steps: x.Steps, Step: x.highest, Sync: sync})
}

// note takes an event that s has just applied.
func (x *indexer) note(e *event.Event, s *state.State) {
	x.End = max(x.End, e.Time)
	if e.IsAnnotation() {
		return
	}
	if !x.moved && s.Header.Source != event.Observed {
		// A second of stillness may lead in, but not before a keyframe: what came before that is unknown.
		if _, isKeyframe := e.Payload.(*event.Keyframe); isKeyframe || e.Time < x.Start {
			x.Start = e.Time
		}
		x.Start = max(x.Start, e.Time-1)
	}
	if !x.moved {
		x.moved, x.sampler.Start, x.sampler.Width = true, x.Start, firstSampleWidth
	}
	if startsStep(e) {
		x.Steps, x.LastStep, x.highest = x.Steps+1, e.Step, max(x.highest, e.Step)
	}
	x.sampler.note(s, startsStep(e))
}

// snapshot returns a copy of the index for the file that s has made so far.
func (x *indexer) snapshot(s *sink) *Index {
	index := x.Index
	index.Size, index.Frames, index.Overview = s.file.size, slices.Clone(x.Frames), x.sampler.Overview
	for i := range index.Frames {
		index.Frames[i].Offset = s.frameStarts[i]
	}
	index.Overview.Samples = slices.Clone(index.Overview.Samples)
	return &index
}
