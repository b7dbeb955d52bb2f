package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/internal/fleet"
)

func init() {
	register(Spec{Name: "trail", Title: "The trail", New: func() Panel { return new(trail) }})
}

// trail lists the latest jumps. Each is a link back, as the browser's Back would go.
type trail struct{ requests pane.Details }

func (t *trail) Update(c *Context) {
	for _, place := range c.Places() {
		if place.Req != 0 && place.File == c.View.File {
			t.requests.Want(place.Req)
		}
	}
	t.requests.Update(&c.Context)
}

func (t *trail) Render(c *Context) ui.Part {
	const mostShown = 4
	places := c.Places()
	last := len(places) - 1
	var crumbs ui.Group
	for i := max(len(places)-mostShown, 0); i < last; i++ {
		name := t.name(c, places, i)
		crumbs = append(crumbs, ui.Tag("li", "", ui.Link("", action.Retrace{Jumps: last - i}, ui.Title("Back to "+name), renderCrumb(c, name))))
	}
	here := ui.Tag("li", "", ui.Attr("aria-current", "location"), ui.Span("", "", renderCrumb(c, t.name(c, places, last))))
	return ui.Tag("nav", "trail grow", ui.ID("trail"), ui.Label("The jumps that led here"), ui.Tag("ol", "", crumbs, here))
}

func renderCrumb(c *Context, name string) ui.Part {
	if run := c.Run(); run != nil && slices.ContainsFunc(run.Engines, func(e fleet.Engine) bool { return strings.Contains(name, e.Name) }) {
		return ui.KeepEnd(name)
	}
	return ui.Text(name)
}

// name says what the inspector showed at a place, and of which file if it was the first place in that one.
func (t *trail) name(c *Context, places []model.Place, i int) string {
	p := places[i]
	sameFile := i > 0 && places[i-1].Mode == p.Mode && places[i-1].File == p.File
	switch {
	case p.Mode == view.Compare:
		return "Side by side"
	case p.Mode == view.Fleet:
		return t.nameInFleet(c, places, i)
	case p.Mode != view.Workbench:
		return "Stage"
	case p.File != c.View.File && p.File < len(c.Recordings):
		return placeName(c.Recordings[p.File])
	case !sameFile && c.Run().OfReplicas() && p.Req == 0 && p.Block == view.None:
		return placeName(c.Recording)
	case !sameFile && len(c.Recordings) > 1:
		return placeName(c.Recording) + ": " + t.subject(c, p)
	case sameFile && places[i-1].Req == p.Req && places[i-1].Block == p.Block: // the jump changed only the moment
		return when(p.Via != "", p.Via+": ") + words.Clock(p.Time, 1)
	}
	return t.subject(c, p)
}

func (t *trail) nameInFleet(c *Context, places []model.Place, i int) string {
	p := places[i]
	switch {
	case i > 0 && places[i-1].Mode == p.Mode && places[i-1].File == p.File && places[i-1].Req == p.Req:
		return when(p.Via != "", p.Via+": ") + words.Clock(p.Time, 1)
	case p.Req == 0 || (i == 0 && c.View.Mode != view.Fleet):
		return either(c.View.Mode == view.Fleet, "Findings", "All replicas")
	case p.File != c.View.File && p.File < len(c.Recordings): // only the current file's requests are known by name
		return "A request on " + placeName(c.Recordings[p.File])
	}
	return t.subject(c, p)
}

func placeName(r *library.Recording) string {
	if r.Run.OfReplicas() {
		return fileOfEngine(r)
	}
	return r.Name
}

func (t *trail) subject(c *Context, p model.Place) string {
	switch {
	case p.Block != view.None:
		return when(p.Via != "", p.Via+": ") + "Block " + itoa(p.Block)
	case p.Req != 0:
		return when(p.Via != "", p.Via+": ") + t.requestName(c, p.Req)
	}
	return "Findings"
}

func (t *trail) requestName(c *Context, req int) string {
	if r := c.Recording.State().Request(req); r != nil {
		return paint.Name(r)
	}
	if d := t.requests.Known(req); d != nil {
		return d.Name
	}
	return "Request"
}
