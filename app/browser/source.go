//go:build js

package browser

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"syscall/js"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/livestatus"
	"github.com/kvreel/kvreel/recorder/store"
)

// Source is a file that both the page and its worker can read: a Blob, or a string that is a full URL.
type Source struct{ js.Value }

func (s Source) isURL() bool { return s.Type() == js.TypeString }

// ReadAt implements io.ReaderAt. A server that ignores Range gives store.ErrNoIndex, since its file must be streamed.
func (s Source) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	var body js.Value
	if s.isURL() {
		response, err := fetch(s.String(), map[string]any{"Range": fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)})
		if err != nil {
			return 0, err
		}
		if body = response; response.Get("status").Int() != 206 {
			cancel(response.Get("body"))
			return 0, store.ErrNoIndex
		}
	} else {
		body = s.Call("slice", offset, offset+int64(len(p)))
	}
	buffer, err := Await(body.Call("arrayBuffer"))
	if err != nil && s.isURL() && offset == 0 {
		return 0, store.ErrNoIndex // a host that compresses on the fly sends part of a stream, which cannot be unpacked
	} else if err != nil {
		return 0, err
	}
	n := js.CopyBytesToGo(p, uint8Array.New(buffer))
	if buffer.Get("transfer").Truthy() {
		buffer.Call("transfer", 0) // frees it now, and not after both collectors have run
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Open starts reading from the beginning.
func (s Source) Open() (io.ReadCloser, error) {
	if !s.isURL() {
		return newStreamReader(s.Call("stream"), s.Get("size")), nil
	}
	response, err := fetch(s.String(), map[string]any{})
	if err != nil {
		return nil, err
	}
	if !response.Get("body").Truthy() {
		return nil, errors.New("the server sent nothing")
	}
	if response.Get("headers").Call("has", livestatus.NextHeader).Bool() {
		return newPieceReader(s.String(), response)
	}
	size := js.Null()
	if headers := response.Get("headers"); !headers.Call("has", "Content-Encoding").Bool() {
		size = headers.Call("get", "Content-Length")
	}
	return newStreamReader(response.Get("body"), size), nil
}

func fetch(address string, headers map[string]any) (js.Value, error) {
	response, err := Await(global.Call("fetch", address, map[string]any{"headers": headers, "cache": "no-store"}))
	if err != nil {
		host := address
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			host = u.Host
		}
		return response, fmt.Errorf("cannot fetch it from %s: the host is unreachable, or does not allow cross-origin requests; "+
			"download the file and drop it on this page", host)
	}
	switch status := response.Get("status").Int(); {
	case status == 404:
		return response, fmt.Errorf("%w on the server (HTTP 404): check the address", fs.ErrNotExist)
	case status >= 400 && response.Get("headers").Call("has", shell.ReasonHeader).Bool():
		return response, errors.New(response.Get("headers").Call("get", shell.ReasonHeader).String())
	case status >= 400 && status != 416:
		return response, fmt.Errorf("the server answered with HTTP %d", status)
	}
	return response, nil
}

func brokeOff(err error) error {
	return fmt.Errorf("reading broke off, because the connection was lost or the file has changed; open it again (%w)", err)
}

var ignore = js.FuncOf(func(js.Value, []js.Value) any { return nil })

func cancel(stream js.Value) {
	if stream.Truthy() {
		stream.Call("cancel").Call("catch", ignore)
	}
}

// streamReader reads a ReadableStream. Where it can, it has the browser fill one buffer again and again: Chromium is slow
// to free the buffers that it makes itself, and would hold as much memory as the file has bytes.
type streamReader struct {
	reader js.Value
	size   int64    // 0 if unknown
	buffer js.Value // undefined if the stream cannot fill one
	chunk  js.Value // what is unread of the latest Uint8Array
	left   int      // its length, or -1 at the end
}

func newStreamReader(stream, size js.Value) *streamReader {
	r := &streamReader{size: int64(global.Call("Number", size).Float())}
	if Try(func() { r.reader = stream.Call("getReader", map[string]any{"mode": "byob"}) }) == nil {
		r.buffer = global.Get("ArrayBuffer").New(2 << 20)
	} else {
		r.reader = stream.Call("getReader")
	}
	return r
}

func (r *streamReader) Read(p []byte) (int, error) {
	for r.left == 0 {
		var into []any
		if r.buffer.Truthy() {
			into = append(into, uint8Array.New(r.buffer))
		}
		result, err := Await(r.reader.Call("read", into...))
		if err != nil {
			return 0, brokeOff(err)
		}
		if result.Get("done").Bool() {
			r.buffer, r.left = js.Undefined(), -1
			break
		}
		if r.chunk = result.Get("value"); r.buffer.Truthy() {
			r.buffer = r.chunk.Get("buffer") // each read hands it back under a new name
		}
		r.left = r.chunk.Length()
	}
	if r.left < 0 {
		return 0, io.EOF
	}
	n := js.CopyBytesToGo(p, r.chunk)
	if r.left -= n; r.left > 0 {
		r.chunk = r.chunk.Call("subarray", n)
	}
	return n, nil
}

func (r *streamReader) Size() int64 { return r.size }

func (r *streamReader) Close() error {
	cancel(r.reader)
	return nil
}
