package library

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
)

// Run is the open files of two or more engines that were recorded or simulated together, and so share a clock. Its files
// never change: Group makes another Run when one joins or leaves.
type Run struct {
	// Files is in the order of the engines, and of time. The worker's answers about the run name a file by its place here.
	Files   []*Recording
	Engines []fleet.Engine
	Name    string // its Title when it was grouped, numbered if another open run has the same
}

// Group gives each of the recordings, which must have their Players, its Run or nil.
func Group(recordings []*Recording) {
	var groups [][]*Recording
	for _, r := range recordings {
		if i := slices.IndexFunc(groups, r.belongsWith); i >= 0 {
			groups[i] = append(groups[i], r)
		} else {
			groups = append(groups, []*Recording{r})
		}
	}
	taken := names{}
	for _, files := range groups {
		order.Sort(files, func(a, b *Recording) int { return fleet.Compare(a.Header(), b.Header()) })
		run := files[0].Run
		if headers := headersOf(files); !fleet.OneRun(headers) {
			run = nil
		} else if run == nil || !slices.Equal(run.Files, files) {
			run = &Run{Files: files, Engines: fleet.Engines(headers)}
		}
		changed := slices.ContainsFunc(files, func(r *Recording) bool { return r.Run != run })
		if run != nil {
			run.Name = taken.distinct(run.Title())
		}
		for _, r := range files {
			r.Run = run
		}
		if changed {
			shareTalk(files[0].Whole())
		}
	}
}

// belongsWith reports whether r is a further file of the same run. Two what-ifs are different runs whatever their ids.
func (r *Recording) belongsWith(files []*Recording) bool {
	h, first := r.Header(), files[0]
	return fleet.ShareRun(h, first.Header()) && r.Base == first.Base && maps.Equal(r.Changes, first.Changes) &&
		!slices.ContainsFunc(files, func(other *Recording) bool { return fleet.SameFile(h, other.Header()) })
}

func headersOf(files []*Recording) []*event.Header {
	headers := make([]*event.Header, len(files))
	for i, r := range files {
		headers[i] = r.Header()
	}
	return headers
}

// OneRun reports whether there are several recordings, and all are files of one run.
func OneRun(all []*Recording) bool {
	return len(all) > 1 && all[0].Run != nil && !slices.ContainsFunc(all, func(r *Recording) bool { return r.Run != all[0].Run })
}

// OfReplicas reports whether there is a run, and its files number their identities alike. Those of the released
// recorder do not: they open side by side, and are compared one by one.
func (run *Run) OfReplicas() bool { return run != nil && run.Files[0].Header().Replica != nil }

// Whole returns the files that r stands for in a comparison: those of its run of replicas, or else itself.
func (r *Recording) Whole() []*Recording {
	if r.Run.OfReplicas() {
		return r.Run.Files
	}
	return []*Recording{r}
}

// Index returns the place of r among the files, or -1.
func (run *Run) Index(r *Recording) int { return slices.Index(run.Files, r) }

// EngineOf returns the place among the engines of the one that a file records, or -1.
func (run *Run) EngineOf(r *Recording) int {
	return slices.IndexFunc(run.Engines, func(e fleet.Engine) bool { return slices.Contains(e.Files, run.Index(r)) })
}

// FileAt returns the latest of an engine's files that has begun by time t, or else its first.
func (run *Run) FileAt(engine int, t float64) *Recording {
	files := run.Engines[engine].Files
	at := run.Files[files[0]]
	for _, file := range files[1:] {
		if r := run.Files[file]; r.Index().Start <= t {
			at = r
		}
	}
	return at
}

// Unrecorded returns the time before which some engine's files have yet to begin, and that after which some engine's
// have ended. Each is infinite if that leaves out too little of the run to matter.
func (run *Run) Unrecorded() (before, after float64) {
	before, after = math.Inf(-1), math.Inf(1)
	if run.Files[0].Header().Source == event.Simulated { // its engines are there throughout
		return before, after
	}
	start, end := math.Inf(1), math.Inf(-1)
	for _, engine := range run.Engines {
		first, last := run.Files[engine.Files[0]], run.Files[engine.Files[len(engine.Files)-1]]
		start, end, before = min(start, first.Index().Start), max(end, last.Index().End), max(before, first.Index().Start)
		if last.Progress.End != nil && !last.Growing() { // without an end, it may only be idle
			after = min(after, last.Index().End)
		}
	}
	slack := (end - start) / 100
	if before <= start+slack {
		before = math.Inf(-1)
	}
	if after >= end-slack {
		after = math.Inf(1)
	}
	return before, after
}

// Done reports whether the worker has read all that it can of every file.
func (run *Run) Done() bool {
	return !slices.ContainsFunc(run.Files, func(r *Recording) bool { return !r.Done })
}

// BeingRead reports whether any of its files is.
func (run *Run) BeingRead() bool { return slices.ContainsFunc(run.Files, (*Recording).BeingRead) }

// Title returns the first file's title, or else Stem. If the files have kvreel's usual names, their folder says more.
func (run *Run) Title() string {
	first := run.Files[0]
	if first.Base != nil { // its header has the title of what it simulates
		return cmp.Or(first.OwnTitle, run.Stem())
	}
	name := run.Stem()
	if name == "events" {
		name = cmp.Or(first.Folder, name)
	}
	return cmp.Or(first.OwnTitle, first.Header().Title, name, "Run")
}

// Stem returns the words with which all the files' names begin, if they say anything.
func (run *Run) Stem() string {
	first := run.Files[0]
	common := first.Stem()
	for _, r := range run.Files[1:] {
		for !strings.HasPrefix(r.Stem(), common) {
			common = common[:max(strings.LastIndexAny(common, ".-_ ,"), 0)]
		}
	}
	common = strings.TrimRight(common, ".-_ ,")
	common = strings.TrimSuffix(strings.TrimSuffix(common, "replica"), ".rank") // which only precede the files' numbers
	return strings.TrimRight(common, ".-_ ,")
}

// Offset returns what to add to a time of one recording to get the same moment of another. The files of a run share a
// clock, and other recordings and runs meet at their first request.
func Offset(from, to *Recording) float64 {
	if from == to || (from.Run != nil && from.Run == to.Run) {
		return 0
	}
	return event.Round(firstArrival(to.Whole()) - firstArrival(from.Whole()))
}

// firstArrival returns the time of the files' first request, or if they have none their start.
func firstArrival(files []*Recording) float64 {
	first, start := math.Inf(1), math.Inf(1)
	for _, r := range files {
		start = min(start, r.Index().Start)
		if t := r.Progress.FirstArrival; t != nil {
			first = min(first, *t)
		}
	}
	if math.IsInf(first, 1) {
		return start
	}
	return first
}
