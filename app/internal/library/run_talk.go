package library

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file gives a run of replicas one talk. Each cue is stored in the file that it is about, since its request is
// that file's. While the run is open, a mark at the end of a cue's View says which file that is.

const cueMark = "&replica="

// shareTalk gives files one talk: the one that has been edited, if there is one, with the cues of them all.
func shareTalk(files []*Recording) {
	edited := slices.IndexFunc(files, func(r *Recording) bool { return r.CuesEdited })
	shared := new(*files[max(edited, 0)].script) // a copy, so that a file which has left the run is not changed with it
	for _, r := range files {
		r.script = shared
	}
	files[0].gatherCues()
}

// gatherCues follows the reading of the files that have r's talk.
func (r *Recording) gatherCues() {
	var cues []analysis.Cue
	for _, file := range r.Whole() {
		for _, cue := range file.Progress.Cues {
			file.Claim(&cue)
			cues = append(cues, cue)
		}
	}
	order.Sort(cues, func(a, b analysis.Cue) int { return cmp.Compare(a.Time, b.Time) })
	r.takeCues(cues)
}

// mark returns what ends the View of a cue about r: nothing, unless r is a replica's file.
func (r *Recording) mark() string {
	if r.Player == nil || r.Header().Replica == nil {
		return ""
	}
	return cueMark + strconv.Itoa(r.Header().Rank) + "." + strconv.Itoa(fleet.Restart(r.Header()))
}

func unmarked(cue *analysis.Cue) string {
	view, _, _ := strings.Cut(cue.View, cueMark)
	return view
}

// Claim makes a cue of r's talk be about r.
func (r *Recording) Claim(cue *analysis.Cue) { cue.View = unmarked(cue) + r.mark() }

// SetView changes a cue's View, and leaves it about the same file.
func SetView(cue *analysis.Cue, view string) { cue.View = view + cue.View[len(unmarked(cue)):] }

// FileOf returns the file that a cue of r's talk is about, or nil if that has been closed.
func (r *Recording) FileOf(cue *analysis.Cue) *Recording {
	mark := cue.View[len(unmarked(cue)):]
	for _, file := range r.Whole() {
		if mark == "" || mark == file.mark() {
			return file
		}
	}
	return nil
}

// CuesByFile returns r's talk as the files of Whole store it. A cue about a file that has been closed loses its request.
func (r *Recording) CuesByFile() [][]analysis.Cue {
	files := r.Whole()
	stored := make([][]analysis.Cue, len(files))
	for i, cue := range r.Cues {
		file := slices.Index(files, r.FileOf(&cue))
		if file < 0 {
			file, cue.Req = 0, 0
		}
		if len(files) > 1 { // the clock cannot order two files' cues of one moment
			cue.Place = i + 1
		}
		cue.View = unmarked(&cue)
		stored[file] = append(stored[file], cue)
	}
	return stored
}

// AllRead reports whether the worker has read all that it can of the files of Whole.
func (r *Recording) AllRead() bool {
	return !slices.ContainsFunc(r.Whole(), func(file *Recording) bool { return !file.Done })
}

// StillReading returns a file of Whole that is neither read to its end nor live, or nil.
func (r *Recording) StillReading() *Recording {
	for _, file := range r.Whole() {
		if file.BeingRead() {
			return file
		}
	}
	return nil
}
