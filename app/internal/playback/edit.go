package playback

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file changes the cues. The model sees to undoing that.

// SaveCue stores a caption with the view as it is, and goes to it. It replaces cue i, or if i is -1 follows the cue that
// is the present one at its time.
func (p *Playback) SaveCue(i int, title, caption string, t float64) {
	r, v := p.Current(), p.View
	cues := slices.Clone(r.Cues)
	if i < 0 {
		if t != v.Time {
			p.SeekTo(t)
		}
		i = p.CueIndex() + 1
		cues = slices.Insert(cues, i, analysis.Cue{})
	}
	if v.Tab == CuesTab {
		v.Tab = ViewOf(&cues[i]).Tab
	}
	cues[i].Title, cues[i].Caption = title, caption
	about := r
	if of, req := p.Selected(); of != nil && p.ShowsFleet() {
		about, v.Req = of, req
	}
	KeepView(&cues[i], v)
	about.Claim(&cues[i])
	r.SetCues(cues)
	p.RetimeCue(i, t)
}

// KeepView gives a cue the parts of a view that cues keep.
func KeepView(cue *analysis.Cue, v view.View) {
	cue.Req = v.Req
	library.SetView(cue, v.Encode(view.Default(), cueFields...))
}

// ChangeCue changes cue i, which stays in its place.
func (p *Playback) ChangeCue(i int, change func(*analysis.Cue)) {
	cues := slices.Clone(p.Current().Cues)
	change(&cues[i])
	p.Current().SetCues(cues)
}

// AimCue has cue i select a request of a file, or with 0 none. In a run it goes to the cue, whose file may be another.
func (p *Playback) AimCue(i int, about *library.Recording, req int) {
	p.ChangeCue(i, func(cue *analysis.Cue) {
		cue.Req = req
		about.Claim(cue)
	})
	p.View.Req = req
	if p.Run().OfReplicas() {
		p.GoToCue(i)
	}
}

// RetimeCue gives cue i another moment, and goes to it.
func (p *Playback) RetimeCue(i int, t float64) {
	r := p.Current()
	t = p.Clamp(t)
	p.SeekTo(t)
	known := p.seek() == nil && p.settled // otherwise the step stays as it was; only the time decides what a cue shows
	p.ChangeCue(i, func(cue *analysis.Cue) {
		cue.Time = t
		if last := r.State().Last; known && last != nil {
			cue.Step = last.Step
		}
	})
	p.GoToCue(i)
}

// MoveCue gives cue i another place in the talk, and goes to it.
func (p *Playback) MoveCue(i, to int) {
	r := p.Current()
	r.SetCues(slices.Insert(slices.Delete(slices.Clone(r.Cues), i, i+1), to, r.Cues[i]))
	p.GoToCue(to)
}

// RemoveCue removes cue i. None is chosen afterwards, so a double click or a held key removes only one.
func (p *Playback) RemoveCue(i int) {
	r := p.Current()
	r.SetCues(slices.Delete(slices.Clone(r.Cues), i, i+1))
	p.ChooseCue(-1)
}

// ChooseCue goes to cue i. If there is none, it pauses where it is, with none chosen.
func (p *Playback) ChooseCue(i int) {
	if i >= 0 && i < len(p.Current().Cues) {
		p.GoToCue(i)
		return
	}
	p.Pause()
	p.cueing, p.chosen = cueing{}, 0
}
