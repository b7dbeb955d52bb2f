package analysis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/store"
)

// Run is the files of one run, such as the replicas behind a router, set against each other. Each is folded by itself, in
// any order, and may go on growing: a query takes in what is new. Results name a file by its index among those given.
// Neither a Run nor its files are safe for concurrent use.
type Run struct {
	files []*Analysis
	join  *join.Run
}

// NewRun returns the run that some files make up. A single file is a run of one engine.
func NewRun(files []*Analysis) (*Run, error) {
	if len(files) == 0 {
		return nil, errors.New("a run needs at least one recording")
	}
	histories := make([]*history.History, len(files))
	for i, a := range files {
		h := a.Header()
		switch {
		case i > 0 && !fleet.ShareRun(h, files[0].Header()):
			return nil, errors.New("the recordings are not of one run")
		case slices.ContainsFunc(files[:i], func(earlier *Analysis) bool { return fleet.SameFile(earlier.Header(), h) }):
			return nil, fmt.Errorf("a file of %s is given twice", fleet.Name(h))
		}
		histories[i] = a.history
	}
	r := &Run{files: slices.Clone(files), join: join.New(histories)}
	if n := len(r.join.Engines); n > fleet.MaxEngines {
		return nil, fmt.Errorf("the run has %d engines, and the limit is %d: give the files of some of them", n, fleet.MaxEngines)
	}
	return r, nil
}

// update must come before any answer that rests on more than one file.
func (r *Run) update() {
	for _, a := range r.files {
		a.folder.SettleClients()
	}
	r.join.Update()
}

// Files returns the run's files, in the order in which they were given.
func (r *Run) Files() []*Analysis { return r.files }

// Extent returns the times of the first and the latest event in any file, or zeros before any.
func (r *Run) Extent() (from, to float64) {
	span := r.join.FileViews().Clip(history.Range{})
	return span.From, span.To
}

// Caveats says what the run cannot show.
func (r *Run) Caveats() []string {
	r.update()
	var files []int
	for _, engine := range r.join.Engines {
		files = append(files, engine.Files...)
	}
	return append(wording.RunCaveats(r.join, files), wording.JoinCaveats(r.join)...)
}

// Overview is Analysis.Overview of all the pools and queues added up. An engine counts for nothing while it is out of
// sight, and a gap in any file is marked.
func (r *Run) Overview(within Range, samples int) store.Overview {
	return overviewOf(r.join.FileViews(), history.Range(within), samples)
}

// EngineSeries returns ttft_p50_s, ttft_max_s and arrivals_per_s for each engine, in the order of RunSummary.Engines. All
// have the same buckets.
func (r *Run) EngineSeries(within Range, buckets int) []Series {
	b := bucketer{r.join.FileViews().Watched(history.Range(within)), min(max(buckets, 1), 10000)}
	all := make([]Series, len(r.join.Engines))
	for i := range all {
		all[i] = Series{Range: Range(b.Range), StartUTC: r.files[0].UTC(b.From), Width: b.width(), Lines: []Line{}}
		if b.width() > 0 {
			all[i].Lines = requestLines(r.join.EngineViews(i), b)
		}
	}
	return all
}
