package playback

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/fleet"
)

// PictureOf returns the picture that the stage shows of Current with a view.
func (p *Playback) PictureOf(v *view.View) string {
	h, usual := p.Current().Header(), view.Default()
	// Only the picture "pool" has a zoom, colours and an order, so even a small pool needs it to show what a cue has kept.
	needsPool := v.Zoom != usual.Zoom || v.Colour != usual.Colour || v.Order == "owner" || v.Order == "eviction"
	switch {
	case v.Picture == slide.Fleet && p.Run() == nil: // one file of a run has been opened alone
		return slide.Usual("", h)
	case v.Picture == "" && v.Mode == view.Stage && h.Settings.NumBlocks > 0 && needsPool:
		return slide.Pool
	case v.Picture == "" && p.Run().OfReplicas():
		return slide.Fleet
	}
	return slide.Usual(v.Picture, h)
}

// Now returns the time of the picture. In a fleet, that may lie outside what Current covers.
func (p *Playback) Now() float64 {
	if p.ShowsFleet() && (p.View.Time < p.Current().Index().Start || p.View.Time > p.Current().Index().End) {
		return p.Whole().Clamp(p.View.Time)
	}
	return p.Current().Player.Time
}

// Clamp returns the nearest time that Current covers, or in a fleet any of its files.
func (p *Playback) Clamp(t float64) float64 {
	if p.ShowsFleet() {
		return p.Whole().Clamp(t)
	}
	return p.Current().Player.Clamp(t)
}

// KeepSubjectOnStage precedes going to the stage, so that this shows the fleet or one replica as the screen does now.
// A cue's own picture stays.
func (p *Playback) KeepSubjectOnStage() {
	switch v := &p.View; {
	case v.OnStage() || p.Run() == nil || p.OnCue():
	case v.Mode == view.Fleet:
		v.Picture, v.Spot, v.Hide = slide.Fleet, "", ""
	case v.Mode == view.Workbench && p.PictureOf(v) == slide.Fleet:
		v.Picture, v.Spot, v.Hide = slide.Usual("", p.Current().Header()), "", ""
	}
}

// ShowReplica makes the file of one of Run's engines Current, at the same moment and with nothing selected.
func (p *Playback) ShowReplica(rank int) {
	if run := p.Run(); run != nil {
		if i := slices.IndexFunc(run.Engines, func(e fleet.Engine) bool { return e.Rank == rank }); i >= 0 {
			p.Rearrange(func() { p.View.File = slices.Index(p.Recordings, run.FileAt(i, p.View.Time)) })
		}
	}
}
