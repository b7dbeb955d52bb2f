//go:build js

package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/experiment"
	"github.com/kvreel/kvreel/recorder/store"
)

// knobField starts the name of each setting's field in page.form.
const knobField = "knob "

// whatIf is the state of the what-if dialog.
type whatIf struct {
	base    *session // a recording on screen, or a trace, which has no player
	setup   work.Setup
	waiting bool // for base to be read to its end
	ready   bool
	problem string
	advised []string // the settings that advice has filled in
}

// startWhatIf opens the dialog on s. For a file that may be a trace, otherwise is what to say if it is not one either.
func (p *page) startWhatIf(s *session, otherwise string) {
	w := &p.whatIf
	if p.dialog = "what-if"; w.base != nil && (s == w.base || s.origin == w.base) && !s.live && w.problem == "" {
		return
	}
	if old := w.base; old != nil && !slices.Contains(p.sessions, old) {
		p.close(old)
	}
	*w = whatIf{base: s}
	maps.DeleteFunc(p.form, func(name, _ string) bool { return strings.HasPrefix(name, knobField) })
	if w.waiting = !s.done && !s.live; !w.waiting {
		p.prepareWhatIf(s, otherwise)
	}
}

func (p *page) prepareWhatIf(s *session, otherwise string) {
	w := &p.whatIf
	w.waiting = false
	call(p, work.Prepare, struct{}{}, []*session{s}, func(setup *work.Setup, _ []byte, done bool, err error) {
		defer p.refresh()
		switch {
		case w.base != s:
		case err != nil && otherwise != "":
			p.close(s)
			p.dialog, p.problem, *w = "", otherwise+". It cannot be read as a trace either: "+err.Error(), whatIf{}
		case err != nil:
			w.problem = err.Error()
		default:
			w.setup, w.ready = *setup, done
			for _, knob := range setup.Knobs {
				if _, preset := p.form[knobField+knob.Setting]; !preset {
					p.form[knobField+knob.Setting] = knob.Value
				}
			}
		}
	})
}

// leaveWhatIf stops reading a trace that nobody is waiting for.
func (p *page) leaveWhatIf() {
	if w := &p.whatIf; w.base != nil && w.base.player == nil && !w.ready {
		p.close(w.base)
		*w = whatIf{}
	}
}

func (p *page) changedKnobs() map[string]string {
	changes := map[string]string{}
	for name, value := range p.form {
		if setting, ok := strings.CutPrefix(name, knobField); ok {
			changes[setting] = strings.TrimSpace(value)
		}
	}
	for _, knob := range p.whatIf.setup.Knobs {
		if changes[knob.Setting] == knob.Value || changes[knob.Setting] == "" {
			delete(changes, knob.Setting)
		}
	}
	return changes
}

// runWhatIf simulates the form's settings, and shows the result beside the recording.
func (p *page) runWhatIf() {
	base, changes := p.whatIf.base, p.changedKnobs()
	if !p.whatIf.ready {
		return
	}
	var named []string
	for _, setting := range slices.Sorted(maps.Keys(changes)) {
		named = append(named, setting+"="+changes[setting])
	}
	s := p.newSession(either(named == nil, "simulated, unchanged", "what if "+strings.Join(named, ", ")), browser.Source{})
	s.copied, s.origin = new(store.Buffer), base
	o := &opening{sessions: []*session{s}, view: view.Default(), failure: func(err error) { p.dialog, p.whatIf.problem = "what-if", err.Error() }}
	if o.view.Playing = !p.calm; base.player != nil {
		o.sessions, o.view.Mode, o.view.Speed = []*session{base, s}, view.Compare, p.view.Speed
	} else {
		s.name = base.name + ", " + s.name
	}
	p.dialog, p.whatIf.problem = "", ""
	if p.open(o) {
		call(p, work.Simulate, work.SimulateArgs{Name: s.name, Changes: changes}, []*session{s, base}, p.receiver(s))
	}
}

func (p *page) renderWhatIf() []any {
	w := &p.whatIf
	problem := para("warning", attr{"role", "alert"}, w.problem)
	if !w.ready {
		return []any{problem, only(w.problem == "", div("toolbar", para("", "Preparing: "+cmp.Or(w.setup.Stage, "reading")), progressBar(w.setup.Done, w.setup.Total)))}
	}
	return []any{
		problem,
		para("", "Run the "+words.Plural(w.setup.Requests, "request")+" of "+w.base.name+" through the simulator, here in the browser. The result is labelled simulated."),
		renderFidelity(w.setup.Fidelity),
		tag("form", "stack", does{"simulate"},
			div("knobs", each(w.knobs(), func(_ int, knob *experiment.Knob) goapp.UI {
				name := knobField + knob.Setting
				control := p.field(name, attr{"inputmode", "decimal"})
				if knob.Choices != nil {
					var options []string
					for _, option := range knob.Choices {
						options = append(options, option, option)
					}
					control = choice(knob.Label, p.form[name], does{"set", name + "="}, options...)
				}
				return tag("label", when(p.form[name] != knob.Value, "changed"), knob.Label, control, span("muted", either(knob.Value == "", "empty: as recorded", "now "+knob.Value)))
			})),
			paragraphs("muted", w.setup.Notes),
			tag("button", "primary", "Simulate"),
		),
	}
}

func renderFidelity(f *experiment.Fidelity) goapp.UI {
	if f == nil {
		return div("")
	}
	return div("", attr{"id", "fidelity"}, para(when(!f.Close, "warning"), f.Verdict), tag("table", "",
		tag("thead", "", row("th", "With nothing changed", "Recorded", "Simulated")),
		tag("tbody", "", each(f.Rows, func(_ int, r *experiment.FidelityRow) goapp.UI {
			return row("td", r.Label, r.Recorded.Format(r.Unit), r.Simulated.Format(r.Unit))
		})),
	))
}
