// Package webm wraps VP8 or VP9 frames in a WebM file. Browsers can encode video frame by frame, but offer no container
// for it.
package webm

import (
	"encoding/binary"
	"math"
	"slices"
)

// Frame is one encoded picture.
type Frame struct {
	Data []byte
	Key  bool // the first must be, and then at least one in every 30 seconds
}

// File returns a video of VP8 frames that follow each other at a fixed rate.
func File(frames []Frame, width, height, rate int) []byte {
	v := Video{Width: width, Height: height, Rate: rate}
	var body []byte
	for _, frame := range frames {
		body = append(body, v.Add(frame)...)
	}
	head, tail := v.End()
	return slices.Concat(head, body, tail)
}

// Video makes a file piece by piece, so that it need not be held whole. Its frames follow each other at a fixed rate,
// and have the colours that ToI420 gives.
type Video struct {
	Width, Height, Rate int
	VP9                 bool

	frames  int
	first   int      // the frame that begins the cluster
	cluster [][]byte // the parts of the one that is open; each key frame begins another
	size    int      // bytes in those that are closed
}

func (v *Video) millis(frame int) int { return frame * 1000 / v.Rate }

// Add takes the next frame, and returns the next bytes of the file's body, if there are any.
func (v *Video) Add(frame Frame) (body []byte) {
	if frame.Key || v.frames == 0 {
		body = v.closeCluster()
		v.first, v.cluster = v.frames, [][]byte{number("\xe7", v.millis(v.frames))}
	}
	offset := v.millis(v.frames) - v.millis(v.first)
	head := []byte{0x81, byte(offset >> 8), byte(offset), 0} // track, time, flags
	if frame.Key {
		head[3] = 0x80
	}
	v.cluster, v.frames = append(v.cluster, element("\xa3", head, frame.Data)), v.frames+1
	return body
}

func (v *Video) closeCluster() []byte {
	if v.cluster == nil {
		return nil
	}
	closed := element("\x1f\x43\xb6\x75", v.cluster...)
	v.cluster, v.size = nil, v.size+len(closed)
	return closed
}

// End returns what goes before the body, and what goes after it.
func (v *Video) End() (head, tail []byte) {
	tail = v.closeCluster()
	codec := "V_VP8"
	if v.VP9 {
		codec = "V_VP9"
	}
	info := element("\x15\x49\xa9\x66",
		number("\x2a\xd7\xb1", 1e6), // nanoseconds in a tick
		element("\x44\x89", binary.BigEndian.AppendUint64(nil, math.Float64bits(float64(v.millis(v.frames))))), // duration
		element("\x4d\x80", []byte("kvreel")), element("\x57\x41", []byte("kvreel")),
	)
	tracks := element("\x16\x54\xae\x6b", element("\xae", // the one video track
		number("\xd7", 1), number("\x73\xc5", 1), number("\x83", 1), number("\x23\xe3\x83", 1e9/v.Rate), element("\x86", []byte(codec)),
		element("\xe0", number("\xb0", v.Width), number("\xba", v.Height), colour()),
	))
	header := element("\x1a\x45\xdf\xa3", element("\x42\x82", []byte("webm")), number("\x42\x87", 2), number("\x42\x85", 2))
	segment := binary.BigEndian.AppendUint64([]byte("\x18\x53\x80\x67"), 1<<56|uint64(len(info)+len(tracks)+v.size))
	return slices.Concat(header, segment, info, tracks), tail
}

// element writes an id, a size in its eight-byte form, and the content.
func element(id string, content ...[]byte) []byte {
	size := uint64(0)
	for _, part := range content {
		size += uint64(len(part))
	}
	return slices.Concat(append([][]byte{binary.BigEndian.AppendUint64([]byte(id), 1<<56|size)}, content...)...)
}

func number(id string, n int) []byte {
	return element(id, binary.BigEndian.AppendUint32(nil, uint32(n)))
}
