//go:build js

package app

import (
	"slices"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// inIntro reports whether the page shows the scene that greets a visitor, before the tour.
func (p *page) inIntro() bool { return p.view.Mode == view.Tour && p.view.Scene == "" }

func (p *page) tour() []shell.Exhibit {
	return slices.DeleteFunc(slices.Clone(p.config.Gallery), func(e shell.Exhibit) bool { return !e.Tour })
}

func (p *page) tourPlace() int {
	return slices.IndexFunc(p.tour(), func(e shell.Exhibit) bool { return e.Name == p.view.Scene })
}

func (p *page) startTour() {
	if tour := p.tour(); len(tour) > 0 {
		p.showExhibit(tour[0].Name)
	}
}

// showExhibit opens a scene of the tour on its first cue, and any other recording in the workbench.
func (p *page) showExhibit(name string) {
	if p.dialog = ""; p.exhibit(name).Tour {
		p.openScene(name, 0, false)
		return
	}
	v := view.Default()
	v.Scene, v.Playing = name, !p.calm
	p.openExhibit(v, nil)
}

// openScene opens a scene of the tour on a cue, counted from the end if negative.
func (p *page) openScene(name string, cue int, playOn bool) {
	v := view.Default()
	v.Mode, v.Scene, v.Speed, v.Playing = view.Tour, name, p.view.Speed, playOn
	p.openExhibit(v, func() {
		if s := p.current(); len(s.cues) > 0 && !p.view.Playing && !p.pinned { // unless the visitor has moved on
			p.goToCue(s, (cue+len(s.cues))%len(s.cues))
		}
	})
}

// turnScene goes to the tour's next scene or the one before, and reports whether there is one.
func (p *page) turnScene(by int) bool {
	tour, place := p.tour(), p.tourPlace()+by
	if p.inIntro() || place < 0 || place >= len(tour) {
		return false
	}
	p.openScene(tour[place].Name, min(by, 0), by > 0 && p.view.Playing && !p.toCue)
	return true
}

func (p *page) renderStage(s *session) goapp.UI {
	h := s.header()
	var footer goapp.UI
	switch {
	case p.view.Mode == view.Playground:
		footer = p.renderPlayground(s)
	case p.inIntro():
		footer = div("caption intro",
			div("grow", attr{"id", "caption"},
				tag("h2", "", "This is an LLM server sharing out its GPU memory."),
				para("muted", "kvreel records what vLLM's scheduler and KV cache do, and plays it back step by step. "+privacyPromise)),
			div("toolbar", button("primary", does{"tour"}, "Take the tour"), button("", does{"pick"}, "Open your recording"), p.playButton()),
		)
	default:
		footer = div("", p.renderCaption(s), p.renderStageControls(s))
	}
	picture := canvas("stage", 0, describeStage(s.player.State))
	if h.Settings.NumBlocks == 0 {
		picture = para("picture stage", "The pool was not seen, so the stage has nothing to show.")
	}
	return div("theatre",
		tag("header", "top",
			tag("h1", "clip", either(p.inIntro(), "kvreel", s.title())), badge(h), span("muted note grow", attr{"title", h.Note}, h.Note),
			only(!p.view.Embed, div("toolbar",
				only(p.view.Mode != view.Tour && len(p.config.Gallery) > 0, button("", does{"tour"}, "Tour")),
				only(p.view.Mode == view.Tour, button("", does{"playground"}, "Playground")),
				button("", does{"dialog", "open"}, either(len(p.config.Gallery) > 0, "Gallery", "Open")),
				button("", does{"stage"}, "Workbench"),
				only(!p.inIntro(), button("", does{"dialog", "share"}, "Share")),
				iconButton("theme", "Light or dark", does{"theme"}),
				iconButton("expand", "Full screen", does{"fullscreen"}),
			)),
		),
		tag("main", "", renderNotes(s, false), picture, renderStageLegend(), footer),
	)
}

func renderStageLegend() goapp.UI {
	return div("legend",
		key("prefill", "prompt being read"), key("used", "in use"), key("shared", "shared (×2)"), key("cached", "free, still cached"),
		key("empty", "empty slot"), key("hash", "in the cache"), key("evicted", "evicted"), key("preempted", "preempted"),
		key("plain", tag("b", "", "bold"), ": the reply"), key("plain", tag("b", "", "null"), ": never used"),
	)
}

// describeStage is the stage's text equivalent.
func describeStage(st *state.State) string {
	const mostRequests, mostBlocks = 4, 12
	text := describePool(&st.Pool)
	live := slices.Concat(st.Running[:min(len(st.Running), mostRequests)], st.Waiting[:min(len(st.Waiting), mostRequests)])
	for _, r := range live {
		var blocks []string
		for _, b := range slices.Concat(r.Tables...) {
			blocks = append(blocks, itoa(int(b)))
		}
		text += " " + paint.Name(r) + ": " + paint.Phase(st, r) + ", " +
			either(len(blocks) == 0 || len(blocks) > mostBlocks, words.Plural(len(blocks), "block"), "blocks "+strings.Join(blocks, ", ")) + "."
	}
	return text
}

// narration returns the latest notable event in words, for a moment that has no caption.
func (p *page) narration(s *session) string {
	if log, _ := ask(p, "log", work.Log, p.sampleTime(s, 0.25), s); log != nil && log.Past > 0 {
		return log.Entries[log.Past-1].Text
	}
	return ""
}

func (p *page) renderCaption(s *session) goapp.UI {
	title, text, past := "", "", false
	if i := p.cueIndex(s); i >= 0 {
		title, text, past = s.cues[i].Title, s.cues[i].Caption, p.view.Time > s.cues[i].Time
	} else if e := p.exhibit(p.view.Scene); e != nil {
		text = e.About
	} else {
		text = p.narration(s)
	}
	// Once time has moved on, a caption's numbers may no longer hold, so it steps back.
	return div("caption "+when(past, "past"), attr{"id", "caption"}, only(len(s.cues) > 0, attr{"aria-live", "polite"}),
		only(title != "", tag("h2", "", title)), para("", text))
}

func (p *page) renderStageControls(s *session) goapp.UI {
	const mostDots = 24
	if len(s.cues) == 0 {
		return div("controls", p.renderTransport(s), div("grow", p.renderOverview(0)))
	}
	at, where, next := p.cueIndex(s), goapp.UI(span("grow")), "Next"
	if tour, place := p.tour(), p.tourPlace(); p.view.Mode == view.Tour && place >= 0 {
		var options []string
		for i, e := range tour {
			options = append(options, e.Name, itoa(i+1)+" of "+itoa(len(tour))+": "+e.Title)
		}
		where = div("grow", choice("Scene", p.view.Scene, does{"exhibit"}, options...))
		if at == len(s.cues)-1 {
			next = either(place == len(tour)-1, "Try it yourself", "Next scene")
		}
	}
	return div("controls", where,
		div("dots", each(when(len(s.cues) <= mostDots, s.cues), func(i int, cue *analysis.Cue) goapp.UI {
			return button("dot", does{"cue", itoa(i)}, pressed(i == at), label("Cue "+itoa(i+1)+": "+cue.Title))
		})),
		div("toolbar grow", p.playButton(), button("", does{"previous"}, "Back"), button("primary", does{"next"}, next)),
	)
}
