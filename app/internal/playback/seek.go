package playback

import (
	"errors"
	"math"

	"github.com/kvreel/kvreel/app/internal/stretch"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// seeking is the progress of the players towards the view's moment. A seek may have to wait for a part of the file.
type seeking struct {
	settled  bool // the players are where the view says
	landed   bool // a seek has ended since the latest frame, though the next may have begun
	failed   bool // the file could not be read there, and is not tried again until something changes
	nth      *int // a step to go to, by its place in the recording; 0 is the very start
	lastStep *int // the step not to pass, where several share the view's time
	stepping bool // the user asked for nth, so it is brought into sight
}

// Jumped follows a change of the view's time other than by playing.
func (p *Playback) Jumped() {
	p.seeking = seeking{landed: p.landed}
	p.Rested, p.Following, p.cueing = 0, false, cueing{}
}

// Reseek follows a change of the recordings themselves: the view's moment may lie in what has just arrived.
func (p *Playback) Reseek() { p.settled, p.failed = false, false }

// SeekTo goes to a time, or the nearest that is covered, and brings it into sight.
func (p *Playback) SeekTo(t float64) {
	before, whole := p.View.Time, p.Whole()
	p.View.Time, p.View.Step = whole.Clamp(t), view.None
	stretch.Reveal(&p.View, whole, before)
	p.Jumped()
}

// SeekToStepAt goes to a time, but no further than step, if later steps share that time.
func (p *Playback) SeekToStepAt(t float64, step int) {
	p.SeekTo(t)
	p.lastStep = &step
}

// Rewind goes to the start of what playing covers.
func (p *Playback) Rewind() {
	start, _ := p.Span()
	p.SeekTo(start)
	if start == p.Current().Index().Start {
		p.nth = new(0)
	}
}

// fleetStep is the seconds that stand for a step where a run's engines are shown, since each takes its own.
const fleetStep = 0.1

// StepBy moves some steps on or back, and pauses.
func (p *Playback) StepBy(steps int) {
	onCue := p.pinned && p.View.Mode == view.Stage // a clicker may send the key for a step, and the talk must keep its place
	if p.OnRunClock() {
		p.SeekTo(event.Round(p.Whole().Clamp(p.View.Time) + fleetStep*float64(steps)))
		p.View.Playing, p.pinned = false, onCue
		return
	}
	r := p.Current()
	from := r.Player.Nth()
	if p.nth != nil {
		from = *p.nth
	}
	p.Jumped()
	p.pinned = onCue
	p.View.Playing, p.nth = false, new(min(max(from+steps, 0), r.Index().Steps+1))
	p.stepping = true
}

// Settled reports whether the players show the view's moment, or as much of it as has arrived.
func (p *Playback) Settled() bool { return p.settled }

// Seeking reports whether a seek is waiting for the file, with nothing new to show meanwhile.
func (p *Playback) Seeking() bool {
	return len(p.Recordings) > 0 && !p.settled && !p.landed && !p.failed
}

// FrameDrawn notes that what the latest seek found has been shown.
func (p *Playback) FrameDrawn() { p.landed = false }

// Settle finishes a seek if it can. Call it after every change, and whenever a part of a file arrives.
func (p *Playback) Settle() (landed bool, err error) {
	if p.settled && len(p.Recordings) > 0 {
		p.openOnFirstCue() // the cues may arrive after the first picture
	}
	if p.settled || p.failed || len(p.Recordings) == 0 {
		return false, nil
	}
	if err := p.seek(); !p.settled {
		return false, err
	}
	p.openOnFirstCue()
	if !p.settled {
		return p.Settle()
	}
	p.landed = true
	if !p.View.Playing {
		p.StoppedAt = p.Current().Player.Time
	}
	return true, nil
}

// seek brings the players to the view's moment. Having to wait for the file is no error.
func (p *Playback) seek() error {
	err := p.seekCurrent()
	if err == nil {
		err = p.seekOthers()
	}
	p.settled = err == nil
	if err == nil || errors.Is(err, store.ErrPending) {
		return nil
	}
	p.failed, p.View.Playing = true, false
	return err
}

// seekOthers goes on past a file that it must wait for, so that the files of a run are all read at once.
func (p *Playback) seekOthers() (pending error) {
	for _, r := range p.Shown()[1:] {
		err := r.Player.Seek(r.Player.Clamp(p.View.Time+p.Offset(r)), paint.MarkWindow(p.View.Speed))
		if errors.Is(err, store.ErrPending) {
			pending = err
		} else if err != nil {
			return err
		}
	}
	return pending
}

func (p *Playback) seekCurrent() error {
	v, r := &p.View, p.Current()
	if math.IsInf(v.Time, -1) && v.Step == view.None && p.nth == nil {
		following, left := p.Following, v.Left // a link may show a stretch without naming a moment
		p.Rewind()
		p.Following, v.Left, p.unplaced = following, left, v.Picture == "" && v.Req == 0
	}
	switch {
	case p.nth != nil:
		return p.seekNth()
	case v.Step != view.None:
		if err := r.Player.SeekStep(v.Step); err != nil {
			return err
		}
		v.Time = r.Player.Time
		return nil
	}
	t := min(v.Time, r.Index().End) // a link's moment may be yet to arrive, and the clock shows how far the picture is
	if !r.Growing() {
		t = v.Time
	}
	if start, end := p.Extent(); !p.growing() {
		v.Time = min(max(v.Time, start), end)
		t = v.Time
	}
	if err := r.Player.Seek(t, paint.MarkWindow(v.Speed)); err != nil {
		return err
	}
	if step, last := p.lastStep, r.State().Last; step != nil && last != nil && last.Step > *step {
		v.Step, p.lastStep = *step, nil
		return p.seekCurrent()
	}
	p.lastStep = nil
	return nil
}

func (p *Playback) seekNth() error {
	v, player := &p.View, p.Current().Player
	if err := player.SeekNth(*p.nth); err != nil {
		return err
	}
	if *p.nth == 0 && player.Nth() > 0 { // steps begin at the very start, so no time lies before the first
		p.nth = new(1)
		return p.seekNth()
	}
	before := v.Time
	v.Time, v.Step = player.Time, view.None
	if p.stepping {
		stretch.Reveal(v, p.Whole(), before)
	}
	if last := player.State.Last; *p.nth == player.Nth() && last != nil {
		v.Step = max(last.Step, view.None)
	}
	p.nth = nil
	return nil
}

// awaitsData reports whether the view names a moment that a growing recording has yet to reach.
func (p *Playback) awaitsData() bool {
	v, r := &p.View, p.Current()
	if v.Step != view.None {
		return r.Growing() && v.Step > r.Index().LastStep
	}
	// In a fleet, one engine may be silent or dead while the others go on, so it waits only once it has caught up with all.
	return !p.ShowsFleet() && r.Growing() && v.Time > r.Index().End
}
