//go:build js

package app

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// trials is what the worker has said of the changes for one range's findings.
type trials struct {
	work.Advising
	within  analysis.Range
	problem string
}

// trialsOf returns the trials of the selected range, and starts them if need be.
func (p *page) trialsOf(s *session) *trials {
	if s.trials != nil && s.trials.within == p.within() {
		return s.trials
	}
	t := &trials{within: p.within()}
	s.trials = t
	call(p, work.Advise, t.within, []*session{s}, func(reply *work.Advising, _ []byte, _ bool, err error) {
		if err != nil {
			t.problem = err.Error()
		} else {
			reply.Advice = cmp.Or(reply.Advice, t.Advice)
			t.Advising = *reply
		}
		p.refresh()
	})
	return t
}

// renderAdvice shows findings at once, and what came of their trials as each finishes.
func (p *page) renderAdvice(s *session, findings []analysis.Finding) []goapp.UI {
	if len(findings) == 0 {
		return []goapp.UI{para("muted", "None. Select a request to see where its time went, or a block to see its life.")}
	}
	t, waiting := new(trials), "This is untried until the recording has ended."
	if s.done {
		t = p.trialsOf(s)
		waiting = either(t.problem == "", "Trying changes in the simulator…", "This is untried: "+t.problem)
	}
	advice := t.Advice
	if advice == nil {
		advice = new(experiment.Advice)
		for _, f := range findings {
			advice.Findings = append(advice.Findings, experiment.AdvisedFinding{Finding: f, Status: experiment.AdvicePending})
		}
	}
	cards := each(advice.Findings, func(_ int, f *experiment.AdvisedFinding) goapp.UI { return renderFinding(f, waiting) })
	if t.Stage != "" && t.problem == "" {
		cards = append(cards, div("toolbar", attr{"id", "trials"}, span("muted", "Trials: "+t.Stage), progressBar(t.Done, t.Total)))
	}
	return append(cards, renderTrials(&advice.Trials))
}

func renderFinding(f *experiment.AdvisedFinding, waiting string) goapp.UI {
	links := []goapp.UI{button("link", goes(f.Link), "Go to the worst case")}
	if e := f.Episode; e != nil {
		links = append(links, button("link", shows("t="+ftoa(e.From)+"&from="+ftoa(e.From)+"&to="+ftoa(e.To)), "Select the episode"))
	}
	if c := f.Change; c != nil {
		links = append(links, button("link", tries(f.Prediction.Settings), "Try "+c.Setting+" = "+c.Value))
	}
	return div("finding", attr{"data-kind", f.Kind}, attr{"data-status", string(f.Status)}, tag("b", "", f.Title), para("", f.Evidence),
		para(when(f.Change == nil, "muted"), f.Advice, only(f.Status == experiment.AdvicePending, " "+waiting)), div("toolbar", links))
}

func renderTrials(t *experiment.Trials) goapp.UI {
	if len(t.Basis) == 0 {
		return div("")
	}
	basis := []goapp.UI{
		para(either(t.Close, "muted", "warning"), t.Basis[0]),
		tag("details", "muted", tag("summary", "", "What the trials assume"), paragraphs("", t.Basis[1:])),
	}
	all := t.Combined
	if all == nil {
		return div("finding", attr{"id", "advice"}, basis)
	}
	return div("finding", attr{"id", "advice"}, tag("b", "", "Advised flags, simulated together"),
		tag("textarea", "flags", attr{"id", "copy-flags"}, attr{"readonly", ""}, attr{"rows", "2"}, label("Advised flags"), holds(all.Flags)),
		div("toolbar", button("link", does{"copy-flags"}, "Copy"), button("link", tries(all.Settings), "Try them together")),
		tag("table", "",
			tag("thead", "", row("th", "Figure", "Now", "Advised")),
			tag("tbody", "", each(all.Figures, func(_ int, s *analysis.Shift) goapp.UI {
				return row("td", s.Label, s.A.Format(s.Unit), span("", s.B.Format(s.Unit), only(s.Verdict == "worse", div("warning", "worse"))))
			})),
		),
		basis,
	)
}

// tries is the action of opening the what-if dialog with these settings filled in.
func tries(settings map[string]string) does {
	values := url.Values{}
	for setting, value := range settings {
		values.Set(setting, value)
	}
	return does{"what-if", values.Encode()}
}

// fillKnobs makes the what-if's form differ from the recording in just the settings that tries encoded.
func (p *page) fillKnobs(encoded string) {
	values, _ := url.ParseQuery(encoded)
	if len(values) == 0 {
		return
	}
	w := &p.whatIf
	for _, setting := range w.advised {
		delete(p.form, knobField+setting)
	}
	for _, knob := range w.setup.Knobs {
		p.form[knobField+knob.Setting] = knob.Value
	}
	w.advised = slices.Sorted(maps.Keys(values))
	for _, setting := range w.advised {
		p.form[knobField+setting] = values.Get(setting)
	}
}

// knobs returns the usual settings, and any other that advice has filled in.
func (w *whatIf) knobs() []experiment.Knob {
	knobs := slices.Clone(w.setup.Knobs)
	for _, setting := range w.advised {
		if !slices.ContainsFunc(knobs, func(k experiment.Knob) bool { return k.Setting == setting }) {
			knobs = append(knobs, experiment.Knob{Setting: setting, Label: setting})
		}
	}
	return knobs
}
