package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/kvreel/kvreel/internal/outfile"
)

var (
	extension = regexp.MustCompile(`(?i)(\.(jsonl|ndjson|json))?(\.(zst|zstd|gz))?$`)
	// labels matches what RankPath and RestartPath add to a name.
	labels = regexp.MustCompile(`^(\.rank\d+)?(\.restart\d+)?$`)
)

func splitExtension(path string) (stem, ext string) {
	ext = extension.FindString(path)
	return strings.TrimSuffix(path, ext), ext
}

// RankPath turns NAME.jsonl.zst into NAME.rankN.jsonl.zst.
func RankPath(path string, rank int) string {
	stem, ext := splitExtension(path)
	return fmt.Sprintf("%s.rank%d%s", stem, rank, ext)
}

// RestartPath turns NAME.jsonl.zst into NAME.restartN.jsonl.zst, the nth file that goes on from it.
func RestartPath(path string, n int) string {
	stem, ext := splitExtension(path)
	return fmt.Sprintf("%s.restart%d%s", stem, n, ext)
}

// IsStream reports whether path is standard output, a pipe or a device, beside which no other file can be made.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || (err == nil && !info.Mode().IsRegular() && !info.IsDir())
}

// Check finds out now, and not after a model has loaded, whether a run could be recorded at path.
func Check(path string, o Options) error {
	info, err := os.Stat(path)
	switch {
	case path == "" || (path != "-" && err == nil && info.IsDir()):
		return fmt.Errorf("the output %q must name a file", path)
	case o.Keep > 0 && IsStream(path):
		return errors.New("--keep rewrites its output, which must be a file")
	case o.Keep > 0 && runtime.GOOS == "windows":
		return errors.New("--keep renames a file that is open, which Windows does not allow")
	case IsStream(path):
		return nil
	}
	if taken := earlierFile(path); taken != "" && !o.Force {
		return fmt.Errorf("%s: %w: name another output, or give --force to replace it", taken, fs.ErrExist)
	}
	probe, err := outfile.Create(path, outfile.Options{Force: &o.Force})
	if err == nil {
		probe.Abort()
	}
	return err
}

// earlierFile returns an existing file whose name a run recorded at path might need, or "".
func earlierFile(path string) string {
	dir, name := filepath.Split(path)
	stem, ext := splitExtension(name)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // Check's probe reports a folder that cannot be used
	for _, entry := range entries {
		rest, hasStem := strings.CutPrefix(entry.Name(), stem)
		middle, hasExt := strings.CutSuffix(rest, ext)
		if hasStem && hasExt && labels.MatchString(middle) {
			return dir + entry.Name()
		}
	}
	return ""
}
