package model

import (
	"math"
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
)

// This file opens what an always-on recorder has saved at the moment for which it was saved.

// opensOnTrigger reports whether the recordings are one save, and the address leaves their moment open. Each must have
// its Player.
func (o *opening) opensOnTrigger() bool {
	v := &o.view
	placed := !math.IsInf(v.Time, -1) || v.Step != view.None || v.Req != 0 || v.OtherReq != 0 || v.Block != view.None
	if placed || o.continues || len(o.recordings) == 0 || (v.Playing && o.named.Has("autoplay")) {
		return false
	}
	return !slices.ContainsFunc(o.recordings, func(r *library.Recording) bool {
		return r.Live || r.Header().Saved == nil || r.Header().RunID != o.recordings[0].Header().RunID
	})
}

// openOnTrigger follows the showing of such an opening. What else its address names overrules the cue.
func (m *Model) openOnTrigger(o *opening) {
	if m.Comparing() { // the files of an engine that restarted, which are no fleet
		if !o.anyMode {
			return
		}
		cued := slices.IndexFunc(m.Recordings, func(r *library.Recording) bool { return len(r.Cues) > 0 })
		m.View.Mode, m.View.File = view.Workbench, max(cued, 0)
	}
	m.GoToTrigger()
	playback.CopyCueFields(&m.View, o.view, o.named.Has)
}

// WhySaved returns why the current recording was saved, or nil if no trigger saved it.
func (m *Model) WhySaved() *event.Saved { return m.Current().Header().Saved }

// GoToTrigger pauses a saved recording on its cue. One that has none, such as a replica's file without the others, goes
// to the moment alone.
func (m *Model) GoToTrigger() {
	if len(m.Current().Cues) > 0 {
		m.GoToCue(0)
	} else {
		m.Pause()
		m.SeekTo(m.WhySaved().Time)
	}
	if m.View.Req != 0 {
		m.Layout.SetCollapsed(Inspector, false)
	}
}
