package panel

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
)

func init() { register(Spec{Name: "workbench", Title: "The workbench", New: plain(renderWorkbench)}) }

// renderWorkbench lays out the panels:
//
//	timeline         | detail
//	pool | scheduler |
//	requests         |
func renderWorkbench(c *Context) ui.Part {
	r := c.Recording
	observed := r.Header().Source == event.Observed
	inView := func(name string) bool { return c.ShowsPanel(name) && (name != "scheduler" || !observed) }
	filling := when(c.Layout.Filling != "" && inView(c.Layout.Filling), c.Layout.Filling)
	shown := func(name string) bool { return inView(name) && (filling == "" || name == filling) }
	open := func(name string) bool { return shown(name) && !c.isCollapsed(name) }
	cell := func(name string) ui.Part { return c.ShowIf(shown(name), name) }
	// box holds some panels, and shrinks when all of them have collapsed.
	box := func(class string, names []string, parts ...ui.Part) ui.Part {
		return ui.If(slices.ContainsFunc(names, shown), ui.Div(class+when(!slices.ContainsFunc(names, open), " collapsed"), parts...))
	}
	between := func(sized string, first, second []string) ui.Part {
		return ui.If(slices.ContainsFunc(first, shown) && slices.ContainsFunc(second, shown),
			c.divider(sized, slices.ContainsFunc(first, open) && slices.ContainsFunc(second, open)))
	}
	top, upper, lower := []string{"timeline"}, []string{"pool", "scheduler"}, []string{"requests", model.EventsPanel}
	left := slices.Concat(top, upper, lower)
	return ui.Div("workbench "+when(observed, "observed"),
		c.Show("header"),
		ui.Tag("main", "panels",
			renderNotes(r, !c.View.Embed),
			renderWhySaved(c),
			ui.Div("columns",
				box("column", left,
					cell("timeline"),
					between("timeline", top, left[1:]),
					ui.If(showsCaptions(c) && filling == "", renderCaptionLine(c)),
					box("upper", upper, cell("pool"), between("scheduler", upper[:1], upper[1:]), cell("scheduler")),
					between("requests", upper, lower),
					box("lower", lower, cell("requests"), ui.If(shown("requests") && shown(model.EventsPanel), ui.Tag("span", "gap")), cell(model.EventsPanel)),
				),
				between("detail", left, []string{"detail"}),
				cell("detail"),
			),
		),
	)
}

func renderCaptionLine(c *Context) ui.Node {
	cues := c.Recording.Cues
	title, caption := "", "This recording has "+words.Plural(len(cues), "cue")+"."
	if i := c.CueIndex(); i >= 0 {
		title, caption = cues[i].Title, cues[i].Caption
	}
	return ui.Div("panel caption-line",
		ui.IconButton(ui.Back, "Previous cue", action.PreviousCue{}), ui.IconButton(ui.Forward, "Next cue", action.NextCue{}),
		ui.P("grow", "", ui.ID("caption"), ui.If(c.View.Embed, ui.Focusable), ui.B("", title), ui.Text(" "+caption)),
	)
}
