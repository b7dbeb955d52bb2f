package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/legend"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
)

func init() {
	register(Spec{Name: "fleet", Title: "The fleet", New: plain(renderFleet)})
	register(Spec{Name: "replicas", Title: "Replicas", Place: Cell, New: plain(renderReplicaTabs)})
	register(Spec{Name: "cards", Title: "The replicas' pools", New: func() Panel { return new(cards) }})
}

// renderFleet lays out the panels of a run:
//
//	timeline | detail
//	replicas |
func renderFleet(c *Context) ui.Part {
	inView := map[string]bool{"timeline": c.ShowsPanel("timeline"), "replicas": c.ShowsPanel("pool") || c.ShowsPanel("requests"), "detail": c.ShowsPanel("detail")}
	inView["replicas"] = inView["replicas"] || (!inView["timeline"] && !inView["detail"]) // a link that names only a workbench's panels
	filling := when(inView[c.Layout.Filling], c.Layout.Filling)
	shown := func(name string) bool { return inView[name] && (filling == "" || name == filling) }
	open := func(name string) bool { return shown(name) && !c.isCollapsed(name) }
	left, leftOpen := shown("timeline") || shown("replicas"), open("timeline") || open("replicas")
	return ui.Div("workbench fleet",
		c.Show("header"),
		ui.Tag("main", "panels",
			c.Steady("notes", func() ui.Node { return renderRunNotes(c) }),
			renderWhySaved(c),
			ui.Div("columns",
				ui.If(left, ui.Div("column"+when(!leftOpen, " collapsed"),
					c.ShowIf(shown("timeline"), "timeline"),
					ui.If(shown("timeline") && shown("replicas"), c.divider("timeline", open("timeline") && open("replicas"))),
					ui.If(showsCaptions(c) && filling == "", renderCaptionLine(c)),
					c.ShowIf(shown("replicas"), "replicas"),
				)),
				ui.If(left && shown("detail"), c.divider("detail", leftOpen && open("detail"))),
				c.ShowIf(shown("detail"), "detail"),
			),
		),
	)
}

// renderRunNotes shows what was wrong with each file of the run, and what the first says of itself.
func renderRunNotes(c *Context) ui.Node {
	var warnings []string
	files := c.Run().Files
	for _, r := range files {
		for _, warning := range when(!r.Live, r.Progress.Warnings) {
			warnings = append(warnings, r.Name+": "+warning)
		}
	}
	return renderNoteLines(warnings, when(!c.View.Embed, files[0].Header().Note))
}

// fleetTabs are the values of View.Tab that the fleet has, the first standing for any other, and their panels.
var fleetTabs = []struct{ tab, title, panel string }{
	{"lanes", "Replicas", "cards"}, {"figures", "Figures", "replica-figures"}, {"table", "Requests", "table"},
	{"breakdown", "Breakdown", "breakdown"},
}

func renderReplicaTabs(c *Context) ui.Part {
	shown := fleetTabs[0]
	for _, t := range fleetTabs {
		if t.tab == c.View.Tab {
			shown = t
		}
	}
	return ui.Group{
		ui.Attr("data-tab", shown.panel),
		ui.H2("hidden", "Replicas"),
		c.Steady("tabs", func() ui.Node {
			var tabs ui.Group
			for _, t := range fleetTabs {
				tabs = append(tabs, ui.Button("tab", t.title, action.ShowTab{Name: t.tab}, ui.Pressed(t == shown)))
			}
			return ui.Div("tabs", tabs)
		}),
		c.Show(shown.panel),
		c.Controls(),
	}
}

// cards is the picture of all the run's engines, with its legend.
type cards struct{ picture pane.Fleet }

func (p *cards) Render(c *Context) ui.Part {
	name := ""
	if prefix := p.picture.Selection.Prefix(&c.Context); prefix != nil {
		name = prefix.Name
	}
	about, slowest := p.picture.Describe(&c.Context), p.picture.Frame(&c.Context).Slowest()
	return ui.Group{
		c.Steady("legend "+when(name != "", "with prefix"), func() ui.Node { return renderFleetLegend(c, name, slowest) }),
		renderCards(c, &p.picture, about),
		ui.P("hidden", when(!c.View.Playing, about), ui.Attr("aria-live", "polite")),
	}
}

// renderCards gives the picture a class by the number of engines, from which a narrow window takes its height.
func renderCards(c *Context, picture *pane.Fleet, about string) ui.Node {
	upTo := 2
	for upTo < len(c.Recording.Run.Engines) {
		upTo *= 2
	}
	return ui.Div("cards up-to-"+itoa(upTo), c.Picture("replica-cards", picture, about, ui.Focusable))
}

func renderFleetLegend(c *Context, prefix string, slowest float64) ui.Node {
	return ui.Div("tools legend pool-legend", ui.ID("fleet-legend"), ui.Span("pick clip", when(prefix == "", "Pick one to open its workbench")),
		ui.Each(paint.FleetLegend(c.Palette, prefix), func(_ int, key *legend.Key) ui.Part {
			return ui.Span("sample-key", "", renderSample(c.Palette, key), ui.Span("clip", key.Label))
		}),
		ui.Span("", when(slowest > 0, "TTFT 0–"+words.Duration(slowest)), ui.Title("The lines show each replica's median, on this scale")))
}
