package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// A file has one encoding, which its start settles. These readers stop where it plainly has not, since rows that are
// decoded wrongly would only be skipped as malformed.

var errJoinedEncodings = errors.New("files in different encodings, UTF-8 and UTF-16, seem to have been joined; save each as UTF-8, and join them again")

var undecodedUTF16 = regexp.MustCompile(`([ -~]\x00){4}`)

// indexUTF16 returns where some undecoded UTF-16 begins in text, or -1.
func indexUTF16(text []byte) int {
	if bytes.IndexByte(text, 0) < 0 {
		return -1
	}
	if place := undecodedUTF16.FindIndex(text); place != nil {
		return place[0]
	}
	return -1
}

// oneEncoding ends text at undecoded UTF-16.
type oneEncoding struct {
	r      io.Reader
	joined bool
}

func (o *oneEncoding) Read(p []byte) (int, error) {
	if o.joined {
		return 0, errJoinedEncodings
	}
	n, err := o.r.Read(p)
	i := indexUTF16(p[:n])
	if i < 0 {
		return n, err
	}
	o.joined = true
	return bytes.LastIndexByte(p[:i], '\n') + 1, errJoinedEncodings
}

// wholeUTF16 checks how UTF-16 ends: within a character, where the decoder would invent a U+FFFD, or in lines of UTF-8.
type wholeUTF16 struct {
	countingReader
	// Since the last zero byte, of which every line of UTF-16 has one:
	tail, newlines int
	ascii          bool
	last           byte
}

func (w *wholeUTF16) Read(p []byte) (int, error) {
	n, err := w.countingReader.Read(p)
	zero := bytes.LastIndexByte(p[:n], 0)
	if zero >= 0 {
		w.tail, w.newlines, w.ascii = 0, 0, true
	}
	for _, b := range p[zero+1 : n] {
		if b == '\n' {
			w.newlines++
		}
		w.tail, w.ascii, w.last = w.tail+1, w.ascii && b < 0x80, b
	}
	const shortestTail = 16
	switch {
	case !errors.Is(err, io.EOF):
	case w.tail >= shortestTail && w.newlines > 0 && (w.last == '\n' || w.ascii):
		err = errJoinedEncodings
	case w.n.Load()%2 == 1:
		err = fmt.Errorf("%w: it ends within a UTF-16 character", ErrTruncated)
	}
	return n, err
}
