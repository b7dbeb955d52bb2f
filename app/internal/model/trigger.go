package model

import (
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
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

// canShowEarly reports whether such an opening can show its trigger's moment, which the header gives, while the
// analysis is on its way to the cue.
func (o *opening) canShowEarly() bool {
	return !slices.ContainsFunc(o.recordings, (*library.Recording).Growing)
}

// settleOnTrigger takes a save that was shown early to its cue, unless the user has gone elsewhere meanwhile.
func (m *Model) settleOnTrigger(o *opening) {
	if o.interim == nil {
		return
	}
	o.interim.Theme = m.View.Theme
	if m.View == *o.interim {
		m.openOnTrigger(o)
	}
}

// openOnTrigger follows the showing of such an opening. What else its address names overrules the cue.
func (m *Model) openOnTrigger(o *opening) {
	if m.Comparing() && !o.anyMode {
		return
	}
	if o.anyMode && m.usualMode(m.Recordings, "") == view.Compare { // the files of an engine that restarted, which are no fleet
		cued := slices.IndexFunc(m.Recordings, func(r *library.Recording) bool { return len(r.Cues) > 0 })
		m.View.Mode, m.View.File = view.Workbench, max(cued, 0)
	}
	m.goToSaved(min(len(m.Current().Cues)-1, 0)) // a talk that was made of it begins at its beginning
	playback.CopyCueFields(&m.View, o.view, o.named.Has)
	if slices.ContainsFunc(o.recordings, func(r *library.Recording) bool { return !r.Done }) {
		o.interim = new(m.View)
	}
}

// WhySaved returns why the current recording was saved, or nil if no trigger saved it.
func (m *Model) WhySaved() *event.Saved { return m.Current().Header().Saved }

// GoToTrigger pauses a saved recording on the cue that its trigger wrote, among any that have been added since.
func (m *Model) GoToTrigger() {
	saved := m.WhySaved()
	m.goToSaved(slices.IndexFunc(m.Current().Cues, func(cue analysis.Cue) bool {
		return cue.Caption == saved.Summary && (cue.Caption != "" || strings.HasPrefix(cue.Title, saved.Trigger)) // redacting blanks both
	}))
}

// goToSaved pauses on a cue. With -1, as for a replica's file without the others, it goes to the trigger's moment alone.
func (m *Model) goToSaved(cue int) {
	if cue >= 0 {
		m.GoToCue(cue)
	} else {
		m.Pause()
		m.SeekTo(m.WhySaved().Time)
	}
	if m.View.Req != 0 {
		m.Layout.SetCollapsed(Inspector, false)
	}
}
