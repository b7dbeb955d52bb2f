package playback

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// cueing is the progress from cue to cue. A seek resets it.
type cueing struct {
	toCue      bool    // playing stops at the next cue
	speedToCue float64 // at which a distant one is reached in good time
	hold       float64 // seconds left for reading the caption, while playing
	pinned     bool    // at is set, which matters when cues share a time
	at         int
	// AwaitsCue means that the next cue was asked for while more might be on the way.
	AwaitsCue bool
}

// cueFields are the parts of the view that a cue keeps.
var cueFields = []string{"block", "zoom", "x", "y", "colour", "order", "panels", "tab", "span", "left", "picture", "spot", "hide", "chart", "try"}

// CueIndex returns the place of the latest cue that has been reached, or -1.
func (p *Playback) CueIndex() int {
	cues := p.Current().Cues
	if p.pinned && p.at < len(cues) {
		return p.at
	}
	return sort.Search(len(cues), func(i int) bool { return cues[i].Time > p.View.Time }) - 1
}

// OnCue reports whether the view was last put where it is by a cue.
func (p *Playback) OnCue() bool { return p.pinned }

// HeadingForCue reports whether playing will stop at the next cue.
func (p *Playback) HeadingForCue() bool { return p.toCue }

// passCues returns how far playing gets from one time towards another, since it may have to stop at a cue.
func (p *Playback) passCues(from, to float64) float64 {
	cues, next := p.Current().Cues, p.CueIndex()+1
	if next == len(cues) || cues[next].Time > to {
		return to
	}
	if p.InIntro() || (!p.toCue && !p.View.OnStage()) {
		p.pinned = false
		return to
	}
	stop, cue := p.toCue, &cues[next]
	p.reach(next)
	p.View.Playing = !stop
	if !stop {
		const wordsASecond, glance = 3.2, 1.2
		p.hold = glance + float64(len(cue.Title)+len(cue.Caption))/6/wordsASecond
	}
	return max(from, cue.Time)
}

// reach applies cue i to the view.
func (p *Playback) reach(i int) {
	cue, v := &p.Current().Cues[i], &p.View
	wanted := view.Default()
	wanted.Apply(cue.View)
	if v.Embed && wanted.Panels == "" {
		wanted.Panels = v.Panels
	}
	v.Apply(wanted.Encode(*v, cueFields...))
	v.Req, v.Left = cue.Req, wanted.Left
	if !p.Visible().Has(cue.Time) {
		v.Left = math.Inf(-1)
	}
	p.cueing, p.StoppedAt, p.Rested = cueing{pinned: true, at: i}, cue.Time, 0
}

// GoToCue pauses on cue i.
func (p *Playback) GoToCue(i int) {
	p.SeekTo(p.Current().Cues[i].Time)
	p.View.Playing = false
	p.reach(i)
}

// PlayToNextCue plays up to the next cue; asked again on the way, it goes straight there. It reports false if the last
// cue has been reached.
func (p *Playback) PlayToNextCue() bool {
	const longestWait = 6 // seconds
	r := p.Current()
	switch next := p.CueIndex() + 1; {
	case next == len(r.Cues):
		p.AwaitsCue = !r.Done && !r.Live
		return p.AwaitsCue
	case p.ReducedMotion || (p.View.Playing && p.toCue):
		p.GoToCue(next)
	default:
		p.View.Playing, p.toCue, p.hold, p.Following = true, true, 0, false
		p.speedToCue = (r.Cues[next].Time - p.View.Time) / longestWait
	}
	return true
}

// PlayOn plays what is left after the last cue.
func (p *Playback) PlayOn() { p.View.Playing, p.hold = p.View.Time < p.Current().Index().End, 0 }

// GoToPreviousCue goes back to the cue that was passed, or from a cue to the one before. It reports whether there is one.
func (p *Playback) GoToPreviousCue() bool {
	i := p.CueIndex()
	if i >= 0 && p.View.Time <= p.Current().Cues[i].Time {
		i--
	}
	if i >= 0 {
		p.GoToCue(i)
	}
	return i >= 0
}

// SaveCue stores a caption with the view as it is, in place of cue i or as a new one if i is -1, and goes to it.
func (p *Playback) SaveCue(i int, title, caption string, t float64) {
	r, v := p.Current(), &p.View
	cue := analysis.Cue{Time: r.Player.Clamp(t), Cue: event.Cue{Title: title, Caption: caption, Req: v.Req, View: v.Encode(view.Default(), cueFields...)}}
	if last := r.State().Last; last != nil {
		cue.Step = last.Step
	}
	cues := slices.Clone(r.Cues)
	if i >= 0 {
		cues[i] = cue
	} else {
		cues = append(cues, cue)
	}
	slices.SortStableFunc(cues, func(a, b analysis.Cue) int { return cmp.Compare(a.Time, b.Time) })
	r.SetCues(cues)
	p.GoToCue(slices.Index(cues, cue))
}

// RemoveCue removes cue i.
func (p *Playback) RemoveCue(i int) {
	r := p.Current()
	r.SetCues(slices.Delete(slices.Clone(r.Cues), i, i+1))
	p.pinned = false
}

// Caption returns the cue whose words a saved picture shows: nil if the recording has none, and an empty one before the
// first, so that a clip keeps room for them.
func (p *Playback) Caption() *event.Cue {
	cues := p.Current().Cues
	if i := p.CueIndex(); i >= 0 {
		return &cues[i].Cue
	}
	if len(cues) > 0 {
		return new(event.Cue)
	}
	return nil
}
