package report

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Input is the recordings that a command line names.
type Input struct {
	files []*File
}

// Find lists the recordings that some arguments stand for: files, "-" for standard input, and folders that hold a run.
// Close the Input after use.
func Find(args []string) (*Input, error) {
	in := new(Input)
	for i, arg := range args {
		paths, err := runfiles.Expand([]string{arg})
		if err != nil {
			return nil, err
		}
		var from folder
		if runfiles.IsFolder(arg) {
			from = folder{arg, i}
		}
		for _, path := range paths {
			in.files = append(in.files, &File{path: path, folder: from})
		}
	}
	return in, nil
}

// folder is the argument that a file came from. It is zero for a file that was named itself.
type folder struct {
	name     string
	argument int
}

// Paths returns the files.
func (in *Input) Paths() (paths []string) {
	for _, f := range in.files {
		paths = append(paths, f.path)
	}
	return paths
}

// Warnings returns what was wrong with the files that have been read.
func (in *Input) Warnings() (all []string) {
	for _, f := range in.files {
		all = append(all, f.Warnings...)
	}
	return all
}

// Close drops the copies of pipes, and stops reading ahead.
func (in *Input) Close() {
	for _, f := range in.files {
		f.close()
	}
}

// Read analyses the recordings on all cores, and returns them run by run. A folder is always a run of its own.
func (in *Input) Read(o Options) ([]*Run, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	progress := readingProgress{label: "reading " + in.files[0].path, files: make([][2]int64, len(in.files)), show: o.Progress}
	if len(in.files) > 1 {
		progress.label = "reading " + Count(len(in.files)) + " files"
		for i, f := range in.files {
			if info, err := os.Stat(f.path); err == nil {
				progress.files[i][1] = info.Size()
			}
		}
	}
	errs := make([]error, len(in.files)) // so that the error is the first file's, whichever comes sooner
	var failed atomic.Bool
	for i, f := range in.files {
		if failed.Load() {
			break
		}
		group.Go(func() error {
			errs[i] = f.read(o, len(in.files) == 1, func(done, total int64) { progress.set(i, done, total) })
			failed.CompareAndSwap(false, errs[i] != nil)
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return in.runs()
}

// readingProgress adds up how far the files have been read.
type readingProgress struct {
	mu    sync.Mutex
	label string
	files [][2]int64 // bytes read, and in all
	show  func(label string, done, total int64)
}

func (p *readingProgress) set(file int, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files[file] = [2]int64{done, total}
	done, total = 0, 0
	for _, f := range p.files {
		done, total = done+f[0], total+f[1]
	}
	p.show(p.label, done, total)
}

func (in *Input) runs() (runs []*Run, err error) {
	var groups [][]*File
	for _, f := range in.files {
		if i := slices.IndexFunc(groups, f.belongsTo); i >= 0 {
			groups[i] = append(groups[i], f)
		} else {
			groups = append(groups, []*File{f})
		}
	}
	// Two copies by themselves are there to be compared. Among a run's files, one would pass for a second run.
	if len(groups) == 2 && len(in.files) > 2 {
		if i := slices.IndexFunc(groups[0], groups[1][0].isCopyOf); i >= 0 {
			return nil, fmt.Errorf("%s and %s are copies of one recording: name only one, or give two runs as their folders", groups[0][i].path, groups[1][0].path)
		}
	}
	// Two files of one engine, from before and after a restart, are there to be compared.
	if g := groups[0]; len(in.files) == 2 && len(g) == 2 && g[0].folder.name == "" && g[0].Header().Rank == g[1].Header().Rank {
		groups = [][]*File{g[:1], g[1:]}
	}
	for _, files := range groups {
		run := &Run{Name: nameOf(files), files: files}
		if run.Run, err = analysis.NewRun(analysesOf(files)); err != nil {
			return nil, fmt.Errorf("%s: %w", run.Name, err)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (f *File) belongsTo(run []*File) bool {
	return f.sharesRunWith(run[0]) && !slices.ContainsFunc(run, f.isCopyOf)
}

func (f *File) sharesRunWith(g *File) bool {
	return f.folder == g.folder && fleet.ShareRun(f.Header(), g.Header())
}

func (f *File) isCopyOf(g *File) bool {
	return f.sharesRunWith(g) && fleet.SameFile(f.Header(), g.Header())
}
