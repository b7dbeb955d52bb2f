// Package viewfiles finds the recordings that `view` and `site` show, and keeps up with a run that is being recorded.
package viewfiles

import (
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/event"
)

// Gather replaces each folder with its run, and puts the replicas of a run together and in order, however a shell has
// sorted their names. Other recordings keep their order. It reads no pipe.
func Gather(args []string) ([]string, error) {
	paths, err := runfiles.Expand(args)
	if err != nil {
		return nil, err
	}
	var runs [][]runfiles.File
	for _, path := range paths {
		f := runfiles.File{Path: path}
		if !runfiles.IsStream(path) {
			if f.Header, err = runfiles.Header(path); err != nil {
				return nil, err
			}
		}
		if i := slices.IndexFunc(runs, func(run []runfiles.File) bool { return areReplicas(run[0].Header, f.Header) }); i >= 0 {
			runs[i] = append(runs[i], f)
		} else {
			runs = append(runs, []runfiles.File{f})
		}
	}
	paths = paths[:0]
	for _, run := range runs {
		slices.SortStableFunc(run, func(a, b runfiles.File) int { return fleet.Compare(a.Header, b.Header) })
		for _, f := range run {
			paths = append(paths, f.Path)
		}
	}
	return paths, nil
}

func areReplicas(a, b *event.Header) bool {
	return a != nil && b != nil && a.Replica != nil && b.Replica != nil && fleet.ShareRun(a, b)
}
