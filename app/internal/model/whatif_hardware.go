package model

import (
	"maps"
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// This file keeps the what-if dialog in step with the GPU and model that are chosen in it.

// otherHardware is what the worker says of the dialog's settings, on hardware other than the assumed one.
type otherHardware struct {
	asked    map[string]string // all of the dialog's changes
	setup    *work.Setup       // nil until there is an answer, and after a refusal
	defaults bool              // setup's knobs have the hardware's own values, and not the user's
	refusal  string
}

// Setup returns what the dialog offers on the hardware that is chosen in it. The knobs for hardware keep the assumed
// values. A number that is not known for the chosen hardware is empty.
func (w *WhatIf) Setup() work.Setup {
	setup, other := w.Base.Setup.Setup, w.other
	if other == nil {
		return setup
	}
	knobs := slices.Clone(setup.Knobs)
	setup.Assumed = ""
	if other.setup != nil {
		setup = *other.setup
	}
	if other.defaults { // another model may have other settings, such as a retention interval
		assumed := slices.DeleteFunc(knobs, func(k experiment.Knob) bool { return !k.Hardware })
		setup.Knobs = append(slices.DeleteFunc(slices.Clone(setup.Knobs), func(k experiment.Knob) bool { return k.Hardware }), assumed...)
		return setup
	}
	for i, knob := range knobs {
		if !knob.Hardware && knob.Choices == nil {
			knobs[i].Value = ""
		}
	}
	setup.Knobs = knobs
	return setup
}

// Refusal says why the dialog's settings cannot be simulated, as far as that is known.
func (w *WhatIf) Refusal() string {
	if w.Problem == "" && w.other != nil {
		return w.other.refusal
	}
	return w.Problem
}

// hardwareIn returns those of some changes that decide the step times.
func (w *WhatIf) hardwareIn(changes map[string]string) map[string]string {
	hardware := maps.Clone(changes)
	maps.DeleteFunc(hardware, func(setting, _ string) bool {
		return !slices.ContainsFunc(w.Base.Setup.Knobs, func(k experiment.Knob) bool { return k.Hardware && k.Setting == setting })
	})
	return hardware
}

// followHardware asks the worker about the chosen hardware, unless it has been asked.
func (m *Model) followHardware() {
	w := &m.WhatIf
	if w.Base == nil || !w.Base.Setup.Ready {
		return
	}
	base, changes := w.Base, w.changes()
	hardware := w.hardwareIn(changes)
	if len(hardware) == 0 {
		w.other = nil
		return
	}
	other := &otherHardware{}
	if old := w.other; old != nil && maps.Equal(w.hardwareIn(old.asked), hardware) {
		if old.defaults || maps.Equal(old.asked, changes) {
			return
		}
		*other = *old // it stays on screen while the user types
	}
	other.asked, w.other = changes, other
	ask := func(settings map[string]string, answered func(*work.Setup, error)) {
		library.Call(m.Library, work.Reconfigure, settings, []*library.Recording{base}, func(reply library.Reply[work.Setup]) {
			answered(reply.Result, reply.Err)
		})
	}
	ask(hardware, func(setup *work.Setup, err error) {
		if err == nil {
			other.setup, other.defaults, other.refusal = setup, true, ""
			return
		}
		// A model that leaves no memory for a pool can still be simulated if the pool's size is given.
		ask(changes, func(setup *work.Setup, err error) {
			other.setup, other.refusal = setup, ""
			if err != nil {
				other.setup, other.refusal = nil, err.Error()
			}
		})
	})
}
