// Package playback keeps the open recordings at the moment that the view names: it seeks, steps, plays and goes from cue
// to cue. It has no browser code and no clock of its own.
package playback

import (
	"net/url"
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Playback is the open recordings and the view of them. Whoever changes the view's time calls Jumped.
type Playback struct {
	View          view.View            // its times are on the clock of Current
	Recordings    []*library.Recording // each has a Player
	ReducedMotion bool
	Addressed     url.Values // the parameters that the address names
	Following     bool       // the newest events of a live recording

	StoppedAt, Rested float64 // as in paint.Frame

	seeking
	cueing
	chosen int // the place in the talk, from 1, of the cue that was last gone to; 0 for none
}

// Current returns the recording that the panels show, which is A in a comparison, or nil if none is open.
func (p *Playback) Current() *library.Recording {
	switch {
	case len(p.Recordings) == 0:
		return nil
	case p.Comparing() && library.OneRun(p.Recordings):
		return p.Recordings[0]
	case p.Comparing():
		return p.Sides()[0][0]
	}
	return p.Recordings[min(p.View.File, len(p.Recordings)-1)]
}

// Comparing reports whether recordings are shown side by side.
func (p *Playback) Comparing() bool { return p.View.Mode == view.Compare && len(p.Recordings) > 1 }

// Shown returns the recordings on screen, Current first: that one alone, all the files of its run, or those of A and B.
func (p *Playback) Shown() []*library.Recording {
	switch {
	case len(p.Recordings) == 0:
		return nil
	case p.ShowsFleet():
		shown := slices.Clone(p.Run().Files)
		current := p.Run().Index(p.Current())
		shown[0], shown[current] = shown[current], shown[0]
		return shown
	case !p.Comparing():
		return []*library.Recording{p.Current()}
	case library.OneRun(p.Recordings):
		return p.Recordings
	}
	sides := p.Sides()
	return slices.Concat(sides[0], sides[1])
}

// Pair returns the places of A and B among two or more recordings. They differ, whatever a link says, and are not
// replicas of one run if anything else is open.
func (p *Playback) Pair() (a, b int) {
	last := len(p.Recordings) - 1
	a, b = min(p.View.A, last), min(p.View.B, last)
	if a == b {
		b = (a + 1) % len(p.Recordings)
	}
	if run := p.Recordings[a].Run; run.OfReplicas() && p.Recordings[b].Run == run {
		if other := slices.IndexFunc(p.Recordings, func(r *library.Recording) bool { return r.Run != run }); other >= 0 {
			b = other
		}
	}
	return a, b
}

// Offset returns what to add to a time of the view to get the same moment of r.
func (p *Playback) Offset(r *library.Recording) float64 { return library.Offset(p.Current(), r) }

// Extent returns the stretch of the view's clock that the recordings on screen cover.
func (p *Playback) Extent() (start, end float64) {
	start, end = p.Current().Index().Start, p.Current().Index().End
	for _, r := range p.Shown()[1:] {
		start, end = min(start, r.Index().Start-p.Offset(r)), max(end, r.Index().End-p.Offset(r))
	}
	return start, end
}

// Whole is Extent as a stretch.
func (p *Playback) Whole() stretch.Stretch {
	start, end := p.Extent()
	return stretch.Stretch{From: start, To: end}
}

// Visible returns the part of Whole that the timeline, the lanes and the charts show.
func (p *Playback) Visible() stretch.Stretch { return stretch.Visible(&p.View, p.Whole()) }

// Zoomed reports whether Visible is less than Whole.
func (p *Playback) Zoomed() bool { return stretch.Zoomed(&p.View, p.Whole()) }

// Span returns what playing covers: the extent, or the selected range if it loops.
func (p *Playback) Span() (start, end float64) {
	start, end = p.Extent()
	if v := &p.View; v.HasRange() && (v.Loop || v.Embed) && v.From < end && v.To > start {
		return max(start, v.From), min(end, v.To)
	}
	return start, end
}

// Within returns the selected time range, or the zero range, which stands for all.
func (p *Playback) Within() analysis.Range {
	if !p.View.HasRange() {
		return analysis.Range{}
	}
	return analysis.Range{From: p.View.From, To: p.View.To}
}

// InIntro reports whether this is the scene that greets a visitor, before the tour.
func (p *Playback) InIntro() bool { return p.View.Mode == view.Tour && p.View.Scene == "" }

// Rearrange lets change alter the list of recordings and their roles. If Current becomes another, the view moves to the
// same moment on its clock, and loses the selection, which means nothing there.
func (p *Playback) Rearrange(change func()) {
	before := p.Current()
	change()
	if v, after := &p.View, p.Current(); after != before && after != nil {
		shift := library.Offset(before, after)
		v.Time, v.Step, v.Req, v.Block = event.Round(v.Time+shift), view.None, 0, view.None
		v.Other, v.OtherReq, v.Left = 0, 0, event.Round(v.Left+shift)
		if v.HasRange() {
			v.From, v.To = event.Round(v.From+shift), event.Round(v.To+shift)
		}
		following := p.Following && before != nil && before.Run != nil && before.Run == after.Run
		p.Jumped()
		p.Following = following
	}
	p.Reseek()
}

func (p *Playback) growing() bool {
	return slices.ContainsFunc(p.Shown(), (*library.Recording).Growing)
}
