package panel

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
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

// request is what the inspector shows of the selected request.
type request struct {
	detail library.Query[int, *analysis.Detail]
	table  pane.BlockTable
}

func (p *request) Update(c *Context) { p.detail.Ask(c.Asker, work.Request, c.View.Req, c.Recording) }

func (p *request) Render(c *Context) ui.Part {
	r := c.Recording.State().Request(c.View.Req)
	var d *analysis.Detail
	answer := p.detail.Exact()
	if answer != nil {
		d = *answer
	}
	name, id, size := analysis.Name(c.View.Req, ""), "", ""
	if r != nil {
		name, id, size = paint.Name(r), r.ID, "prompt "+words.Count(r.PromptLen)
	}
	body := ui.Part(ui.P("muted", either(c.Recording.Done && answer != nil, when(r == nil, "The recording has no such request."), "Its analysis is on the way.")))
	if d != nil {
		name, id = d.Name, either(d.ClientID != "" && !strings.Contains(d.ID, d.ClientID), strings.TrimSpace(d.ID+" "+d.ClientID), d.ID)
		size = "prompt " + words.Count(d.PromptTokens) + " · output " + words.Count(d.GeneratedTokens)
		body = ui.Group{renderText(d, c.Recording.Player.Time), renderAnswers(d)}
	}
	return ui.Group{
		ui.Div("heading", ui.H2("clip", name), ui.Span("muted clip grow", size)),
		ui.Div("scroll", ui.Focusable, ui.P("muted wrap", when(!strings.Contains(name, id), id)), p.renderNow(c, r, d), body),
	}
}

// renderNow shows a request at the playhead.
func (p *request) renderNow(c *Context, r *state.Request, d *analysis.Detail) ui.Node {
	st, now := c.Recording.State(), c.Recording.Player.Time
	if r == nil && d == nil {
		return ui.Div("")
	}
	if r == nil {
		status := either(now < d.Start, "Not arrived yet.", either(now < float64(d.End), "In progress.", "Ended: "+d.Status+"."))
		return ui.Div("", ui.P("", status+" ", ui.ID("status"), ui.Link("Go to its arrival", action.Go{Link: analysis.Link{Time: d.Start}})))
	}
	entries, shared := 0, 0
	for _, table := range r.Tables {
		for _, b := range table {
			entries, shared = entries+1, shared+when(st.Pool.Refs[b] > 1, 1)
		}
	}
	about := words.Plural(entries, "block") + ", " + words.Count(shared) + " shared"
	return ui.Div("",
		ui.P("number", "", ui.ID("status"), ui.B("", paint.Phase(st, r)),
			ui.Text(" · "+words.Count(r.Computed)+" computed · "+words.Count(r.Cached)+" hit · "+words.Count(r.Generated)+" generated")),
		ui.Div("heading", ui.H3("grow", "Block table · "+about), ui.Key("shared", "hit or shared")),
		ui.Div(when(entries > 10, "tall"), c.Picture("table", &p.table, "Block table: "+about)),
	)
}

func renderText(d *analysis.Detail, now float64) ui.Part {
	const longest = 4000 // characters: the page is rendered again as it streams
	var reply strings.Builder
	for _, piece := range d.Output {
		reply.WriteString(when(piece.Time <= now, piece.Text))
	}
	return ui.If(d.PromptText != "" || len(d.Output) > 0,
		ui.P("text", "", ui.ID("text"), ui.Span("muted", words.Short(d.PromptText, longest)), ui.Text(" "), ui.B("", words.Short(reply.String(), longest))))
}

func renderAnswers(d *analysis.Detail) ui.Group {
	var parts ui.Group
	if split := d.ToFirstToken; split != nil {
		parts = append(parts, ui.H3("", "Where its "+words.Duration(split.Seconds)+" to first token went"), renderSplit("ttft", split))
	}
	if len(d.Prompt) > 0 {
		parts = append(parts, ui.H3("", "Prefix cache, by prompt token"), renderPrompt(d))
	}
	if len(d.Preempted) > 0 {
		parts = append(parts, ui.H3("", "What preemption cost"), ui.Each(d.Preempted[:min(len(d.Preempted), 10)], func(_ int, e *analysis.Preemption) ui.Part {
			return reason("preempted", e.Lost.Format("s"), e.Text, ui.Link("Go there", action.Go{Link: e.Link}))
		}))
	}
	if len(d.Gaps) > 0 {
		parts = append(parts, ui.H3("", "Longest gaps between tokens"), ui.Each(d.Gaps, func(_ int, g *analysis.Gap) ui.Part {
			return reason("plain", words.Duration(g.Seconds), g.Text, ui.Link("Go there", action.Go{Link: g.Link}))
		}))
	}
	parts = append(parts, ui.H3("", "Its whole "+words.Duration(d.Life.Seconds)), renderSplit("life", &d.Life))
	if client := d.Client; client != nil {
		parts = append(parts, ui.H3("", "As the client timed it"), ui.Tag("dl", "figures",
			ui.Figure("TTFT", client.TTFT.Format("s")), ui.Figure("TPOT", client.TPOT.Format("s")), ui.Figure("End to end", client.E2E.Format("s")),
			ui.Figure("Cached tokens", client.Cached.Format(analysis.UnitCount))), ui.P("warning", client.Error))
	}
	return parts
}

func renderPrompt(d *analysis.Detail) ui.Node {
	shares := make([]ui.Share, len(d.Prompt))
	for i, t := range d.Prompt {
		shares[i] = ui.Share{Class: string(t.Class), Size: float64(t.Tokens)}
	}
	return ui.Div("", ui.ID("prompt"), ui.Bar("", float64(d.PromptTokens), shares...), ui.Each(d.Prompt, func(_ int, t *analysis.Tokens) ui.Part {
		var link ui.Part
		if t.Link != nil && t.Class == analysis.ClassEvicted {
			link = ui.Link("Go to the eviction", action.Go{Link: *t.Link})
		} else if t.Link != nil && t.Party != nil {
			link = ui.Link("Go to "+t.Party.Name, action.Go{Link: *t.Link})
		}
		return reason(string(t.Class), words.Count(t.Tokens), t.Text, link)
	}))
}

func renderSplit(id string, split *analysis.Split) ui.Node {
	shares := make([]ui.Share, len(split.Parts))
	for i, part := range split.Parts {
		shares[i] = ui.Share{Class: string(part.Cause), Size: part.Seconds}
	}
	return ui.Div("", ui.ID(id), ui.Bar("", split.Seconds, shares...), ui.Each(split.Parts, func(_ int, part *analysis.Part) ui.Part {
		links := ui.Group{ui.Link("Go there", action.Go{Link: part.Link})}
		for _, party := range part.Parties[:min(len(part.Parties), 3)] {
			links = append(links, ui.Link(party.Name, action.Go{Link: analysis.Link{Time: part.Link.Time, Req: party.Req}}))
		}
		return reason(string(part.Cause), words.Duration(part.Seconds), part.Text, links)
	}))
}

// reason is a line under a bar: a size, what it went to, and links.
func reason(class, size, text string, links ui.Part) ui.Node {
	return ui.P("reason", "", ui.Key(class+" number", size), ui.Span("", text+" ", links))
}
