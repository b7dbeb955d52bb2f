package model

import (
	"strconv"
	"time"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Presenting is the state of a talk that is being given.
type Presenting struct {
	Blank      bool      // the audience's screen is black
	TimerStart time.Time // zero until the presenter's window has been opened
}

// Prompter is the text of the presenter's window.
type Prompter struct {
	Talk, Place, Timer    string
	Title, Caption, Notes string // of the present cue
	NextTitle, NextText   string
	Blank                 bool
}

// OpenPresenter opens the presenter's window, and puts away the editor, which shows the notes to the audience.
func (m *Model) OpenPresenter() {
	if !m.Host.OpenPresenter() {
		m.Problem = "The browser blocked the presenter's window. Allow pop-ups for this page, and try again."
		return
	}
	m.Editor.Open, m.Problem = false, ""
	if m.TimerStart.IsZero() {
		m.TimerStart = time.Now()
	}
}

// Prompter returns what the presenter's window shows now.
func (m *Model) Prompter() Prompter {
	p := Prompter{Blank: m.Blank, Timer: words.Clock(time.Since(m.TimerStart).Truncate(time.Second).Seconds(), 0)}
	r := m.Current()
	if r == nil || len(r.Cues) == 0 {
		p.Talk, p.Place, p.Notes = "kvreel", "No cues", "There is no talk yet. On the stage, press E to draft one or to add cues."
		return p
	}
	at, count := m.CueIndex(), strconv.Itoa(len(r.Cues))
	present, next := analysis.Cue{}, analysis.Cue{}
	p.Talk, p.Place, next.Title = m.WholeTitle(), "Before cue 1 of "+count, "The end of the talk"
	if at >= 0 {
		present, p.Place = r.Cues[at], "Cue "+strconv.Itoa(at+1)+" of "+count
	}
	if at+1 < len(r.Cues) {
		next = r.Cues[at+1]
	}
	p.Title, p.Caption, p.Notes, p.NextTitle, p.NextText = present.Title, present.Caption, present.Notes, next.Title, next.Caption
	return p
}
