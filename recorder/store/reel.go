package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
)

const (
	maxFrameBytes = 512 << 20 // of one frame, compressed or not
	keptFrames    = 4
	maxSpareBytes = 8 << 20
)

// ErrPending means that a seek has to wait for the file. Repeat it when Reel.Arrived is called.
var ErrPending = errors.New("the frame has not arrived yet")

// Reel is a recording that can be entered at any frame. It is not safe for concurrent use.
type Reel struct {
	Header *event.Header
	Index  *Index
	// Arrived, if set, makes seeks return ErrPending in place of waiting. Another goroutine calls it when a read ends.
	Arrived func()

	name    string
	file    io.ReaderAt
	decoder *zstd.Decoder
	recent  []*frameText // most recently used first
	// Memory for the next frame. In a browser, a seek that allocates may have to wait for a whole collection.
	sparePacked, spareText []byte
}

// frameText is a frame that is being read, or has been.
type frameText struct {
	frame  int
	size   int64 // compressed; the last frame of a live recording grows
	read   chan struct{}
	packed []byte
	text   []byte // whole lines
	err    error
	// cursors counts those that are in the text. With none, its memory is reused once the frame is no longer recent.
	cursors int
}

// OpenReel opens a zstd recording by its index. If it has none, the error matches ErrNoIndex.
func OpenReel(name string, file io.ReaderAt) (*Reel, error) {
	index, err := readIndex(file)
	if err != nil {
		return nil, &input.Error{File: name, Err: err}
	}
	return NewReel(name, file, index)
}

// NewReel opens what a Writer has written so far, with the index that its Flush returned.
// As the file grows, set Index to a later one.
func NewReel(name string, file io.ReaderAt, index *Index) (*Reel, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrameBytes),
		zstd.WithDecoderMaxWindow(input.MaxWindowBytes))
	if err != nil {
		return nil, err
	}
	r := &Reel{Index: index, name: name, file: file, decoder: decoder}
	first, err := r.unpack(0)
	if err != nil {
		return nil, err
	}
	e, err := new(event.Decoder).Decode(first.text[:input.LineEnd(first.text, 0)])
	if err == nil {
		if r.Header, _ = e.Payload.(*event.Header); r.Header == nil {
			err = errors.New("the first line is not a header")
		} else {
			err = r.Header.Validate()
		}
	}
	if err != nil {
		return nil, &input.Error{File: name, Line: 1, Err: err}
	}
	return r, nil
}

// fetch starts reading frame i, unless that has begun.
func (r *Reel) fetch(i int) *frameText {
	offset, size := r.Index.Frames[i].Offset, r.Index.frameSize(i)
	at := slices.IndexFunc(r.recent, func(f *frameText) bool { return f.frame == i && f.size == size })
	if at >= 0 {
		f := r.recent[at]
		copy(r.recent[1:], r.recent[:at])
		r.recent[0] = f
		return f
	}
	f := &frameText{frame: i, size: size, read: make(chan struct{}), packed: takeSpare(&r.sparePacked, int(size))[:size]}
	if len(r.recent) == keptFrames {
		if oldest := r.recent[keptFrames-1]; oldest.cursors == 0 && cap(oldest.text) <= maxSpareBytes {
			r.spareText = oldest.text
		}
	}
	r.recent = slices.Insert(r.recent[:min(len(r.recent), keptFrames-1)], 0, f)
	arrived := r.Arrived
	go func() {
		if arrived != nil {
			defer arrived()
		}
		defer close(f.read)
		if n, err := r.file.ReadAt(f.packed, offset); n < len(f.packed) {
			f.err = fmt.Errorf("cannot read bytes %d to %d: %w", offset, offset+size-1, err)
		}
	}()
	return f
}

// takeSpare returns an empty buffer with room for size bytes. A new one has some more, so that it fits later frames too.
func takeSpare(spare *[]byte, size int) []byte {
	buffer := *spare
	*spare = nil
	if buffer == nil || cap(buffer) < size {
		return make([]byte, 0, max(size, min(size+size/8, maxSpareBytes)))
	}
	return buffer[:0]
}

// unpack returns frame i with its text, which is valid until the next fetch, or for as long as it counts a cursor.
func (r *Reel) unpack(i int) (*frameText, error) {
	f := r.fetch(i)
	select {
	case <-f.read:
	default:
		if r.Arrived != nil {
			return nil, ErrPending
		}
		<-f.read
	}
	if f.packed != nil && f.err == nil {
		text, err := r.decoder.DecodeAll(f.packed, takeSpare(&r.spareText, min(9*len(f.packed)/2, maxSpareBytes)))
		if unfinished := i == len(r.Index.Frames)-1 && errors.Is(err, io.ErrUnexpectedEOF); err != nil && !unfinished {
			f.err = fmt.Errorf("frame %d, at byte %d, is damaged or the index is wrong (%w); `kvreel check` tells which",
				i+1, r.Index.Frames[i].Offset, err)
		}
		if cap(f.packed) <= maxSpareBytes {
			r.sparePacked = f.packed
		}
		f.packed, f.text = nil, text[:bytes.LastIndexByte(text, '\n')+1]
	}
	if f.err != nil {
		r.recent = r.recent[1:] // so that a failed download is tried again
		return nil, &input.Error{File: r.name, Err: f.err}
	}
	return f, nil
}

// keyframe decodes the first line of frame i.
func (r *Reel) keyframe(i int, line []byte, decoder *event.Decoder) (*event.Event, error) {
	frame := r.Index.Frames[i]
	e, err := decoder.Decode(line)
	if err == nil {
		if _, ok := e.Payload.(*event.Keyframe); !ok || (e.Time > frame.Time && frame.Time > -event.MaxTimeSeconds) {
			err = badIndex("frame %d does not begin with a keyframe at %g s", i+1, frame.Time)
		}
	}
	if err != nil {
		return nil, &input.Error{File: r.name, Line: frame.Line, Err: err}
	}
	return e, nil
}
