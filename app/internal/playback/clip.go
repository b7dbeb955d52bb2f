package playback

import (
	"github.com/kvreel/kvreel/app/internal/clip"
	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// ShortestSkip returns the seconds of the recording that an idle stretch must exceed for playing to skip some of it.
func (p *Playback) ShortestSkip() float64 { return 2 * idlePause * p.View.Speed }

// PlanClip plans a clip of the selected range, or of all, that goes as playing does. idle lists, in time order, the
// stretches in which the engine did nothing and that exceed ShortestSkip.
func (p *Playback) PlanClip(idle []analysis.Range) *clip.Plan {
	v := &p.View
	start, end := p.Extent()
	if v.HasRange() && v.From < end && v.To > start {
		start, end = max(start, v.From), min(end, v.To)
	}
	var skipped []analysis.Range
	for _, gap := range idle {
		if v.SkipIdle && !p.ShowsFleet() { // playing a fleet skips nothing
			skipped = append(skipped, analysis.Range{From: gap.From + idlePause*v.Speed, To: gap.To - idlePause*v.Speed})
		}
	}
	var stops []clip.Stop
	for i, cue := range p.Current().Cues {
		if v.OnStage() {
			stops = append(stops, clip.Stop{Cue: i, Time: cue.Time, Seconds: readingTime(&cue.Cue)})
		}
	}
	return clip.New(start, end, v.Speed, skipped, stops)
}

// BeginClip goes to a clip's first frame. On the stage, the cue that was on screen gives way to the one in force there.
func (p *Playback) BeginClip(plan *clip.Plan) {
	own, was := p.OwnView(), p.CueIndex()
	p.SeekTo(plan.From)
	switch i := p.CueIndex(); {
	case i == was || !p.View.OnStage():
	case i >= 0:
		p.reach(i)
	default:
		CopyCueFields(&p.View, own, func(string) bool { return true })
	}
	p.ShowFrame(plan.At(0))
}

// ShowFrame goes to a frame of a clip, as if playing had led there.
func (p *Playback) ShowFrame(at clip.Moment) {
	v, before := &p.View, p.View.Time
	v.Time, v.Step, v.Playing = at.Time, view.None, true
	if at.Cue >= 0 && at.Cue < len(p.Current().Cues) && (!p.OnCue() || p.CueIndex() != at.Cue) {
		p.reach(at.Cue)
	}
	p.hold = 0
	if at.Holding {
		p.hold, p.Rested = 1, at.Held
	} else if at.Cue < 0 {
		p.pinned = false // so that the captions follow the time
	}
	stretch.Follow(v, p.Whole(), before)
	p.Reseek()
}

// Mark returns a function that brings back the present view, on the same cue and paused.
func (p *Playback) Mark() (restore func()) {
	v, cued, chosen := p.View, p.cueing, p.chosen
	return func() {
		p.Jumped()
		p.View, p.cueing, p.chosen = v, cued, chosen
		p.Pause()
	}
}
