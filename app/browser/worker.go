//go:build js

package browser

import (
	"encoding/json"
	"syscall/js"

	"github.com/kvreel/kvreel/app/work"
)

// InWorker reports whether this is the worker and not the page.
func InWorker() bool { return global.Get("document").IsUndefined() }

// Serve answers the page's calls for ever.
func Serve(service *work.Service) {
	// The paced replies that the page has yet to handle, in the order in which it will. One call may have several, as
	// that of a what-if has for its replicas. The worker has one thread.
	var unhandled []chan struct{}
	receive := js.FuncOf(func(_ js.Value, args []js.Value) any {
		message := args[0].Get("data")
		id := message.Get("id").Int()
		if message.Get("handled").Truthy() {
			close(unhandled[0])
			unhandled = unhandled[1:]
			return nil
		}
		var call work.Call
		if err := json.Unmarshal([]byte(message.Get("call").String()), &call); err != nil {
			panic(err) // the page is built from the same source
		}
		call.File = Source{message.Get("file")}
		go service.Handle(call, func(r work.Reply) {
			body, data := ToJS(r.Body), ToJS(r.Data)
			global.Call("postMessage", map[string]any{"id": id, "body": body, "data": data, "error": r.Error, "more": r.More, "paced": r.Paced, "reached": r.Reached},
				[]any{body.Get("buffer"), data.Get("buffer")})
			if r.Paced {
				handled := make(chan struct{})
				unhandled = append(unhandled, handled)
				<-handled
			}
		})
		return nil
	})
	global.Set("onmessage", receive)
	global.Get("kvreelInbox").Call("forEach", receive)
	select {}
}

// Worker is the page's end of the worker.
type Worker struct {
	// Stopped, if set, is called when the worker has died or could not be started. The next call starts another, which
	// has no recording open.
	Stopped func()

	worker  js.Value // undefined once it has stopped
	last    int
	waiting map[int]func(work.Reply)
	post    func(func())
}

// NewWorker takes over the worker that the loader started. Replies are handled inside post.
// Calls wait in the worker until its program has arrived.
func NewWorker(post func(func())) *Worker {
	w := &Worker{waiting: map[int]func(work.Reply){}, post: post}
	w.use(global.Get("kvreel").Get("worker"))
	return w
}

func (w *Worker) use(worker js.Value) {
	w.worker = worker
	Listen(worker, "message", func(e js.Value) {
		w.post(func() {
			if worker.Equal(w.worker) { // one that has stopped may have said so more than once
				w.receive(e.Get("data"))
			}
		})
	})
}

func (w *Worker) receive(message js.Value) {
	if message.Get("stopped").Truthy() {
		w.stop(message.Get("reason"))
		return
	}
	id := message.Get("id").Int()
	reply := work.Reply{
		Body: FromJS(message.Get("body")), Data: FromJS(message.Get("data")), Error: message.Get("error").String(), More: message.Get("more").Bool(),
		Reached: message.Get("reached").Float(),
	}
	if message.Get("paced").Truthy() {
		defer w.worker.Call("postMessage", map[string]any{"id": id, "handled": true})
	}
	handle := w.waiting[id]
	if !reply.More {
		delete(w.waiting, id)
	}
	if handle != nil {
		handle(reply)
	}
}

// stop fails every call that waits. The loader gives a reason if the worker's program never ran.
func (w *Worker) stop(reason js.Value) {
	problem := "the analysis stopped; if the recording is too large for this browser's memory, cut it with `kvreel convert --from --to`"
	if reason.Truthy() {
		problem = "the analysis could not start: " + reason.String()
	}
	w.worker.Call("terminate")
	waiting := w.waiting
	w.worker, w.waiting = js.Undefined(), map[int]func(work.Reply){}
	if w.Stopped != nil {
		w.Stopped()
	}
	for _, handle := range waiting {
		handle(work.Reply{Error: problem})
	}
}

// Send makes a call. file may be the zero Source.
func (w *Worker) Send(call work.Call, file Source, handle func(work.Reply)) {
	text, err := json.Marshal(call)
	if err != nil {
		handle(work.Reply{Error: err.Error()})
		return
	}
	if w.worker.IsUndefined() {
		w.use(global.Get("kvreel").Call("newWorker"))
	}
	w.last++
	w.waiting[w.last] = handle
	w.worker.Call("postMessage", map[string]any{"id": w.last, "call": string(text), "file": file.Value})
}
