package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

const pageFile = "index.html"

// Export writes the viewer and some recordings as static files.
type Export struct {
	Viewer shell.Assets
	Paths  []string // of the recordings; with none, it is the public site
	View   string   // URL parameters that apply when the address has none
	// Watch is given each recording as it starts to be read. It returns a function to be told how that ended.
	Watch func(path string, r *store.Reader) func(store.Contents, error)
}

func viewerFiles(viewer shell.Assets) (files, shell.Config) {
	sum := sha256.Sum256(slices.Concat([]byte(viewer.Script+viewer.Style), viewer.Wasm, viewer.Worker))
	config := shell.Config{Version: fmt.Sprintf("%x", sum[:5]), HasWorker: len(viewer.Worker) > 0}
	site := files{
		shell.ScriptFile: fixed(viewer.Script), shell.StyleFile: fixed(viewer.Style),
		shell.WasmFile: fixed(viewer.Wasm), shell.NoticesFile: fixed(viewer.Notices),
	}
	if config.HasWorker {
		site[shell.WorkerFile] = fixed(viewer.Worker)
	}
	return site, config
}

// withFirstPicture returns the config of a site whose page opens on the tour unless its address names something else.
// Any other config is returned as it is.
func withFirstPicture(config shell.Config, site files, style string) (shell.Config, error) {
	build := site[shell.DefaultFile]
	if build == nil || config.View != "" {
		return config, nil
	}
	opening, err := build()
	if err == nil {
		err = app.AddFirstPicture(&config, opening, style)
	}
	return config, err
}

func renderPage(config shell.Config) ([]byte, error) {
	var page bytes.Buffer
	err := shell.WritePage(&page, config)
	return page.Bytes(), err
}

func recordingName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return filepath.Base(path)
}

func folderName(path string) string {
	path, _ = filepath.Abs(path) // without a working directory, the name is "."
	return filepath.Base(filepath.Dir(path))
}

// dataFile names a site's copy of its nth recording. Its folder is one that users are unlikely to keep their own in.
func dataFile(n int) string { return fmt.Sprintf("kvreel-data/%d.jsonl.zst", n+1) }

// WriteSite writes a site into dir, which it creates. keptDefault says that dir already had a recording of the user's
// as its events.jsonl, which the public site will open in place of the tour.
func (x *Export) WriteSite(dir string) (keptDefault bool, err error) {
	site, config := viewerFiles(x.Viewer)
	site[".nojekyll"], config.View = fixed(""), x.View
	if len(x.Paths) == 0 {
		addGallery(site, &config, true)
		if keptDefault = isUsersOwn(filepath.Join(dir, shell.DefaultFile)); keptDefault {
			delete(site, shell.DefaultFile)
		}
	}
	// Nothing is replaced until all has been written, so a bad recording leaves the old site whole.
	var written []*outfile.File
	defer func() {
		for _, f := range written {
			f.Abort()
		}
	}()
	write := func(name string, fill func(io.Writer) error) error {
		// The recordings in the site's own subfolders are copies, which the next export replaces.
		isCopy := strings.HasSuffix(name, ".jsonl.zst")
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		options := outfile.Options{Inputs: x.Paths, Compressed: true}
		if isCopy {
			options.Force = new(true)
		}
		f, err := outfile.Create(name, options)
		if err != nil {
			return err
		}
		written = append(written, f)
		return fill(f)
	}
	for n, path := range x.Paths {
		if err := write(dataFile(n), func(w io.Writer) error { _, _, err := x.pack(w, path); return err }); err != nil {
			return false, err
		}
		config.Recordings = append(config.Recordings, shell.Recording{Name: recordingName(path), URL: dataFile(n)})
	}
	if config, err = withFirstPicture(config, site, x.Viewer.Style); err != nil {
		return false, err
	}
	site[pageFile] = func() ([]byte, error) { return renderPage(config) }
	for name, build := range site {
		content, err := build()
		if err == nil {
			err = write(name, func(w io.Writer) error { _, err := w.Write(content); return err })
		}
		if err != nil {
			return false, err
		}
	}
	for _, f := range written {
		if err := f.Commit(); err != nil {
			return false, err
		}
	}
	return keptDefault, x.removeStale(dir)
}

// isUsersOwn reports whether there is a file at path that is anything but a scene.
func isUsersOwn(path string) bool {
	r, err := store.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer r.Close()
	for _, s := range scene.List() {
		if r.Header.Source == event.Simulated && r.Header.Title == s.Title {
			return false
		}
	}
	return true
}

// removeStale removes the copies that an earlier export made and this one did not replace, lest they stay published.
func (x *Export) removeStale(dir string) error {
	for n := len(x.Paths); ; n++ {
		name := filepath.Join(dir, dataFile(n))
		stale, err := os.Stat(name)
		if err != nil {
			return nil //nolint:nilerr // there are no more
		}
		isInput := slices.ContainsFunc(x.Paths, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && os.SameFile(info, stale)
		})
		if !isInput {
			if err := os.Remove(name); err != nil {
				return err
			}
		}
	}
}

// WriteSingleFile writes one page that holds everything. With no recordings, it holds the default scene.
// One recording or run that has cues opens paused on the first, unless the view names a moment or plays.
func (x *Export) WriteSingleFile(w io.Writer) error {
	config := shell.Config{View: x.View}
	var recordings []io.Reader
	var headers []*event.Header
	for _, path := range x.Paths {
		packed := new(store.Buffer)
		h, contents, err := x.pack(packed, path)
		if err != nil {
			return err
		}
		headers, config.Cues = append(headers, h), config.Cues+contents.Cues
		// A browser reads each part as one string, and strings end at 512 MiB.
		if packed.Size() > 350<<20 {
			return fmt.Errorf("%s is too large for a single file; export a site, or cut it with `kvreel convert --from --to`", path)
		}
		recordings = append(recordings, io.NewSectionReader(packed, 0, packed.Size()))
		config.Recordings = append(config.Recordings, shell.Recording{Name: recordingName(path)})
	}
	if len(headers) > 1 && (headers[0].Replica == nil || !fleet.OneRun(headers)) { // they open side by side
		config.Cues = 0
	}
	if len(x.Paths) == 0 {
		s, err := scene.Find(scene.Default)
		if err != nil {
			return err
		}
		packed, err := runScene(s, store.Zstd)
		if err != nil {
			return err
		}
		recordings, config.Recordings = []io.Reader{bytes.NewReader(packed)}, []shell.Recording{{Name: s.Name}}
		config.View = "mode=stage&" + x.View
	}
	return shell.WriteSingleFile(w, config, x.Viewer, recordings)
}

// pack writes a seekable copy of a recording, and returns its header and what it reveals.
func (x *Export) pack(dst io.Writer, path string) (h *event.Header, contents store.Contents, err error) {
	r, err := store.Open(path)
	if err != nil {
		return nil, contents, err
	}
	defer r.Close()
	w, err := store.NewWriter(dst, r.Header, store.Options{Compression: store.Zstd, Start: r.Start})
	if err != nil {
		return nil, contents, err
	}
	contents.Note(&event.Event{Payload: r.Header})
	done := x.Watch(path, r)
	err = r.Each(func(e *event.Event) error {
		contents.Note(e)
		return w.Write(e)
	})
	err = cmp.Or(err, r.Missing) // a copy would get a new index, and look whole
	if err == nil {
		err = w.Close()
	}
	done(contents, err)
	return r.Header, contents, err
}
