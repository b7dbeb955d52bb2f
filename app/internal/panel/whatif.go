package panel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/experiment"
)

func init() {
	register(Spec{Name: model.WhatIfDialog, Title: "What if", Place: Dialog, Anytime: true, New: plain(renderWhatIf)})
}

func renderWhatIf(c *Context) ui.Part {
	w := &c.WhatIf
	switch prepared := &w.Base.Setup; {
	case w.Base.Lost():
		return renderUnprepared(w, "the analysis has stopped, and trying again reads the file anew.")
	case prepared.Err != nil:
		return renderUnprepared(w, prepared.Err.Error())
	case !prepared.Ready:
		return ui.Div("toolbar", ui.P("", "Preparing: "+cmp.Or(prepared.Stage, "reading")), ui.Progress(prepared.Done, prepared.Total))
	}
	setup := w.Setup()
	knobs := func(hardware bool) ui.Node {
		chosen := slices.DeleteFunc(w.Knobs(), func(k experiment.Knob) bool { return k.Hardware != hardware })
		return ui.Div("knobs", ui.Each(chosen, func(_ int, knob *experiment.Knob) ui.Part { return renderKnob(w, knob) }))
	}
	notes := slices.DeleteFunc(slices.Clone(setup.Notes), func(note string) bool { return slices.Contains(setup.Warnings, note) })
	return ui.Tag("form", "stack what-if", ui.Does(action.SubmitWhatIf{}),
		ui.P("", "Run the "+words.Plural(setup.Requests, "request")+" of "+w.Base.Name+" through the simulator, here in the browser. The result is labelled simulated"+
			when(c.WhatIfReplaces(), ", and takes the place of what is open")+"."),
		ui.Div("", ui.ID("workload-warnings"), ui.Paragraphs("warning", setup.Warnings)),
		ui.If(w.Base.Setup.Assumed != "", ui.Div("hardware", knobs(true), ui.P("muted", setup.Assumed, ui.ID("assumed")))),
		knobs(false),
		ui.Div("trust", renderFidelity(setup.Fidelity), ui.Div("", ui.Paragraphs("muted", notes))),
		ui.Div("submit", ui.Submit("Simulate"), ui.P("warning grow", w.Refusal(), ui.Attr("role", "alert"))),
	)
}

func renderUnprepared(w *model.WhatIf, why string) ui.Node {
	return ui.Div("failure", ui.Attr("role", "alert"),
		ui.P("warning", "A what-if on "+w.Base.Name+" could not be prepared: "+strings.TrimPrefix(why, w.Base.Name+": ")),
		ui.Button("", "Try again", action.RetryWhatIf{}))
}

func renderKnob(w *model.WhatIf, knob *experiment.Knob) ui.Node {
	value := w.Value(knob)
	control := ui.Field("knob "+knob.Setting, value, action.SetKnob{Setting: knob.Setting}, ui.Attr("inputmode", "decimal"))
	if knob.Choices != nil {
		choices := knob.Choices
		if !slices.Contains(choices, value) { // a link or a file may name one that is not offered
			choices = append([]string{value}, choices...)
		}
		var options []ui.Option
		for _, choice := range choices {
			options = append(options, ui.Option{Value: choice, Label: choice, Action: action.SetKnob{Setting: knob.Setting, Value: choice}})
		}
		control = ui.Select(knob.Label, value, options...)
	}
	unchanged := either(knob.Hardware || w.Base.IsTrace(), "by default ", "now ") + knob.Value
	if knob.Value == "" {
		unchanged = "leave empty for no change"
	}
	return ui.Tag("label", when(value != knob.Value, "changed"), ui.Span("", knob.Label), control,
		ui.Span("muted", unchanged), ui.Span("muted", when(!strings.EqualFold(knob.Setting, knob.Label) && knob.Setting != experiment.Load, knob.Setting)))
}

func renderFidelity(f *experiment.Fidelity) ui.Part {
	if f == nil {
		return nil
	}
	return ui.Div("", ui.ID("fidelity"), ui.P(when(!f.Close, "warning"), f.Verdict),
		ui.Table("", []string{"With nothing changed", "Recorded", "Simulated"}, ui.Each(f.Rows, func(_ int, r *experiment.FidelityRow) ui.Part {
			return ui.Row(ui.Text(r.Label), ui.Text(r.Recorded.Format(r.Unit)), ui.Text(r.Simulated.Format(r.Unit)))
		})),
	)
}
