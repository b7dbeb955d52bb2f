//go:build js

package app

import (
	"slices"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// renderDetail shows the selected block, or else the selected request, or else the findings.
func (p *page) renderDetail(s *session, digest *work.Digest) []any {
	switch v := &p.view; {
	case v.Block != view.None && v.Block < len(s.player.State.Pool.Refs):
		return p.renderBlock(s, v.Block)
	case v.Req != 0:
		return p.renderRequest(s, v.Req)
	}
	return p.renderFindings(s, digest)
}

func (p *page) renderRequest(s *session, req int) []any {
	st := s.player.State
	r, d := st.Request(req), p.detail(s, "request", req)
	name, id, size := analysis.Name(req, ""), "", ""
	if r != nil {
		name, id, size = paint.Name(r), r.ID, "prompt "+words.Count(r.PromptLen)
	}
	if d != nil {
		name, id, size = d.Name, either(d.ClientID != "" && !strings.Contains(d.ID, d.ClientID), strings.TrimSpace(d.ID+" "+d.ClientID), d.ID),
			"prompt "+words.Count(d.PromptTokens)+" · output "+words.Count(d.GeneratedTokens)
	}
	body := []any{para("muted wrap", when(!strings.Contains(name, id), id)), p.renderNow(s, r, d)}
	if d != nil {
		body = append(body, renderText(d, s.player.Time))
		body = append(body, p.renderAnswers(d)...)
	} else {
		body = append(body, para("muted", either(s.done, when(r == nil, "The recording has no such request."), "Its analysis is on the way.")))
	}
	return []any{
		div("heading", tag("h2", "clip", name), span("muted clip grow", size), iconButton("close", "Clear the selection", shows("req=0"))),
		div("scroll", append(body, attr{"tabindex", "0"})...),
	}
}

// renderNow shows a request at the playhead.
func (p *page) renderNow(s *session, r *state.Request, d *analysis.Detail) goapp.UI {
	if r == nil && d == nil {
		return div("")
	}
	if r == nil {
		status := either(s.player.Time < d.Start, "Not arrived yet.", either(s.player.Time < float64(d.End), "In progress.", "Ended: "+d.Status+"."))
		return div("", para("", attr{"id", "status"}, status, " ", button("link", shows("t="+ftoa(d.Start)), "Go to its arrival")))
	}
	entries, shared := 0, 0
	for _, table := range r.Tables {
		for _, b := range table {
			entries, shared = entries+1, shared+when(s.player.State.Pool.Refs[b] > 1, 1)
		}
	}
	about := words.Plural(entries, "block") + ", " + words.Count(shared) + " shared"
	return div("",
		para("number", attr{"id", "status"}, tag("b", "", paint.Phase(s.player.State, r)),
			" · "+words.Count(r.Computed)+" computed · "+words.Count(r.Cached)+" hit · "+words.Count(r.Generated)+" generated"),
		div("heading", tag("h3", "grow", "Block table · "+about), key("shared", "hit or shared")),
		div(either(entries > 10, "tall", ""), canvas("table", 0, "Block table: "+about)),
	)
}

func renderText(d *analysis.Detail, now float64) any {
	if d.PromptText == "" && len(d.Output) == 0 {
		return nil
	}
	var reply strings.Builder
	for _, piece := range d.Output {
		reply.WriteString(when(piece.Time <= now, piece.Text))
	}
	const longest = 4000 // characters: the page is rendered again as it streams
	return para("text", attr{"id", "text"}, span("muted", words.Short(d.PromptText, longest)), " ", tag("b", "", words.Short(reply.String(), longest)))
}

func (p *page) renderAnswers(d *analysis.Detail) []any {
	var parts []any
	if split := d.ToFirstToken; split != nil {
		parts = append(parts, tag("h3", "", "Where its "+words.Duration(split.Seconds)+" to first token went"), renderSplit("ttft", split))
	}
	if len(d.Prompt) > 0 {
		shares := make([]share, len(d.Prompt))
		for i, t := range d.Prompt {
			shares[i] = share{string(t.Class), float64(t.Tokens)}
		}
		parts = append(parts, tag("h3", "", "Prefix cache, by prompt token"), div("", attr{"id", "prompt"},
			bar("", float64(d.PromptTokens), shares...), each(d.Prompt, func(_ int, t *analysis.Tokens) goapp.UI {
				var links []goapp.UI
				if t.Link != nil && t.Class == analysis.ClassEvicted {
					links = append(links, button("link", goes(*t.Link), "Go to the eviction"))
				} else if t.Link != nil && t.Party != nil {
					links = append(links, button("link", goes(*t.Link), "Go to "+t.Party.Name))
				}
				return reason(string(t.Class), words.Count(t.Tokens), t.Text, links)
			})))
	}
	if len(d.Preempted) > 0 {
		parts = append(parts, tag("h3", "", "What preemption cost"), each(d.Preempted[:min(len(d.Preempted), 10)], func(_ int, e *analysis.Preemption) goapp.UI {
			return reason("preempted", e.Lost.Format("s"), e.Text, []goapp.UI{button("link", goes(e.Link), "Go there")})
		}))
	}
	if len(d.Gaps) > 0 {
		parts = append(parts, tag("h3", "", "Longest gaps between tokens"), each(d.Gaps, func(_ int, g *analysis.Gap) goapp.UI {
			return reason("plain", words.Duration(g.Seconds), g.Text, []goapp.UI{button("link", goes(g.Link), "Go there")})
		}))
	}
	parts = append(parts, tag("h3", "", "Its whole "+words.Duration(d.Life.Seconds)), renderSplit("life", &d.Life))
	if c := d.Client; c != nil {
		parts = append(parts, tag("h3", "", "As the client timed it"), tag("dl", "figures",
			figure("TTFT", c.TTFT.Format("s")), figure("TPOT", c.TPOT.Format("s")), figure("End to end", c.E2E.Format("s")),
			figure("Cached tokens", c.Cached.Format(analysis.UnitCount))), para("warning", c.Error))
	}
	return parts
}

func renderSplit(id string, split *analysis.Split) goapp.UI {
	shares := make([]share, len(split.Parts))
	for i, part := range split.Parts {
		shares[i] = share{string(part.Cause), part.Seconds}
	}
	return div("", attr{"id", id}, bar("", split.Seconds, shares...), each(split.Parts, func(_ int, part *analysis.Part) goapp.UI {
		links := []goapp.UI{button("link", goes(part.Link), "Go there")}
		for _, party := range part.Parties[:min(len(part.Parties), 3)] {
			links = append(links, button("link", goes(analysis.Link{Time: part.Link.Time, Req: party.Req}), party.Name))
		}
		return reason(string(part.Cause), words.Duration(part.Seconds), part.Text, links)
	}))
}

// reason is a line under a bar: a size, what it went to, and links.
func reason(class, size, text string, links []goapp.UI) goapp.UI {
	return para("reason", key(class+" number", size), span("", text+" ", links))
}

func (p *page) renderBlock(s *session, b int) []any {
	const mostOwners = 12
	st := s.player.State
	owners := paint.Owners(st, int32(b))
	body := []any{
		attr{"tabindex", "0"},
		para("", attr{"id", "status"}, blockState(&st.Pool, b)),
		div("", attr{"id", "owners"}, each(owners[:min(len(owners), mostOwners)], func(_ int, r **state.Request) goapp.UI {
			return para("", button("link", selects((*r).Req), paint.Name(*r)), span("muted", " has it at place "+words.Count(paint.Position(*r, int32(b)))+" of its table"))
		}), only(len(owners) > mostOwners, para("muted", "and "+words.Count(len(owners)-mostOwners)+" more"))),
	}
	if life, _ := ask(p, "block", work.Block, work.BlockAt{Block: int32(b), Time: p.sampleTime(s, 0.5)}, s); life != nil && int(life.Block) == b && len(life.Events) > 0 {
		body = append(body, tag("h3", "", "The life of its contents"), div("", attr{"id", "block-life"},
			each(life.Events, func(i int, e *analysis.BlockEvent) goapp.UI {
				return renderEntry(e.Link, e.Kind, e.Text, i >= life.Past || e.Time > s.player.Time)
			}),
			para("muted", when(life.Skipped > 0, words.Plural(life.Skipped, "event")+" after the first left out. "), when(life.More, "More follow.")),
		))
	}
	return []any{
		div("heading", tag("h2", "grow", "Block "+itoa(b)),
			only(p.view.Req != 0, button("link", shows("block=-1"), "Show "+nameOf(st, p.view.Req))),
			iconButton("close", "Clear the selection", shows("block=-1&req=0"))),
		div("scroll", body...),
	}
}

// renderEntry is one event that can be jumped to.
func renderEntry(link analysis.Link, kind, text string, future bool) goapp.UI {
	return button("entry "+kind+when(future, " future"), goes(link), span("muted number", words.Clock(link.Time, 2)), span("", text))
}

func (p *page) renderLog(s *session) []any {
	var entries []goapp.UI
	if log, _ := ask(p, "log", work.Log, p.sampleTime(s, 0.25), s); log != nil {
		for i, e := range slices.Backward(log.Entries) {
			entries = append(entries, renderEntry(e.Link, e.Kind, e.Text, i >= log.Past))
		}
	}
	return []any{div("heading", tag("h2", "", "Events"), span("muted", "newest first")), div("scroll", entries)}
}
