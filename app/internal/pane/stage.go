package pane

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Stage is the picture that the view names, large enough for the back of a room.
type Stage struct {
	Base
	picture paint.Stage
	lanes   library.Query[analysis.LaneQuery, analysis.Lanes]
	Actors  Details

	pool  Pool       // asks for, and handles, the picture "pool"
	posed paint.Pool // draws that in saved pictures, whose size must not disturb the hit test
}

func isSmall(r *library.Recording) bool { return r.Header().Settings.NumBlocks <= paint.StageBlocks }

// StagePicture returns the name of the picture that the stage shows.
func (c *Context) StagePicture() string {
	return slide.Choose(c.View.Picture, c.Recording.Header().Settings.NumBlocks)
}

// Update implements Pane. A small recording is shown with its text.
func (st *Stage) Update(c *Context) {
	const mostRequests = 500
	if isSmall(c.Recording) {
		st.lanes.Ask(c.Asker, work.Lanes, analysis.LaneQuery{Width: 1e6, MaxBars: mostRequests}, c.Recording)
	}
	if c.StagePicture() == slide.Pool {
		st.pool.Update(c)
	}
	if c.View.Req != 0 {
		st.Actors.Want(c.View.Req)
	}
	st.Actors.UpdatePhases(c)
}

func (st *Stage) cast(c *Context) (cast paint.Cast) {
	if lanes := st.lanes.Value; lanes != nil && isSmall(c.Recording) {
		cast.Bars = lanes.Bars
	}
	if isSmall(c.Recording) || c.StagePicture() != slide.Pool {
		cast.Detail = st.Actors.Of
	}
	cast.Pool = &st.pool.Picture
	return cast
}

// Paint implements Pane.
func (st *Stage) Paint(c *Context, s Canvas) {
	s.Clear()
	st.pool.Picture.Left = st.pool.leftBehind(c)
	st.Targets = st.picture.Draw(s, st.Area, st.Actors.Frame(c), st.cast(c))
	st.Update(c) // about the actors that have just come on
}

// Parts yields the name and the area of each part of the latest picture.
func (st *Stage) Parts(yield func(name string, area paint.Rect) bool) { st.picture.Parts(yield) }

// handler returns the pane that takes the pointer at a point of the latest picture.
func (st *Stage) handler(c *Context, at paint.Point) gestures {
	if c.StagePicture() == slide.Pool && st.Targets.At(at) == nil {
		return &st.pool
	}
	return &st.Base
}

// gestures is the part of Pane that takes the pointer.
type gestures interface {
	Hover(c *Context, at paint.Point) Tip
	Grab(c *Context, g *Gesture)
	Drag(c *Context, g *Gesture)
	Click(c *Context, g *Gesture)
	Wheel(c *Context, w Wheel) bool
}

// Hover implements Pane.
func (st *Stage) Hover(c *Context, at paint.Point) Tip { return st.handler(c, at).Hover(c, at) }

// Drag implements Pane.
func (st *Stage) Drag(c *Context, g *Gesture) { st.handler(c, g.Start).Drag(c, g) }

// Click implements Pane.
func (st *Stage) Click(c *Context, g *Gesture) { st.handler(c, g.Start).Click(c, g) }

// Wheel implements Pane.
func (st *Stage) Wheel(c *Context, w Wheel) bool { return st.handler(c, w.At).Wheel(c, w) }

// Key implements Pane. The arrows stay with the cues.
func (st *Stage) Key(c *Context, name string, _ bool) bool {
	return c.StagePicture() == slide.Pool && st.pool.Key(c, name, false)
}

// Pose implements Pane.
func (st *Stage) Pose(c *Context, poster *paint.Poster) {
	poster.Cast = st.cast(c)
	st.posed.Heat, st.posed.Left = st.pool.Picture.Heat, st.pool.leftBehind(c)
	poster.Cast.Pool = &st.posed
}
