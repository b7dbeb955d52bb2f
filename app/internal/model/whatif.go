package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// WhatIf is the state of the what-if dialog. Closing the dialog forgets it.
type WhatIf struct {
	Base    *library.Recording // a recording, or a trace or a whole run, which have no player
	Values  map[string]string  // typed or advised, by setting
	Problem string             // why the last attempt failed

	advised *library.Recording // whose advice is being tried, if any
	other   *otherHardware     // nil on the assumed hardware
}

// StartWhatIf opens the dialog on r's workload. Advised settings are filled in on top of r's own. With none, it starts
// from those of the what-if that is on screen.
func (m *Model) StartWhatIf(r *library.Recording, advice map[string]string) {
	w := WhatIf{Base: m.baseOf(r), Values: map[string]string{}}
	from := r
	if len(advice) > 0 {
		w.advised = r
	} else {
		for _, shown := range m.Shown() {
			if shown.Base == w.Base {
				from = shown
			}
		}
	}
	maps.Copy(w.Values, from.Changes)
	maps.Copy(w.Values, advice)
	m.WhatIf, m.Dialog = w, WhatIfDialog
	m.Library.PrepareAfresh(w.Base)
	m.followHardware()
}

// RetryWhatIf prepares the dialog's workload again, and keeps what has been filled in.
func (m *Model) RetryWhatIf() {
	m.Recover()
	w := &m.WhatIf
	if w.Base == nil {
		return
	}
	if w.Base.Lost() && w.Base.Parts == nil { // a trace that nothing on screen simulates yet
		w.Base = m.Library.Again(w.Base)
	}
	w.Problem, w.other = "", nil
	m.Library.Start(w.Base)
	m.Library.PrepareAfresh(w.Base)
}

// SetKnob changes a setting in the dialog.
func (m *Model) SetKnob(setting, value string) {
	if m.WhatIf.Base != nil {
		m.WhatIf.Values[setting], m.WhatIf.Problem = value, ""
		m.followHardware()
	}
}

// checkWhatIf follows the preparation of the dialog's workload. It gives up on a file that is neither a recording nor a trace.
func (m *Model) checkWhatIf(r *library.Recording) {
	if m.Dialog != WhatIfDialog || r != m.WhatIf.Base {
		return
	}
	m.followHardware()
	if r.IsTrace() && r.Setup.Err != nil && !r.Lost() {
		m.Dialog, m.Problem = "", r.Err.Error()+". It cannot be read as a trace either: "+r.Setup.Err.Error()
	}
}

// Knobs returns the usual settings, and any other that advice has filled in.
func (w *WhatIf) Knobs() []experiment.Knob {
	knobs := slices.Clone(w.Setup().Knobs)
	for _, setting := range slices.Sorted(maps.Keys(w.Values)) {
		if !slices.ContainsFunc(knobs, func(k experiment.Knob) bool { return k.Setting == setting }) {
			knobs = append(knobs, experiment.Knob{Setting: setting, Label: setting})
		}
	}
	return knobs
}

// Value returns what a setting's field holds.
func (w *WhatIf) Value(knob *experiment.Knob) string {
	if value, set := w.Values[knob.Setting]; set {
		return value
	}
	return knob.Value
}

// changes returns the settings that differ from the workload's own. On other hardware, whose defaults are others, that
// is all that have been filled in.
func (w *WhatIf) changes() map[string]string {
	filled := map[string]string{}
	for setting, value := range w.Values {
		if value = strings.TrimSpace(value); value != "" {
			filled[setting] = value
		}
	}
	dropUnchanged := func(hardware bool) {
		for _, knob := range w.Base.Setup.Knobs {
			if knob.Hardware == hardware && filled[knob.Setting] == knob.Value {
				delete(filled, knob.Setting)
			}
		}
	}
	dropUnchanged(true)
	if len(w.hardwareIn(filled)) == 0 {
		dropUnchanged(false)
	}
	return filled
}

// SubmitWhatIf simulates the dialog's settings. If they are refused, the dialog comes back and says why.
func (m *Model) SubmitWhatIf() {
	w := m.WhatIf
	if w.Base == nil || !w.Base.Setup.Ready {
		return
	}
	m.Dialog = ""
	m.runWhatIf(w.Base, w.advised, w.changes(), func(err error) {
		w.Problem = err.Error()
		m.WhatIf, m.Dialog = w, WhatIfDialog
	})
}

// RunWhatIf simulates the current recording's workload with some settings changed, without the dialog.
func (m *Model) RunWhatIf(changes map[string]string) {
	r := m.Current()
	all := map[string]string{}
	maps.Copy(all, r.Changes)
	maps.Copy(all, changes)
	m.runWhatIf(m.baseOf(r), r, all, nil)
}

// baseline returns the place of the open recording to compare a what-if on base with, or -1. Advice is set against the
// recording that it is about. Otherwise it is base, or the first simulation of base if that is a trace or has been closed.
func (m *Model) baseline(base, advised *library.Recording) int {
	for _, r := range []*library.Recording{advised, base.Files()[0]} {
		if i := slices.Index(m.Recordings, r); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(m.Recordings, func(r *library.Recording) bool { return r.Base == base })
}

// WhatIfReplaces reports whether the dialog's result will close the open recordings, as any file that is dropped does.
func (m *Model) WhatIfReplaces() bool {
	return len(m.Recordings) > 0 && m.baseline(m.WhatIf.Base, m.WhatIf.advised) < 0
}

// runWhatIf adds a what-if to the open recordings, and compares it with its baseline.
func (m *Model) runWhatIf(base, advised *library.Recording, changes map[string]string, failure func(error)) {
	o := &opening{view: view.Default(), jump: true, failure: failure}
	baseline := m.baseline(base, advised)
	if baseline >= 0 { // a trace that has just been dropped takes the place of what is open, as any file does
		o.recordings = slices.Clone(m.Recordings)
	}
	for rank := range replicasOf(base, changes) {
		if ref := makeWhatIfRef(base.Ref, changes, rank); library.Index(o.recordings, ref) < 0 {
			o.recordings = append(o.recordings, m.Library.WhatIf(ref, base, changes, rank))
		}
	}
	place := library.Index(o.recordings, makeWhatIfRef(base.Ref, changes, 0))
	o.view.Playing, o.view.File = !m.ReducedMotion, place
	if replicasOf(base, changes) > 1 {
		o.view.Mode = view.Fleet
	}
	if baseline >= 0 && !slices.Contains(o.recordings[baseline].Whole(), o.recordings[place]) {
		o.view.Mode, o.view.File, o.view.A, o.view.B, o.view.Speed = view.Compare, 0, baseline, place, m.View.Speed
		m.keepQuestion(&o.view, m.Recordings[baseline].Whole())
	}
	m.open(o)
}

// keepQuestion carries the selected range and request over to a comparison, if they are of its side A.
func (m *Model) keepQuestion(to *view.View, a []*library.Recording) {
	v := &m.View
	selected, req := m.Selected()
	if !slices.Contains(a, m.Current()) || (!v.HasRange() && selected == nil) {
		return
	}
	to.Time, to.From, to.To, to.Playing = v.Time, v.From, v.To, false
	if selected == a[0] { // which is the comparison's Current
		to.Req = req
	} else if selected != nil {
		to.Other, to.OtherReq = slices.Index(m.Recordings, selected), req
	}
}
