package workload

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/input"
)

// LoadRun is Load for all of a command's arguments: one workload, or the files of one run.
func LoadRun(names []string, options Options) (*Workload, error) {
	if len(names) == 1 {
		return Load(names[0], options)
	}
	paths, err := runfiles.Expand(names)
	if err != nil {
		return nil, err
	}
	return readRunFiles(Name(names...), paths, options)
}

// Name returns what to call the workload that LoadRun reads.
func Name(names ...string) string {
	switch len(names) {
	case 0:
		return ""
	case 1:
		return names[0]
	}
	return fmt.Sprintf("%s and %s", names[0], count(len(names)-1, "other file"))
}

// Files returns the files that LoadRun reads, so that no output replaces one.
func Files(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, File(name))
		if run, err := runfiles.Expand([]string{name}); err == nil { // otherwise it is a folder of another kind
			paths = append(paths, run...)
		}
	}
	return slices.Compact(paths)
}

func loadRunIn(folder string, options Options) (*Workload, error) {
	paths, err := runfiles.Expand([]string{folder})
	if errors.Is(err, runfiles.ErrNoRecording) {
		return nil, errNoConversations
	}
	if err != nil {
		return nil, err
	}
	if len(paths) == 1 {
		return Load(paths[0], options)
	}
	return readRunFiles(folder, paths, options)
}

func readRunFiles(name string, paths []string, options Options) (*Workload, error) {
	return ReadRun(name, len(paths), func(yield func(*input.File, error) bool) {
		for _, path := range paths {
			f, err := input.Open(path)
			more := yield(f, err)
			if err == nil {
				f.Close()
			}
			if !more {
				return
			}
		}
	}, options)
}
