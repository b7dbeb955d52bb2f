package firstpicture

import (
	"bytes"
	"io"
	"sync"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/work"
)

// host is as much of a model.Host as opening and playing one file needs. It notes the worker's replies.
type host struct {
	model.Host
	service work.Service

	mu     sync.Mutex // guards the rest, since the worker reports its progress from a goroutine
	made   library.ReadyMade
	posted []func()
}

func newHost(file []byte) *host { return &host{made: library.ReadyMade{File: string(file)}} }

func (h *host) Send(call work.Call, handle func(work.Reply)) {
	h.service.Handle(call, func(reply work.Reply) {
		h.mu.Lock()
		h.made.Note(call, reply)
		h.mu.Unlock()
		h.Post(func() { handle(reply) })
	})
}

func (h *host) Post(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.posted = append(h.posted, f)
}

// deliver runs what has been posted, and reports whether there was anything.
func (h *host) deliver() bool {
	h.mu.Lock()
	posted := h.posted
	h.posted = nil
	h.mu.Unlock()
	for _, f := range posted {
		f()
	}
	return len(posted) > 0
}

func (h *host) URL(string) work.File { return file{bytes.NewReader([]byte(h.made.File))} }
func (*host) Recall() string         { return "" }
func (*host) SetTitle(string)        {}

type file struct{ *bytes.Reader }

func (f file) Open() (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(f, 0, f.Size())), nil
}
