//go:build js

package app

import (
	"strconv"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/work"
)

// host is the browser, as model.Host describes it. Its exported methods implement that.
type host struct {
	page   *page
	worker *browser.Worker
	adding bool   // the files being picked join those that are open
	known  string // the address, as it was last written or followed
	camera
	assets map[string]js.Value // Blobs of the viewer's own files, if their server may go away

	presenter *presenter // nil until its window has been opened
}

func (h *host) Post(f func()) { h.page.post(f) }

func (h *host) Send(call work.Call, handle func(work.Reply)) {
	file, _ := call.File.(browser.Source) // a what-if has none
	h.worker.Send(call, file, handle)
}

func (*host) URL(reference string) work.File {
	full, err := browser.Resolve(reference)
	if err != nil {
		full = reference // fetching it will say what is wrong
	}
	return browser.Source{Value: js.ValueOf(full)}
}

func (*host) Embedded(n int) work.File {
	return browser.Source{Value: window.Get("kvreel").Call("embedded", "recording-"+strconv.Itoa(n))}
}

func (h *host) PickFiles(add bool) {
	h.adding = add
	element("picker").Call("click")
}

// openFiles opens a FileList.
func (h *host) openFiles(list js.Value, add bool) {
	files := make([]model.DiskFile, list.Length())
	for i := range files {
		files[i] = model.DiskFile{Name: list.Index(i).Get("name").String(), File: browser.Source{Value: list.Index(i)}}
	}
	h.page.model.OpenFiles(files, add)
	h.page.clock.changed()
}

func (*host) Confirm(question string) bool { return window.Call("confirm", question).Bool() }
func (*host) SetTitle(title string)        { document.Set("title", title) }
func (*host) IsSingleFile() bool           { return element("site-style").Truthy() }

func (*host) Recall() string { return window.Get("kvreel").Get("preferences").Call("recall").String() }

func (*host) Remember(preferences string) {
	// Storage may be full, and then they last as long as the page.
	_ = browser.Try(func() { window.Get("kvreel").Get("preferences").Call("remember", preferences) })
}

func (h *host) ToggleFullscreen() {
	if document.Get("fullscreenElement").Truthy() {
		document.Call("exitFullscreen")
	} else {
		h.EnterFullscreen()
	}
}

func (*host) EnterFullscreen() {
	if document.Get("fullscreenEnabled").Truthy() && !document.Get("fullscreenElement").Truthy() {
		document.Get("documentElement").Call("requestFullscreen")
	}
}

func (*host) CopyField(id string) {
	if e := element(id); e.Get("select").Truthy() {
		e.Call("select")
	} else {
		document.Call("getSelection").Call("selectAllChildren", e)
	}
	document.Call("execCommand", "copy") // unlike the clipboard API, it works from file:// and plain http
}
