//go:build js

package app

import (
	"fmt"
	"html"
	"io"
	"math"
	"strings"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/store"
)

func (p *page) doShare(action string) {
	s := p.current()
	if !s.done && !s.live && (action == "csv" || strings.HasPrefix(action, "save-")) {
		p.dialog, p.problem = "", "Nothing was saved, because "+s.name+" is still being read. Try again when that has finished."
		return
	}
	switch action {
	case "png":
		p.savePicture(s)
	case "clip":
		p.startFilm(s)
	case "save-recording":
		p.export(s, func(recording js.Value) (string, error) {
			name := stem(s) + "-copy.jsonl.zst"
			browser.Save(name, recording)
			return name, nil
		})
	case "save-html":
		v := p.view
		p.export(s, func(recording js.Value) (string, error) { return p.saveSingleFile(stem(s), recording, v) })
	case "csv":
		q := p.tableQuery()
		q.Offset, q.Limit = 0, 0
		call(p, work.CSV, q, []*session{s}, func(text *string, _ []byte, _ bool, err error) {
			if err != nil {
				p.problem = err.Error()
			} else {
				browser.Save(stem(s)+"-requests.csv", window.Get("Blob").New([]any{*text}, map[string]any{"type": "text/csv"}))
			}
			p.refresh()
		})
	case "copy-link", "copy-embed", "copy-flags":
		field := element(action)
		field.Call("select")
		document.Call("execCommand", "copy") // unlike the clipboard API, it works from file:// and plain http
	case "notices":
		browser.Save(shell.NoticesFile, window.Get("kvreel").Call("embedded", shell.NoticesFile))
	}
}

// stem returns the session's name without its extensions.
func stem(s *session) string {
	name := s.name
	for _, extension := range []string{".zst", ".gz", ".jsonl", ".json"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// export has the worker copy the recording with its present cues. save runs on a goroutine of its own.
func (p *page) export(s *session, save func(recording js.Value) (name string, err error)) {
	var file browser.BlobWriter
	p.dialog, p.notice = "", "Making a copy of "+s.name+"…"
	args := work.ExportArgs{Cues: s.cues, Redact: p.form["redact"] == "1"}
	call(p, work.Export, args, []*session{s}, func(contents *store.Contents, data []byte, done bool, err error) {
		if _, _ = file.Write(data); !done { // a BlobWriter cannot fail
			return
		}
		go func() {
			var name string
			if err == nil {
				name, err = save(file.Blob("application/zstd"))
			}
			p.post(func() {
				if p.notice = ""; err != nil {
					p.problem = "Nothing was saved: " + err.Error()
				} else {
					p.notice, s.cuesSaved = "Saved "+name+". It contains "+contents.String()+".", true
				}
				p.refresh()
			})
		}()
	})
}

func (p *page) isSingleFile() bool { return element("site-style").Truthy() }

// asset reads one of the viewer's own files.
func (p *page) asset(name string) ([]byte, error) {
	if name == shell.StyleFile && p.isSingleFile() {
		return []byte(element("site-style").Get("textContent").String()), nil
	}
	source := browser.Source{Value: window.Get("kvreel").Call("embedded", name)}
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

func (p *page) saveSingleFile(stem string, recording js.Value, v view.View) (string, error) {
	var parts [3][]byte
	for i, name := range []string{shell.WasmFile, shell.StyleFile, shell.NoticesFile} {
		var err error
		if parts[i], err = p.asset(name); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	assets := shell.Assets{Wasm: parts[0], Style: string(parts[1]), Notices: string(parts[2]), Script: window.Get("kvreel").Get("script").String()}
	if v.OnStage() {
		v.Mode = view.Stage
	}
	config := shell.Config{Recordings: []shell.Recording{{Name: stem + ".jsonl.zst"}}, View: v.Encode(view.Default(), "mode", "theme", "speed", "panels")}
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

func (p *page) renderShare(s *session) []any {
	address, _, _ := strings.Cut(window.Get("location").Get("href").String(), "#")
	embedded := p.view
	embedded.Embed, embedded.Loop, embedded.Time, embedded.Step = true, true, math.Inf(-1), view.None
	if embedded.Mode == view.Tour {
		embedded.Mode = view.Stage
	}
	frame := `<iframe src="` + html.EscapeString(address+"#"+p.fragment(embedded)+"&autoplay=1") +
		`" title="kvreel" width="960" height="540" sandbox="allow-scripts allow-same-origin" allow="fullscreen"></iframe>`
	copyable := func(action, title, text string) any {
		return div("toolbar", tag("label", "grow", title, tag("input", "", attr{"id", action}, attr{"readonly", "true"}, holds(text))), button("", does{action}, "Copy"))
	}
	start, end := p.extent()
	if p.view.HasRange() {
		start, end = p.view.From, p.view.To
	}
	redact := p.form["redact"] == "1"
	return []any{
		only(p.canLink(), copyable("copy-link", "A link to this moment", address+"#"+p.fragment(p.view))),
		only(p.canLink(), copyable("copy-embed", "An embed for a slide or a blog, with these panels", frame)),
		only(!p.canLink(), para("muted", "This recording is only in your browser, so a link cannot open it. Save it as one HTML file.")),
		only(!p.view.OnStage(), p.renderPanelChoice()),
		tag("h3", "", "Picture"),
		div("toolbar", button("", does{"png"}, "Save as PNG"), button("", does{"clip"}, "Record a clip"),
			span("muted", "of "+words.Clock(start, 1)+" to "+words.Clock(end, 1)+", about "+words.Duration((end-start)/p.view.Speed)+" at this speed; [ and ] set the range")),
		tag("h3", "", "Recording, with its cues"),
		div("toolbar", button("primary", does{"save-html"}, "Save as one HTML file"), button("", does{"save-recording"}, "Save a copy"),
			button("toggle", does{"set", "redact=" + when(!redact, "1")}, pressed(redact), "Strip text and ids")),
		para("muted", "The HTML file works from disk with no network. "+either(redact,
			"Either will contain your captions and the settings, but no prompts, outputs, request ids or model name.",
			"Either will contain every prompt, output and request id that "+s.name+" has"+when(s.header().Model != "", ", and the model's name")+".")),
	}
}
