package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// renderAdvice shows findings at once, and what came of their trials as each finishes.
func renderAdvice(c *Context, findings []analysis.Finding) ui.Part {
	if len(findings) == 0 {
		return ui.P("muted", "None. Select a request to see where its time went, or a block to see its life.")
	}
	var trials library.Trials
	if c.Recording.Trials.Within == c.Within() {
		trials = c.Recording.Trials
	}
	waiting := either(c.Recording.Done, "Trying changes in the simulator…", "This is untried until the recording has ended.")
	if trials.Err != nil {
		waiting = "This is untried: " + trials.Err.Error()
	}
	advice := trials.Advice
	if advice == nil {
		advice = new(experiment.Advice)
		for _, f := range findings {
			advice.Findings = append(advice.Findings, experiment.AdvisedFinding{Finding: f, Status: experiment.AdvicePending})
		}
	}
	return ui.Group{
		ui.Each(advice.Findings, func(_ int, f *experiment.AdvisedFinding) ui.Part { return renderFinding(f, waiting) }),
		ui.If(trials.Stage != "" && trials.Err == nil,
			ui.Div("toolbar", ui.ID("trials"), ui.Span("muted", "Trials: "+trials.Stage), ui.Progress(trials.Done, trials.Total))),
		ui.If(trials.Err != nil, ui.Button("", "Try again", action.Retry{})),
		renderTrials(&advice.Trials),
	}
}

func renderFinding(f *experiment.AdvisedFinding, waiting string) ui.Node {
	links := ui.Group{ui.Link("Go to the worst case", action.Go{Link: f.Link, Via: f.Title})}
	if e := f.Episode; e != nil {
		links = append(links, ui.Link("Select the episode", action.GoToRange{From: e.From, To: e.To, Via: f.Title}))
	}
	if change := f.Change; change != nil {
		links = append(links, ui.Link("Try "+change.Setting+" = "+change.Value, action.OpenWhatIf{Settings: f.Prediction.Settings}))
	}
	return ui.Div("finding", ui.Attr("data-kind", f.Kind), ui.Attr("data-status", string(f.Status)), ui.B("", f.Title), ui.P("", f.Evidence),
		ui.P(when(f.Change == nil, "muted"), f.Advice+when(f.Status == experiment.AdvicePending, " "+waiting)), ui.Div("toolbar", links))
}

func renderTrials(t *experiment.Trials) ui.Part {
	if len(t.Basis) == 0 {
		return nil
	}
	basis := ui.Group{ui.P(either(t.Close, "muted", "warning"), t.Basis[0]), ui.Fold("muted", "What the trials assume", ui.Paragraphs("", t.Basis[1:]))}
	all := t.Combined
	if all == nil {
		return ui.Div("finding", ui.ID("advice"), basis)
	}
	return ui.Div("finding", ui.ID("advice"), ui.B("", "Advised flags, simulated together"),
		ui.Tag("textarea", "flags", ui.ID("copy-flags"), ui.Attr("readonly", "true"), ui.Attr("rows", "2"), ui.Label("Advised flags"), ui.Holds(all.Flags)),
		ui.Div("toolbar", ui.Link("Copy", action.Copy{ID: "copy-flags"}), ui.Link("Try them together", action.OpenWhatIf{Settings: all.Settings})),
		ui.Table("", []string{"Figure", "Now", "Advised"}, ui.Each(all.Figures, func(_ int, s *analysis.Shift) ui.Part {
			return ui.Row(ui.Text(s.Label), ui.Text(s.A.Format(s.Unit)), ui.Span("", s.B.Format(s.Unit), ui.If(s.Verdict == "worse", ui.Div("warning", ui.Text("worse")))))
		})),
		basis,
	)
}
