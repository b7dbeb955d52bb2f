package work

import (
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// Prediction is what some changed settings do to a whole recording, or how far the simulation of that has come.
type Prediction struct {
	Stage       string // with Done and Total, until it ends
	Done, Total int64

	Settings []analysis.Difference // those changed, by name; A is empty where the earlier value is not known
	Figures  []analysis.Shift      // as Compare gives them for the what-if
	Caveats  []string              // of that comparison, and of the simulation
	Baseline *Baseline
}

// Predict simulates changed settings, given by Knob.Setting, and keeps only the figures. The recording or whole run has been
// read to its end.
var Predict = Method[map[string]string, Prediction]{"predict"}

func (j *job) predict(changes map[string]string) (Prediction, error) {
	source, err := j.get(0)
	if err != nil {
		return Prediction{}, err
	}
	reporting := pacer{ctx: source.ctx}
	report := func(stage string, done, total int64) {
		if reporting.yielded() {
			j.sendMore(Prediction{Stage: stage, Done: done, Total: total})
		}
	}
	w := source.tried.Load()
	if w == nil {
		if w, err = source.readWhatIf(experiment.WhatIfOptions{Progress: report}); err != nil {
			return Prediction{}, dialogError(err, nil)
		}
		source.tried.CompareAndSwap(nil, w)
	}
	trial, err := newTrial(w, changes)
	if err != nil {
		return Prediction{}, err
	}
	pacer := &pacer{ctx: source.ctx}
	changed, figures, err := analyse(trial, pacer, func(done, total int64) { report("running the new settings", done, total) })
	if err != nil {
		return Prediction{}, err
	}
	result := &recording{}
	result.unchanged, err = j.runUnchanged(source, w, nil, pacer, func(done, total int64) { report("running the old settings", done, total) })
	if err != nil {
		return Prediction{}, err
	}
	var p Prediction
	err = j.locked(func() error {
		before, err := j.sideOf(source)
		if err != nil {
			return err
		}
		c, baseline := compareSides([2]side{before, {result.files(), changed}}, analysis.Range{})
		p = Prediction{Settings: changedSettings(w, changes, c), Figures: c.Figures, Caveats: slices.Concat(figures.Warnings, c.Caveats), Baseline: baseline}
		return nil
	})
	return p, err
}

func changedSettings(w *experiment.WhatIf, changes map[string]string, c *analysis.Comparison) (settings []analysis.Difference) {
	earlier := map[string]string{}
	for _, d := range c.Differences {
		earlier[d.Name] = d.A
	}
	knobs, _ := w.Knobs() // without them, fewer earlier values are known
	for _, k := range knobs {
		earlier[k.Setting] = k.Value
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		settings = append(settings, analysis.Difference{Group: "settings", Name: name, A: earlier[name], B: changes[name]})
	}
	return settings
}
