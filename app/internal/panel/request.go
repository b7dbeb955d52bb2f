package panel

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

func init() {
	register(Spec{Name: "request", Title: "The request", New: func() Panel { return new(request) }})
}

// selectedRequest is the analysis of the selected request. A panel that embeds it keeps it up to date.
type selectedRequest struct {
	query library.Query[int, *analysis.Detail]
	inRun pane.Selection // in its place, where the other replicas have a say
}

func seesWholeRun(c *Context) bool { return c.Recording.Run.OfReplicas() || c.ShowsFleet() }

func (s *selectedRequest) Update(c *Context) {
	if seesWholeRun(c) {
		s.inRun.Update(&c.Context)
	} else if c.View.Req != 0 {
		s.query.Ask(c.Asker, work.Request, c.View.Req, c.Recording)
	}
}

// detail returns nil until the worker has read to the request's end, and for a request that the recording does not have.
func (s *selectedRequest) detail(c *Context) (d *analysis.Detail, answered bool) {
	if inRun, answered := s.runDetail(c); inRun != nil {
		return &inRun.Detail, true
	} else if seesWholeRun(c) {
		return nil, answered
	}
	if s.query.Value == nil || s.query.Args != c.View.Req {
		return nil, false
	}
	d = *s.query.Value
	if s.query.Partial && (d == nil || !d.End.Known()) { // its story is not over where the reading has come to
		return nil, false
	}
	return d, true
}

// runDetail is detail with what the other replicas add. It is nil for a recording that stands alone.
func (s *selectedRequest) runDetail(c *Context) (d *analysis.RunDetail, answered bool) {
	if !seesWholeRun(c) || c.View.Req == 0 {
		return nil, false
	}
	return s.inRun.Detail(&c.Context)
}

// request is what the inspector shows of the selected request. What follows the playhead comes last, so that the answer
// stays where it is.
type request struct {
	selectedRequest
	table  pane.BlockTable
	groups []*pane.GroupTable
}

func (p *request) Render(c *Context) ui.Part {
	r := c.Recording.State().Request(c.View.Req)
	d, answered := p.detail(c)
	name, id, size := "Request", "", ""
	switch {
	case d != nil:
		name, id = d.Name, otherID(&d.Row)
		size = describeSize(d)
	case r != nil:
		name = paint.Name(r)
	case answered && c.Recording.Done:
		return ui.Group{ui.Div("subject", ui.H2("", name)), ui.P("muted", "The recording has no such request.")}
	}
	beside := ui.Span("muted clip grow", id, ui.Title(id))
	if inRun, _ := p.runDetail(c); inRun != nil && c.ShowsFleet() {
		beside, size = renderSentTo(inRun), ""
	}
	return ui.Group{
		ui.Div("subject", ui.H2("clip", name), beside, ui.Span("muted number", size)),
		renderReach(c),
		ui.Div("scroll sections", ui.Focusable, ui.Subject(itoa(c.View.Req)),
			c.Show("answer"), c.Show("effect"), renderProperties(d), ui.Div("", renderStatus(c, r, d), p.renderBlockTable(c, r), renderDetails(c, d))),
	}
}

func describeSize(d *analysis.Detail) string {
	return "prompt " + words.Count(d.PromptTokens) + " · output " + words.Count(d.GeneratedTokens)
}

// otherID returns the id by which its client knows a request, or else the engine. It is empty if the name says as much.
func otherID(r *analysis.Row) string {
	for _, id := range []string{r.ClientID, r.ID} {
		if id != "" && id != r.Name && "req-"+id != r.Name {
			return id
		}
	}
	return ""
}

// renderStatus says what a request is doing at the playhead. r is nil unless the scheduler has it then.
func renderStatus(c *Context, r *state.Request, d *analysis.Detail) ui.Node {
	var status ui.Part
	switch now := c.Recording.Player.Time; {
	case r != nil:
		frame := c.Frame()
		frame.Details = paint.DetailsFunc(func(int) *analysis.Detail { return d })
		status = ui.Span("clip", frame.Phase(r)+" · "+words.Count(r.Computed)+" computed · "+words.Count(r.Cached)+" hit · "+
			words.Count(r.Generated)+" generated", ui.ID("status"))
	case d != nil:
		text := either(now < d.Start, "not arrived yet", either(d.End.Known() && now >= float64(d.End), "ended: "+d.Status, "not seen in the scheduler"))
		status = ui.Group{ui.Span("clip", text, ui.ID("status")), ui.Link("Go to its arrival", action.Go{Link: analysis.Link{Time: d.Start}})}
	}
	return ui.Div("now number", ui.If(status != nil, ui.Span("muted", "Now")), status)
}

func (p *request) renderBlockTable(c *Context, r *state.Request) ui.Node {
	if slide.HasGroups(c.Recording.Header()) {
		return p.renderGroupTables(c, r)
	}
	const mostInOneRow = 10
	entries, shared := 0, 0
	if r != nil {
		pool := &c.Recording.State().Pool
		for _, table := range r.Tables {
			for _, b := range table {
				entries, shared = entries+1, shared+when(pool.Refs[b] > 1, 1)
			}
		}
	}
	title := "Block table: " + words.Plural(entries, "block") + ", " + words.Count(shared) + " shared"
	if entries == 0 {
		title = "Block table: no blocks to show now"
	}
	return c.fold("block-table", title, func() ui.Part {
		return ui.Group{
			ui.Div(when(entries > mostInOneRow, "tall"), c.Picture("table", &p.table, title)),
			ui.Div("legend", ui.Key("shared", "hit or shared"), ui.Key("used", "in use"), ui.Key("prefill", "prefill")),
		}
	})
}
