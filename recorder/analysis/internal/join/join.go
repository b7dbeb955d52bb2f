// Package join sets the files of a run against each other. It sweeps through their history.CacheLogs in time order, and
// so learns what every other engine had cached when one admitted a request.
package join

import (
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/event"
)

// Place is a request in one of a run's files.
type Place struct {
	File int
	Ref  history.Ref
}

// Run is the files of one run, which may still grow.
type Run struct {
	Files   []*history.History
	Engines []fleet.Engine
	// Apart says why some caches cannot be compared, once for each way to mend it.
	Apart []fleet.Apart
	// Missing counts the engines that the headers tell of, and that have no file here.
	Missing int

	files  []*file
	sweep  sweep
	halves halves
}

// file is a recording, and how it stands to the others.
type file struct {
	*history.History
	index, engine int
	order         int // among entries of the same time, those of a lower rank come first
	hybrid        bool
	followsAbsent bool // an earlier file of its engine, from before a restart, is not among those given
	alignment     int
	role          history.Role // as the sweep has taken it to be
	// By the other file's index: whether an identity that it lacks proves nothing, and whether it is no use to look.
	apart, alien []bool
	verdicts     history.List[Verdict] // by Ref
}

// New returns the run that some files make up.
func New(files []*history.History) *Run {
	headers := make([]*event.Header, len(files))
	r := &Run{Files: files}
	for i, h := range files {
		headers[i] = h.Header
		r.files = append(r.files, &file{History: h, index: i, apart: make([]bool, len(files)), alien: make([]bool, len(files))})
		if h.Cache != nil {
			r.files[i].hybrid, r.files[i].alignment = history.IsHybrid(h.Header.Groups), int(h.HitAlignment())
		}
	}
	r.Engines = fleet.Engines(headers)
	var ordered []*file
	for e, engine := range r.Engines {
		for earlier, i := range engine.Files {
			r.files[i].engine, r.files[i].order = e, len(ordered)
			r.files[i].followsAbsent = fleet.Restart(headers[i]) > earlier
			r.Missing = max(r.Missing, headers[i].Ranks-len(r.Engines))
			ordered = append(ordered, r.files[i])
		}
	}
	for i, a := range ordered {
		for _, b := range ordered[i+1:] {
			r.compare(a, b)
		}
	}
	if len(files) == 1 { // it is asked about by itself
		r.Missing = 0
	}
	r.sweep.reset(r)
	return r
}

func (r *Run) compare(a, b *file) {
	why := fleet.WhyApart(a.Header, b.Header)
	alien := a.Cache == nil || b.Cache == nil ||
		a.Header.Settings.BlockSize != b.Header.Settings.BlockSize || !slices.Equal(a.Header.Groups, b.Header.Groups)
	if why == nil && alien {
		why = &fleet.Apart{
			Why:  fleet.Name(a.Header) + " and " + fleet.Name(b.Header) + " do not show caches of the same layout.",
			Mend: "Record both with the tap, and start them with the same cache settings.",
		}
	}
	if why == nil {
		return
	}
	a.apart[b.index], b.apart[a.index], a.alien[b.index], b.alien[a.index] = true, true, alien, alien
	if a.engine != b.engine && !slices.ContainsFunc(r.Apart, func(told fleet.Apart) bool { return told.Mend == why.Mend }) {
		r.Apart = append(r.Apart, *why)
	}
}

// Update takes in what the files have gained since the last call. Verdicts, prompts and pairs are valid only after it.
func (r *Run) Update() {
	if len(r.files) > 1 {
		r.followRoles()
		r.sweep.catchUp(r)
	}
	r.pair()
}

// LacksFile reports whether an engine restarted, and a file from before that is not among those given.
func (r *Run) LacksFile(engine fleet.Engine) bool {
	return len(r.files) > 1 && r.files[engine.Files[len(engine.Files)-1]].followsAbsent
}

// Name returns what a file's engine is called.
func (r *Run) Name(file int) string { return r.Engines[r.files[file].engine].Name }

// EngineOf returns the place of a file's engine in Engines.
func (r *Run) EngineOf(file int) int { return r.files[file].engine }

// View returns a file with the run's classes. Each half of a request that two engines served is a request in it.
func (r *Run) View(file int) query.View {
	return query.View{History: r.Files[file], RunPrompt: func(id history.Ref) ([]history.Piece, int32) { return r.Prompt(Place{file, id}) }}
}

// EngineViews returns the View of each file of an engine.
func (r *Run) EngineViews(engine int) (views query.Views) {
	for _, file := range r.Engines[engine].Files {
		view := r.View(file)
		view.OwnClients = true
		views = append(views, view)
	}
	return views
}

// FileViews returns the View of each file.
func (r *Run) FileViews() query.Views {
	views := make(query.Views, len(r.Files))
	for i := range views {
		views[i] = r.View(i)
	}
	return views
}

// Views is FileViews, but a request that two engines served counts once.
func (r *Run) Views() query.Views {
	views := r.FileViews()
	for i := range views {
		views[i].Joined = len(r.Engines) > 1
	}
	for prefill, decode := range r.halves.other {
		if r.request(prefill).Half.Decode {
			continue
		}
		first, last := &views[prefill.File], &views[decode.File]
		if first.Decoded == nil {
			first.Decoded = map[history.Ref]query.Half{}
		}
		if last.Prefilled == nil {
			last.Prefilled = map[history.Ref]bool{}
		}
		first.Decoded[prefill.Ref], last.Prefilled[decode.Ref] = query.Half{History: last.History, Ref: decode.Ref}, true
	}
	return views
}
