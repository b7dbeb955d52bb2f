package viewfiles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/event"
)

// growthPatience is the longest that a busy engine's file goes unchanged. It is flushed twice a second.
const growthPatience = 1200 * time.Millisecond

// Growing reports whether one of the files is being added to. It takes a moment if one has only just been written.
func Growing(paths []string) bool {
	sizes, latest := sizesOf(paths)
	for until := latest.Add(growthPatience); time.Now().Before(until) && time.Until(until) <= growthPatience; {
		time.Sleep(growthPatience / 12)
		if now, _ := sizesOf(paths); !slices.Equal(now, sizes) {
			return true
		}
	}
	return false
}

func sizesOf(paths []string) (sizes []int64, latest time.Time) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			sizes = append(sizes, info.Size())
			if info.ModTime().After(latest) {
				latest = info.ModTime()
			}
		}
	}
	return sizes, latest
}

// Follower lists the files of a run as they appear. Any goroutine may use it.
type Follower struct {
	mu      sync.Mutex
	files   []runfiles.File
	folder  string          // in which files may join; "" if the user named each
	judged  map[string]bool // the paths there whose headers have been read
	scanned time.Time
}

// Follow starts from the paths that Gather gave for args, which must be of one run that kvreel is recording. If that
// was given as a folder, engines that join it or restart are followed too.
func Follow(args, paths []string) (*Follower, error) {
	f := &Follower{judged: map[string]bool{}}
	if len(paths) == 0 {
		return nil, errors.New("name the recording or the folder to follow")
	}
	for _, path := range paths {
		h, err := runfiles.Header(path)
		if err != nil {
			return nil, err
		}
		if h.Source != event.Recorded && h.Source != event.Observed {
			return nil, fmt.Errorf("%s is %s: only what `record`, `replay` or `longbench` writes can be followed", path, h.Source)
		}
		if file := (runfiles.File{Path: path, Header: h}); !f.add(file) {
			return nil, fmt.Errorf("%s and %s are not two files of one run, under names of their own: follow one run at a time", paths[0], path)
		}
	}
	if len(args) == 1 && runfiles.IsFolder(args[0]) {
		f.folder = args[0]
	}
	return f, nil
}

// add reports whether the file is a new one of the run. The page tells files apart by name.
func (f *Follower) add(file runfiles.File) bool {
	f.judged[file.Path] = true
	clashes := func(other runfiles.File) bool {
		return other.Header.RunID != file.Header.RunID || fleet.SameFile(other.Header, file.Header) || filepath.Base(other.Path) == filepath.Base(file.Path)
	}
	if slices.ContainsFunc(f.files, clashes) {
		return false
	}
	f.files = append(f.files, file)
	return true
}

// Paths returns the files so far.
func (f *Follower) Paths() (paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.folder != "" && time.Since(f.scanned) > time.Second/2 {
		f.scan()
		f.scanned = time.Now()
	}
	for _, file := range f.files {
		paths = append(paths, file.Path)
	}
	return paths
}

// scan passes over a file that cannot be read, since its header may be on the way.
func (f *Follower) scan() {
	entries, _ := os.ReadDir(f.folder)
	for _, entry := range entries {
		path := filepath.Join(f.folder, entry.Name())
		if f.judged[path] || entry.Name()[0] == '.' || !entry.Type().IsRegular() { // hidden files are unfinished
			continue
		}
		if h, err := runfiles.Header(path); err == nil {
			f.add(runfiles.File{Path: path, Header: h})
		}
	}
}
