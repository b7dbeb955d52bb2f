//go:build js

package app

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strconv"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// cueing is the progress from cue to cue. A seek resets it.
type cueing struct {
	toCue     bool    // playing stops at the next cue
	rush      float64 // the speed at which a distant one is reached in good time
	hold      float64 // seconds left for reading the caption, while playing
	pinned    bool    // at is set, which matters when cues share a time
	at        int
	awaitsCue bool // the next was asked for while more might be on the way
}

// cueFields are the parts of the view that a cue keeps.
var cueFields = []string{"block", "zoom", "x", "y", "colour", "order", "panels", "tab", "span"}

// cueIndex returns the place of the latest cue that has been reached, or -1.
func (p *page) cueIndex(s *session) int {
	if p.pinned && p.at < len(s.cues) {
		return p.at
	}
	return sort.Search(len(s.cues), func(i int) bool { return s.cues[i].Time > p.view.Time }) - 1
}

// passCues returns how far playing gets from one time towards another, since it may have to stop at a cue.
func (p *page) passCues(s *session, from, to float64) float64 {
	next := p.cueIndex(s) + 1
	if next == len(s.cues) || s.cues[next].Time > to {
		return to
	}
	if p.inIntro() || (!p.toCue && !p.view.OnStage()) {
		p.pinned = false
		return to
	}
	stop, cue := p.toCue, &s.cues[next]
	p.reach(s, next)
	if p.view.Playing = !stop; !stop {
		const wordsASecond, glance = 3.2, 1.2
		p.hold = glance + float64(len(cue.Title)+len(cue.Caption))/6/wordsASecond
	}
	return max(from, cue.Time)
}

// reach applies cue i to the view.
func (p *page) reach(s *session, i int) {
	cue, v := &s.cues[i], &p.view
	wanted := view.Default()
	wanted.Apply(cue.View)
	if v.Embed && wanted.Panels == "" {
		wanted.Panels = v.Panels
	}
	v.Apply(wanted.Encode(*v, cueFields...))
	v.Req = cue.Req
	p.cueing, p.stoppedAt, p.rested = cueing{pinned: true, at: i}, cue.Time, 0
	p.changed()
}

func (p *page) goToCue(s *session, i int) {
	p.seekTo(s.cues[i].Time)
	p.view.Playing = false
	p.reach(s, i)
}

// nextCue plays up to the next cue. Asked again on the way, it goes straight there.
func (p *page) nextCue() {
	const longestWait = 6 // seconds
	s := p.current()
	switch next := p.cueIndex(s) + 1; {
	case p.inIntro():
		p.startTour()
	case next == len(s.cues) && !s.done && !s.live:
		p.awaitsCue = true
	case next == len(s.cues) && p.view.Mode == view.Tour:
		if !p.turnScene(1) {
			p.openPlayground()
		}
	case next == len(s.cues):
		p.view.Playing, p.hold = p.view.Time < s.index().End, 0
	case p.calm || (p.view.Playing && p.toCue):
		p.goToCue(s, next)
	default:
		p.view.Playing, p.toCue, p.hold, p.following = true, true, 0, false
		p.rush = (s.cues[next].Time - p.view.Time) / longestWait
	}
}

func (p *page) previousCue() {
	s := p.current()
	i := p.cueIndex(s)
	if i >= 0 && p.view.Time <= s.cues[i].Time {
		i--
	}
	if i >= 0 {
		p.goToCue(s, i)
	} else if p.view.Mode != view.Tour || !p.turnScene(-1) {
		p.seekTo(s.index().Start)
		p.view.Playing = false
	}
}

func (p *page) doCue(action string, i int) (known bool) {
	switch action {
	case "cue":
		p.goToCue(p.current(), i)
	case "edit-cue":
		p.editCue(i)
	case "restage-cue":
		p.restageCue(i)
	case "remove-cue":
		p.removeCue(i)
	case "save-cue":
		p.saveCue(i)
	default:
		return false
	}
	return true
}

// editCue opens the form on cue i, or on a new one here if i is -1.
func (p *page) editCue(i int) {
	cue := analysis.Cue{Time: p.view.Time}
	if i >= 0 {
		p.goToCue(p.current(), i)
		cue = p.current().cues[i]
	}
	p.form["cue"], p.form["cue-title"], p.form["cue-caption"], p.form["cue-time"] = itoa(i), cue.Title, cue.Caption, ftoa(cue.Time)
	p.view.Playing, p.dialog = false, "cue"
}

// saveCue stores the form, with the view as it is, in place of cue i, or as a new one if i is -1.
func (p *page) saveCue(i int) {
	s := p.current()
	cue := analysis.Cue{Time: p.view.Time, Cue: event.Cue{
		Title: p.form["cue-title"], Caption: p.form["cue-caption"], Req: p.view.Req, View: p.view.Encode(view.Default(), cueFields...),
	}}
	if t, err := strconv.ParseFloat(p.form["cue-time"], 64); err == nil && !math.IsNaN(t) {
		cue.Time = s.player.Clamp(t)
	}
	if last := s.player.State.Last; last != nil {
		cue.Step = last.Step
	}
	s.cues, s.cuesEdited, s.cuesSaved = slices.Clone(s.cues), true, false
	if i >= 0 {
		s.cues[i] = cue
	} else {
		s.cues = append(s.cues, cue)
	}
	slices.SortStableFunc(s.cues, func(a, b analysis.Cue) int { return cmp.Compare(a.Time, b.Time) })
	p.dialog = ""
	p.goToCue(s, slices.Index(s.cues, cue))
}

// restageCue gives cue i the present moment and view.
func (p *page) restageCue(i int) {
	cue := p.current().cues[i]
	p.form["cue-title"], p.form["cue-caption"], p.form["cue-time"] = cue.Title, cue.Caption, ""
	p.saveCue(i)
}

func (p *page) removeCue(i int) {
	s := p.current()
	s.cues, s.cuesEdited, s.cuesSaved, p.pinned = slices.Delete(slices.Clone(s.cues), i, i+1), true, false, false
}

func (p *page) renderCues(s *session) goapp.UI {
	at := p.cueIndex(s)
	return div("scroll", attr{"id", "cues"},
		div("toolbar",
			button("", does{"edit-cue", "-1"}, "Add a cue here"),
			only(s.cuesEdited, button("primary", does{"save-recording"}, "Save a copy with these cues")),
			span("muted", "A cue keeps a moment, a caption, the selection, the zoom and the panels. PageDown plays up to the next."),
		),
		each(s.cues, func(i int, cue *analysis.Cue) goapp.UI {
			return div("cue "+when(i == at, "current"),
				button("entry", does{"cue", itoa(i)}, span("muted", words.Clock(cue.Time, 1)), span("", tag("b", "", cue.Title), " ", cue.Caption)),
				button("link", does{"edit-cue", itoa(i)}, "Edit"),
				button("link", does{"restage-cue", itoa(i)}, "Use this view"),
				button("link", does{"remove-cue", itoa(i)}, "Remove"),
			)
		}),
	)
}

func (p *page) renderCueForm() []any {
	return []any{
		tag("form", "stack", does{"save-cue", p.form["cue"]},
			tag("label", "", "Title", p.field("cue-title", attr{"autofocus", "true"})),
			tag("label", "", "Caption", p.field("cue-caption")),
			tag("label", "", "Time, in seconds", p.field("cue-time", attr{"type", "number"}, attr{"step", "any"})),
			p.renderPanelChoice(),
			para("muted", "The cue also keeps the present selection and zoom. Your file is never changed: save a copy to keep cues."),
			tag("button", "primary", "Keep the cue"),
		),
	}
}
