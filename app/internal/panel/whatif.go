package panel

import (
	"cmp"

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
	setup := &w.Base.Setup
	switch {
	case setup.Err != nil:
		return ui.P("warning", setup.Err.Error(), ui.Attr("role", "alert"))
	case !setup.Ready:
		return ui.Div("toolbar", ui.P("", "Preparing: "+cmp.Or(setup.Stage, "reading")), ui.Progress(setup.Done, setup.Total))
	}
	return ui.Group{
		ui.P("warning", w.Problem, ui.Attr("role", "alert")),
		ui.P("", "Run the "+words.Plural(setup.Requests, "request")+" of "+w.Base.Name+" through the simulator, here in the browser. The result is labelled simulated."),
		renderFidelity(setup.Fidelity),
		ui.Tag("form", "stack", ui.Does(action.SubmitWhatIf{}),
			ui.Div("knobs", ui.Each(w.Knobs(), func(_ int, knob *experiment.Knob) ui.Part { return renderKnob(knob, w.Value(knob)) })),
			ui.Paragraphs("muted", setup.Notes),
			ui.Submit("Simulate"),
		),
	}
}

func renderKnob(knob *experiment.Knob, value string) ui.Node {
	control := ui.Field("knob "+knob.Setting, value, action.SetKnob{Setting: knob.Setting}, ui.Attr("inputmode", "decimal"))
	if knob.Choices != nil {
		var options []ui.Option
		for _, choice := range knob.Choices {
			options = append(options, ui.Option{Value: choice, Label: choice, Action: action.SetKnob{Setting: knob.Setting, Value: choice}})
		}
		control = ui.Select(knob.Label, value, options...)
	}
	return ui.Tag("label", when(value != knob.Value, "changed"), ui.Text(knob.Label), control,
		ui.Span("muted", either(knob.Value == "", "empty: as recorded", "now "+knob.Value)))
}

func renderFidelity(f *experiment.Fidelity) ui.Node {
	if f == nil {
		return ui.Div("")
	}
	return ui.Div("", ui.ID("fidelity"), ui.P(when(!f.Close, "warning"), f.Verdict),
		ui.Table("", []string{"With nothing changed", "Recorded", "Simulated"}, ui.Each(f.Rows, func(_ int, r *experiment.FidelityRow) ui.Part {
			return ui.Row(ui.Text(r.Label), ui.Text(r.Recorded.Format(r.Unit)), ui.Text(r.Simulated.Format(r.Unit)))
		})),
	)
}
