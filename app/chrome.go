//go:build js

package app

import (
	"cmp"
	"slices"
	"strings"
	"time"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// This file draws what surrounds every mode: the header, the transport, messages and dialogs.

const privacyPromise = "Your file stays in this browser: nothing is uploaded."

var sourceMeanings = map[event.Source]string{
	event.Recorded:  "A tap inside the engine saw this happen.",
	event.Observed:  "Client timings and metrics only. The pool was not seen.",
	event.Simulated: "Made by the simulator.",
	event.Imported:  "Read from a snapshot-form file, which gives states and no causes.",
}

func badge(h *event.Header) goapp.UI {
	about := sourceMeanings[h.Source] + when(h.Rules != "", " Rules: "+h.Rules+".") + when(h.Timing != "", " Step times: "+h.Timing+".")
	return span("badge", attr{"title", about}, string(h.Source))
}

func describeEngine(h *event.Header) string {
	set := &h.Settings
	parts := []string{
		h.Model,
		strings.TrimSpace(strings.Replace(h.Engine, "vllm", "vLLM", 1) + " " + h.EngineVersion + when(h.Rules != "", " rules")),
		when(h.Ranks > 1, "rank "+itoa(h.Rank)+" of "+itoa(h.Ranks)),
		when(set.NumBlocks > 0, words.Plural(set.NumBlocks, "block")+" × "+strings.TrimSuffix(analysis.BlockContents(h), " tokens")),
		when(set.MaxNumSeqs > 0, words.Plural(set.MaxNumSeqs, "seat")),
		when(set.MaxNumBatchedTokens > 0, words.Plural(set.MaxNumBatchedTokens, "token")+" a step"),
		when(set.AsyncScheduling, "async"),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func (p *page) renderHeader(s *session, findings int) goapp.UI {
	h, comparing := s.header(), p.view.Mode == view.Compare && len(p.sessions) > 1
	if p.view.Embed {
		return tag("header", "top", tag("h1", "hidden", s.title()), badge(h), span("muted clip", s.title()+when(h.Note != "", " · "+h.Note)))
	}
	var tabs []goapp.UI
	if len(p.sessions) > 1 {
		tabs = each(p.sessions, func(i int, other **session) goapp.UI {
			return button("tab", does{"file", itoa(i)}, pressed(*other == s && !comparing), words.Short((*other).name, 28))
		})
		tabs = append(tabs, button("tab", does{"compare"}, pressed(comparing), "Side by side"))
	}
	return tag("header", "top",
		tag("h1", "logo", "kvreel"),
		only(tabs == nil, span("name clip", attr{"id", "name"}, s.name)),
		only(tabs != nil, div("tabs", tabs)),
		only(!comparing, badge(h)),
		span("muted clip grow engine", when(!comparing, describeEngine(h))),
		div("toolbar",
			button("", does{"dialog", "open"}, "Open"),
			only(!comparing, button("", shows("req=0&block=-1"), "Findings", when(findings >= 0, " "+itoa(findings)))),
			button("", does{"what-if"}, "What if…"),
			only(!comparing && h.Settings.NumBlocks > 0, button("", does{"stage"}, "Stage")),
			only(!comparing, button("", does{"dialog", "share"}, "Share")),
			iconButton("theme", "Light or dark", does{"theme"}),
			button("icon-button", does{"dialog", "help"}, label("Help and keys"), "?"),
		),
	)
}

// renderNotes shows what the recording says of itself, and what was wrong with its file.
func renderNotes(s *session, withNote bool) goapp.UI {
	return div("notes", only(withNote && len(s.header().Note) > 150, attr{"tabindex", "0"}), // a long one scrolls
		paragraphs("warning", when(!s.live, s.progress.Warnings)), only(withNote && s.header().Note != "", para("muted", s.header().Note)))
}

func (p *page) playButton() goapp.UI {
	return iconButton(either(p.view.Playing, "pause", "play"), either(p.view.Playing, "Pause", "Play"), does{"play"})
}

func (p *page) renderTransport(s *session) goapp.UI {
	v, state, index := &p.view, s.player.State, s.index()
	var options []string
	for _, speed := range slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(speeds), v.Speed)))) {
		options = append(options, ftoa(speed), ftoa(speed)+"×")
	}
	step := when(index.Steps > 0, either(s.player.Nth() == 0, "before the first step", "after a gap"))
	if state.Last != nil {
		step = "step " + words.Count(state.Last.Step) + " of " + words.Count(index.LastStep)
	}
	clock := words.Clock(s.player.Time, either(v.Playing, 1, 3))
	if epoch := s.header().Epoch; !epoch.IsZero() && !v.Playing {
		clock += epoch.Add(time.Duration(s.player.Time * float64(time.Second))).UTC().Format(" · 15:04:05 UTC")
	}
	return div("transport",
		iconButton("restart", "Restart", does{"restart"}),
		iconButton("back", "One step back", does{"step", "-1"}),
		p.playButton(),
		iconButton("forward", "One step on", does{"step", "1"}),
		choice("Speed", ftoa(v.Speed), shows("speed="), options...),
		only(v.Mode != view.Compare, button("toggle", does{"skip"}, pressed(v.SkipIdle), "Skip idle")),
		only(s.live, button("toggle", does{"live"}, pressed(p.following), either(p.following, "Live", "Back to live"))),
		span("number", attr{"id", "step"}, step),
		span("number muted", attr{"id", "time"}, clock),
		only(v.HasRange(), button("toggle", shows("from=0&to=0"), pressed(true), attr{"title", "Clear the time range"},
			words.Clock(v.From, 1)+" to "+words.Clock(v.To, 1), icon("close"))),
	)
}

func (p *page) renderOverview(n int) goapp.UI {
	start, end := p.extent()
	now := min(max(p.view.Time, start), end)
	return canvas("overview", n, "Time in the recording", attr{"role", "slider"}, attr{"tabindex", "0"},
		attr{"aria-valuemin", ftoa(start)}, attr{"aria-valuemax", ftoa(end)}, attr{"aria-valuenow", ftoa(now)}, attr{"aria-valuetext", words.Clock(now, 1)})
}

func (p *page) renderWelcome() goapp.UI {
	return tag("main", "welcome",
		tag("h1", "", "kvreel"),
		para("", "Watch an LLM server schedule requests and manage its KV cache, step by step."),
		only(p.worker != nil && p.opening == nil, div("stack", p.renderOpenChoices()...)),
	)
}

func (p *page) renderMessages() goapp.UI {
	return div("messages",
		div("", attr{"role", "alert"}, only(p.problem != "",
			div("message problem", para("", attr{"id", "problem"}, p.problem), iconButton("close", "Dismiss", does{"dismiss"})))),
		div("", attr{"role", "status"}, only(p.notice != "",
			div("message", para("", attr{"id", "notice"}, p.notice), iconButton("close", "Dismiss", does{"dismiss"})))),
		div("", p.renderProgress()),
		only(p.filming.film != nil, div("message", para("", "Making the clip. Keep this tab in front."), button("", does{"stop-clip"}, "Stop and save"))),
	)
}

func (p *page) renderProgress() any {
	if p.opening == nil {
		return nil
	}
	i := slices.IndexFunc(p.opening.sessions, func(s *session) bool { return !s.done })
	if i < 0 || (p.opening.shown || p.current() != nil) && p.opening.sessions[i].progress.Done == 0 {
		return nil // a quick one should not flash by
	}
	s := p.opening.sessions[i]
	verb := either(s.copied == nil && s.player != nil, "Analysing ", "Reading ")
	if !s.source.Truthy() {
		verb = "Simulating "
	}
	if s.live {
		verb = "Waiting for the engine, to record "
	}
	return div("message", attr{"id", "progress"},
		para("", verb+s.name+when(s.progress.Total == 0 && s.progress.Done > 0, ": "+words.Bytes(s.progress.Done))),
		progressBar(s.progress.Done, s.progress.Total),
		button("", does{"cancel"}, "Cancel"),
	)
}

func progressBar(done, total int64) goapp.UI {
	if total <= 0 {
		return span("", tag("progress", "", label("Progress")))
	}
	return div("", tag("progress", "", label("Progress"), attr{"max", "100"}, attr{"value", itoa(int(min(100*done/total, 100)))}))
}

func (p *page) showDialog(name string) {
	if p.dialog == "what-if" && name != p.dialog {
		p.leaveWhatIf()
	}
	if p.dialog = name; name == "share" {
		p.view.Playing = false
	}
}

func (p *page) renderDialog() goapp.UI {
	var title string
	var body []any
	switch s := p.current(); {
	case p.dialog == "open":
		title, body = "Open", p.renderOpenChoices()
	case p.dialog == "help":
		title, body = "Keys and panels", p.renderHelp()
	case p.dialog == "what-if":
		title, body = "What if", p.renderWhatIf()
	case p.dialog == "share" && s != nil:
		title, body = "Share", p.renderShare(s)
	case p.dialog == "cue":
		title, body = "Cue", p.renderCueForm()
	}
	return tag("dialog", "", attr{"id", "dialog"}, label(cmp.Or(title, "Dialog")), div("stack",
		div("heading", tag("h2", "grow", title), iconButton("close", "Close", does{"dialog", ""})),
		div("stack", body...),
	)).On("close", func(goapp.Context, goapp.Event) {
		if !p.closing {
			p.do("dialog", "")
		}
		p.closing = false
	})
}

func (p *page) renderOpenChoices() []any {
	gallery := p.config.Gallery
	return []any{
		div("toolbar",
			button("primary", does{"pick"}, "Open a file…"),
			only(p.current() != nil, button("", does{"pick", "add"}, "Compare with a file…")),
			only(len(gallery) > 0, button("", does{"tour"}, "Take the tour")),
			button("", does{"playground"}, "Playground"),
		),
		para("muted", "Or drop recordings, or a trace to simulate, anywhere on the page. "+privacyPromise),
		only(len(gallery) > 0, tag("h3", "", "Gallery")),
		div("gallery", each(gallery, func(_ int, e *shell.Exhibit) goapp.UI {
			return button("exhibit", does{"exhibit", e.Name}, span("heading", tag("b", "grow", e.Title), span("badge", e.Source)), span("muted", e.About))
		})),
	}
}

func (p *page) renderHelp() []any {
	notices := either(p.isSingleFile(), goapp.UI(button("link", does{"notices"}, "licences")),
		goapp.UI(tag("a", "", attr{"href", shell.NoticesFile}, attr{"target", "_blank"}, "licences")))
	return []any{renderShortcuts(), p.renderPanelChoice(), para("muted", privacyPromise+" kvreel is under Apache-2.0; see the ", notices, " of what it uses.")}
}

func (p *page) renderPanelChoice() goapp.UI {
	return div("toolbar", attr{"role", "group"}, label("Panels"), span("muted", "Panels"), each(view.Panels, func(_ int, name *string) goapp.UI {
		return button("toggle", does{"panel", *name}, pressed(p.view.Shows(*name)), *name)
	}))
}
