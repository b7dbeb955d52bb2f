package playback

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
)

// This file says what is shown and selected of a run of several engines.

// Run returns the run that Current is a file of, or nil.
func (p *Playback) Run() *library.Run {
	if r := p.Current(); r != nil {
		return r.Run
	}
	return nil
}

// ShowsFleet reports whether all the engines of Run are on screen, in the fleet's own mode or on the stage.
func (p *Playback) ShowsFleet() bool {
	v := &p.View
	return p.Run() != nil && (v.Mode == view.Fleet || (v.OnStage() && p.PictureOf(v) == slide.Fleet))
}

// Selected returns the selected request and its recording, which may be another of Run's than Current; or nil and 0.
func (p *Playback) Selected() (r *library.Recording, req int) {
	switch v := &p.View; {
	case len(p.Recordings) == 0:
	case v.Req != 0:
		return p.Current(), v.Req
	case v.OtherReq != 0 && v.Other < len(p.Recordings) && p.Run() != nil && p.Recordings[v.Other].Run == p.Run():
		return p.Recordings[v.Other], v.OtherReq
	}
	return nil, 0
}

// SelectIn selects a request of one of Run's files, or with 0 none. The fleet goes over to that file, so that
// stepping follows the request's engine.
func (p *Playback) SelectIn(r *library.Recording, req int) {
	v := &p.View
	if req != 0 && p.ShowsFleet() {
		p.Rearrange(func() { v.File = slices.Index(p.Recordings, r) })
	}
	v.Req, v.Block, v.Other, v.OtherReq = 0, view.None, 0, 0
	if r == p.Current() {
		v.Req = req
	} else if req != 0 {
		v.Other, v.OtherReq = slices.Index(p.Recordings, r), req
	}
}

// ShowInRun goes to a mode with one of Run's files as Current, at the same moment and with the same request selected.
func (p *Playback) ShowInRun(mode string, r *library.Recording) {
	of, req := p.Selected()
	p.Rearrange(func() { p.View.Mode, p.View.File = mode, slices.Index(p.Recordings, r) })
	if r.Run != nil && of != nil && of.Run == r.Run {
		p.SelectIn(of, req)
	}
}

// Sides returns the files of A and of B, among two or more recordings. A replica's file stands for its run, unless both
// are of one run.
func (p *Playback) Sides() [2][]*library.Recording {
	a, b := p.Pair()
	first, second := p.Recordings[a], p.Recordings[b]
	if first.Run == second.Run {
		return [2][]*library.Recording{{first}, {second}}
	}
	return [2][]*library.Recording{first.Whole(), second.Whole()}
}

// ComparingRuns reports whether a side of the comparison on screen is a whole run.
func (p *Playback) ComparingRuns() bool {
	if !p.Comparing() {
		return false
	}
	sides := p.Sides()
	return len(sides[0])+len(sides[1]) > 2
}

// OnRunClock reports whether whole runs are on screen, so that a moment is a time and no one engine's step.
func (p *Playback) OnRunClock() bool { return p.ShowsFleet() || p.ComparingRuns() }
