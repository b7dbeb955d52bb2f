//go:build js

package app

import (
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/model"
)

// openDropped opens the files of a DataTransfer, or if it is one folder the recordings in that.
func (h *host) openDropped(dropped js.Value) {
	if items := dropped.Get("items"); items.Length() == 1 {
		if folder := items.Index(0).Call("webkitGetAsEntry"); folder.Truthy() && folder.Get("isDirectory").Bool() {
			go h.openFolder(folder)
			return
		}
	}
	h.openFiles(dropped.Get("files"), false)
}

// openFolder waits for the browser, so it needs a goroutine of its own. It leaves out the folders within.
func (h *host) openFolder(folder js.Value) {
	var files []model.DiskFile
	reader := folder.Call("createReader")
	for batch := calledBack(reader, "readEntries"); batch.Truthy() && batch.Length() > 0; batch = calledBack(reader, "readEntries") {
		for i := range batch.Length() {
			if entry := batch.Index(i); entry.Get("isFile").Bool() {
				// A file that cannot be had stays in the list, so that opening it fails and the run is not shown without it.
				file := model.DiskFile{Name: entry.Get("name").String()}
				if contents := calledBack(entry, "file"); contents.Truthy() {
					file.File = browser.Source{Value: contents}
				}
				files = append(files, file)
			}
		}
	}
	h.page.post(func() {
		h.page.model.OpenFolder(folder.Get("name").String(), files)
		h.page.clock.changed()
	})
}

// calledBack calls a method that takes a callback for success and one for failure. It returns undefined after a failure.
func calledBack(object js.Value, method string) js.Value {
	result := make(chan js.Value, 1)
	succeed := js.FuncOf(func(_ js.Value, args []js.Value) any { result <- args[0]; return nil })
	fail := js.FuncOf(func(js.Value, []js.Value) any { result <- js.Undefined(); return nil })
	defer succeed.Release()
	defer fail.Release()
	object.Call(method, succeed, fail)
	return <-result
}
