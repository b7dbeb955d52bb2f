package report

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Run is what a report is about: one recording, or the files of a run.
type Run struct {
	*analysis.Run
	// Name is the file, the folder, or the first of the files and how many more there are.
	Name  string
	files []*File
}

func analysesOf(files []*File) []*analysis.Analysis {
	all := make([]*analysis.Analysis, len(files))
	for i, f := range files {
		all[i] = f.Analysis
	}
	return all
}

func nameOf(files []*File) string {
	switch {
	case len(files) == 1:
		return files[0].path
	case files[0].folder.name != "":
		return filepath.Clean(files[0].folder.name)
	}
	return fmt.Sprintf("%s and %d more", files[0].path, len(files)-1)
}

// isLone reports whether the run is one recording, of which nothing is said beyond what it shows by itself.
func (r *Run) isLone() bool { return len(r.files) == 1 }

// WriteCSV writes the requests that a query picks. Those of several files come with their engines.
func (r *Run) WriteCSV(w io.Writer, q analysis.TableQuery) error {
	if r.isLone() {
		return r.files[0].WriteCSV(w, q)
	}
	return r.Run.WriteCSV(w, q)
}

// fileAt returns the file of an engine that had begun by a time. A run of one engine needs no name.
func (r *Run) fileAt(engine string, at float64) (*File, error) {
	headers := make([]*event.Header, len(r.files))
	for i, f := range r.files {
		headers[i] = f.Header()
	}
	engines, named := fleet.Engines(headers), r.FilesOf(engine)
	var names []string
	for _, e := range engines {
		if names = append(names, fmt.Sprintf("%q", e.Name)); (engine != "" || len(engines) > 1) && (named == nil || !slices.Contains(e.Files, named[0])) {
			continue
		}
		for _, i := range slices.Backward(e.Files[1:]) {
			if from, _ := r.files[i].Extent(); from <= at {
				return r.files[i], nil
			}
		}
		return r.files[e.Files[0]], nil
	}
	const shown = 8
	which := "a rank, or a name such as " + strings.Join(names[:min(len(names), shown)], ", ")
	if engine == "" {
		return nil, errors.New("each engine of a run has its own blocks: add --engine, with " + which)
	}
	return nil, fmt.Errorf("%s has no engine %.80q: --engine takes %s", r.Name, engine, which)
}
