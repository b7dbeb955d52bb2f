package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/runfiles"
)

// InFolder returns the path to record at if output is a folder, or ends in a slash and so is made one, and otherwise "".
func InFolder(output string) (string, error) {
	if !runfiles.IsFolder(output) && (output == "" || !os.IsPathSeparator(output[len(output)-1])) {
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
	return err
}
