package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// renderProperties shows a request's trace id, adapter, cache salt and priority, as far as it has them.
func renderProperties(d *analysis.Detail) ui.Part {
	var known []string
	if d != nil {
		known = slices.Concat(d.Properties(), when(d.Priority != 0, []string{"priority " + itoa(d.Priority)}),
			when(d.TraceID != "", []string{"trace\u00a0" + d.TraceID})) // so that the word stays with the id
	}
	return ui.If(len(known) > 0, ui.P("wrap", strings.Join(known, " · "), ui.ID("properties")))
}

// renderDetails is the folds under a request's answer. It has only those that the recording can fill.
func renderDetails(c *Context, d *analysis.Detail) ui.Part {
	if d == nil {
		return nil
	}
	var folds ui.Group
	add := func(name, title string, body func() ui.Part) { folds = append(folds, c.fold(name, title, body)) }
	if d.Drafts != nil {
		add("drafts", "Drafts in its whole life: "+slide.Verdict(d.Drafts.Proposed, d.Drafts.Accepted), func() ui.Part { return renderDrafts(d.Drafts) })
	}
	if len(d.Preempted) > 0 {
		add("preemptions", "What "+words.Plural(len(d.Preempted), "preemption")+" cost", func() ui.Part { return renderPreemptions(d.Preempted) })
	}
	if len(d.Gaps) > 0 {
		add("gaps", "Longest gaps between tokens: "+words.Duration(d.Gaps[0].Seconds), func() ui.Part {
			return ui.Each(d.Gaps, func(_ int, g *analysis.Gap) ui.Part {
				return renderReason("plain", words.Duration(g.Seconds), ui.Link(g.Text, action.Go{Link: g.Link}))
			})
		})
	}
	if split := d.ToFirstToken; split != nil {
		add("ttft", "Every cause before its first token", func() ui.Part { return renderSplit(split) })
	}
	add("life", "Its whole life: "+words.Duration(d.Life.Seconds), func() ui.Part { return renderSplit(&d.Life) })
	if d.Client != nil {
		add("client", "As the client timed it"+when(d.Client.Error != "", ": it failed"), func() ui.Part { return renderClient(d.Client) })
	}
	if otherID(&d.Row) != "" || d.Label != "" {
		add("ids", "Ids", func() ui.Part {
			return ui.Tag("dl", "figures wrap", ui.If(d.ID != "", ui.Figure("Engine", d.ID)),
				ui.If(d.ClientID != "", ui.Figure("Client", d.ClientID)), ui.If(d.Label != "", ui.Figure("Label", d.Label)))
		})
	}
	if d.PromptText != "" || len(d.Output) > 0 {
		add("text", "Text", func() ui.Part { return renderText(d, c.Recording.Player.Time) })
	}
	return folds
}

func renderPreemptions(all []analysis.Preemption) ui.Part {
	const mostShown = 10
	shown := all[:min(len(all), mostShown)]
	return ui.Group{
		ui.Each(shown, func(_ int, p *analysis.Preemption) ui.Part {
			return renderReason("preempted", p.Lost.Format(analysis.UnitSeconds), ui.Link(p.Text, action.Go{Link: p.Link}))
		}),
		ui.P("muted", when(len(all) > len(shown), "and "+words.Count(len(all)-len(shown))+" later ones")),
	}
}

// renderSplit lists causes in the order of a request's life, with a link to each request that was responsible.
func renderSplit(split *analysis.Split) ui.Part {
	return ui.Group{causeBar(split.Seconds, split.Parts), ui.Each(split.Parts, func(_ int, part *analysis.Part) ui.Part {
		others := slices.DeleteFunc(slices.Clone(part.Parties), func(p analysis.Party) bool { return p.Req == part.Link.Req })
		return renderCause(part, ui.Div("parties", ui.Each(others, func(_ int, party *analysis.Party) ui.Part {
			link := part.Link
			link.Req = party.Req
			return ui.Link("Show "+party.Name, action.Go{Link: link})
		})))
	})}
}

func renderClient(client *analysis.ClientTimes) ui.Part {
	return ui.Group{
		ui.Tag("dl", "figures",
			ui.Figure("TTFT", client.TTFT.Format(analysis.UnitSeconds)), ui.Figure("TPOT", client.TPOT.Format(analysis.UnitSeconds)),
			ui.Figure("End to end", client.E2E.Format(analysis.UnitSeconds)), ui.Figure("Cached tokens", client.Cached.Format(analysis.UnitCount))),
		ui.P("warning wrap", client.Error),
	}
}

func renderText(d *analysis.Detail, now float64) ui.Part {
	const longest = 4000 // characters: the page is rendered again as it streams
	var reply strings.Builder
	for _, piece := range d.Output {
		reply.WriteString(when(piece.Time <= now, piece.Text))
	}
	return ui.P("text", "", ui.Span("muted", words.Short(d.PromptText, longest)), ui.Text(" "), ui.B("", words.Short(reply.String(), longest)))
}
