// Package webm wraps VP8 frames in a WebM file. Browsers can encode video frame by frame, but offer no container for it.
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

// File returns a video of frames that follow each other at a fixed rate. ToI420 gives their colours.
func File(frames []Frame, width, height, rate int) []byte {
	millis := func(frame int) int { return frame * 1000 / rate }
	segment := [][]byte{
		element("\x15\x49\xa9\x66", // Info
			number("\x2a\xd7\xb1", 1e6), // nanoseconds in a tick
			element("\x44\x89", binary.BigEndian.AppendUint64(nil, math.Float64bits(float64(millis(len(frames)))))), // duration
			element("\x4d\x80", []byte("kvreel")), element("\x57\x41", []byte("kvreel")),
		),
		element("\x16\x54\xae\x6b", element("\xae", // Tracks, and the one video track
			number("\xd7", 1), number("\x73\xc5", 1), number("\x83", 1), number("\x23\xe3\x83", 1e9/rate), element("\x86", []byte("V_VP8")),
			element("\xe0", number("\xb0", width), number("\xba", height), colour()),
		)),
	}
	for first := 0; first < len(frames); { // a cluster from each key frame
		cluster, i := [][]byte{number("\xe7", millis(first))}, first
		for ; i < len(frames) && (i == first || !frames[i].Key); i++ {
			offset := millis(i) - millis(first)
			head := []byte{0x81, byte(offset >> 8), byte(offset), 0} // track, time, flags
			if frames[i].Key {
				head[3] = 0x80
			}
			cluster = append(cluster, element("\xa3", head, frames[i].Data))
		}
		segment, first = append(segment, element("\x1f\x43\xb6\x75", cluster...)), i
	}
	header := element("\x1a\x45\xdf\xa3", element("\x42\x82", []byte("webm")), number("\x42\x87", 2), number("\x42\x85", 2))
	return append(header, element("\x18\x53\x80\x67", segment...)...)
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
