package viewertest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing/synctest"

	"github.com/kvreel/kvreel/app/work"
)

// Window is the browser around a Page. Its methods, but for StopWorker, implement model.Host.
type Window struct {
	Site    Site
	Entries []Entry // its history
	At      int     // the current entry
	Left    bool    // Back has gone past the first entry
	Stored  string  // the preferences
	Title   string
	Saved   map[string]string // text files, by name

	Camera

	NoPopups, HasPresenter bool // the browser blocks a second window; that of the presenter is open

	Refuse bool     // the user answers no to every question
	Asked  []string // those questions
	// Fail, if set, may return an error message that the worker gives in place of its answer.
	Fail func(work.Call) string
	// WorkerArrived, if set, holds back calls until it is closed. Those that it held then start in any order.
	WorkerArrived chan struct{}

	page     *Page
	service  *work.Service
	calls    map[int]func(work.Reply) // that have not had their last reply
	lastCall int
}

// Entry is a place in the browser's history.
type Entry struct{ Fragment, State string }

// Address returns the current entry's fragment.
func (w *Window) Address() string { return w.Entries[w.At].Fragment }

// Post implements model.Host.
func (w *Window) Post(f func()) {
	w.page.mu.Lock()
	defer w.page.mu.Unlock()
	w.page.posted = append(w.page.posted, f)
}

// Send implements model.Host.
func (w *Window) Send(call work.Call, handle func(work.Reply)) {
	w.lastCall++
	id, service := w.lastCall, w.service
	w.calls[id] = handle
	send := func(reply work.Reply) {
		reply.Data = slices.Clone(reply.Data) // as a message copies it
		w.Post(func() {
			handle := w.calls[id]
			if !reply.More {
				delete(w.calls, id)
			}
			if handle != nil {
				handle(reply)
			}
		})
	}
	if w.Fail != nil {
		if problem := w.Fail(call); problem != "" {
			send(work.Reply{Error: problem})
			return
		}
	}
	go func() {
		if w.WorkerArrived != nil {
			<-w.WorkerArrived
		}
		service.Handle(call, send)
	}()
	synctest.Wait() // a worker starts on one message before it reads the next
}

// StopWorker has the worker die, and another take its place.
func (w *Window) StopWorker() {
	calls := w.calls
	w.service, w.calls = new(work.Service), map[int]func(work.Reply){}
	w.page.Library.WorkerStopped()
	for _, id := range slices.Sorted(maps.Keys(calls)) {
		calls[id](work.Reply{Error: "the analysis stopped"})
	}
	w.page.acted()
}

// URL implements model.Host.
func (w *Window) URL(reference string) work.File {
	withoutQuery, _, _ := strings.Cut(reference, "?")
	for _, address := range []string{reference, withoutQuery} {
		if file := w.Site.Files[address]; file != nil {
			return file
		}
	}
	return missing{}
}

// Embedded implements model.Host.
func (*Window) Embedded(int) work.File { return missing{} }

// Push implements model.Host.
func (w *Window) Push(fragment, state string) {
	w.At++
	w.Entries = append(w.Entries[:w.At], Entry{fragment, state})
}

// Replace implements model.Host.
func (w *Window) Replace(fragment, state string) { w.Entries[w.At] = Entry{fragment, state} }

// Go implements model.Host.
func (w *Window) Go(entries int) {
	w.Post(func() {
		switch to := w.At + entries; {
		case to < 0:
			w.Left = true
		case to < len(w.Entries):
			w.At = to
			w.page.Navigate(w.Entries[to].Fragment, w.Entries[to].State)
		}
	})
}

// Confirm implements model.Host.
func (w *Window) Confirm(question string) bool {
	w.Asked = append(w.Asked, question)
	return !w.Refuse
}

// SetTitle implements model.Host.
func (w *Window) SetTitle(title string) { w.Title = title }

// Recall implements model.Host.
func (w *Window) Recall() string { return w.Stored }

// Remember implements model.Host.
func (w *Window) Remember(preferences string) { w.Stored = preferences }

// PageAddress implements model.Host.
func (w *Window) PageAddress() string { return cmp.Or(w.Site.Address, "https://example.org/kvreel/") }

// SaveText implements model.Host.
func (w *Window) SaveText(name, _, text string) { w.Saved[name] = text }

// IsSingleFile implements model.Host.
func (*Window) IsSingleFile() bool { return false }

// OpenPresenter implements model.Host.
func (w *Window) OpenPresenter() bool {
	w.HasPresenter = !w.NoPopups
	return w.HasPresenter
}

// The rest needs a real browser, and does nothing here.

// PickFiles implements model.Host.
func (*Window) PickFiles(bool) {}

// ToggleFullscreen implements model.Host.
func (*Window) ToggleFullscreen() {}

// EnterFullscreen implements model.Host.
func (*Window) EnterFullscreen() {}

// CopyField implements model.Host.
func (*Window) CopyField(string) {}

// SaveNotices implements model.Host.
func (*Window) SaveNotices() {}
