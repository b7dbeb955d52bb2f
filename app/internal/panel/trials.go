package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// rangeDigest is the summary and findings of the selected range. A panel that embeds it keeps it up to date, and has the
// findings' changes tried.
type rangeDigest struct {
	digest library.Query[analysis.Range, work.Digest]
}

func (r *rangeDigest) Update(c *Context) {
	r.digest.Ask(c.Asker, either(c.Recording.BeingRead(), work.Figures, work.Summary), c.Within(), c.Recording)
	if digest := r.digest.Exact(); digest != nil && len(digest.Findings) > 0 {
		c.tryAdvice()
	}
}

// tryAdvice has changes tried for the selected range's findings: those of the whole run, if that is on screen.
func (c *Context) tryAdvice() {
	if c.Drafting == nil { // a draft has its own range tried
		c.Library.Try(c.Subject(), c.Within())
	}
}

// trials returns those of the selected range, which are empty until they have begun.
func (c *Context) trials() library.Trials {
	t := c.Subject().Trials
	return when(t.Within == c.Within(), t)
}

// trialsVersion changes whenever what trials or renderTrialsState return does.
func (c *Context) trialsVersion() any {
	t := c.trials()
	return [...]any{c.Subject(), c.Within(), c.Subject().Done, t.Advising, t.Ended, t.Err != nil}
}

// renderTrialsState says why the trials have no final advice yet.
func renderTrialsState(c *Context) ui.Node {
	switch t := c.trials(); {
	case t.Err != nil:
		return ui.Div("trials", ui.ID("trials"), ui.P("warning wrap", "The trials failed: "+t.Err.Error()+"."), ui.Button("", "Try again", action.Retry{}))
	case !c.Subject().Done:
		return ui.Div("trials", ui.ID("trials"), ui.P("muted", "Changes are tried once "+subjectName(c)+" has "+either(c.Subject().Live, "ended.", "been read.")))
	default:
		return ui.Div("trials", ui.ID("trials"), ui.P("muted clip", "In the simulator: "+cmp.Or(t.Stage, "starting")+"…"),
			ui.Progress(t.Done, t.Total))
	}
}

func subjectName(c *Context) string {
	return either(c.Subject().Parts != nil, "the run", "the recording")
}

// renderShift is a figure without and with a change, for a "dl".
func renderShift(label string, s *analysis.Shift) ui.Node {
	return ui.Div("", ui.Tag("dt", "clip", ui.Text(label), ui.Title(label)),
		ui.Tag("dd", "number "+s.Verdict, ui.Title(s.Change), ui.Text(describeShift(s))))
}

func describeShift(s *analysis.Shift) string {
	return when(s.Verdict == "worse", "worse: ") + s.A.Format(s.Unit) + " → " + s.B.Format(s.Unit)
}

func compareButton(settings map[string]string) ui.Node {
	return ui.Button("primary", "Compare", action.RunWhatIf{Settings: settings}, ui.Title("Simulate this, and show it beside the recording"))
}
