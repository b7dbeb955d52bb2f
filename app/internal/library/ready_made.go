package library

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/kvreel/kvreel/app/work"
)

// ReadyMade is what a worker answered about one small shell.DefaultFile when the page was made. With it, that file plays
// before the worker's program has arrived.
type ReadyMade struct {
	File    string                  `json:"file"`    // its contents
	Replies map[string][]work.Reply `json:"replies"` // by question
}

func question(call work.Call) string { return call.Method + " " + string(call.Args) }

// Note adds the next reply to a call.
func (made *ReadyMade) Note(call work.Call, reply work.Reply) {
	if made.Replies == nil {
		made.Replies = map[string][]work.Reply{}
	}
	made.Replies[question(call)] = append(made.Replies[question(call)], reply)
}

// isOf reports whether a file has exactly the contents that the replies are about. A site's owner may have replaced it.
func (made *ReadyMade) isOf(file work.File) bool {
	r, err := file.Open()
	if err != nil {
		return false
	}
	defer r.Close()
	contents, err := io.ReadAll(io.LimitReader(r, int64(len(made.File))+1))
	return err == nil && bytes.Equal(contents, []byte(made.File))
}

// UseReadyMade has the library answer from a ReadyMade, given as JSON, where it can. One that is damaged is not used.
func (l *Library) UseReadyMade(text []byte) {
	w := &headStart{Worker: l.Worker, post: l.Post}
	if json.Unmarshal(text, &w.made) == nil {
		l.Worker = w
	}
}

// headStart stands before the worker when the page first opens the default file. It gives the replies that it has, and
// holds back other calls about that recording until the worker has read it too.
type headStart struct {
	Worker
	made ReadyMade
	post func(func())

	id      int  // of the recording, once it is being opened
	matches bool // its file is the one that the replies are about
	holding bool
	held    []heldCall
}

type heldCall struct {
	call   work.Call
	handle func(work.Reply)
}

// Send implements Worker.
func (w *headStart) Send(call work.Call, handle func(work.Reply)) {
	replies := w.made.Replies[question(call)]
	switch {
	case w.id == 0 && call.Method == work.Open.Name && replies != nil:
		w.open(call, handle)
	case w.matches && replies != nil && slices.Equal(call.Recordings, []int{w.id}):
		w.replay(replies, handle)
	case w.holding && slices.Contains(call.Recordings, w.id):
		w.held = append(w.held, heldCall{call, handle})
	default:
		w.Worker.Send(call, handle)
	}
}

// open compares the file while the worker reads it. A file that comes slowly holds up the comparison, so if the worker
// replies first, its own replies are used.
func (w *headStart) open(call work.Call, handle func(work.Reply)) {
	w.id, w.holding = call.Recordings[0], true
	decided := false
	decide := func(matches bool) {
		if decided {
			return
		}
		decided, w.matches = true, matches
		if matches {
			w.replay(w.made.Replies[question(call)], handle)
		} else {
			w.release("")
		}
	}
	go func() {
		matches := w.made.isOf(call.File)
		w.post(func() { decide(matches) })
	}()
	w.Worker.Send(call, func(reply work.Reply) {
		decide(false)
		if !w.matches {
			handle(reply)
		} else if !reply.More {
			w.release(reply.Error)
		}
	})
}

func (w *headStart) replay(replies []work.Reply, handle func(work.Reply)) {
	w.post(func() {
		for _, reply := range replies {
			handle(reply)
		}
	})
}

// release sends the calls that were held back, or fails them with what kept the worker from reading the file.
func (w *headStart) release(problem string) {
	held := w.held
	w.held, w.holding = nil, false
	for _, h := range held {
		if problem == "" {
			w.Worker.Send(h.call, h.handle)
		} else {
			h.handle(work.Reply{Error: problem})
		}
	}
}
