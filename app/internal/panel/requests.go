package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
)

func init() {
	register(Spec{Name: "requests", Title: "Requests", Place: Cell, Turn: 2, New: plain(renderTabs)})
}

// renderTabs shows one of the panels whose place is Tab. An element of the class "tools" in it goes beside the tabs.
func renderTabs(c *Context) ui.Part {
	tabs := placed(Tab)
	shown := tabs[0]
	if named := registry[c.View.Tab]; named != nil && named.Place == Tab {
		shown = named
	}
	return ui.Group{
		ui.Attr("data-tab", shown.Name),
		ui.H2("hidden", "Requests"),
		c.Steady("tabs", func() ui.Node {
			return ui.Div("tabs", ui.Each(tabs, func(_ int, tab **Spec) ui.Part {
				return ui.Button("tab", (*tab).Title, action.ShowTab{Name: (*tab).Name}, ui.Pressed(*tab == shown))
			}))
		}),
		c.Show(shown.Name),
		c.Controls(),
	}
}
