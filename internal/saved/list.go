package saved

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/event"
)

const (
	nameTime  = "2006-01-02T15-04-05Z" // with no colons, which some file systems refuse
	extension = ".jsonl.zst"
)

var (
	// saveName matches a file's or a folder's name as a Saver makes it. A number tells saves of the same second apart.
	saveName = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ-[a-z]+(-\d+)?(\.jsonl\.zst)?$`)
	// runFile matches the files in the folder of a save.
	runFile = regexp.MustCompile(`^events\.rank(\d+)(?:\.restart(\d+))?\.jsonl\.zst$`)
)

// Save is what one trigger saved: a file, or a folder with the files of a run.
type Save struct {
	Name  string   // in the folder that was listed
	Files []string // paths, by rank and restart
	Bytes int64
	// UTC is when the trigger fired. It and Saved are zero if Err is set.
	UTC time.Time
	event.Saved
	Err error // why a file with the name of a save cannot be read
}

// List returns the saves in a folder, oldest first, and also those that were renamed. It reads one header of each.
func List(dir string) (saves []Save, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if save, found := read(dir, entry.Name()); found {
			saves = append(saves, save)
		}
	}
	slices.SortStableFunc(saves, func(a, b Save) int { return a.UTC.Compare(b.UTC) })
	return saves, nil
}

// IsFolder reports whether a path is a folder of saves. The folder of one fleet's save is not: it holds a run.
func IsFolder(path string) bool {
	if !runfiles.IsFolder(path) {
		return false
	}
	saves, _ := List(path) // whoever reads it as a run reports a folder that cannot be read
	run := runfiles.Existing(filepath.Join(path, runfiles.NameInFolder))
	return slices.ContainsFunc(saves, func(s Save) bool { return !slices.Contains(run, filepath.Join(path, s.Name)) })
}

// Expand replaces each folder of saves among the paths with its saves.
func Expand(paths []string) (expanded []string) {
	for _, path := range paths {
		if !IsFolder(path) {
			expanded = append(expanded, path)
			continue
		}
		saves, _ := List(path) // IsFolder has read it
		for _, save := range saves {
			expanded = append(expanded, save.Files...)
		}
	}
	return expanded
}

func read(dir, name string) (save Save, found bool) {
	if strings.HasPrefix(name, ".") {
		return save, false
	}
	save.Name = name
	for _, path := range candidates(filepath.Join(dir, name)) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			save.Files, save.Bytes = append(save.Files, path), save.Bytes+info.Size()
		}
	}
	if len(save.Files) == 0 {
		return save, false
	}
	h, err := runfiles.Header(save.Files[0])
	switch {
	case err != nil:
		save.Err = err
		return save, saveName.MatchString(name)
	case h.Saved == nil:
		return save, false
	}
	save.Saved, save.UTC = *h.Saved, utc(h.Epoch, h.Saved.Time)
	return save, true
}

// candidates returns the files of which a save at path would consist.
func candidates(path string) (paths []string) {
	if !runfiles.IsFolder(path) {
		if strings.HasSuffix(path, extension) {
			return []string{path}
		}
		return nil
	}
	entries, _ := os.ReadDir(path) // a folder that cannot be read, such as lost+found, is no save
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !runFile.MatchString(e.Name()) })
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(runOrder(a.Name()), runOrder(b.Name())) })
	for _, entry := range entries {
		paths = append(paths, filepath.Join(path, entry.Name()))
	}
	return paths
}

// runOrder returns a key that sorts a run's files by rank and restart.
func runOrder(name string) string {
	numbers := runFile.FindStringSubmatch(name)
	return fmt.Sprintf("%12s%12s", numbers[1], numbers[2])
}

func utc(epoch time.Time, timestamp float64) time.Time {
	return epoch.Add(time.Duration(timestamp * float64(time.Second))).UTC()
}
