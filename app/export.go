//go:build js

package app

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"syscall/js"
	"time"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/store"
)

// This file saves text and recordings.

func (*host) SaveText(name, mediaType, text string) {
	browser.Save(name, window.Get("Blob").New([]any{text}, map[string]any{"type": mediaType}))
}

func (*host) SaveNotices() {
	browser.Save(shell.NoticesFile, window.Get("kvreel").Call("embedded", shell.NoticesFile))
}

func (h *host) SaveRecording(asPage bool) {
	m := h.page.model
	r, stem, config, savesCues, talk := m.Current(), m.SavedStem(), m.SavedPage(), m.SavesCues(), m.Current().Talk
	m.Dialog, m.Notice = "", "Making a copy of "+r.Name+"…"
	if n := len(r.Whole()); n > 1 {
		m.Notice = "Making copies of the run's " + words.Plural(n, "file") + "…"
	}
	var copies []js.Value
	file := new(browser.BlobWriter)
	library.Call(m.Library, work.Export, m.ExportArgs(), r.Whole(), func(reply library.Reply[store.Contents]) {
		_, _ = file.Write(reply.Data) // a BlobWriter cannot fail
		if reply.Result != nil {
			copies, file = append(copies, file.Blob("application/zstd")), new(browser.BlobWriter)
		}
		if !reply.Done {
			return
		}
		go func() { // since a page's parts may have to be fetched
			name, err := stem+"-copy.jsonl.zst", reply.Err
			switch {
			case err != nil:
			case asPage:
				name, err = h.saveSingleFile(stem, copies, config)
			case len(copies) > 1:
				name, err = saveArchive(stem+"-copy", copies, config.Recordings)
			default:
				browser.Save(name, copies[0])
			}
			h.Post(func() {
				if err != nil {
					m.Notice, m.Problem = "", "Nothing was saved: "+err.Error()
					return
				}
				m.Notice = "Saved " + name + ". It contains " + reply.Result.String() + "."
				if savesCues {
					r.MarkSaved(talk)
				}
			})
		}()
	})
}

// pageAssets names the viewer's files that a single file holds.
func pageAssets() []string {
	names := []string{shell.WasmFile, shell.StyleFile, shell.NoticesFile}
	if window.Get("kvreel").Get("hasWorker").Bool() {
		names = append(names, shell.WorkerFile)
	}
	return names
}

// keepAssets fetches them now if a recording is live, because its server stops with it, and a page is usually saved
// after that.
func (h *host) keepAssets() {
	if !slices.ContainsFunc(h.page.model.Config.Recordings, func(r shell.Recording) bool { return r.Live }) {
		return
	}
	h.assets = map[string]js.Value{}
	go func() {
		for _, name := range pageAssets() {
			if data, err := h.asset(name); err == nil { // otherwise saving tries again, and reports it
				h.assets[name] = window.Get("Blob").New([]any{browser.ToJS(data)})
			}
		}
	}()
}

// asset reads one of the viewer's own files.
func (h *host) asset(name string) ([]byte, error) {
	if name == shell.StyleFile && h.IsSingleFile() {
		return []byte(element("site-style").Get("textContent").String()), nil
	}
	source := browser.Source{Value: window.Get("kvreel").Call("embedded", name)}
	if kept, found := h.assets[name]; found {
		source.Value = kept
	}
	if !source.Truthy() {
		address, err := browser.Resolve(name)
		if err != nil {
			return nil, err
		}
		source.Value = js.ValueOf(address)
	}
	r, err := source.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (h *host) saveSingleFile(stem string, copies []js.Value, config shell.Config) (string, error) {
	parts := map[string][]byte{}
	for _, name := range pageAssets() {
		var err error
		parts[name], err = h.asset(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	assets := shell.Assets{
		Wasm: parts[shell.WasmFile], Worker: parts[shell.WorkerFile],
		Style: string(parts[shell.StyleFile]), Notices: string(parts[shell.NoticesFile]), Script: window.Get("kvreel").Get("script").String(),
	}
	recordings, err := openAll(copies)
	if err != nil {
		return "", err
	}
	var file browser.BlobWriter
	if err := shell.WriteSingleFile(&file, config, assets, recordings); err != nil {
		return "", err
	}
	browser.Save(stem+".html", file.Blob("text/html"))
	return stem + ".html", nil
}

// saveArchive saves a run's files as one folder in a zip file, since a browser lets a page save only one file unasked.
func saveArchive(folder string, copies []js.Value, names []shell.Recording) (string, error) {
	recordings, err := openAll(copies)
	if err != nil {
		return "", err
	}
	var file browser.BlobWriter
	archive := zip.NewWriter(&file)
	for i, r := range recordings {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: folder + "/" + names[i].Name, Modified: time.Now()})
		if err == nil {
			_, err = io.Copy(w, r)
		}
		if err != nil {
			return "", err
		}
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	browser.Save(folder+".zip", file.Blob("application/zip"))
	return folder + ".zip", nil
}

func openAll(blobs []js.Value) (readers []io.Reader, err error) {
	for _, blob := range blobs {
		r, err := browser.Source{Value: blob}.Open()
		if err != nil {
			return nil, err
		}
		readers = append(readers, r)
	}
	return readers, nil
}
