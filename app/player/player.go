// Package player moves through a recording in time, and remembers what has just happened so that it can be animated.
package player

import (
	"errors"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// Player is a recording and a moment in it.
type Player struct {
	Reel  *store.Reel
	State *state.State
	Time  float64
	Marks Marks

	cursor *store.Cursor
}

// New returns a player at the start of the recording.
func New(reel *store.Reel) (*Player, error) {
	cursor, err := reel.NewCursor()
	if err != nil {
		return nil, err
	}
	p := &Player{Reel: reel, State: cursor.State, Time: reel.Index.Start, cursor: cursor}
	p.Marks.watch(cursor)
	return p, nil
}

// Clamp returns the nearest time that the recording covers.
func (p *Player) Clamp(t float64) float64 { return min(max(t, p.Reel.Index.Start), p.Reel.Index.End) }

// Seek moves to time t, and keeps the marks of the window before it, in seconds.
// Like the other moves, it may return store.ErrPending, and should then be repeated.
func (p *Player) Seek(t, window float64) error {
	since := t - max(window, longestStep)
	p.Marks.near, p.Marks.window = func(e *event.Event) bool { return e.Time >= since }, window
	if err := p.move(func() error { return p.seekThrough(t-window, t) }); err != nil {
		return err
	}
	p.Time = t
	return nil
}

// seekThrough moves to t. A keyframe holds no marks, so a jump to just after one goes by way of the time since. That
// reads one more frame, which is done only in a small file, lest it slow scrubbing.
func (p *Player) seekThrough(since, t float64) error {
	const smallFile = 1 << 20 // bytes
	if now := p.State.Time; p.Reel.Index.Size <= smallFile && (now > t || now < since) {
		if err := p.cursor.SeekTime(since); err != nil {
			return err
		}
	}
	return p.cursor.SeekTime(t)
}

// SeekStep moves to just after the step with that number was scheduled.
func (p *Player) SeekStep(n int) error {
	return p.settle(func(e *event.Event) bool { return e.Step >= n-2 }, func() error { return p.cursor.SeekStep(n) })
}

// SeekNth moves to just after the nth step was scheduled. Past either end it moves to that end.
func (p *Player) SeekNth(n int) error {
	switch {
	case n < 1:
		return p.Seek(p.Reel.Index.Start, p.Marks.window)
	case n > p.Reel.Index.Steps:
		return p.Seek(p.Reel.Index.End, p.Marks.window)
	}
	return p.settle(func(*event.Event) bool { return p.cursor.Steps >= n-2 }, func() error { return p.cursor.SeekNth(n) })
}

func (p *Player) settle(near func(*event.Event) bool, seek func() error) error {
	p.Marks.near = near
	if err := p.move(seek); err != nil {
		return err
	}
	p.Time = p.Clamp(p.State.Time)
	return nil
}

// move runs a seek. If that stops part of the way, Time becomes that of the state which it has reached.
func (p *Player) move(seek func() error) error {
	before := p.State.Time
	err := seek()
	if err != nil && p.State.Time != before {
		p.Time = p.Clamp(p.State.Time)
	}
	return err
}

// ReadAhead starts reading what follows, so that playing on does not wait for the file. Advance does that too.
func (p *Player) ReadAhead() { p.cursor.ReadAhead() }

// Nth returns how many steps have begun.
func (p *Player) Nth() int { return p.cursor.Steps }

// Advance returns the time after playing for some seconds of the recording. With skipIdle, a stretch in which the engine
// does nothing is cut down to about pause seconds at either end.
func (p *Player) Advance(seconds, pause float64, skipIdle bool) (float64, error) {
	p.cursor.ReadAhead()
	t := event.Round(p.Time + seconds) // so that links are short
	idle := len(p.State.InFlight) == 0 && p.Time-p.State.Time > pause && p.State.Header.Source != event.Observed
	if skipIdle && idle {
		next, err := p.cursor.NextTime()
		if err != nil && !errors.Is(err, store.ErrPending) {
			return p.Time, err
		} else if err == nil {
			t = max(t, min(next, p.Reel.Index.End)-pause)
		}
	}
	return p.Clamp(t), nil
}

// StepDuration returns how long the latest step takes, not counting its wait for the one before it.
func (p *Player) StepDuration() (seconds float64, known bool) {
	s := p.State
	last := s.Last
	switch {
	case last == nil:
		return 0, false
	case last.Report != nil:
		return last.Report.DurationMS / 1000, true
	case last.Done:
		return last.End - last.Start, true
	}
	start := last.Start
	if n := len(s.InFlight); n > 1 {
		if start, known = p.cursor.StepEnd(s.InFlight[n-2].Step); !known {
			return 0, false
		}
	} else if s.Done != nil {
		start = max(start, s.Done.End)
	}
	end, known := p.cursor.StepEnd(last.Step)
	return end - start, known
}
