package library

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Talk is what the user can edit of a recording.
type Talk struct {
	Cues       []analysis.Cue // in the talk's order, which may go back in time; never changed in place
	OwnTitle   string         // that the user has set in place of the header's, or ""
	CuesEdited bool           // the cues or the title
	CuesSaved  bool           // since they were last edited
}

// Edit is a change of a talk that can be undone or redone.
type Edit struct {
	Name          string // follows "Undo" or "Redo"
	Before, After int    // the cue that was chosen, or -1
	other         Talk   // as it is on the other side of the change
}

// edits is the history of a talk, with the latest of each list last.
type edits struct {
	Undoable, Redoable []Edit
	fileCues           []analysis.Cue // all that have been read from the file
}

// script is a talk and its history. The files of a run of replicas have the same one.
type script struct {
	Talk
	edits
}

// HasUnsavedCues reports whether closing it would lose work.
func (t *Talk) HasUnsavedCues() bool { return t.CuesEdited && !t.CuesSaved }

// SetCues replaces the cues with the user's own, in the talk's order.
func (t *Talk) SetCues(cues []analysis.Cue) {
	t.Cues, t.CuesEdited, t.CuesSaved = withPlaces(cues), true, false
}

// SetTitle gives the talk a title, or with "" takes it away.
func (t *Talk) SetTitle(title string) { t.OwnTitle, t.CuesEdited, t.CuesSaved = title, true, false }

// Equal reports whether two talks have the same title and cues.
func (t *Talk) Equal(other Talk) bool {
	return t.OwnTitle == other.OwnTitle && slices.Equal(t.Cues, other.Cues)
}

// MarkSaved notes that a version of the talk has been saved. What was edited while the copy was being made stays unsaved.
func (t *Talk) MarkSaved(saved Talk) { t.CuesSaved = t.CuesSaved || t.Equal(saved) }

// Record makes a change of the talk since it was `before` the next to be undone.
func (r *Recording) Record(e Edit, before Talk) {
	e.other = before
	r.Undoable, r.Redoable = append(r.Undoable, e), nil
}

// Undo takes back the latest edit, which there must be, and returns it.
func (r *Recording) Undo() Edit { return r.swap(&r.Undoable, &r.Redoable) }

// Redo makes the latest edit that was undone again, which there must be, and returns it.
func (r *Recording) Redo() Edit { return r.swap(&r.Redoable, &r.Undoable) }

func (r *Recording) swap(from, to *[]Edit) Edit {
	last := len(*from) - 1
	e := (*from)[last]
	r.Talk, e.other = e.other, r.Talk
	*from, *to = (*from)[:last:last], append(*to, e)
	return e
}

// takeCues follows the reading of the file. Cues that arrive after the user has begun to edit are added to the talk, and
// to every version that undoing or redoing leads to.
func (r *Recording) takeCues(inFile []analysis.Cue) {
	if !r.CuesEdited && len(r.Redoable) == 0 {
		r.Cues = inTalkOrder(inFile)
		r.fileCues = r.Cues
		return
	}
	arrived := slices.DeleteFunc(inTalkOrder(inFile), func(cue analysis.Cue) bool { return slices.Contains(r.fileCues, cue) })
	if len(arrived) == 0 {
		return
	}
	r.fileCues, r.Cues = slices.Concat(r.fileCues, arrived), withPlaces(slices.Concat(r.Cues, arrived))
	for _, list := range [][]Edit{r.Undoable, r.Redoable} {
		for i := range list {
			list[i].other.Cues = withPlaces(slices.Concat(list[i].other.Cues, arrived))
		}
	}
}

// withPlaces gives each cue its Place if the talk is not in time order, so that a file keeps the talk's order.
func withPlaces(cues []analysis.Cue) []analysis.Cue {
	cues = slices.Clone(cues)
	inTimeOrder := slices.IsSortedFunc(cues, func(a, b analysis.Cue) int { return cmp.Compare(a.Time, b.Time) })
	for i := range cues {
		cues[i].Place = i + 1
		if inTimeOrder {
			cues[i].Place = 0
		}
	}
	return cues
}

// inTalkOrder sorts a file's cues, which come in time order, by their places.
func inTalkOrder(cues []analysis.Cue) []analysis.Cue {
	place := func(c analysis.Cue) int { return cmp.Or(max(c.Place, 0), math.MaxInt) }
	return order.Sorted(cues, func(a, b analysis.Cue) int { return cmp.Compare(place(a), place(b)) })
}
