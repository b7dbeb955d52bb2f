package fold

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/state"
)

// pause is what the Folder knows of a time in which the engine holds requests back whatever its limits.
type pause struct {
	// kind is empty when there is no pause. One that the engine has ended lasts until the next step.
	kind event.Pause
	wait history.Segment // what those held back show: Paused, or Unknown where that is only likely
	held []history.Ref   // the requests that show it, beside those in the queue, which show the stall

	// For the first tap, which marked no pause:
	idleSince float64 // from when the engine has had requests and no step in flight; NaN while it has not
	hinted    bool    // since the latest step the cache was reset, or that step said "paused"
}

// noticeStandstill finds the pauses that the first tap did not mark. It runs before each event.
func (f *Folder) noticeStandstill() {
	p := &f.pause
	if p.kind != "" || !(f.Now-p.idleSince >= follow.Standstill) {
		return
	}
	// A pause resets the cache by default. With no such hint, the process may as well have been stuck.
	wait := history.Segment{Start: p.idleSince, Cause: history.Unknown, Word: f.Intern(history.NoStep)}
	if p.hinted {
		wait.Cause, wait.Word = history.Paused, 0
		f.Doubts.InferredPause = true
	}
	f.beginPause(event.PauseAll, wait)
}

// followPause runs after each event that changes the state.
func (f *Folder) followPause() {
	p, s := &f.pause, f.State
	if s.InGap {
		return
	}
	if f.Header.GuessesCauses() {
		if len(s.InFlight) > 0 || len(s.Running)+len(s.Waiting) == 0 {
			p.idleSince = math.NaN()
		} else if math.IsNaN(p.idleSince) {
			p.idleSince = f.Now
		}
	}
	switch {
	case s.Paused != "" && s.Paused != p.kind:
		f.releaseHeld()
		f.beginPause(s.Paused, history.Segment{Start: f.Now, Cause: history.Paused})
	case p.kind != "" && (s.Paused != "" || f.Header.GuessesCauses()):
		p.wait.Start = f.Now
		f.considerArrivals(f.Now)
		f.holdRunning()
	case p.kind != "" && len(s.Running)+len(s.Waiting) == 0: // no step will come to end it
		f.endPause()
	}
}

func (f *Folder) beginPause(kind event.Pause, wait history.Segment) {
	if f.pause.kind == "" && wait.Cause == history.Paused {
		f.noteAt(wait.Start, history.Note{Kind: history.NotePause})
	}
	f.pause.kind, f.pause.wait = kind, wait
	f.considerArrivals(wait.Start)
	f.endStepWaits(wait.Start)
	f.beginStall(wait.Start, history.Stall{Cause: wait.Cause, Word: wait.Word})
	for _, live := range f.State.Waiting {
		if live.Blocked != event.BlockedRemoteKV { // a transfer goes on
			f.hold(f.Handles.Get(live.Req))
		}
	}
	f.holdRunning()
}

// holdRunning shows the running requests as paused, once the steps that were in flight have served them.
func (f *Folder) holdRunning() {
	if f.pause.kind != event.PauseAll || slices.ContainsFunc(f.State.InFlight, func(s *state.Step) bool { return len(s.Grants) > 0 }) {
		return
	}
	for _, live := range f.State.Running {
		f.hold(f.Handles.Get(live.Req))
	}
}

func (f *Folder) hold(id history.Ref) {
	if r := f.Request(id); id != 0 && r.Current() != history.Queued && r.Current() != f.pause.wait.Cause {
		r.Enter(f.pause.wait)
		f.pause.held = append(f.pause.held, id)
	}
}

// endPause runs before each step, and ends a pause that is over.
func (f *Folder) endPause() {
	if f.pause.kind == "" || f.State.Paused != "" {
		return
	}
	if f.pause.wait.Cause == history.Paused {
		f.note(history.Note{Kind: history.NoteUnpause})
	}
	f.releaseHeld()
	f.beginStall(f.Now, history.Stall{})
	f.pause.kind = ""
}

func (f *Folder) releaseHeld() {
	for _, id := range f.pause.held {
		r := f.Request(id)
		live := f.State.Request(r.Handle)
		switch {
		case live == nil || !r.Live() || r.Current() != f.pause.wait.Cause:
		case live.Blocked != "":
			r.Enter(f.blockedSegment(r, live.Blocked))
		default:
			r.Enter(f.usualSegment(r))
		}
	}
	f.pause.held = f.pause.held[:0]
}
