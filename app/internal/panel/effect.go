package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/experiment"
)

func init() {
	register(Spec{Name: "effect", Title: "The tried change", New: func() Panel { return new(effect) }})
}

// effect is what the advised flags do to the selected request.
type effect struct {
	rangeDigest
	effect library.Query[work.EffectArgs, *experiment.Effect]
}

func effectArgs(c *Context) work.EffectArgs {
	return work.EffectArgs{Within: c.Within(), Req: c.View.Req}
}

func (p *effect) Update(c *Context) {
	switch {
	case c.Subject().Parts != nil: // the trials find the run's findings themselves
		c.tryAdvice()
	case c.Recording.Done: // until then nothing can be tried, and a summary would only slow the reading
		p.rangeDigest.Update(c)
	}
	if t := c.trials(); t.Ended && t.Advice.Combined != nil {
		p.effect.Ask(c.Asker, work.Effect, effectArgs(c), c.Subject(), c.Recording)
	}
}

func (*effect) Depends(c *Context) any { return [...]any{c.Recording, c.View.Req, c.trialsVersion()} }

func (p *effect) countFindings(c *Context) (n int, known bool) {
	if c.Subject().Parts != nil {
		if advice := c.trials().Advice; advice != nil {
			return len(advice.Findings), true
		}
	} else if digest := p.digest.Value; digest != nil && p.digest.Args == c.Within() {
		return len(digest.Findings), true
	}
	return 0, false
}

func (p *effect) Render(c *Context) ui.Part {
	t := c.trials()
	findings, known := p.countFindings(c)
	switch {
	case !c.Subject().Done || (!known && c.Subject().Parts != nil):
		return renderTrialsState(c)
	case !known:
		return nil
	case findings == 0:
		return ui.P("muted", "No change was tried: "+either(c.View.HasRange(), "the selected range", subjectName(c))+" has no findings.", ui.ID("effect"))
	case !t.Ended:
		return renderTrialsState(c)
	case t.Advice.Combined == nil:
		return ui.P("muted", either(t.Advice.Runs > 0, "No change that was tried helps enough. ", "No change was tried. "), ui.ID("effect"),
			ui.Link("The findings say why", action.SelectRequest(0)))
	case p.effect.Value == nil || p.effect.Args != effectArgs(c) || !p.effect.IsAbout(c.Subject(), c.Recording):
		return nil
	}
	return renderEffect(&t.Advice.Trials, *p.effect.Value)
}

// renderEffect takes nil for a request that was not simulated.
func renderEffect(t *experiment.Trials, e *experiment.Effect) ui.Node {
	body := ui.Part(ui.P("muted", "Its effect on this request is unknown: the simulation leaves it out."))
	if e != nil {
		body = ui.Group{
			ui.Tag("dl", "figures",
				ui.Each(e.Request, func(_ int, s *analysis.Shift) ui.Part { return renderShift("This request's "+s.Label, s) }),
				ui.Each(e.All, func(_ int, s *analysis.Shift) ui.Part { return renderShift("All: "+s.Label, s) })),
			ui.P("warning small", e.Doubt),
		}
	}
	return ui.Div("card", ui.ID("effect"), ui.Tag("h3", "wrap", ui.WholeWords("With "+t.Combined.Changes())), body, renderCondition(t.Combined.Condition()),
		ui.Div("card-foot", renderBasis(t), compareButton(t.Combined.Settings)))
}

func renderCondition(text string) ui.Part { return ui.If(text != "", ui.P("small", text)) }

// describeBasis says how far the simulator can be trusted on this recording.
func describeBasis(t *experiment.Trials) string {
	if len(t.Basis) == 0 {
		return "Simulated."
	}
	return "Simulated. " + t.Basis[0]
}

func renderBasis(t *experiment.Trials) ui.Node {
	return ui.P("small grow "+either(t.Close, "muted", "warning"), describeBasis(t))
}
