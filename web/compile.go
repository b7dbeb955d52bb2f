package web

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/web/internal/flow"
)

// The main packages of the viewer's two programs.
const (
	pagePackage   = "./wasm"
	workerPackage = "./wasm/worker"
)

// notInlined lists the packages in which inlining would only add to the download. None of them paints, seeks or folds.
var notInlined = []string{
	"./app", "./app/internal/action", "./app/internal/draft", "./app/internal/library", "./app/internal/model", "./app/internal/panel",
}

// compile builds the viewer with the Go on PATH, and returns its files by name.
func compile(source fs.FS) (map[string][]byte, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("this kvreel was built without its viewer, and needs Go on PATH to compile it once; " +
			"install Go, or use a binary from `make build` or a release")
	}
	dir, err := os.MkdirTemp("", "kvreel-source")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	err = eachSourceFile(source, func(name string, data []byte) error {
		name = filepath.Join(dir, name)
		return errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666))
	})
	if err != nil {
		return nil, err
	}
	root, err := goWasm(dir, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	var errs [4]error
	files[shell.WasmFile], errs[0] = buildProgram(dir, pagePackage)
	files[shell.WorkerFile] = nil // a source without that package has one program for both
	if _, err := fs.Stat(source, path.Clean(workerPackage)); err == nil && errs[0] == nil {
		files[shell.WorkerFile], errs[3] = buildProgram(dir, workerPackage)
	}
	files[runtimeFile], errs[1] = os.ReadFile(filepath.Join(root, "lib", "wasm", runtimeFile))
	files[shell.NoticesFile], errs[2] = notices(dir, root)
	return files, errors.Join(errs[:]...)
}

// buildProgram returns a main package's WebAssembly, gzipped.
func buildProgram(dir, pkg string) ([]byte, error) {
	program := filepath.Join(dir, path.Base(pkg)+".wasm")
	goVersion, err := goWasm(dir, "env", "GOVERSION")
	if err != nil {
		return nil, err
	}
	tuned := flow.Knows(goVersion) // with another Go, the program is only slower and larger
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program}
	if tuned {
		inlining, err := inlineHotCalls(dir)
		if err != nil {
			return nil, err
		}
		args = append(args, inlining)
	}
	for _, pattern := range notInlined {
		args = append(args, "-gcflags="+pattern+"=-l")
	}
	if _, err := goWasm(dir, append(args, pkg)...); err != nil {
		return nil, err
	}
	module, err := os.ReadFile(program)
	if err == nil && tuned {
		module, err = flow.Straighten(module)
	}
	if err != nil {
		return nil, fmt.Errorf("compiling the viewer: %s: %w", pkg, err)
	}
	return gzipped(module, gzip.BestCompression)
}

func goWasm(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOWASM=satconv,signext", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=mod")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("compiling the viewer: go %s: %w\n%s", args[0], err, stderr.Bytes())
	}
	return strings.TrimSpace(string(out)), nil
}

func gzipped(data []byte, level int) ([]byte, error) {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, level)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

// notices gathers the licences of all that the viewer links.
func notices(dir, goRoot string) ([]byte, error) {
	listed, err := goWasm(dir, "list", "-deps", "-f", "{{with .Module}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}", pagePackage+"/...")
	if err != nil {
		return nil, err
	}
	modules := slices.Compact(slices.Sorted(strings.SplitSeq(listed+"\nThe Go programming language\t"+goRoot, "\n")))
	var text bytes.Buffer
	for _, module := range modules {
		name, folder, ok := strings.Cut(module, "\t")
		if !ok {
			continue
		}
		licence, err := fs.Glob(os.DirFS(folder), "LICENSE*")
		if folder == goRoot && len(licence) == 0 { // distributions move it; Go's modules carry the same text
			fmt.Fprintf(&text, "==== %s ====\n\nCopyright The Go Authors. BSD-3-Clause, as quoted in the compress module's notice.\n\n", name)
			continue
		}
		if err != nil || len(licence) == 0 {
			return nil, fmt.Errorf("no licence found for %s", name)
		}
		terms, err := os.ReadFile(filepath.Join(folder, licence[0]))
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&text, "==== %s ====\n\n%s\n", strings.TrimSpace(name), terms)
	}
	return text.Bytes(), nil
}
