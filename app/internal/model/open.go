package model

import (
	"math"
	"net/url"
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
)

// opening is a list of recordings on its way to the screen. It is shown as soon as each has a picture. What was there
// before is kept until all have been read to the end, so that it can come back if one is bad.
type opening struct {
	recordings []*library.Recording
	view       view.View
	named      url.Values // the parameters of the address that it comes from
	anyMode    bool       // the view's mode gives way to the usual one for these recordings
	jump       bool       // it gets a new entry in the browser's history
	trail      []Place    // of the entry that it comes from
	whole      bool       // it is shown only once all has been read, so that it can open on a cue
	continues  bool       // it takes over from what is on screen: view, cues and trail

	missing  func()      // if set, it is called in place of reporting that a file is not there
	failure  func(error) // if set, it is called in place of reporting any other error
	advanced func()      // if set, it is called with each advance, once they are on screen
	finished func()      // called when all has been read

	shown      bool
	before     []*library.Recording
	beforeView view.View
	interim    *view.View // of a save that is shown before its cue has been read
}

// awaitsPicture reports whether recordings are being opened that are not on screen yet.
func (m *Model) awaitsPicture() bool { return m.opening != nil && !m.opening.shown }

// Opening reports whether recordings are being opened.
func (m *Model) Opening() bool { return m.opening != nil }

// mayLose asks before closing recordings whose cues have not been saved.
func (m *Model) mayLose(kept []*library.Recording) bool {
	unsaved := func(r *library.Recording) bool { return r.HasUnsavedCues() && !slices.Contains(kept, r) }
	if slices.ContainsFunc(m.Recordings, unsaved) && !m.Host.Confirm("Your cues have not been saved. Leave them behind?") {
		m.Pause()
		return false
	}
	return true
}

func (m *Model) openRefs(refs []string, o *opening) {
	recordings, err := m.resolve(refs)
	if err != nil {
		m.Problem = err.Error() + "."
		return
	}
	o.recordings = recordings
	m.open(o)
}

func (m *Model) open(o *opening) {
	if !o.continues && !m.mayLose(o.recordings) {
		return
	}
	if !o.continues {
		m.StopClip(true)
	}
	m.opening, m.Problem = o, ""
	m.Library.Start(o.recordings...)
	m.advanceOpening()
}

// received follows the library's progress on a recording.
func (m *Model) received(r *library.Recording, err error) {
	if slices.Contains(m.Shown(), r) {
		m.Reseek()
	}
	if err != nil {
		m.failed(r, err)
	}
	m.advanceOpening()
	m.checkWhatIf(r)
	if m.AwaitsCue && slices.Contains(m.Current().Whole(), r) {
		m.AwaitsCue = false
		m.NextCue()
	}
}

func (m *Model) advanceOpening() {
	o := m.opening
	if o == nil || slices.ContainsFunc(o.recordings, func(r *library.Recording) bool { return r.Player == nil }) {
		return
	}
	read := !slices.ContainsFunc(o.recordings, (*library.Recording).BeingRead)
	isIntro := m.usualMode(o.recordings, o.view.Scene) == view.Tour     // whose cues say what it shows
	whole := o.whole || slices.ContainsFunc(o.recordings, isPlayground) // whose playhead may be anywhere
	if !o.shown && (read || (!whole && !isIntro && (!o.opensOnTrigger() || o.canShowEarly()))) {
		m.show(o)
	}
	if o.shown && o.advanced != nil {
		o.advanced()
	}
	if read {
		m.opening = nil
		m.settleOnTrigger(o)
		if o.finished != nil {
			o.finished()
		}
	}
}

func (m *Model) show(o *opening) {
	if o.jump {
		m.WriteAddress()
	}
	o.shown, o.before, o.beforeView = true, m.Recordings, m.View
	if o.continues {
		m.setOpen(o.recordings)
		m.Reseek()
		return
	}
	v := o.view
	v.Theme, v.Embed = m.View.Theme, m.View.Embed
	m.View = v
	m.setOpen(o.recordings)
	usual := m.usualMode(m.Recordings, m.View.Scene)
	if o.anyMode && usual != view.Workbench {
		m.View.Mode = usual
	}
	if usual == view.Tour && m.InIntro() {
		m.View.Loop = true
		if cues := m.Current().Cues; len(cues) > 0 && math.IsInf(v.Time, -1) {
			m.View.Time = cues[0].Time
		}
	}
	m.Jumped()
	m.Following = m.Current() != nil && m.Current().Live && v.Playing && math.IsInf(v.Time, -1) && v.Step == view.None
	if o.opensOnTrigger() {
		m.openOnTrigger(o)
	}
	switch {
	case o.jump && len(m.Trail) > 0:
		m.pushEntry(nil, "")
	case len(o.trail) > 0:
		m.Trail = o.trail
	default:
		m.Trail = []Place{m.place("")}
	}
}

// setOpen puts recordings on screen.
func (m *Model) setOpen(recordings []*library.Recording) {
	library.NameApart(recordings)
	library.Group(recordings)
	m.Recordings, m.View.Scene, m.View.Choice = recordings, "", ""
	m.followPlayground()
	if m.InGallery() {
		m.Host.SetTitle("Gallery · kvreel")
		return
	}
	if m.InSaves() {
		m.Host.SetTitle("Saves · kvreel")
		return
	}
	if len(recordings) == 0 {
		m.Host.SetTitle("kvreel")
		return
	}
	m.noteOpenSave()
	if scene, choice, isScene := parseSceneRef(recordings[0].Ref); isScene && len(recordings) == len(m.sceneRefs(scene, choice)) &&
		(len(recordings) == 1 || slices.Equal(refsOf(recordings), m.sceneRefs(scene, choice))) {
		m.View.Scene, m.View.Choice = scene, choice
	}
	m.showTitle()
}

func (m *Model) failed(r *library.Recording, err error) {
	switch o := m.opening; {
	case o == nil || !slices.Contains(o.recordings, r):
		if slices.Contains(m.Recordings, r) {
			m.Problem = err.Error()
		}
	case r.Progress.Missing && o.missing != nil:
		m.abandon("")
		o.missing()
	case o.failure != nil:
		m.abandon("")
		o.failure(err)
	case r.IsTrace() && len(o.recordings) == 1:
		m.abandon("")
		m.StartWhatIf(r, nil)
	default:
		m.abandon(err.Error())
	}
}

// abandon stops opening, and brings back what was on screen. If there was nothing, what has been read stays.
func (m *Model) abandon(problem string) {
	o := m.opening
	m.opening, m.Problem = nil, problem
	if o.shown && (len(o.before) > 0 || problem == "") && (o.continues || m.mayLose(o.before)) {
		m.StopClip(true)
		m.View = o.beforeView
		m.setOpen(o.before)
		m.Jumped()
	}
	if m.View.Mode == view.Tour { // or it would try the next scene at every frame
		m.Pause()
	}
}

// Reading returns a recording whose progress is worth showing, or nil.
func (m *Model) Reading() *library.Recording {
	awaited := m.Recordings
	if m.opening != nil {
		awaited = m.opening.recordings
	}
	for _, r := range awaited {
		if !r.Done && (!r.Live || r.Player == nil) && (!m.MayBeQuick(r) || (m.opening != nil && !m.awaitsRerun())) {
			return r
		}
	}
	return nil
}

// MayBeQuick reports whether nothing says yet that reading r takes a while. Its progress should then be shown only after
// a moment, lest it flash by.
func (m *Model) MayBeQuick(r *library.Recording) bool {
	return r.Progress.Done == 0 && len(m.Recordings) > 0 && r.Base == nil
}

// CancelReading gives up on what Reading returns.
func (m *Model) CancelReading() {
	if m.opening != nil {
		m.abandon("")
	} else if r := m.Reading(); r != nil {
		m.Close(slices.Index(m.Recordings, r))
	}
}

// closeUnused frees the recordings that nothing can show any more.
func (m *Model) closeUnused() {
	kept := slices.Concat(m.Recordings, m.successors(), m.previewed())
	if o := m.opening; o != nil {
		kept = slices.Concat(kept, o.recordings, o.before)
	}
	if m.Dialog == WhatIfDialog {
		kept = append(kept, m.WhatIf.Base)
	} else if m.opening == nil { // a what-if that fails brings its dialog back
		m.WhatIf = WhatIf{}
	}
	m.Library.KeepOnly(kept)
}

// Recover prepares for failed questions to be asked again. If the worker had stopped, it reads the recordings anew.
func (m *Model) Recover() {
	for _, r := range m.withWholes() {
		r.ForgetFailedPredictions()
		if r.Trials.Err != nil {
			r.Trials = library.Trials{}
		}
	}
	if !slices.ContainsFunc(m.Recordings, (*library.Recording).Lost) {
		return
	}
	anew := map[*library.Recording]*library.Recording{nil: nil}
	var again func(*library.Recording) *library.Recording
	again = func(r *library.Recording) *library.Recording {
		if _, made := anew[r]; made {
			return anew[r]
		}
		var parts []*library.Recording
		for _, part := range r.Parts {
			parts = append(parts, again(part))
		}
		if parts != nil {
			anew[r] = m.Library.WholeOf(parts)
		} else {
			anew[r] = m.Library.Again(r)
			anew[r].Base = again(r.Base)
		}
		return anew[r]
	}
	m.WhatIf.Base, m.WhatIf.advised = again(m.WhatIf.Base), again(m.WhatIf.advised)
	o := &opening{continues: true}
	for _, r := range m.Recordings {
		o.recordings = append(o.recordings, again(r))
	}
	m.open(o)
}
