// Package web puts the viewer before a browser: as a static site, as one HTML file, or from a local server.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/outfile"
)

var (
	//go:embed built
	built embed.FS
	//go:embed assets/loader.js
	loader string
	//go:embed assets/first_picture.js
	firstPictureScript string
	//go:embed assets/*.css
	styles embed.FS
)

// Files of a compiled viewer, beside shell.WasmFile, shell.WorkerFile and shell.NoticesFile.
const (
	runtimeFile = "wasm_exec.js"
	digestFile  = "source.sha256" // of the source that it was compiled from; written last
)

// LoadViewer is LoadSplitViewer with the worker's program inside Wasm. A site then needs no shell.WorkerFile, but has
// twice as much to download before it moves.
func LoadViewer(source fs.FS, log io.Writer) (shell.Assets, error) {
	viewer, err := LoadSplitViewer(source, log)
	if err != nil || len(viewer.Worker) == 0 {
		return viewer, err
	}
	viewer.Wasm, err = joinPrograms(viewer.Wasm, viewer.Worker)
	viewer.Worker = nil
	return viewer, err
}

// LoadSplitViewer returns the viewer for the given source: the one that `make build` embedded if that is current, or else
// one that it compiles once and keeps in the user's cache. It tells log when it has to compile.
func LoadSplitViewer(source fs.FS, log io.Writer) (shell.Assets, error) {
	digest, err := sourceDigest(source)
	if err != nil {
		return shell.Assets{}, err
	}
	embedded, err := fs.Sub(built, "built")
	if err == nil && isCurrent(embedded, digest) {
		return readViewer(embedded)
	}
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "kvreel", "viewer", digest[:16])
	if err != nil || os.MkdirAll(dir, 0o777) != nil { // no home, or one that is read-only
		if dir, err = os.MkdirTemp("", "kvreel-viewer"); err != nil {
			return shell.Assets{}, err
		}
		defer os.RemoveAll(dir)
	}
	if err := BuildViewer(source, dir, log); err != nil {
		return shell.Assets{}, err
	}
	return readViewer(os.DirFS(dir))
}

// BuildViewer compiles the viewer into dir, unless the one there is current.
func BuildViewer(source fs.FS, dir string, log io.Writer) error {
	digest, err := sourceDigest(source)
	if err != nil || isCurrent(os.DirFS(dir), digest) {
		return err
	}
	fmt.Fprintln(log, "Compiling the viewer to WebAssembly. The first time takes about a minute.")
	files, err := compile(source)
	if err != nil {
		return err
	}
	for name, data := range files {
		if err := outfile.WriteFile(filepath.Join(dir, name), data, outfile.Options{Compressed: true}); err != nil {
			return err
		}
	}
	return outfile.WriteFile(filepath.Join(dir, digestFile), []byte(digest), outfile.Options{})
}

func isCurrent(viewer fs.FS, digest string) bool {
	found, err := fs.ReadFile(viewer, digestFile)
	return err == nil && string(found) == digest
}

// eachSourceFile visits the files that the build can depend on, in order.
func eachSourceFile(source fs.FS, visit func(name string, data []byte) error) error {
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && path.Base(name) == "testdata" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}

func sourceDigest(source fs.FS) (string, error) {
	sum := sha256.New()
	err := eachSourceFile(source, func(name string, data []byte) error {
		_, err := fmt.Fprintf(sum, "%s %d\n%s", name, len(data), data)
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}

func readViewer(viewer fs.FS) (shell.Assets, error) {
	var parts [4][]byte
	for i, name := range []string{shell.WasmFile, runtimeFile, shell.NoticesFile, shell.WorkerFile} {
		var err error
		if parts[i], err = fs.ReadFile(viewer, name); err != nil {
			return shell.Assets{}, fmt.Errorf("the compiled viewer is incomplete: %w", err)
		}
	}
	var style strings.Builder
	err := eachSourceFile(styles, func(_ string, data []byte) error {
		_, err := style.Write(data)
		return err
	})
	// A browser reads CRLF as LF, which would break the digests in a single file's policy.
	unix := strings.NewReplacer("\r\n", "\n").Replace
	return shell.Assets{
		Wasm: parts[0], Worker: parts[3],
		Script: shell.Script(unix(string(parts[1]) + loader + firstPictureScript)), Style: unix(style.String()), Notices: string(parts[2]),
	}, err
}
