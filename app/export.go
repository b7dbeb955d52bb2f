//go:build js

package app

import (
	"fmt"
	"io"
	"slices"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/shell"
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
	r, config, savesCues, talk := m.Current(), m.SavedPage(), m.SavesCues(), m.Current().Talk
	m.Dialog, m.Notice = "", "Making a copy of "+r.Name+"…"
	var file browser.BlobWriter
	library.Call(m.Library, work.Export, m.ExportArgs(), []*library.Recording{r}, func(reply library.Reply[store.Contents]) {
		_, _ = file.Write(reply.Data) // a BlobWriter cannot fail
		if !reply.Done {
			return
		}
		go func() { // since a page's parts may have to be fetched
			name, err := r.Stem()+"-copy.jsonl.zst", reply.Err
			if err == nil && asPage {
				name, err = h.saveSingleFile(r.Stem(), file.Blob("application/zstd"), config)
			} else if err == nil {
				browser.Save(name, file.Blob("application/zstd"))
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
var pageAssets = [...]string{shell.WasmFile, shell.StyleFile, shell.NoticesFile}

// keepAssets fetches them now if a recording is live, because its server stops with it, and a page is usually saved
// after that.
func (h *host) keepAssets() {
	if !slices.ContainsFunc(h.page.model.Config.Recordings, func(r shell.Recording) bool { return r.Live }) {
		return
	}
	h.assets = map[string]js.Value{}
	go func() {
		for _, name := range pageAssets {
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

func (h *host) saveSingleFile(stem string, recording js.Value, config shell.Config) (string, error) {
	var parts [3][]byte
	for i, name := range pageAssets {
		var err error
		parts[i], err = h.asset(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	assets := shell.Assets{Wasm: parts[0], Style: string(parts[1]), Notices: string(parts[2]), Script: window.Get("kvreel").Get("script").String()}
	r, err := browser.Source{Value: recording}.Open()
	if err != nil {
		return "", err
	}
	var file browser.BlobWriter
	if err := shell.WriteSingleFile(&file, config, assets, []io.Reader{r}); err != nil {
		return "", err
	}
	browser.Save(stem+".html", file.Blob("text/html"))
	return stem + ".html", nil
}
