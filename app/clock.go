//go:build js

package app

import (
	"errors"
	"math"
	"slices"
	"syscall/js"
	"time"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/store"
)

// Seconds of the viewer's time.
const (
	renderInterval = 0.12 // between updates of the text while playing; nobody reads faster
	liveLag        = 1.0  // behind the newest event, which comes in bursts
	seekPatience   = 0.1  // for which all else waits with a seek, so as not to delay it
	idlePause      = 0.8  // that is left of a skipped idle stretch, at either end
)

// clock drives the page from requestAnimationFrame: it moves the time, seeks, paints and now and then renders.
type clock struct {
	onFrame           js.Func
	requested         bool
	lastFrame         float64 // 0 if the frame before was not drawn
	lastRender        float64
	lastSettled       float64 // the latest frame that did not wait for a seek, or the first that did
	stale, urgent     bool    // the text is out of date; and that should not wait
	settled           bool    // the player is where the view says
	landed            bool    // a seek has ended since the latest frame, though the next may have begun
	nth               *int    // a step to go to, by its place in the recording
	stoppedAt, rested float64 // as in paint.Frame
	skippedPool       bool    // in the latest frame
	following         bool    // a live recording's newest events
	address           *time.Timer
	cueing
}

func (p *page) startClock() {
	p.onFrame = js.FuncOf(func(_ js.Value, args []js.Value) any {
		now := args[0].Float() / 1000
		p.post(func() { p.tick(now) })
		return nil
	})
	p.address = time.AfterFunc(time.Hour, func() { p.post(p.updateAddress) })
}

// repaint asks for a frame.
func (p *page) repaint() {
	if !p.requested {
		p.requested = true
		window.Call("requestAnimationFrame", p.onFrame)
	}
}

// refresh asks for a frame and for new text.
func (p *page) refresh() {
	p.stale = true
	p.repaint()
}

// changed follows something that the user did.
func (p *page) changed() {
	p.urgent = true
	p.refresh()
	p.address.Reset(300 * time.Millisecond)
}

// jumped follows a change of the view's time other than by playing.
func (p *page) jumped() {
	p.settled, p.rested, p.following, p.cueing, p.nth = false, 0, false, cueing{}, nil
	p.changed()
	p.post(p.catchUp) // once the caller has finished changing the view
}

func (p *page) seekTo(t float64) {
	if s := p.current(); s != nil {
		start, end := p.extent()
		p.view.Time, p.view.Step = min(max(t, start), end), view.None
		p.jumped()
	}
}

// stepBy moves some steps on or back, and pauses.
func (p *page) stepBy(steps int) {
	if s := p.current(); s != nil {
		from := s.player.Nth()
		if p.nth != nil {
			from = *p.nth
		}
		p.jumped()
		p.view.Playing, p.nth = false, new(min(max(from+steps, 0), s.index().Steps+1))
	}
}

func (p *page) togglePlaying() {
	if start, end := p.span(); !p.view.Playing && p.view.Time >= end && !p.current().growing() && p.view.Mode != view.Playground {
		p.seekTo(start)
	}
	p.view.Playing, p.following, p.hold, p.toCue = !p.view.Playing, false, 0, false
	p.stoppedAt, p.rested = p.view.Time, when(p.view.Playing, p.rested)
}

// extent returns the stretch of the current recording's clock that the sessions on screen cover.
func (p *page) extent() (start, end float64) {
	start, end = p.current().index().Start, p.current().index().End
	if p.view.Mode == view.Compare {
		for i, s := range p.sessions {
			start, end = min(start, s.index().Start-p.offset(i)), max(end, s.index().End-p.offset(i))
		}
	}
	return start, end
}

// span returns what playing covers: the extent, or the selected range if it loops or is being filmed.
func (p *page) span() (start, end float64) {
	start, end = p.extent()
	if p.view.HasRange() && (p.view.Loop || p.view.Embed || p.filming.film != nil) {
		return max(start, p.view.From), min(end, p.view.To)
	}
	return start, end
}

func (p *page) contrast() *work.Contrast {
	c, _ := ask(p, "contrast", work.Compare, p.within(), p.sessions...)
	return when(c != nil && len(c.Offsets) == len(p.sessions), c)
}

// offset returns what to add to the view's time for the ith of the sessions being compared.
func (p *page) offset(i int) float64 {
	if len(p.sessions) > 1 {
		if c := p.contrast(); c != nil {
			return c.Offsets[i]
		}
	}
	return 0
}

func (p *page) tick(now float64) {
	const longestFrame = 0.25 // after a hidden tab or a stall, go on from where it was
	elapsed := when(p.lastFrame > 0, min(now-p.lastFrame, longestFrame))
	p.requested, p.lastFrame = false, now
	p.applyTheme()
	if p.filming.film != nil {
		p.filmFrame()
	} else {
		p.moveBy(elapsed)
	}
	if !p.seeking() || elapsed == 0 {
		p.lastSettled = now
	}
	if p.seeking() && now-p.lastSettled < seekPatience && slices.ContainsFunc(p.panes, func(c *pane) bool { return c.drawn == p.current() }) {
		p.repaint()
		return
	}
	rendering := p.stale && (p.urgent || !p.view.Playing || now-p.lastRender >= renderInterval)
	if rendering {
		p.render()
	}
	// New text and a huge pool do not both fit in a frame, so while playing they take turns.
	p.skippedPool = rendering && p.view.Playing && !p.skippedPool
	p.paint(p.skippedPool)
	p.landed = false
	growing := p.settled && p.rested < paint.GrowSeconds && p.current() != nil && (p.view.OnStage() || p.current().pool.CloseUp())
	if p.current() != nil && (p.view.Playing || growing || p.stale) {
		p.repaint()
	} else {
		p.lastFrame = 0
	}
}

// seeking reports whether a seek is waiting for the file, with nothing new to show meanwhile.
func (p *page) seeking() bool { return !p.settled && !p.landed }

func (p *page) render() {
	p.stale, p.urgent, p.lastRender = false, false, p.lastFrame
	p.ctx.Update()
}

// catchUp finishes a seek as soon as it can, without waiting for the next frame.
func (p *page) catchUp() {
	if !p.settled {
		p.moveBy(0)
	}
	p.repaint()
}

func (p *page) moveBy(elapsed float64) {
	if s := p.current(); s != nil {
		if err := p.move(s, elapsed); err != nil && !errors.Is(err, store.ErrPending) {
			p.view.Playing, p.problem, p.stale = false, err.Error(), true
		}
	}
}

// move brings the players to the view's time, which it first advances if that is playing.
func (p *page) move(s *session, elapsed float64) (err error) {
	v := &p.view
	moving := v.Playing && p.hold <= 0 && p.settled
	if p.hold -= elapsed; moving {
		if err := p.advance(s, elapsed); err != nil {
			return err
		}
	} else if p.settled {
		p.rested += elapsed
	}
	wasSettled := p.settled
	if err = p.seek(s); err == nil && !wasSettled {
		p.landed, p.stale, p.urgent = true, true, p.urgent || !v.Playing
		if !v.Playing {
			p.stoppedAt = s.player.Time
		}
	}
	p.settled = err == nil
	if v.Mode == view.Compare {
		for i, other := range p.sessions[1:] {
			err = errors.Join(err, other.player.Seek(other.player.Clamp(v.Time+p.offset(i+1)), paint.MarkWindow(v.Speed)))
		}
	}
	return err
}

func (p *page) seek(s *session) error {
	v, player := &p.view, s.player
	switch {
	case p.nth != nil:
		if err := player.SeekNth(*p.nth); err != nil {
			return err
		}
		if v.Time, v.Step = player.Time, view.None; *p.nth >= 1 && *p.nth == player.Nth() && player.State.Last != nil {
			v.Step = max(player.State.Last.Step, view.None)
		}
		p.nth = nil
	case v.Step != view.None:
		if !p.settled || s.growing() {
			if err := player.SeekStep(v.Step); err != nil {
				return err
			}
			v.Time = player.Time
		}
	case !p.settled || v.Time != player.Time || s.growing():
		if start, end := p.extent(); math.IsInf(v.Time, -1) {
			v.Time, _ = p.span()
		} else if !s.growing() { // a link's moment may be yet to arrive
			v.Time = min(max(v.Time, start), end)
		}
		return player.Seek(v.Time, paint.MarkWindow(v.Speed))
	}
	return nil
}

func (p *page) advance(s *session, elapsed float64) error {
	v := &p.view
	start, end := p.span()
	speed := max(v.Speed, p.rush)
	t := v.Time + elapsed*speed
	if v.Mode != view.Compare {
		var err error
		if t, err = s.player.Advance(elapsed*speed, idlePause*v.Speed, v.SkipIdle && !p.following); err != nil {
			return err
		}
	}
	if p.following && t < end-2*liveLag {
		t = end - liveLag
	}
	t = p.passCues(s, v.Time, min(t, end))
	p.stale = p.stale || t != v.Time
	v.Time, v.Step = t, view.None
	if t < end || p.hold > 0 || !v.Playing || p.opening != nil && !p.opening.shown ||
		(slices.ContainsFunc(p.sessions, (*session).growing) && (p.filming.film == nil || !v.HasRange())) {
		return nil
	}
	switch {
	case p.filming.film != nil:
		p.stopFilm()
	case v.Loop:
		p.seekTo(start)
	case v.Mode == view.Tour && p.turnScene(1):
	default:
		v.Playing, p.toCue, p.stoppedAt, p.rested = false, false, t, 0
		p.changed()
	}
	return nil
}
