package saved

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/analysis"
)

var sizeText = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([A-Z]*)$`)

// sizeUnits has Kubernetes's Gi too. It lacks a bare G, which is GB there and GiB to systemd.
var sizeUnits = map[string]float64{
	"B": 1, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KIB": 1 << 10, "MIB": 1 << 20, "GIB": 1 << 30, "TIB": 1 << 40,
	"KI": 1 << 10, "MI": 1 << 20, "GI": 1 << 30, "TI": 1 << 40,
}

// ParseBudget reads a size such as "1GB" or "1.5GiB".
func ParseBudget(text string) (int64, error) {
	if parts := sizeText.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // it can only be too large
		if bytes := number * sizeUnits[parts[2]]; bytes >= 1 && bytes <= 1e18 {
			return int64(bytes), nil
		}
	}
	return 0, fmt.Errorf("%.40q: give a size above zero with its unit, as in 500MB, 1GB or 2GiB", text)
}

func kilobytes(bytes int64) string {
	return analysis.Number(float64(bytes)/1e3).Format(analysis.UnitCount) + " kB"
}

// prune removes the oldest of a folder's own saves, but not the one called newest, until the others fit the budget.
// It returns their size.
func prune(dir, newest string, budget int64) (bytes int64, err error) {
	saves, err := List(dir)
	saves = slices.DeleteFunc(saves, func(s Save) bool { return !isOwn(dir, s) })
	for _, save := range saves {
		bytes += save.Bytes
	}
	for _, save := range saves {
		if bytes <= budget || save.Name == newest {
			continue
		}
		if failure := remove(dir, save.Name); failure != nil {
			err = errors.Join(err, failure)
		} else {
			bytes -= save.Bytes
		}
	}
	return bytes, err
}

// isOwn reports whether a save is as a recorder left it: under the name that its headers give, with no link in it, and
// with no other file in its folder.
func isOwn(dir string, save Save) bool {
	path := filepath.Join(dir, save.Name)
	info, err := os.Lstat(path)
	if err != nil || save.Saved.Name != save.Name || !saveName.MatchString(save.Name) {
		return false
	}
	if !info.IsDir() {
		return info.Mode().IsRegular()
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == len(save.Files) && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		h, err := runfiles.Header(filepath.Join(path, entry.Name()))
		return !entry.Type().IsRegular() || err != nil || h.Saved == nil || h.Saved.Name != save.Name
	})
}

// remove first makes a leftover of a save, so that a kill leaves no part of a run under its name.
func remove(dir, name string) error {
	path, hidden := filepath.Join(dir, name), filepath.Join(dir, "."+name+workSuffix)
	if !runfiles.IsFolder(path) {
		return os.Remove(path)
	}
	if err := os.Rename(path, hidden); err != nil {
		return err
	}
	return os.RemoveAll(hidden)
}
