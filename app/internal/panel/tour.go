package panel

import (
	"cmp"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func init() { register(Spec{Name: "tour", Title: "The tour", New: plain(renderTour)}) }

// renderTour is the tour's footer. The intro, the scenes and the recap give it the same elements in the same places, so
// that the keyboard's focus stays on the main button from "Take the tour" to the end.
func renderTour(c *Context) ui.Part {
	page := scenePage
	if c.InIntro() {
		page = introPage
	} else if c.InRecap() {
		page = recapPage
	}
	p := page(c)
	return ui.Tag("section", "tour "+p.class, ui.Label("The tour"), ui.KeepsFocus,
		ui.Div("tour-card",
			ui.Div("tour-words "+when(p.past, "past"), ui.ID("caption"), ui.Attr("aria-live", "polite"), ui.H2("", p.title), ui.P("", p.text)),
			ui.Div("tour-aside", p.aside), ui.Div("tour-progress", p.progress)),
		ui.Div("tour-steps",
			ui.Div("tour-place", p.place),
			ui.If(!c.InRecap(), renderPlayButton(c)),
			ui.If(!c.InIntro(), ui.Button("", "Back", action.PreviousCue{})),
			ui.Button("primary", p.next, action.NextCue{}, ui.ID("next"))),
	)
}

// tourPage is what the footer holds.
type tourPage struct {
	class, title, text string
	past               bool    // time has moved on, so the text's numbers may no longer hold
	aside, place       ui.Part // beside the text, and beside the buttons
	progress           ui.Part // through the scene, where there is no room for the stops
	next               string  // the main button's label
}

func introPage(c *Context) tourPage {
	now := ""
	if i := c.CueIndex(); i >= 0 {
		now = c.Recording.Cues[i].Title
	}
	return tourPage{
		class: "tour-intro", title: "This is an LLM server sharing out its GPU memory.", next: "Take the tour",
		text:  "kvreel records what vLLM's scheduler and KV cache do, and plays it back step by step. " + privacyPromise,
		aside: ui.P("tour-now", now), place: ui.Button("", "Open your recording", action.PickFiles{}),
	}
}

func scenePage(c *Context) tourPage {
	cues, at := c.Recording.Cues, c.CueIndex()
	p := tourPage{title: c.Recording.Title(), next: "Next", place: ui.Group{renderScenes(c), renderStops(cues, at)}}
	p.progress = ui.Each(cues, func(i int, _ *analysis.Cue) ui.Part { return ui.Span(when(i <= at, "reached"), "") })
	if e := c.Exhibit(c.View.Scene); e != nil {
		p.text, p.aside = e.About, renderControl(e.Control, c.View.Choice)
	}
	if at >= 0 {
		p.title, p.text, p.past = cues[at].Title, cues[at].Caption, c.View.Time > cues[at].Time
	}
	return p
}

// renderScenes says where in the tour one is, and leads to any other scene.
func renderScenes(c *Context) ui.Node {
	const recap = "recap"
	tour, place := c.Tour()
	var options []ui.Option
	if place < 0 { // a link may open any recording of the gallery in this mode
		options = append(options, ui.Option{Value: c.View.Scene, Label: c.Recording.Title(), Action: action.OpenExhibit{Name: c.View.Scene}})
	}
	for i, e := range tour {
		options = append(options, ui.Option{Value: e.Name, Label: itoa(i+1) + " of " + itoa(len(tour)) + ": " + e.Title, Action: action.OpenExhibit{Name: e.Name}})
	}
	options = append(options, ui.Option{Value: recap, Label: "Recap", Action: action.ShowRecap{}})
	return ui.Select("Scene", either(c.InRecap(), recap, c.View.Scene), options...)
}

func renderStops(cues []analysis.Cue, at int) ui.Node {
	const mostStops = 12
	return ui.Div("tour-stops", ui.Each(when(len(cues) <= mostStops, cues), func(i int, cue *analysis.Cue) ui.Part {
		return ui.Button("tour-stop", "", action.GoToCue{Index: i}, ui.Pressed(i == at), ui.Label("Stop "+itoa(i+1)+": "+cue.Title))
	}))
}

func renderControl(control *shell.Control, chosen string) ui.Part {
	if control == nil {
		return nil
	}
	return ui.Div("tour-control", ui.Attr("role", "group"), ui.Label(control.Label),
		ui.Span("", control.Label),
		ui.Div("tour-choices", ui.Each(control.Choices, func(_ int, choice *string) ui.Part {
			return ui.Button("", *choice, action.Choose{Choice: *choice}, ui.Pressed(*choice == cmp.Or(chosen, control.Usual)))
		})))
}
