package panel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
)

const cueForm = "cue-form"

func init() {
	register(Spec{Name: cueForm, Title: "The cue", New: func() Panel { return new(cueFields) }})
}

// cueFields edits the chosen cue.
type cueFields struct {
	slowest library.Query[analysis.TableQuery, analysis.Table]
	request library.Query[int, *analysis.Detail]
	run     runRequests
}

// Update asks for the requests to choose from, while the picture is of one.
func (p *cueFields) Update(c *Context) {
	const offered = 8
	switch i := c.Chosen(); {
	case i < 0:
	case picksFromRun(c, pictureOf(c, &c.Recording.Cues[i])):
		p.run.Update(c)
	case pictureOf(c, &c.Recording.Cues[i]) == slide.Time:
		p.slowest.Ask(c.Asker, work.Requests, analysis.TableQuery{Sort: slowestFirst[1:], Descending: true, Limit: offered}, c.Recording)
		p.request.Ask(c.Asker, work.Request, c.Recording.Cues[i].Req, c.Recording)
	}
}

func pictureOf(c *Context, cue *analysis.Cue) string {
	picture := playback.ViewOf(cue).Picture
	if picture == "" && c.Run().OfReplicas() {
		return slide.Fleet
	}
	return slide.Choose(picture, c.Recording.Header().Settings.NumBlocks)
}

// picksFromRun reports whether a cue with that picture may select a request of any replica.
func picksFromRun(c *Context, picture string) bool {
	return c.Run().OfReplicas() && (picture == slide.Fleet || picture == slide.Time)
}

// renderSubject offers the request or the replica that the cue's picture is of.
func (p *cueFields) renderSubject(c *Context, cue *analysis.Cue, picture string) ui.Part {
	switch {
	case picksFromRun(c, picture):
		chosen, options := p.run.options(c, c.Recording.FileOf(cue), cue.Req, func(ref string, req int) action.Action { return action.SetCueRequest{Req: req, Ref: ref} })
		return renderChoice("Request", chosen, options)
	case picture == slide.Time:
		return renderChoice("Request", itoa(cue.Req), p.requestOptions(cue.Req))
	case c.Run().OfReplicas() && showsOneReplica(c, picture):
		rank := cmp.Or(c.Recording.FileOf(cue), c.Recording).Header().Rank
		return renderChoice("Replica", itoa(rank), replicaOptions(c, func(rank int) action.Action { return action.SetCueReplica{Rank: rank} }))
	}
	return ui.If(false, ui.Node{})
}

func (p *cueFields) Render(c *Context) ui.Part {
	r, i := c.Recording, c.Chosen()
	if i < 0 {
		return nil
	}
	cue := &r.Cues[i]
	v, picture := playback.ViewOf(cue), pictureOf(c, cue)
	moved := !c.HasViewOf(i) || (c.Settled() && c.Now() != c.Clamp(cue.Time))
	return ui.Group{
		ui.Div("toolbar",
			ui.H2("grow", "Cue "+itoa(i+1)+" of "+itoa(len(r.Cues))),
			ui.IconButton(upIcon, "Move the cue up", action.MoveCue{By: -1}, unavailable(i == 0)),
			ui.IconButton(downIcon, "Move the cue down", action.MoveCue{By: 1}, unavailable(i == len(r.Cues)-1)),
			ui.Button("", "Remove", action.RemoveCue{}),
		),
		ui.Div("cue-words",
			c.labelled("Title", model.CueTitle, c.talkField("input", "cue-title", model.CueTitle, ui.Focus(c.Editor.Added))),
			c.labelled("Caption", model.CueCaption, c.talkField("textarea", "cue-caption", model.CueCaption, ui.Attr("rows", "2"), ui.OneLine)),
			c.labelled("Notes", model.CueNotes, c.talkField("textarea", "cue-notes", model.CueNotes, ui.Attr("rows", "3"), ui.Attr("placeholder", "For the presenter's window"))),
		),
		ui.Div("cue-view",
			c.labelled("Time", model.CueTime, c.talkField("input", "cue-time", model.CueTime),
				ui.Button(when(moved, "primary"), "Use this view", action.RestageCue{}, ui.Title("Give the cue the moment, the selection and the zoom that are on screen"))),
			renderChoice("Picture", picture, pictureOptions(c)),
			ui.If(picture == slide.Chart, renderChoice("Chart", cmp.Or(v.Chart, slide.Charts[0].Name), chartOptions(c.Recording.Header()))),
			p.renderSubject(c, cue, picture),
			ui.If(picture == slide.Change, renderChoice("Change", "try "+v.Try, changeOptions(c.ChangeSubject(), v.Try, c.View.Try))),
			either(c.View.OnStage(), renderSpotlight, renderCuePanels)(c, &v),
		),
	}
}

// labelled is a row of the form, with what is wrong with its text.
func (c *Context) labelled(title string, field model.TalkField, control ui.Node, beside ...ui.Part) ui.Node {
	_, problem := c.FieldText(field)
	return ui.Div("", ui.Div("cue-row", ui.Tag("label", "", ui.Span("muted", title), control), ui.Group(beside)),
		ui.P("warning cue-problem", problem, ui.Attr("role", "alert")))
}

func renderChoice(title, value string, options []ui.Option) ui.Node {
	return ui.Div("cue-row", ui.Tag("label", "", ui.Span("muted", title), ui.Select(title, value, options...)))
}

func pictureOptions(c *Context) (options []ui.Option) {
	for _, p := range [][2]string{
		{slide.Fleet, "All the replicas"},
		{slide.Pool, "The whole pool and the queue"}, {slide.Blocks, "A request's blocks"}, {slide.Time, "Where a request's time went"},
		{slide.Chart, "A chart"}, {slide.Change, "Before and after a change"},
		{slide.Attention, "Why keys and values are kept"}, {slide.Slabs, "Slabs beside paging"},
		{slide.Groups, "A request's cache groups"}, {slide.Drafts, "A request's drafts"}, {slide.Tier, "The CPU tier"},
	} {
		if !offersPicture(c, p[0]) {
			continue
		}
		options = append(options, ui.Option{Value: p[0], Label: p[1], Action: action.SetCuePicture{Picture: p[0]}})
	}
	return options
}

func chartOptions(h *event.Header) (options []ui.Option) {
	for _, chart := range slide.ChartsOf(h) {
		options = append(options, ui.Option{Value: chart.Name, Label: chart.Title, Action: action.SetCueChart{Chart: chart.Name}})
	}
	return options
}

// requestOptions offers the cue's own request, and those that waited longest for their first token.
func (p *cueFields) requestOptions(own int) []ui.Option {
	option := func(req int, label string) ui.Option {
		return ui.Option{Value: itoa(req), Label: label, Action: action.SetCueRequest{Req: req}}
	}
	describe := func(row *analysis.Row) ui.Option {
		return option(row.Req, row.Name+when(row.TTFT.Known(), ", TTFT "+row.TTFT.Format(analysis.UnitSeconds)))
	}
	options := []ui.Option{option(own, "Choose one…")}
	if detail := p.request.Exact(); detail != nil && *detail != nil {
		options[0] = describe(&(*detail).Row)
	}
	if table := p.slowest.Value; table != nil {
		for i := range table.Rows {
			if table.Rows[i].Req != own {
				options = append(options, describe(&table.Rows[i]))
			}
		}
	}
	return options
}

// changeOptions offers the cue's own settings, those that have been typed on the stage, and those that passed their trials.
func changeOptions(r *library.Recording, own, onStage string) (options []ui.Option) {
	tries := []string{own, onStage}
	if advice := r.Trials.Advice; advice != nil {
		for _, f := range advice.Findings {
			if f.Status == experiment.AdviceHelps {
				tries = append(tries, slide.Try(f.Prediction.Settings))
			}
		}
	}
	for i, try := range tries {
		if !slices.Contains(tries[:i], try) {
			options = append(options, ui.Option{Value: "try " + try, Label: cmp.Or(try, "None yet: choose on the stage"), Action: action.SetCueChange{Try: try}})
		}
	}
	return options
}

func renderChips(title string, chips ...ui.Part) ui.Node {
	return ui.Div("cue-row", ui.Attr("role", "group"), ui.Label(title), ui.Span("muted", title), ui.Div("cue-chips", chips...))
}

func renderCuePanels(_ *Context, v *view.View) ui.Node {
	return renderChips("Panels", ui.Each(view.Panels, func(_ int, name *string) ui.Part {
		return ui.Button("toggle", registry[*name].Title, action.ToggleCuePanel{Name: *name}, ui.Pressed(model.HasPanel(v, *name)))
	}))
}

// renderSpotlight offers the parts that the stage has drawn. Those of which there are many, such as requests, are in a menu.
func renderSpotlight(c *Context, v *view.View) ui.Node {
	const mostInMenu = 100
	var chips ui.Group
	menu := []ui.Option{{Value: "more", Label: "More…", Action: action.SetCueChart{Chart: v.Chart}}} // which changes nothing
	parts := c.stageParts()
	for part := range strings.SplitSeq(v.Spot, ",") {
		if part != "" && !slices.Contains(parts, part) { // it is not drawn at this moment, and can still be taken out
			parts = append(parts, part)
		}
	}
	for _, part := range parts {
		lit, toggle := slide.Lists(v.Spot, part), action.ToggleSpot{Part: part}
		if lit || !strings.Contains(part, ":") {
			chips = append(chips, ui.Button("toggle", describePart(c, part), toggle, ui.Pressed(lit)))
		} else if len(menu) <= mostInMenu {
			menu = append(menu, ui.Option{Value: part, Label: describePart(c, part), Action: toggle})
		}
	}
	return renderChips("Spotlight", ui.Div("part", chips), ui.If(len(menu) > 1, ui.Select("Spotlight another part", "more", menu...)))
}

// stageParts names each part of the stage's latest picture once.
func (c *Context) stageParts() (names []string) {
	seen := map[string]bool{}
	for _, canvas := range c.slot.board.Canvases() {
		if stage, isStage := canvas.Pane.(*pane.Stage); isStage {
			for name := range stage.Parts {
				if !seen[name] {
					seen[name], names = true, append(names, name)
				}
			}
		}
	}
	return names
}

// describePart writes a part's name for a person, with a request's name in place of its handle.
func describePart(c *Context, part string) string {
	kind, which, _ := strings.Cut(part, ":")
	if handle, err := strconv.Atoi(which); err == nil && part != slide.Block(handle) && part != slide.Replica(handle) {
		if r := c.Recording.State().Request(handle); r != nil {
			which = paint.Name(r)
		}
	}
	return strings.NewReplacer("_", " ", "-", " ").Replace(kind) + when(which != "", " "+strings.ReplaceAll(strings.TrimSuffix(which, "_s"), "_", " "))
}
