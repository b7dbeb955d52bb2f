package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/kvreel/kvreel/recorder/event"
)

// Each frame begins with a keyframe, so a file that has lost one still reads from end to end. Two things give it away:
// the keyframes count the steps so far, and the first bytes of a zstd file say where its index is.

const missingAdvice = "part of the file is missing or repeated, so figures from it are wrong; copy it again from its source"

// continuity is what a Reader needs to notice that.
type continuity struct {
	steps    int // so far, as the writer counted them
	counting bool
	indexAt  int64 // where the file says that its index begins and ends; 0 if it does not say
	indexEnd int64
}

// note takes the next event, and reports a keyframe that counts other steps than there were.
func (c *continuity) note(e *event.Event) error {
	k, isKeyframe := e.Payload.(*event.Keyframe)
	switch {
	case startsStep(e):
		c.steps, c.counting = c.steps+1, true
	case isKeyframe && k.Totals != nil:
		seen, canCompare := c.steps, c.counting && !k.Sync
		c.steps, c.counting = k.Totals.Steps, true
		if canCompare && seen != c.steps {
			return fmt.Errorf("this keyframe follows %d steps, and the file has %d: %s", c.steps, seen, missingAdvice)
		}
	}
	return nil
}

// readPointer notes where the index should be, if path is a seekable zstd file.
func (c *continuity) readPointer(path string) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	pointer := make([]byte, pointerSize)
	if _, err := io.ReadFull(file, pointer); err == nil && bytes.HasPrefix(pointer, pointerFrame(0, 0)[:16]) {
		c.indexAt = int64(binary.LittleEndian.Uint64(pointer[16:]))
		c.indexEnd = c.indexAt + int64(binary.LittleEndian.Uint64(pointer[24:]))
	}
}

// checkSize reports a file that ends properly, and yet is shorter than it was written. Its index alone may have been cut off.
func (c *continuity) checkSize(size int64) error {
	if size >= c.indexEnd || size == c.indexAt {
		return nil
	}
	return fmt.Errorf("it was written with %d bytes, and has %d: %s", c.indexEnd, size, missingAdvice)
}
