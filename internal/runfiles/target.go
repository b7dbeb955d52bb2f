package runfiles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kvreel/kvreel/internal/outfile"
)

// Target is where a run that is made from other files goes. It takes the place of the run that had the same name.
type Target struct {
	base    string // from which the files' names are made
	made    string // the folder, if NewTarget made it
	options outfile.Options
	files   map[string]*outfile.File
}

// NewTarget takes a folder, which it makes, or a name with a recording's extension. The caller defers Abort, and ends with Commit.
func NewTarget(output string, force bool, inputs []string) (*Target, error) {
	t := &Target{base: output, options: outfile.Options{Inputs: inputs, Force: &force}, files: map[string]*outfile.File{}}
	_, ext := splitExtension(output)
	switch {
	case output == "-" || output == "":
		return nil, errors.New("each engine of a run needs a file of its own: name a folder with -o")
	case IsFolder(output):
	case ext != "":
		return t, nil
	default:
		if err := os.MkdirAll(output, 0o777); err != nil {
			return nil, fmt.Errorf("%w: name a folder with -o", err)
		}
		t.made = output
	}
	t.base = filepath.Join(output, NameInFolder)
	return t, nil
}

// Path returns the name of an engine's file.
func (t *Target) Path(rank, restart int) string {
	path := RankPath(t.base, rank)
	if restart > 0 {
		return RestartPath(path, restart)
	}
	return path
}

// Create starts the file at one of the Target's paths, and adds it.
func (t *Target) Create(path string) (*outfile.File, error) {
	file, err := outfile.Create(path, t.options)
	if err == nil {
		t.Add(path, file)
	}
	return file, err
}

// Add hands over the file at one of the Target's paths, to be committed or aborted with the others.
func (t *Target) Add(path string, file *outfile.File) { t.files[path] = file }

// Len returns how many files have been added.
func (t *Target) Len() int { return len(t.files) }

// Commit gives the files their names. It removes the further files of the run that they replace, which would otherwise
// be read with them, but changes nothing if one of those may not be replaced.
func (t *Target) Commit() error {
	stale := slices.DeleteFunc(Existing(t.base), func(path string) bool { return t.files[path] != nil || !isOfARun(t.base, path) })
	for _, path := range stale {
		probe, err := outfile.Create(path, t.options)
		if err != nil {
			return err
		}
		probe.Abort()
	}
	for _, file := range t.files {
		if err := file.Commit(); err != nil {
			return err
		}
	}
	for _, path := range stale {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// Abort leaves the old files as they were. After Commit it does nothing.
func (t *Target) Abort() {
	for _, file := range t.files {
		file.Abort()
	}
	if t.made != "" {
		_ = os.Remove(t.made) // which fails, as it should, if anything is in it
	}
}
