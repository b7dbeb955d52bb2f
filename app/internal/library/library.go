// Package library opens recordings, and asks the worker about them. It has no browser code.
//
// Nothing here is safe for concurrent use: what other goroutines find out comes back through Library.Post.
package library

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/app/work"
)

// Worker carries calls to a work.Service. It runs each handler on the library's goroutine.
type Worker interface {
	Send(call work.Call, handle func(work.Reply))
}

// Library holds every recording that the worker has open.
type Library struct {
	Worker Worker
	// Post runs a function on the library's goroutine. Any goroutine may call it.
	Post func(func())
	// Changed is told of each advance in reading or preparing a recording. If reading fails, it gets the error once.
	Changed func(r *Recording, err error)

	open   []*Recording
	lastID int
}

// File returns a recording that has yet to be started.
func (l *Library) File(ref, name string, source work.File) *Recording {
	l.lastID++
	return &Recording{Ref: ref, Name: name, id: l.lastID, lineage: l.lastID, fileName: name, source: source, script: new(script)}
}

// Scene returns a recording that simulates a built-in scene, or one replica of it, and has yet to be started.
func (l *Library) Scene(ref, name string, scene work.SceneArgs) *Recording {
	r := l.File(ref, name, nil)
	r.scene = scene
	return r
}

// Playground returns a recording that simulates the playground's prompts, and has yet to be started.
func (l *Library) Playground(ref string, prompts story.Script) *Recording {
	r := l.File(ref, "playground", nil)
	r.playground = &prompts
	return r
}

// Again returns a recording that reads or simulates r anew, and continues it.
func (l *Library) Again(r *Recording) *Recording {
	again := l.File(r.Ref, r.fileName, r.source)
	again.Live, again.Base, again.Changes, again.Rank, again.scene = r.Live, r.Base, r.Changes, r.Rank, r.scene
	again.Folder, again.playground = r.Folder, r.playground
	again.Continue(r)
	return again
}

// KeepOnly closes all recordings but these, those that they simulate or stand for, and the whole runs that those make up.
func (l *Library) KeepOnly(kept []*Recording) {
	needed := map[*Recording]bool{}
	for _, k := range kept {
		for _, r := range []*Recording{k, cmp.Or(k.Base, k)} {
			needed[r] = true
			for _, part := range r.Parts {
				needed[part] = true
			}
		}
	}
	l.open = slices.DeleteFunc(l.open, func(r *Recording) bool {
		if !slices.ContainsFunc(r.Files(), func(file *Recording) bool { return !needed[file] }) {
			return false
		}
		Call(l, work.Close, struct{}{}, []*Recording{r}, func(Reply[struct{}]) {})
		r.closed = true
		return true
	})
}

// WorkerStopped notes that the worker has been replaced by one that knows no recording.
func (l *Library) WorkerStopped() {
	for _, r := range l.open {
		r.lost = true
	}
}

var errLost = errors.New("the analysis has stopped, and trying again reads the recording anew")

// NameApart numbers the recordings whose files have the same name.
func NameApart(recordings []*Recording) {
	taken := names{}
	for _, r := range recordings {
		r.Name = taken.distinct(r.fileName)
	}
}

type names map[string]bool

// distinct takes a name, with a number if it has been taken before.
func (taken names) distinct(name string) string {
	numbered := name
	for n := 2; taken[numbered]; n++ {
		numbered = name + " (" + strconv.Itoa(n) + ")"
	}
	taken[numbered] = true
	return numbered
}

// Reply is one of the worker's replies to a call. The last has Done set, and may have an error.
type Reply[R any] struct {
	Result *R     // nil if the reply has only Data
	Data   []byte // part of a file
	Done   bool
	Err    error
}

// Call asks the worker about some recordings, and hands each reply to handle.
func Call[A, R any](l *Library, m work.Method[A, R], args A, about []*Recording, handle func(Reply[R])) {
	l.call(m.Name, args, about, func(raw work.Reply, err error) {
		reply := Reply[R]{Data: raw.Data, Done: !raw.More, Err: err}
		if len(raw.Body) > 0 {
			reply.Result = new(R)
			reply.Err = cmp.Or(err, json.Unmarshal(raw.Body, reply.Result))
		}
		handle(reply)
	})
}

// call is the part of Call that needs no types, and so is in the page's program only once.
func (l *Library) call(method string, args any, about []*Recording, handle func(work.Reply, error)) {
	text, err := json.Marshal(args)
	if slices.ContainsFunc(about, (*Recording).Lost) {
		err = errLost
	}
	if err != nil {
		l.Post(func() { handle(work.Reply{}, err) })
		return
	}
	call := work.Call{Method: method, Args: text, File: about[0].source}
	for _, r := range about {
		call.Recordings = append(call.Recordings, r.id)
	}
	l.Worker.Send(call, func(reply work.Reply) {
		var err error
		if reply.Error != "" {
			err = errors.New(reply.Error)
		}
		handle(reply, err)
	})
}
