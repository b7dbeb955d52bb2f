package playback

import (
	"errors"
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/livestatus"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// idlePause is the seconds of the viewer's time that are left of a skipped idle stretch, at either end.
const idlePause = 0.8

// liveLag returns how many seconds following stays behind the newest event, since each file's events come in bursts.
func (p *Playback) liveLag() float64 {
	return 0.75 + livestatus.ReportInterval(len(p.Shown())).Seconds()
}

// Moving reports whether time is running: it is playing, and waits neither for a caption to be read nor for more events.
func (p *Playback) Moving() bool { return p.View.Playing && p.hold <= 0 && !p.caughtUp() }

// caughtUp reports whether the view is at the end of what has arrived, where it stays for as long as a live engine is idle.
func (p *Playback) caughtUp() bool {
	if !p.growing() {
		return false
	}
	_, end := p.Extent()
	return p.View.Time >= end
}

// TogglePlaying pauses, or plays; from the start, if it was at the end.
func (p *Playback) TogglePlaying() {
	v := &p.View
	if v.Playing {
		p.Pause()
		return
	}
	if _, end := p.Span(); v.Time >= end && !p.growing() {
		p.Rewind()
	}
	v.Playing, p.failed, p.StoppedAt = true, false, v.Time
}

// Pause stops time, and with it following a live recording and going to a cue.
func (p *Playback) Pause() {
	if p.View.Playing {
		p.StoppedAt, p.Rested = p.View.Time, 0
	}
	p.View.Playing, p.Following, p.hold, p.toCue, p.speedToCue = false, false, 0, false, 0
}

// Follow plays the newest events of a live recording.
func (p *Playback) Follow() {
	if _, end := p.Extent(); slices.ContainsFunc(p.Shown(), func(r *library.Recording) bool { return r.Live }) {
		p.SeekTo(event.Round(end - p.liveLag()))
		p.View.Playing, p.View.Speed, p.Following = true, 1, true
	}
}

// Play lets some seconds of the viewer's time pass. It reports whether playing has come to the end, with no more to
// arrive; what happens then is for the caller to decide.
func (p *Playback) Play(elapsed float64) (atEnd bool, err error) {
	if len(p.Recordings) == 0 || !p.settled {
		return false, nil
	}
	moving := p.Moving() && !p.awaitsData() && !p.awaitsFirstCue()
	p.hold -= elapsed
	if !moving {
		p.Rested += elapsed
		return false, nil
	}
	v := &p.View
	seconds := elapsed * max(v.Speed, p.speedToCue)
	t := event.Round(v.Time + seconds)
	if !p.Comparing() && !p.ShowsFleet() {
		t, err = p.Current().Player.Advance(seconds, idlePause*v.Speed, v.SkipIdle && !p.Following)
		if err != nil && !errors.Is(err, store.ErrPending) {
			p.Pause()
			return false, err
		}
	} else {
		for _, r := range p.Shown() {
			r.Player.ReadAhead()
		}
	}
	_, end := p.Span()
	if p.Following && t < end-2*p.liveLag() {
		t = event.Round(end - p.liveLag())
	}
	before := v.Time
	v.Time, v.Step = p.passCues(before, min(t, end)), view.None
	stretch.Follow(v, p.Whole(), before)
	if p.caughtUp() {
		p.StoppedAt, p.Rested = v.Time, 0
	}
	atEnd = v.Time >= end && p.Moving()
	return atEnd, p.seek()
}

// SampleTime returns the current player's time. While that runs it changes only so often, in the viewer's seconds, which
// suits a question that is too slow to ask at every frame. A recording may have ended while others on screen play on.
func (p *Playback) SampleTime(every float64) float64 {
	t := p.Current().Player.Time
	if interval := every * p.View.Speed; p.Moving() && t < p.Current().Index().End {
		return math.Floor(t/interval) * interval
	}
	return t
}
