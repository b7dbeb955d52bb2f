//go:build js

package browser

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"syscall/js"
	"time"

	"github.com/kvreel/kvreel/internal/livestatus"
)

// pieceInterval is the wait for a live recording to grow. It is flushed twice a second.
const pieceInterval = 200 * time.Millisecond

// pieceReader reads a live recording in the pieces that package livestatus describes, and holds no connection between them.
type pieceReader struct {
	address string // without its query string
	next    string // the query string of the next piece; "" after the last
	piece   bytes.Reader
	closed  chan struct{}
	closing sync.Once
}

func newPieceReader(address string, first js.Value) (io.ReadCloser, error) {
	r := &pieceReader{closed: make(chan struct{})}
	r.address, _, _ = strings.Cut(address, "?")
	return r, r.take(first)
}

func (r *pieceReader) take(response js.Value) error {
	buffer, err := Await(response.Call("arrayBuffer"))
	if err != nil {
		return brokeOff(err)
	}
	r.piece.Reset(FromJS(uint8Array.New(buffer)))
	r.next = ""
	if next := response.Get("headers").Call("get", livestatus.NextHeader); next.Truthy() {
		r.next = next.String()
	}
	return nil
}

func (r *pieceReader) Read(p []byte) (int, error) {
	for r.piece.Len() == 0 && r.next != "" {
		wait := pieceInterval
		if r.piece.Size() == livestatus.PieceBytes {
			wait = 0
		}
		select {
		case <-r.closed:
			return 0, io.ErrClosedPipe
		case <-time.After(wait):
		}
		response, err := fetch(r.address+"?"+r.next, map[string]any{})
		if err != nil {
			return 0, errors.New("the connection to the recorder was lost")
		}
		if err := r.take(response); err != nil {
			return 0, err
		}
	}
	return r.piece.Read(p)
}

func (r *pieceReader) Close() error {
	r.closing.Do(func() { close(r.closed) })
	return nil
}
