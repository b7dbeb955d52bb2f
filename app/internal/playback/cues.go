package playback

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// cueing is the progress from cue to cue. A seek resets it.
type cueing struct {
	toCue      bool    // playing stops at the next cue
	speedToCue float64 // at which a distant one is reached in good time
	hold       float64 // seconds left for reading the caption, while playing
	pinned     bool    // the chosen cue, or the lack of one, is the present one whatever the time
	unplaced   bool    // the address named no moment and no picture, and nothing has moved since
	// AwaitsCue means that the next cue was asked for while more might be on the way.
	AwaitsCue bool
}

// cueFields are the parts of the view that a cue keeps.
var cueFields = []string{"block", "zoom", "x", "y", "colour", "order", "panels", "tab", "by", "span", "left", "picture", "spot", "hide", "chart", "try"}

// CuesTab is the workbench's tab that edits the cues. No cue keeps it, and no cue takes it away.
const CuesTab = "cues"

// Chosen returns the place of the cue that was last gone to, which is the one that is edited, or -1. A seek keeps it.
func (p *Playback) Chosen() int {
	if p.chosen > len(p.Current().Cues) {
		return -1
	}
	return p.chosen - 1
}

// CueIndex returns the present cue's place in the talk, or -1 before the first. After a seek it is the latest by the clock.
func (p *Playback) CueIndex() int {
	cues, now, chosen := p.Current().Cues, p.View.Time, p.Chosen()
	if p.pinned {
		return chosen
	}
	latest := -1
	for i := range cues {
		if t := cues[i].Time; t <= now && (latest < 0 || t > cues[latest].Time || (t == cues[latest].Time && p.fitsBetter(i, latest))) {
			latest = i
		}
	}
	// Nothing plays up to a cue at the very start, so it is still to come unless its view is already there.
	if latest >= 0 && now <= p.start() && (p.View.Playing || !p.HasViewOf(latest)) {
		return -1
	}
	return latest
}

// start returns the earliest time that a cue can have.
func (p *Playback) start() float64 {
	start := math.Inf(1)
	for _, r := range p.Current().Whole() {
		start = min(start, r.Index().Start)
	}
	return start
}

// fitsBetter chooses between two cues of one moment, of which i is later in the talk: by the view, so that a link or a
// reload finds its cue, and then by which was last gone to.
func (p *Playback) fitsBetter(i, earlier int) bool {
	fits, earlierFits := p.HasViewOf(i), p.HasViewOf(earlier)
	if fits != earlierFits {
		return fits
	}
	return i == p.Chosen() || (!fits && earlier != p.Chosen())
}

// HasViewOf reports whether going to cue i would change nothing but the time.
func (p *Playback) HasViewOf(i int) bool {
	wanted := p.viewWith(&p.Current().Cues[i])
	wanted.Left = p.View.Left // which follows the playhead
	if wanted.Req == 0 && p.ShowsFleet() {
		wanted.File = p.View.File
	}
	return wanted == p.View
}

// OnCue reports whether the view was last put where it is by a cue.
func (p *Playback) OnCue() bool { return p.pinned && p.chosen > 0 }

// HeadingForCue reports whether playing will stop at the next cue.
func (p *Playback) HeadingForCue() bool { return p.toCue }

// upcoming returns the cue that playing on from a time comes to, or -1. From a cue or from the start that is the talk's
// next, even if it is earlier. After a seek it is the next by the clock.
func (p *Playback) upcoming(from float64) int {
	cues, at := p.Current().Cues, p.CueIndex()
	if p.pinned || from <= p.start() {
		if at+1 == len(cues) {
			return -1
		}
		return at + 1
	}
	start, _ := p.Span()
	next := -1
	for i := range cues {
		if t := cues[i].Time; (t > from || (t == from && from == start)) && (next < 0 || t < cues[next].Time) {
			next = i
		}
	}
	return next
}

// passCues returns where playing from one time towards another gets, since it may have to stop at a cue or go back to one.
func (p *Playback) passCues(from, to float64) float64 {
	p.unplaced = false
	cues, next := p.Current().Cues, p.upcoming(from)
	if next < 0 || cues[next].Time > to {
		return to
	}
	if p.InIntro() || (!p.toCue && !p.View.OnStage()) {
		if p.View.Embed && !p.Comparing() && !p.InIntro() { // nobody is there to go from cue to cue
			p.reach(next)
			return to
		}
		p.pinned = false
		return to
	}
	stop, cue := p.toCue, &cues[next]
	p.reach(next)
	p.View.Playing = !stop
	if !stop {
		p.hold = readingTime(&cue.Cue)
	}
	return p.Whole().Clamp(cue.Time)
}

// readingTime returns the seconds for which playing waits at a cue.
func readingTime(cue *event.Cue) float64 {
	const wordsASecond, glance = 3.2, 1.2
	return glance + float64(len(cue.Title)+len(cue.Caption))/6/wordsASecond
}

// awaitsFirstCue reports whether the stage should not begin to play yet, since a cue at its start may be on the way.
func (p *Playback) awaitsFirstCue() bool {
	r := p.Current()
	return p.View.OnStage() && !r.Done && r.Progress.Events == 0 && p.View.Time <= r.Index().Start
}

// openOnFirstCue puts a talk that has just been opened, paused, on its first cue. An embed keeps to its own moment.
func (p *Playback) openOnFirstCue() {
	v, cues := &p.View, p.Current().Cues
	if p.Run().OfReplicas() && p.Current().StillReading() != nil { // the first may be in any file
		return
	}
	if p.unplaced && v.Mode == view.Stage && !v.Playing && len(cues) > 0 && (!v.Embed || cues[0].Time <= v.Time) {
		p.GoToCue(0)
	}
}

// viewWith returns the view as a cue would leave it, but for the time.
func (p *Playback) viewWith(cue *analysis.Cue) view.View {
	v, wanted := p.View, ViewOf(cue)
	editing := v.Tab == CuesTab && !v.OnStage()
	if editing && !wanted.Shows("requests") {
		wanted.Panels = v.Panels
	}
	if v.Tab == CuesTab {
		wanted.Tab = CuesTab
	}
	v.Apply(wanted.Encode(v, cueFields...))
	v.Req, v.Left, v.Other, v.OtherReq = cue.Req, wanted.Left, 0, 0
	if about := p.Current().FileOf(cue); about == nil || (about != p.Current() && p.Comparing()) {
		v.Req = 0
	} else if about != p.Current() {
		v.File = slices.Index(p.Recordings, about)
	}
	if v.Embed { // it keeps its panels, and all else that its address names
		CopyCueFields(&v, p.View, func(name string) bool { return name == "panels" || p.Addressed.Has(name) })
	}
	return v
}

// ViewOf returns the usual view, with what a cue keeps.
func ViewOf(cue *analysis.Cue) view.View {
	v := view.Default()
	v.Apply(cue.View)
	v.Req = cue.Req
	if v.Tab == CuesTab {
		v.Tab = view.Default().Tab
	}
	return v
}

// reach applies cue i to the view.
func (p *Playback) reach(i int) {
	cue := &p.Current().Cues[i]
	p.View = p.viewWith(cue)
	if !p.Visible().Has(cue.Time) {
		p.View.Left = math.Inf(-1)
	}
	p.cueing, p.chosen, p.StoppedAt, p.Rested = cueing{pinned: true}, i+1, cue.Time, 0
}

// GoToCue pauses on cue i.
func (p *Playback) GoToCue(i int) {
	cue := &p.Current().Cues[i]
	if p.Run() != nil { // the cue's replica or its picture may cover other times than those on screen
		p.View = p.viewWith(cue)
	}
	p.SeekTo(cue.Time)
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
		p.AwaitsCue = r.StillReading() != nil
		return p.AwaitsCue
	case p.ReducedMotion || (p.View.Playing && p.toCue) || !p.worthPlayingTo(&r.Cues[next]):
		p.GoToCue(next)
	default:
		p.chosen, p.pinned = next, true // so that cues which are passed on the way do not take the talk elsewhere
		p.View.Playing, p.toCue, p.hold, p.Following, p.unplaced = true, true, 0, false, false
		p.speedToCue = (r.Cues[next].Time - p.View.Time) / longestWait
	}
	return true
}

// worthPlayingTo reports whether there is anything to watch on the way to a cue. On the stage there is only if both cues
// show the same moving picture.
func (p *Playback) worthPlayingTo(cue *analysis.Cue) bool {
	if cue.Time <= p.View.Time {
		return false
	}
	blocks := p.Current().Header().Settings.NumBlocks
	now, then := slide.Choose(p.View.Picture, blocks), slide.Choose(ViewOf(cue).Picture, blocks)
	if p.Run().OfReplicas() {
		wanted := p.viewWith(cue)
		now, then = p.PictureOf(&p.View), p.PictureOf(&wanted)
		if wanted.File != p.View.File && !p.ShowsFleet() {
			return false
		}
	}
	return !p.View.OnStage() || (now == then && now != slide.Time && now != slide.Change)
}

// PlayOn plays a recording that has no cues. A talk stays on its last one, however often the next is asked for.
func (p *Playback) PlayOn() {
	if _, end := p.Extent(); len(p.Current().Cues) == 0 {
		p.View.Playing = p.View.Time < end
	}
}

// GoToPreviousCue goes back to the cue that was passed, or from a cue to the one before. It reports whether there is one.
// A talk stays on its first.
func (p *Playback) GoToPreviousCue() bool {
	i := p.CueIndex()
	if i >= 0 && p.View.Time <= p.Current().Cues[i].Time && (i > 0 || p.View.Mode != view.Stage) {
		i--
	}
	if i >= 0 {
		p.GoToCue(i)
	}
	return i >= 0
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
