package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: "compare", Title: "The comparison", New: plain(renderCompare)})
	register(Spec{Name: "side", Title: "This side", New: func() Panel { return new(side) }})
	register(Spec{Name: "run-side", Title: "This side", New: func() Panel { return new(runSide) }})
}

// renderCompare lays out the figures, and after them the engines that they are about.
func renderCompare(c *Context) ui.Part {
	return ui.Div("workbench compare"+when(library.OneRun(c.Shown()), " ranks")+when(c.ComparingRuns(), " runs"),
		c.Show("header"),
		ui.Tag("main", "panels",
			ui.Tag("section", "panel contrast", ui.ID("comparison"), ui.Label("Figures"), c.Show("contrast")),
			ui.Div("engines",
				ui.Div("panel", renderTransport(c), renderTimelineLegend(c)),
				ui.Div("sides", ui.Each(leaders(c), func(_ int, r **library.Recording) ui.Part {
					return c.ShowFor(slices.Index(c.Shown(), *r), either(c.ComparingRuns() && (*r).Run.OfReplicas(), "run-side", "side"))
				})),
			),
		),
	)
}

// leaders returns a recording for each side on screen: of a whole run, its first.
func leaders(c *Context) []*library.Recording {
	if c.ComparingRuns() {
		sides := c.Sides()
		return []*library.Recording{sides[0][0], sides[1][0]}
	}
	return c.Shown()
}

// sideName returns what the figures call the side that has a recording on screen: "A", "B" or its rank.
func sideName(c *Context, r *library.Recording) string {
	if library.OneRun(c.Shown()) {
		return "Rank " + itoa(r.Header().Rank)
	}
	return roleOf(c, r)
}

// runSide is a whole run that is compared, at the playhead.
type runSide struct {
	timeline pane.FleetTimeline
	cards    pane.Fleet
}

func (s *runSide) Render(c *Context) ui.Part {
	r, name := c.Recording, sideName(c, c.Recording)
	about := describeRun(r.Run)
	return ui.Tag("section", "panel", ui.Label(name+" · "+listedName(r)),
		ui.Div("heading", ui.B("role", name), ui.Tag("h2", "grow", renderName(c, r)), badge(r.Header())),
		ui.P("muted clip", about, ui.Title(about)),
		renderTimeline(c, &s.timeline), renderCards(c, &s.cards, s.cards.Describe(&c.Context)),
	)
}

// side is one of the recordings that are compared, at the playhead.
type side struct {
	timeline pane.Timeline
	pool     pane.Pool
	budget   pane.Budget
}

func (s *side) Render(c *Context) ui.Part {
	r, name := c.Recording, sideName(c, c.Recording)
	st, h := r.State(), r.Header()
	now := ui.Part(ui.P("muted grow", "The pool was not seen."))
	if len(st.Pool.Refs) > 0 {
		tokens := words.Plural(paint.StepTokens(paint.CurrentStep(st)), "token")
		keys, _ := s.pool.Legend(&c.Context)
		now = ui.Group{
			c.Picture("pool", &s.pool, describePool(&st.Pool)),
			ui.Div("load", ui.Span("muted clip", words.Count(len(st.Running))+" running · "+words.Count(len(st.Waiting))+" waiting"),
				c.Picture("budget", &s.budget, tokens+" in this step"), ui.Span("muted number", tokens),
				ui.Fold("muted", "Legend", renderPoolLegend(c, keys))),
		}
	}
	return ui.Tag("section", "panel", ui.Label(name+" · "+r.Name),
		ui.Div("heading", ui.B("role", name), ui.Tag("h2", "grow", renderName(c, r)), badge(h)),
		ui.P("muted clip", describeEngine(h), ui.Title(describeEngine(h))),
		renderTimeline(c, &s.timeline), now,
	)
}
