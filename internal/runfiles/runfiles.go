// Package runfiles finds the recordings that a command's arguments stand for, where a folder is the run in it.
package runfiles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// recordingName leaves out hidden files: unfinished outputs, and the "._" twins that macOS puts into archives.
var recordingName = regexp.MustCompile(`(?i)^[^.].*\.(jsonl|ndjson|json|zst|zstd|gz)$`)

// ErrNoRecording is matched by the error for a folder that has only files of other kinds.
var ErrNoRecording = errors.New("holds no recording")

// File is a recording in a folder.
type File struct {
	Path   string
	Header *event.Header
}

// IsFolder reports whether an argument names a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

// IsOutputFolder reports whether a recorder's output is a folder, or ends in a slash and so is to be made one.
func IsOutputFolder(output string) bool {
	return IsFolder(output) || (output != "" && os.IsPathSeparator(output[len(output)-1]))
}

// IsStream reports whether a path is "-", a pipe or a device: it can be read only once, and no file can be made beside it.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || (err == nil && !info.Mode().IsRegular() && !info.IsDir())
}

// Expand replaces each folder among the paths with the files of its run.
func Expand(paths []string) (expanded []string, err error) {
	for _, path := range paths {
		if !IsFolder(path) {
			expanded = append(expanded, path)
			continue
		}
		run, err := RunIn(path)
		if err != nil {
			return nil, err
		}
		for _, f := range run {
			expanded = append(expanded, f.Path)
		}
	}
	return expanded, nil
}

// RunIn returns the files of the one run in a folder, by rank and restart. The run may be a single recording.
func RunIn(dir string) ([]File, error) {
	runs, err := RunsIn(dir)
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0 && isEmpty(dir):
		return nil, fmt.Errorf("%s %w: it is empty, as a folder of saves is until a trigger fires", dir, ErrNoRecording)
	case len(runs) == 0:
		return nil, fmt.Errorf("%s %w: name a folder that `record`, `replay` or `simulate --replicas` wrote to", dir, ErrNoRecording)
	case len(runs) > 1:
		if a, b, found := firstCopy(runs); found {
			return nil, fmt.Errorf("%s holds two recordings of %s, %s and %s: move one away, or name the files",
				dir, fleet.Name(a.Header), filepath.Base(a.Path), filepath.Base(b.Path))
		}
		return nil, fmt.Errorf("%s holds %d runs, such as those of %s and %s: name the files of one",
			dir, len(runs), filepath.Base(runs[0][0].Path), filepath.Base(runs[1][0].Path))
	}
	return runs[0], nil
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// firstCopy finds a file that RunsIn set apart only because the first run has it already.
func firstCopy(runs [][]File) (original, second File, found bool) {
	second = runs[1][0]
	for _, f := range runs[0] {
		if fleet.ShareRun(f.Header, second.Header) && fleet.SameFile(f.Header, second.Header) {
			return f, second, true
		}
	}
	return File{}, File{}, false
}

// RunsIn returns the recordings in a folder, run by run. It passes over traces, summaries and other files of another kind.
func RunsIn(dir string) (runs [][]File, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); !recordingName.MatchString(entry.Name()) || (err == nil && !info.Mode().IsRegular()) {
			continue
		}
		h, err := Header(path)
		if isOfAnotherKind(path, err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%w; to go on without it, name the folder's other files", err)
		}
		f := File{path, h}
		if i := slices.IndexFunc(runs, func(run []File) bool { return belongs(f, run) }); i >= 0 {
			runs[i] = append(runs[i], f)
		} else {
			runs = append(runs, []File{f})
		}
	}
	for _, run := range runs {
		slices.SortStableFunc(run, func(a, b File) int { return fleet.Compare(a.Header, b.Header) })
	}
	return runs, nil
}

// isOfAnotherKind does not excuse a damaged file with a recording's extension, since a run without it has wrong figures.
func isOfAnotherKind(path string, err error) bool {
	return errors.Is(err, store.ErrNotRecording) || (err != nil && strings.HasSuffix(path, ".json"))
}

// belongs is false for a second copy of a file that the run has, such as one that was decompressed beside it.
func belongs(f File, run []File) bool {
	return fleet.ShareRun(f.Header, run[0].Header) &&
		!slices.ContainsFunc(run, func(g File) bool { return fleet.SameFile(f.Header, g.Header) })
}

// Header reads the first line of a recording.
func Header(path string) (*event.Header, error) {
	r, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Header, nil
}

// Headers reads the first line of each recording. It refuses standard input and pipes, which could not be read again.
func Headers(paths []string) (headers []*event.Header, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || (err == nil && info.Mode()&os.ModeNamedPipe != 0) {
			return nil, fmt.Errorf("%s: a run's files cannot come through a pipe: save it first", path)
		}
		h, err := Header(path)
		if err != nil {
			return nil, err
		}
		headers = append(headers, h)
	}
	return headers, nil
}
