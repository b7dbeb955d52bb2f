// Package parity finds the cases on which tests compare kvreel with the scripts whose jobs it took over.
//
// The project's own cases are in testdata, and always run. The scripts' recorded outputs cannot be distributed;
// where ../shared/workloads has them, in the same layout, they run too.
package parity

import (
	"os"
	"path/filepath"
	"testing"
)

// Each runs test on each folder of cases. The folder's path ends in a slash.
func Each(t *testing.T, test func(t *testing.T, root string)) {
	t.Helper()
	module := moduleRoot(t)
	t.Run("own", func(t *testing.T) { test(t, module+"/internal/parity/testdata/") })
	t.Run("reference", func(t *testing.T) {
		root := filepath.Join(module, "../shared/workloads")
		if _, err := os.Stat(root); err != nil {
			t.Skip("the reference outputs in ../shared are absent; the project's own cases cover the same behaviour")
		}
		test(t, root+"/")
	})
}

// moduleRoot returns the nearest folder with a go.mod, from the test's own folder upwards.
func moduleRoot(t *testing.T) string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("the test runs outside the module: %v", err)
	return ""
}

// Glob returns the paths that match, and fails the test if there are none.
func Glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}
