package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// renderAdvice shows findings at once, and what came of their trials as each finishes.
func renderAdvice(c *Context, findings []analysis.Finding) ui.Node {
	if c.isPartial() {
		return ui.P("muted", "Findings and advice follow once all of "+subjectName(c)+" has been read.", ui.ID("findings"))
	}
	if len(findings) == 0 {
		return ui.P("muted", "No findings. Select a request to see where its time went, or a block to see its life.", ui.ID("findings"))
	}
	trials := c.trials()
	advice := trials.Advice
	if advice == nil {
		advice = new(experiment.Advice)
		for _, f := range findings {
			advice.Findings = append(advice.Findings, experiment.AdvisedFinding{Finding: f, Status: experiment.AdvicePending})
		}
	}
	outcome := ui.Part(renderTrialsState(c))
	if trials.Ended {
		outcome = renderTrials(c, &advice.Trials)
	}
	return ui.Div("", ui.ID("findings"), ui.Div("heading", ui.H3("grow", "What cost most"), ui.Span("muted small", "Changes are simulated")),
		ui.Each(advice.Findings, func(_ int, f *experiment.AdvisedFinding) ui.Part { return renderFinding(c, f) }), outcome)
}

// renderFinding is a title, the start of the evidence and a line on the trials. Unfolded, it has all of both.
func renderFinding(c *Context, f *experiment.AdvisedFinding) ui.Node {
	name, worst := "finding-"+f.Kind, "Worst case"
	if f.Example != nil {
		worst += ": " + f.Example.Name
	}
	link := action.Go{Link: f.Link, Via: f.Title}
	if run := c.Run(); f.In != nil && run != nil && f.In.File < len(run.Files) {
		link.In = run.Files[f.In.File].Ref
	}
	if f.Kind == analysis.ScatteredRouting {
		link.Link.Time, link.Link.Step = slide.BeforeLookup(f.Link.Time), nil
	}
	var episode ui.Part
	if e := f.Episode; e != nil {
		episode = ui.Link("Select the episode", action.GoToRange{From: e.From, To: e.To, Via: f.Title})
	}
	open := c.Unfolded[name]
	return ui.Div("finding", ui.Attr("data-kind", f.Kind), ui.Attr("data-status", string(f.Status)),
		ui.Div("heading", c.foldButton(name, f.Title), ui.Link(worst, link)),
		ui.P(either(open, "", "muted two-lines"), f.Evidence),
		ui.P("", when(open, f.Advice)),
		ui.Div("verdict", renderTriedChange(f), episode),
	)
}

func renderTriedChange(f *experiment.AdvisedFinding) ui.Part {
	switch f.Status {
	case experiment.AdviceHelps:
	case experiment.AdviceNoHelp:
		return ui.Span("muted", "No change was found that helps enough.")
	case experiment.AdviceConflict:
		return ui.Span("muted", "A change helps alone, but not with the others.")
	default:
		return ui.Span("muted", "Untried"+either(f.Status == experiment.AdvicePending, " so far.", "."))
	}
	verdict := ui.Group{ui.Link("", action.OpenWhatIf{Settings: f.Prediction.Settings}, ui.WholeWords("Try "+f.Prediction.Changes()))}
	worse := 0
	for _, s := range f.Prediction.Figures {
		worse += when(s.Verdict == "worse", 1)
		if s.Key == f.Prediction.FigureOf(f).Key {
			verdict = append(verdict, ui.Span("", s.Label+" "+describeShift(&s)))
		}
	}
	return append(verdict, ui.If(worse > 0, ui.Span("warning", words.Plural(worse, "figure")+" worse")))
}

func renderShiftList(all []analysis.Shift) ui.Node {
	return ui.Tag("dl", "figures", ui.Each(all, func(_ int, s *analysis.Shift) ui.Part { return renderShift(s.Label, s) }))
}

func renderTrials(c *Context, t *experiment.Trials) ui.Part {
	if len(t.Basis) == 0 {
		return nil
	}
	assumptions := c.fold("assumptions", "What the trials assume", func() ui.Part { return ui.Paragraphs("muted", t.Basis[1:]) })
	all := t.Combined
	if all == nil {
		return ui.Div("card", ui.ID("advice"), renderBasis(t), assumptions)
	}
	figures, more := all.Figures, ui.Part(nil)
	if headline := all.Headline(); headline != nil {
		figures = all.WithWorse(headline)
		more = c.fold("advised-figures", "All figures", func() ui.Part { return renderShiftList(all.Figures) })
	}
	return ui.Div("card", ui.ID("advice"),
		ui.Div("heading", ui.H3("", "Advised flags, simulated together"), ui.Link("Copy", action.Copy{ID: "copy-flags"})),
		ui.Div("flags", ui.ID("copy-flags"), ui.Each(all.Instructions(), func(_ int, line *string) ui.Part { return ui.Div("", ui.WholeWords(*line)) })),
		renderShiftList(figures), renderCondition(all.Condition()),
		ui.Div("card-foot", renderBasis(t), compareButton(all.Settings)),
		more,
		assumptions,
	)
}
