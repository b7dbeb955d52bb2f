package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// WhatIf is the state of the what-if dialog. Closing the dialog forgets it.
type WhatIf struct {
	Base    *library.Recording // a recording, or a trace, which has no player
	Values  map[string]string  // typed or advised, by setting
	Problem string             // why the last attempt failed
}

// StartWhatIf opens the dialog on r's workload, with some settings filled in. If none are given, it starts from those of
// the what-if that is on screen.
func (m *Model) StartWhatIf(r *library.Recording, settings map[string]string) {
	w := WhatIf{Base: cmp.Or(r.Base, r), Values: map[string]string{}}
	for _, shown := range m.Shown() {
		if shown.Base == w.Base && len(settings) == 0 {
			w.Values = maps.Clone(shown.Changes)
		}
	}
	maps.Copy(w.Values, settings)
	m.WhatIf, m.Dialog = w, WhatIfDialog
	m.Library.PrepareAfresh(w.Base)
}

// checkTrace gives up on a file that is neither a recording nor a trace.
func (m *Model) checkTrace(r *library.Recording) {
	if m.Dialog == WhatIfDialog && r == m.WhatIf.Base && r.IsTrace() && r.Setup.Err != nil {
		m.Dialog, m.Problem = "", r.Err.Error()+". It cannot be read as a trace either: "+r.Setup.Err.Error()
	}
}

// Knobs returns the usual settings, and any other that advice has filled in.
func (w *WhatIf) Knobs() []experiment.Knob {
	knobs := slices.Clone(w.Base.Setup.Knobs)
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

func (w *WhatIf) changes() map[string]string {
	changes := map[string]string{}
	for _, knob := range w.Knobs() {
		if value := strings.TrimSpace(w.Value(&knob)); value != knob.Value && value != "" {
			changes[knob.Setting] = value
		}
	}
	return changes
}

// SubmitWhatIf simulates the dialog's settings. If they are refused, the dialog comes back and says why.
func (m *Model) SubmitWhatIf() {
	w := m.WhatIf
	if w.Base == nil || !w.Base.Setup.Ready {
		return
	}
	m.Dialog = ""
	m.runWhatIf(w.Base, w.changes(), func(err error) {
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
	m.runWhatIf(cmp.Or(r.Base, r), all, nil)
}

// runWhatIf adds a what-if to the open recordings, and compares it with its baseline: the recording that it simulates,
// or for a trace the first simulation of that.
func (m *Model) runWhatIf(base *library.Recording, changes map[string]string, failure func(error)) {
	o := &opening{view: view.Default(), jump: true, failure: failure}
	baseline := slices.Index(m.Recordings, base)
	if baseline < 0 {
		baseline = slices.IndexFunc(m.Recordings, func(r *library.Recording) bool { return r.Base == base })
	}
	if baseline >= 0 { // a trace that has just been dropped takes the place of what is open, as any file does
		o.recordings = slices.Clone(m.Recordings)
	}
	ref := makeWhatIfRef(base.Ref, changes)
	place := slices.Index(refsOf(o.recordings), ref)
	if place < 0 {
		place = len(o.recordings)
		o.recordings = append(o.recordings, m.Library.WhatIf(ref, base, changes))
	}
	o.view.Playing, o.view.File = !m.ReducedMotion, place
	if baseline >= 0 && baseline != place {
		o.view.Mode, o.view.File, o.view.A, o.view.B, o.view.Speed = view.Compare, 0, baseline, place, m.View.Speed
	}
	m.open(o)
}
