package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/runfiles"
)

// InFolder returns the path to record at if output is a folder, or ends in a slash and so is made one, and otherwise "".
func InFolder(output string) (string, error) {
	if !runfiles.IsOutputFolder(output) {
		return "", nil
	}
	return filepath.Join(output, runfiles.NameInFolder), os.MkdirAll(output, 0o777)
}

// RemoveRun removes the files of an earlier run at path, which would be read along with those of the next.
func RemoveRun(path string) (err error) {
	for _, earlier := range runfiles.Existing(path) {
		err = errors.Join(err, os.Remove(earlier))
	}
	return err
}

// RemoveOthers is RemoveRun for a path that the user named: it leaves alone links and devices, and the file that is
// about to be replaced.
func RemoveOthers(path, replaced string) (err error) {
	for _, earlier := range runfiles.Existing(path) {
		if info, statErr := os.Lstat(earlier); statErr == nil && info.Mode().IsRegular() && earlier != replaced {
			err = errors.Join(err, os.Remove(earlier))
		}
	}
	return err
}

// resolve follows the links in path, if it exists.
func resolve(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

// copyPath names the copy of the window at path, which leads to target. It ends in the recording's extension, which
// picks its compression.
func copyPath(target, path, runID string) string {
	return filepath.Join(filepath.Dir(target), "."+runID+"."+filepath.Base(path)+".tmp"+filepath.Ext(path))
}

// copyName matches the names that copyPath makes, with that of the window as its first group.
var copyName = regexp.MustCompile(`^\.[a-z2-7]{12}\.(.+)\.tmp(\.[^.]*)?$`)

// RemoveCopies removes the copies of the windows of a run at path that a recorder left when it was killed in a roll.
func RemoveCopies(path string) {
	for _, dir := range []string{filepath.Dir(path), filepath.Dir(resolve(path))} {
		entries, _ := os.ReadDir(dir) // Check reports a folder that cannot be used
		for _, entry := range entries {
			if match := copyName.FindStringSubmatch(entry.Name()); match != nil && runfiles.IsNamedAfter(match[1], filepath.Base(path)) {
				_ = os.Remove(filepath.Join(dir, entry.Name())) // one that stays costs only its room
			}
		}
	}
}

// Check finds out now, and not after a model has loaded, whether a run could be recorded at path.
func Check(path string, o Options) error {
	info, err := os.Stat(path)
	switch {
	case path == "" || (path != "-" && err == nil && info.IsDir()):
		return fmt.Errorf("the output %q must name a file", path)
	case o.Keep > 0 && runfiles.IsStream(path):
		return errors.New("--keep rewrites its output, which must be a file")
	case o.Keep > 0 && runtime.GOOS == "windows":
		return errors.New("--keep renames a file that is open, which Windows does not allow")
	case runfiles.IsStream(path):
		return nil
	}
	if taken := runfiles.Existing(path); len(taken) > 0 && !o.Force {
		return fmt.Errorf("%s: %w: name another output, or give --force to replace it", taken[0], fs.ErrExist)
	}
	probe, err := outfile.Create(path, outfile.Options{Force: &o.Force})
	if err == nil {
		probe.Abort()
	}
	if o.AlwaysOn && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		return nil // unlike a wrong path, this may pass
	}
	return err
}
