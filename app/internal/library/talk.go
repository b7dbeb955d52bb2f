package library

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// SetCues replaces the cues with the user's own, in the talk's order. It gives each its Place if that is not time order,
// so they can be written to a file in any order.
func (r *Recording) SetCues(cues []analysis.Cue) {
	cues = slices.Clone(cues)
	inTimeOrder := slices.IsSortedFunc(cues, func(a, b analysis.Cue) int { return cmp.Compare(a.Time, b.Time) })
	for i := range cues {
		cues[i].Place = i + 1
		if inTimeOrder {
			cues[i].Place = 0
		}
	}
	r.Cues, r.CuesEdited, r.CuesSaved = cues, true, false
}

// SetTitle gives the talk a title, or with "" takes it away.
func (r *Recording) SetTitle(title string) {
	r.OwnTitle, r.CuesEdited, r.CuesSaved = title, true, false
}

// inTalkOrder sorts a file's cues, which come in time order, by their places.
func inTalkOrder(cues []analysis.Cue) []analysis.Cue {
	place := func(c analysis.Cue) int { return cmp.Or(max(c.Place, 0), math.MaxInt) }
	slices.SortStableFunc(cues, func(a, b analysis.Cue) int { return cmp.Compare(place(a), place(b)) })
	return cues
}
