package pane

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Stage is a few requests and their blocks, large enough for the back of a room.
type Stage struct {
	Base
	picture paint.Stage
	lanes   library.Query[analysis.LaneQuery, analysis.Lanes]
	Actors  Details
}

func isSmall(r *library.Recording) bool { return r.Header().Settings.NumBlocks <= paint.StageBlocks }

// Update implements Pane. A small recording is shown with its text.
func (st *Stage) Update(c *Context) {
	const mostRequests = 500
	if isSmall(c.Recording) {
		st.lanes.Ask(c.Asker, work.Lanes, analysis.LaneQuery{Width: 1e6, Rows: 4, MaxBars: mostRequests}, c.Recording)
	}
	st.Actors.UpdatePhases(c)
}

func (st *Stage) cast(c *Context) (cast paint.Cast) {
	if !isSmall(c.Recording) {
		return cast
	}
	if lanes := st.lanes.Value; lanes != nil {
		cast.Bars = lanes.Bars
	}
	cast.Detail = st.Actors.Of
	return cast
}

// Paint implements Pane.
func (st *Stage) Paint(c *Context, s Canvas) {
	s.Clear()
	st.Targets = st.picture.Draw(s, st.Area, st.Actors.Frame(c), st.cast(c))
	st.Update(c) // about the actors that have just come on
}

// Pose implements Pane.
func (st *Stage) Pose(c *Context, poster *paint.Poster) { poster.Cast = st.cast(c) }
