// Package shell makes the HTML page around the viewer. The command line and the viewer's own export share it.
package shell

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

//go:embed page.html
var page string

// Names of the files beside a site's page.
const (
	ScriptFile  = "loader.js"
	StyleFile   = "app.css"
	WasmFile    = "app.wasm.gz"
	WorkerFile  = "worker.wasm.gz"
	NoticesFile = "notices.txt"
	DefaultFile = "events.jsonl" // opened when nothing else is named
)

// Config tells the page what to open.
type Config struct {
	Recordings []Recording `json:"recordings,omitempty"`
	Gallery    []Exhibit   `json:"gallery,omitempty"`
	// Saves, if set, is listed while nothing is open.
	Saves *Saves `json:"saves,omitempty"`
	// TourRun is the run id of a DefaultFile that stands for the tour. Any other opens as a plain recording.
	TourRun string `json:"tour_run,omitempty"`
	View    string `json:"view,omitempty"` // parameters that apply when the URL has none
	// Cues, if positive, counts the cues of a talk, which opens paused on the first unless the view says otherwise.
	Cues    int    `json:"cues,omitempty"`
	Version string `json:"version,omitempty"` // of the assets, so that a cache cannot mix two builds
	// HasWorker says that a site has a WorkerFile. Without one, WasmFile must have the worker's code too.
	HasWorker bool `json:"-"`
	// FirstPicture is markup that shows the tour's opening until the viewer plays it, and ReadyMade is the worker's answers
	// about that. app.AddFirstPicture makes both.
	FirstPicture string          `json:"-"`
	ReadyMade    json.RawMessage `json:"ready_made,omitempty"`
}

// Recording is a file to open on arrival.
type Recording struct {
	Name string `json:"name"`
	URL  string `json:"url,omitempty"` // "" in a single file, whose element recording-N holds it
	Live bool   `json:"live,omitempty"`
	// Folder is the name of the folder that it is in. A site leaves it out, since others will read that.
	Folder string `json:"folder,omitempty"`
}

// Exhibit is a recording in the gallery.
type Exhibit struct {
	Name   string `json:"name"`
	Title  string `json:"title"`
	About  string `json:"about"`
	Source string `json:"source"`
	URL    string `json:"url"`
	Tour   bool   `json:"tour,omitempty"`
	Stage  bool   `json:"stage,omitempty"` // it opens on the stage, at its first cue
	// Replicas, if positive, counts the files of a scene that is a run. It has no URL: the viewer simulates it.
	Replicas int `json:"replicas,omitempty"`
	// Control is nil unless the viewer can simulate it again under other settings.
	Control *Control `json:"control,omitempty"`
}

// Control is the one thing that a visitor can change in a scene.
type Control struct {
	Label   string   `json:"label"`
	Choices []string `json:"choices"`
	Usual   string   `json:"usual"` // the choice that the exhibit's file was made with
}

// Assets are the viewer's parts.
type Assets struct {
	Script, Style, Notices string
	Wasm                   []byte // the page's program, gzipped
	Worker                 []byte // the worker's program, gzipped; empty if Wasm has its code too
}

const commonPolicy = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data: blob:; worker-src blob:; "

// WritePage writes the index.html of a site. It may fetch from any host, because ?session= may name any.
// It may frame itself, to preview an embed.
func WritePage(w io.Writer, config Config) error {
	return write(w, config, commonPolicy+"script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; connect-src 'self' https: http:; frame-src 'self'",
		fmt.Sprintf(`<link rel="stylesheet" href="%s?v=%s">`, StyleFile, config.Version),
		func() error {
			worker := ""
			if config.HasWorker {
				worker = fmt.Sprintf(` data-worker="%s?v=%s"`, WorkerFile, config.Version)
			}
			_, err := fmt.Fprintf(w, `<script src="%s?v=%s" data-wasm="%s?v=%[2]s"%[4]s></script>`, ScriptFile, config.Version, WasmFile, worker)
			return err
		})
}

// WriteSingleFile writes a page that holds the viewer and one file for each of config.Recordings. It can fetch nothing.
func WriteSingleFile(w io.Writer, config Config, assets Assets, recordings []io.Reader) error {
	policy := fmt.Sprintf("%sscript-src %s 'wasm-unsafe-eval'; style-src %s", commonPolicy, digest(assets.Script), digest(assets.Style))
	return write(w, config, policy, `<style id="site-style">`+assets.Style+"</style>", func() error {
		err := writeData(w, WasmFile, bytes.NewReader(assets.Wasm))
		if err == nil && len(assets.Worker) > 0 {
			err = writeData(w, WorkerFile, bytes.NewReader(assets.Worker))
		}
		if err == nil {
			err = writeData(w, NoticesFile, strings.NewReader(assets.Notices))
		}
		for i := 0; err == nil && i < len(recordings); i++ {
			err = writeData(w, fmt.Sprintf("recording-%d", i), recordings[i])
		}
		if err == nil {
			_, err = io.WriteString(w, "<script>"+assets.Script+"</script>")
		}
		return err
	})
}

func write(w io.Writer, config Config, policy, style string, scripts func() error) error {
	text, err := json.Marshal(config) // escapes <, so no name can end the element
	if err != nil {
		return err
	}
	picture := ""
	if config.FirstPicture != "" {
		picture = `<template id="first-picture-template">` + config.FirstPicture + "</template>"
	}
	before, after, _ := strings.Cut(page, "{{script}}")
	if _, err := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{picture}}", picture, "{{config}}", string(text)).WriteString(w, before); err != nil {
		return err
	}
	if err := scripts(); err != nil {
		return err
	}
	_, err = io.WriteString(w, after)
	return err
}

func writeData(w io.Writer, id string, data io.Reader) error {
	if _, err := fmt.Fprintf(w, `<script type="application/octet-stream" id="%s">`, id); err != nil {
		return err
	}
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	if _, err := io.Copy(encoder, data); err != nil {
		return err
	}
	if err := encoder.Close(); err != nil {
		return err
	}
	_, err := io.WriteString(w, "</script>\n")
	return err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Script wraps the loader's source so that it runs at once, and so that it can hand its own text to a worker.
func Script(source string) string { return "(function kvreelLoader() {\n" + source + "})();\n" }
