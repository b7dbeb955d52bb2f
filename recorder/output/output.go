// Package output is the one way out for any file. It sees to it that a failure costs nothing that was there before.
package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// File is an output being written. It is not buffered.
type File struct {
	name     string
	file     *os.File
	target   string // where Commit moves the file; "" if it is written in place
	seekable bool
	done     bool
}

// Create starts an output that can be made again. The old file stays until Commit replaces it.
// "-" is standard output. A path that is one of the inputs is refused.
func Create(path string, inputs ...string) (*File, error) {
	if path == "-" {
		if out, err := os.Stdout.Stat(); err == nil && out.Mode().IsRegular() && isInput(out, inputs) {
			return nil, errors.New("standard output is also the input: redirect it to another file")
		}
		return stdout(), nil
	}
	target, mode := path, fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return inPlace(path, 0)
		}
		if isInput(old, inputs) {
			return nil, fmt.Errorf("%s is also the input: name another output", path)
		}
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return nil, explain(path, err)
		}
		mode = old.Mode().Perm()
	}
	temp := filepath.Join(filepath.Dir(target), ".kvreel-"+rand.Text()[:10]+".tmp")
	pending.Lock()
	defer pending.Unlock()
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, explain(path, err)
	}
	f := &File{name: path, file: file, target: target, seekable: true}
	pending.names[temp] = true
	return f, nil
}

// CreateLive starts an output that cannot be made again. It is written in place and kept even when partial.
// Unless force is set, an existing file is refused.
func CreateLive(path string, force bool) (*File, error) {
	if path == "-" {
		return stdout(), nil
	}
	old, err := os.Stat(path)
	switch {
	case force:
		return inPlace(path, os.O_CREATE|os.O_TRUNC)
	case err != nil:
		return inPlace(path, os.O_CREATE|os.O_EXCL)
	case old.Mode().IsRegular():
		return nil, fmt.Errorf("%s: %w: name another output, or give --force to replace it", path, fs.ErrExist)
	}
	return inPlace(path, 0)
}

func stdout() *File { return &File{name: "standard output", file: os.Stdout} }

func inPlace(path string, flags int) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return nil, explain(path, err)
	}
	info, err := file.Stat()
	return &File{name: path, file: file, seekable: err == nil && info.Mode().IsRegular()}, nil
}

func isInput(file fs.FileInfo, inputs []string) bool {
	return slices.ContainsFunc(inputs, func(path string) bool {
		info, err := os.Stat(path)
		if path == "-" {
			info, err = os.Stdin.Stat()
		}
		return err == nil && os.SameFile(info, file)
	})
}

// explain names the output, and not its temporary file.
func explain(name string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: %w; create its folder first", name, err)
	}
	return fmt.Errorf("cannot write %s: %w", name, err)
}

func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, explain(f.name, err)
}

// WriteAt changes what was written. On a pipe or a device it returns errors.ErrUnsupported.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	if !f.seekable {
		return 0, errors.ErrUnsupported
	}
	n, err := f.file.WriteAt(p, offset)
	return n, explain(f.name, err)
}

// Commit finishes the output and gives it its name.
func (f *File) Commit() error {
	if f.done || f.file == os.Stdout {
		return nil
	}
	defer f.Abort()
	if f.seekable {
		if err := f.file.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return explain(f.name, err)
		}
	}
	err := f.file.Close()
	if err == nil && f.target != "" {
		err = os.Rename(f.file.Name(), f.target)
	}
	return explain(f.name, err)
}

// Abort drops an output from Create, and closes one from CreateLive. After Commit it does nothing.
func (f *File) Abort() {
	if f.done || f.file == os.Stdout {
		return
	}
	f.done = true
	f.file.Close()
	if f.target != "" {
		os.Remove(f.file.Name())
		pending.Lock()
		defer pending.Unlock()
		delete(pending.names, f.file.Name())
	}
}

// WriteFile replaces path with data, as Create and Commit do.
func WriteFile(path string, data []byte, inputs ...string) error {
	f, err := Create(path, inputs...)
	if err != nil {
		return err
	}
	defer f.Abort()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Commit()
}

// pending holds the temporary file of each unfinished Create. The lock leaves no moment at which one is not listed.
var pending = struct {
	sync.Mutex
	names map[string]bool
}{names: map[string]bool{}}

// DropPending removes the temporary files of unfinished outputs, for a program that is about to die of a signal.
func DropPending() {
	pending.Lock()
	defer pending.Unlock()
	for name := range pending.names {
		os.Remove(name)
	}
}
