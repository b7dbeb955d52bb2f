package runfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// NameInFolder is the name from which those of a run's files are made, where the output is a folder.
const NameInFolder = "events.jsonl.zst"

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

// IsNamedAfter reports whether name is base, or one that RankPath and RestartPath make from it.
func IsNamedAfter(name, base string) bool {
	stem, ext := splitExtension(base)
	rest, hasStem := strings.CutPrefix(name, stem)
	middle, hasExt := strings.CutSuffix(rest, ext)
	return hasStem && hasExt && labels.MatchString(middle)
}

// Existing returns the files whose names a run written at path might need.
func Existing(path string) (paths []string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // creating the output reports a folder that cannot be used
	for _, entry := range entries {
		if IsNamedAfter(entry.Name(), name) {
			paths = append(paths, dir+entry.Name())
		}
	}
	return paths
}

// isOfARun reports whether one of the Existing files is a recording with a rank in its name. A lone recording that has the
// run's name is another matter, and so is a file of another kind.
func isOfARun(base, path string) bool {
	stem, _ := splitExtension(base)
	_, err := Headers([]string{path})
	return strings.HasPrefix(path, stem+".rank") && err == nil
}
