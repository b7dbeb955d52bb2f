//go:build js

package app

import (
	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

func (p *page) renderWorkbench(s *session) goapp.UI {
	findings := -1
	digest, _ := ask(p, "summary", work.Summary, p.within(), s)
	if digest != nil {
		findings = len(digest.Findings)
	}
	observed := s.header().Source == event.Observed
	panels := func(class string, parts ...any) any {
		shown := false
		for i, part := range parts {
			if name, ok := part.(string); ok {
				parts[i] = p.renderPanel(s, name, digest)
				shown = shown || parts[i] != nil
			}
		}
		return only(shown, div(class, parts...))
	}
	return div("workbench "+when(observed, "observed"),
		p.renderHeader(s, findings),
		tag("main", "panels",
			renderNotes(s, !p.view.Embed),
			p.renderPanel(s, "timeline", digest),
			p.renderCaptionLine(s),
			panels("upper", "pool", "scheduler", "detail"),
			panels("lower", "requests", "log"),
		),
	)
}

// renderPanel returns nil for a panel that is not shown.
func (p *page) renderPanel(s *session, name string, digest *work.Digest) any {
	unseen := s.header().Settings.NumBlocks == 0
	if !p.view.Shows(name) || (name == "scheduler" && s.header().Source == event.Observed) {
		return nil
	}
	var body []any
	switch name {
	case "timeline":
		body = []any{div("heading", p.renderTransport(s), either(unseen, goapp.UI(div("legend", key("used", "running"), key("queue", "waiting"))), renderOverviewLegend())), p.renderOverview(0)}
	case "pool":
		body = p.renderPool(s)
	case "scheduler":
		body = p.renderScheduler(s)
	case "detail":
		body = p.renderDetail(s, digest)
	case "requests":
		body = p.renderRequests(s)
	case "log":
		body = p.renderLog(s)
	}
	return tag("section", "panel "+name, append(body, attr{"id", name}, label(name))...)
}

func (p *page) renderCaptionLine(s *session) any {
	if len(s.cues) == 0 {
		return nil
	}
	title, caption := "", "This recording has "+words.Plural(len(s.cues), "cue")+"."
	if i := p.cueIndex(s); i >= 0 {
		title, caption = s.cues[i].Title, s.cues[i].Caption
	}
	return div("panel caption-line",
		iconButton("back", "Previous cue", does{"previous"}), iconButton("forward", "Next cue", does{"next"}),
		para("grow", attr{"id", "caption"}, tag("b", "", title), " ", caption),
	)
}

func renderOverviewLegend() goapp.UI {
	return div("legend", key("used", "in use"), key("shared", "shared"), key("cached", "cached, idle"),
		key("queue", "waiting"), key("preempted", "preemption"))
}

func (p *page) renderPool(s *session) []any {
	v, pool := &p.view, &s.player.State.Pool
	if len(pool.Refs) == 0 {
		return []any{tag("h2", "", "Block pool"), para("muted", "The pool was not seen. "+
			"This recording has only what a client can see: when requests were sent, when their tokens came, and the server's metrics.")}
	}
	return []any{
		div("heading", tag("h2", "", "Block pool"),
			choice("Colour the pool by", v.Colour, shows("colour="), "state", "colour by state", "request", "colour by request", "age", "colour by age", "reuse", "colour by reuse"),
			choice("Order the pool by", v.Order, shows("order="), "auto", "best fit", "owner", "grouped by owner", "id", "in block order", "eviction", "in eviction order"),
			span("grow"),
			iconButton("minus", "Zoom out", does{"zoom", "-1"}), iconButton("plus", "Zoom in", does{"zoom", "1"}),
		),
		canvas("pool", 0, describePool(pool)+" Arrow keys pick a block.", attr{"tabindex", "0"}),
		p.renderPoolLegend(s),
	}
}

func describePool(pool *state.Pool) string {
	return words.Plural(pool.Capacity(), "block") + ": " + words.Count(pool.Used) + " in use, " + words.Count(pool.Shared) + " shared, " +
		words.Count(pool.Cached) + " cached and idle, " + words.Count(pool.Empty) + " empty."
}

func (p *page) renderPoolLegend(s *session) goapp.UI {
	pool := &s.player.State.Pool
	note := map[string]string{
		"request": "Each request has a colour of its own.", "age": "The stronger, the more recently filled.", "reuse": "The stronger, the more often hit.",
	}[p.view.Colour]
	if p.view.Order == "eviction" {
		note += either(s.header().Source == event.Imported, " This file does not give the true order.", " The next to be handed out is at the top left.")
	}
	if s.player.State.InGap {
		note = "Events were lost here, so this picture is out of date."
	}
	plain := when(p.view.Colour != "state", " plain")
	return div("legend", attr{"id", "counts"},
		key("used"+plain, "in use "+words.Count(pool.Used)), key("shared"+plain, "shared "+words.Count(pool.Shared)),
		key("cached"+plain, "cached, idle "+words.Count(pool.Cached)), key("empty", "empty "+words.Count(pool.Empty)),
		key("hash", "hashed "+words.Count(pool.Hashed)), key("evicted", "just evicted"), span("", note),
	)
}
