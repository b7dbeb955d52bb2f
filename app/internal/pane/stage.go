package pane

import (
	"github.com/kvreel/kvreel/app/internal/lesson"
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
	origins library.Query[struct{}, lesson.Origins]
	Actors  Details
	grabbed gestures // keeps a gesture, even if a cue changes the picture meanwhile

	pool  Pool       // asks for, and handles, the picture "pool"
	posed paint.Pool // draws that in saved pictures, whose size must not disturb the hit test

	fleet   stageFleet
	inRun   Selection // in place of request, where other replicas have a say
	request library.Query[int, *analysis.Detail]
	series  library.Query[analysis.Range, analysis.Series]
	drafts  library.Query[int, []analysis.DraftCheck]
	tier    library.Query[float64, analysis.TierLevel]
	chart   timed         // handles the picture "chart"
	tries   []string      // the settings that the cues try
	triesOf *analysis.Cue // the first of those cues
}

func isSmall(r *library.Recording) bool { return r.Header().Settings.NumBlocks <= paint.StageBlocks }

// StagePicture returns the name of the picture that the stage shows.
func (c *Context) StagePicture() string { return c.PictureOf(&c.View) }

// Update implements Pane. A small recording is shown with its text.
func (st *Stage) Update(c *Context) {
	const mostRequests = 500
	st.predict(c)
	if c.ShowsFleet() {
		st.fleet.Update(c)
		return
	}
	if isSmall(c.Recording) {
		st.lanes.Ask(c.Asker, work.Lanes, analysis.LaneQuery{Width: 1e6, MaxBars: mostRequests}, c.Recording)
	}
	switch picture := c.StagePicture(); {
	case picture == slide.Pool && hasPool(c):
		st.pool.Update(c)
	case picture == slide.Time && c.Recording.Run.OfReplicas():
		st.inRun.Update(c)
	case picture == slide.Time && c.View.Req != 0:
		st.request.Ask(c.Asker, work.Request, c.View.Req, c.Recording)
	case picture == slide.Blocks && isSmall(c.Recording) && hasPool(c):
		st.origins.Ask(c.Asker, work.Origins, struct{}{}, c.Recording)
	case picture == slide.Chart:
		st.series.Ask(c.Asker, work.Series, c.InSight(), c.Recording)
	}
	st.updateFeatures(c)
	if c.View.Req != 0 {
		st.Actors.Want(c.View.Req)
	}
	st.Actors.UpdatePhases(c)
}

// Paint implements Pane.
func (st *Stage) Paint(c *Context, s Canvas) {
	s.Clear()
	st.pool.Picture.Left = st.pool.leftBehind(c)
	st.Targets = st.picture.Draw(s, st.Area, st.Actors.Frame(c), st.Cast(c))
	st.chart.draw(paint.Plot{Targets: st.Targets})
	for name, area := range st.picture.Parts {
		if name == slide.Plot {
			st.chart.plot.Axis.Area = area
		}
	}
	st.Update(c) // about the actors that have just come on
}

// Parts yields the name and the area of each part of the latest picture.
func (st *Stage) Parts(yield func(name string, area paint.Rect) bool) { st.picture.Parts(yield) }

// handler returns the pane that takes the pointer at a point of the latest picture.
func (st *Stage) handler(c *Context, at paint.Point) gestures {
	switch picture := c.StagePicture(); {
	case picture == slide.Fleet:
		return &st.fleet
	case picture == slide.Pool && st.Targets.At(at) == nil:
		return &st.pool
	case picture == slide.Chart && st.chart.plot.Axis.Area.W > 0:
		return &st.chart
	case picture == slide.Chart || picture == slide.Time || picture == slide.Change:
		return new(inert)
	}
	return &st.Base
}

// inert takes a click and does nothing, since clearing the selection would take away the picture's subject.
type inert struct{ Base }

func (*inert) Click(*Context, *Gesture) {}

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

// Grab implements Pane.
func (st *Stage) Grab(c *Context, g *Gesture) {
	st.grabbed = st.handler(c, g.Start)
	st.grabbed.Grab(c, g)
}

// Drag implements Pane.
func (st *Stage) Drag(c *Context, g *Gesture) { st.grabbed.Drag(c, g) }

// Click implements Pane.
func (st *Stage) Click(c *Context, g *Gesture) { st.grabbed.Click(c, g) }

// Wheel implements Pane.
func (st *Stage) Wheel(c *Context, w Wheel) bool { return st.handler(c, w.At).Wheel(c, w) }

// Key implements Pane. The arrows stay with the cues.
func (st *Stage) Key(c *Context, name string, _ bool) bool {
	return c.StagePicture() == slide.Pool && st.pool.Key(c, name, false)
}

// Pose gives a saved picture or clip what the stage knows.
func (st *Stage) Pose(c *Context, poster *paint.Poster) {
	poster.Cast = st.Cast(c)
	st.posed.Heat, st.posed.Left = st.pool.Picture.Heat, st.pool.leftBehind(c)
	poster.Cast.Pool = &st.posed
	if poster.Cast.Fleet != nil {
		poster.Cast.Fleet.Picture = &st.fleet.posed
	}
}
