package panel

import (
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() {
	register(Spec{Name: "contrast", Title: "Figures", New: func() Panel { return new(contrast) }})
}

// contrast is the figures of the recordings that are compared, and what they come to.
type contrast struct {
	figures library.Query[analysis.Range, work.Contrast]
	ofRuns  library.Query[work.RunsIn, work.Contrast] // in their place, if a side is a whole run
}

// unfinished returns a recording on screen that is still being read or simulated, or nil. A part of one run beside the
// whole of another would get verdicts that mean nothing.
func unfinished(c *Context) *library.Recording {
	for _, r := range c.Shown() {
		if r.BeingRead() {
			return r
		}
	}
	return nil
}

func (p *contrast) Update(c *Context) {
	switch {
	case !c.Comparing() || unfinished(c) != nil:
	case c.ComparingRuns():
		p.ofRuns.Ask(c.Asker, work.CompareRuns, work.RunsIn{Within: c.Within(), FilesOfA: len(c.Sides()[0])}, c.Shown()...)
	default:
		p.figures.Ask(c.Asker, work.Compare, c.Within(), c.Shown()...)
	}
}

// answer returns the figures of what is on screen, or nil, and the range that they are of.
func (p *contrast) answer(c *Context) (*work.Contrast, analysis.Range) {
	if c.ComparingRuns() {
		return when(p.ofRuns.IsAbout(c.Shown()...), p.ofRuns.Value), p.ofRuns.Args.Within
	}
	return when(p.figures.IsAbout(c.Shown()...), p.figures.Value), p.figures.Args
}

func (p *contrast) Depends(c *Context) any {
	text := fmt.Sprintln(c.Comparing(), c.View.A, c.View.B)
	for _, r := range c.Recordings { // one name is shortened by what it shares with any other
		text += fmt.Sprintln(r.Ref, r.Name, r.Done, r.Progress.Warnings)
	}
	return text
}

func (p *contrast) Render(c *Context) ui.Part {
	figures, within := p.answer(c)
	var body ui.Part
	switch r := unfinished(c); {
	case r != nil:
		body = ui.P("muted", r.Activity()+" "+r.Name+". The figures follow when that has finished.")
	case figures == nil:
		body = ui.P("muted", onTheWay)
	case figures.Imbalance != nil:
		body = ui.Group{
			renderConclusion(c, figures.Imbalance.Text, figures, within),
			renderEvidence(renderImbalance(figures.Imbalance), renderSideNotes(c)),
		}
	default:
		body = ui.Group{
			renderConclusion(c, figures.Comparison.Conclusion, figures, within),
			renderEvidence(renderShifts(figures.Comparison.Figures, figures.Baseline),
				renderDifferences(figures.Comparison), renderSlowest(figures.Comparison), renderSideNotes(c)),
		}
	}
	if library.OneRun(c.Shown()) {
		return ui.Group{ui.H2("", "Balance of the ranks"), body}
	}
	return ui.Group{renderPair(c), body}
}

func renderEvidence(table ui.Node, reasons ...ui.Part) ui.Node {
	return ui.Div("evidence", ui.Div("scroll", ui.Focusable, table), ui.Div("scroll reasons", ui.Focusable, ui.Group(reasons)))
}

// renderPair says which recording is A and which is B.
func renderPair(c *Context) ui.Node {
	a, _ := c.Pair()
	return ui.Div("pair", ui.H2("hidden", "Figures"),
		ui.Each(leaders(c), func(_ int, r **library.Recording) ui.Part {
			return ui.Group{ui.B("role", sideName(c, *r)), renderName(c, *r)}
		}),
		ui.Button("toggle", "Swap", action.SetSide{Ref: c.Recordings[a].Ref, B: true}, ui.Label("Swap A and B")))
}

// renderConclusion is the answer, and what it covers. within is the range that the figures are of.
func renderConclusion(c *Context, conclusion string, figures *work.Contrast, within analysis.Range) ui.Part {
	return ui.Group{
		ui.P("conclusion", conclusion, ui.ID("conclusion")),
		ui.P("muted scope", "", ui.ID("scope"), describeScope(c, figures.Offsets, within), describeBaseline(figures.Baseline), warnOfThePast(c)),
	}
}

func describeScope(c *Context, offsets []float64, within analysis.Range) ui.Part {
	stretch := func(offset float64) string { return words.Stretch(within.From+offset, within.To+offset) }
	switch {
	case within != analysis.Range{}:
		onB := stretch(offsets[1])
		return ui.Group{
			ui.B("", "Only the selected range, "+stretch(0)+when(onB != stretch(0), " ("+onB+" on B's clock)")),
			ui.Text(": the requests that arrived in it, and for totals what happened in it. "),
			ui.Link("Clear the range", action.SelectRange{}), ui.Text("."),
		}
	case slices.ContainsFunc(c.Shown(), func(r *library.Recording) bool { return !r.Done }):
		return ui.Text("Over what has been recorded so far.")
	}
	return ui.Text("Over the whole recordings.")
}

func describeBaseline(b *work.Baseline) ui.Part {
	if b == nil {
		return nil
	}
	base, whatIf := either(b.Side == 0, "A", "B"), either(b.Side == 0, "B", "A")
	return ui.Group{
		ui.Text(" The verdicts set " + whatIf + " against a simulation of " + base + "'s unchanged settings, so that the simulator's error does not count as a change. "),
		ui.Span(when(!b.Close, "warning"), b.Fidelity),
	}
}

// warnOfThePast qualifies the verdicts on a what-if of a cut, whose misses may go back to what no simulation has.
func warnOfThePast(c *Context) ui.Part {
	cut := slices.ContainsFunc(c.Shown(), func(r *library.Recording) bool {
		return r.Base != nil && slices.ContainsFunc(r.Base.Files(), func(file *library.Recording) bool { return file.Progress.HasPast })
	})
	return ui.If(cut, ui.Span("warning", " The simulation lacks the prompts from before the recording, so a larger cache may gain more than it shows."))
}

// renderSideNotes shows what was wrong with each file, and what it says of itself.
func renderSideNotes(c *Context) ui.Part {
	return ui.Each(c.Shown(), func(_ int, shown **library.Recording) ui.Part {
		r := *shown
		warnings, note := when(!r.Live, r.Progress.Warnings), when(slices.Contains(leaders(c), r), r.Header().Note)
		return ui.If(len(warnings) > 0 || note != "",
			ui.Div("", ui.H3("", "About "+sideName(c, r)+when(len(r.Whole()) > 1 && len(warnings) > 0 && r.Base == nil, ": "+r.Name)), ui.Paragraphs("warning", warnings), ui.P("muted", note)))
	})
}
