package model

import (
	"github.com/kvreel/kvreel/app/internal/clip"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Filming is a clip that is being made. Until it ends, it alone changes the view.
type Filming struct {
	Plan *clip.Plan
	Made int // frames

	name    string
	restore func()
}

// planning is what the plan of a clip needs from the worker.
type planning struct {
	idle      library.Query[work.IdleArgs, []analysis.Range]
	idleAsker library.Asker
}

// planClip keeps ClipPlan up to date while the Share dialog is open.
func (m *Model) planClip() {
	if m.Dialog != ShareDialog || m.Current() == nil {
		m.Wanted = NoShot
		return
	}
	m.idleAsker = library.Asker{Library: m.Library}
	m.idle.Ask(&m.idleAsker, work.Idle, work.IdleArgs{Whole: analysis.Range(m.Whole()), Seconds: m.ShortestSkip()}, m.Current())
}

// ClipPlan returns the clip that the Share dialog offers, or nil while that is not known.
func (m *Model) ClipPlan() (*clip.Plan, error) {
	r := m.Current()
	// A live recording outgrows every answer, and its newest moments are played with no skipping.
	if m.idle.Value == nil || !m.idle.IsAbout(r) || m.idle.Args.Seconds != m.ShortestSkip() || (!r.Live && (!r.Done || m.idleAsker.Awaits)) {
		return nil, m.idleAsker.Err
	}
	return m.PlanClip(*m.idle.Value), nil
}

// StartClip goes to the first frame of a clip, for which the Host has started a film.
func (m *Model) StartClip(plan *clip.Plan) {
	m.ShowDialog("")
	m.Filming = &Filming{Plan: plan, name: m.PictureStem() + ".webm", restore: m.Mark()}
	m.BeginClip(plan)
}

// AdvanceClip follows the filming of a frame: it goes to the next, or saves the clip.
func (m *Model) AdvanceClip() {
	f := m.Filming
	f.Made++
	if f.Made == f.Plan.Frames() {
		m.StopClip(true)
		return
	}
	m.ShowFrame(f.Plan.At(f.Made))
}

// StopClip ends the clip that is being made, if one is, and brings back the view from before it.
func (m *Model) StopClip(save bool) {
	f := m.Filming
	if f == nil {
		return
	}
	m.Filming = nil
	f.restore()
	if save && f.Made > 0 {
		m.Host.SaveFilm(f.name)
	} else {
		m.Host.DiscardFilm()
	}
}

// Shooting reports whether a picture or a clip is wanted, or is being made.
func (m *Model) Shooting() bool { return m.Filming != nil || m.Wanted != NoShot }
