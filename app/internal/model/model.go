// Package model is the viewer's whole state, apart from what its panels have asked the worker. It has no browser code:
// actions change it, panels only read it, and a Host does what needs a browser.
//
// Nothing here is safe for concurrent use.
package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/layout"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
)

// The dialogs, by their names in the registry of panels.
const (
	OpenDialog   = "open"
	HelpDialog   = "help"
	WhatIfDialog = "what-if"
	ShareDialog  = "share"
)

// Model is the state of one page.
type Model struct {
	playback.Playback
	Preferences
	Presenting
	Sharing
	Host    Host
	Library *library.Library
	Config  shell.Config

	SystemIsDark bool
	Dialog       string // the one that is open, or ""
	Problem      string // the latest thing that went wrong, until it is dismissed
	Notice       string
	Retries      int                 // counts the requests to try failed panels again
	Cursor       *float64            // the time that the pointer is over, if it is over one
	Lists        map[string]Viewport // of the lists that draw only the rows in sight, by element id
	Unfolded     map[string]bool     // the inspector's folds that are open, by name
	Trail        []Place             // the jumps that led here since these recordings were opened; the present place is last

	Table      TablePage
	SavesPage  int       // of the list of saves, from 0
	LastSave   string    // the name of the one that was open last, where the list goes on
	Drafting   *Drafting // nil unless a talk is being drafted
	Editor     Editor
	Filming    *Filming // nil unless a clip is being made
	WhatIf     WhatIf
	Playground Playground

	TypedSettings string // for the stage to try

	sources
	address
	live
	planning
	previews map[string]*Preview // by name, while the gallery is shown
	opening  *opening            // nil unless recordings are being opened
}

// Preferences is what the browser remembers between visits.
type Preferences struct {
	Layout      layout.Layout `json:"layout"`
	ChosenTheme string        `json:"theme,omitempty"`
}

// Viewport is the part of a list that is in sight, in CSS pixels.
type Viewport struct{ Top, Height float64 }

// New returns a model with nothing open. search is the query string of the page's address.
func New(host Host, config shell.Config, search string) *Model {
	m := &Model{Host: host, Config: config, Lists: map[string]Viewport{}, Unfolded: map[string]bool{}}
	m.View, m.search, m.disk = view.Default(), search, map[string]DiskFile{}
	m.Playground.Prompt = firstPrompt
	m.Library = &library.Library{Worker: host, Post: host.Post, Changed: m.received}
	if config.ReadyMade != nil {
		m.Library.UseReadyMade(config.ReadyMade)
	}
	if json.Unmarshal([]byte(host.Recall()), &m.Preferences) != nil {
		m.Preferences = Preferences{}
	}
	return m
}

// SavePreferences has the browser remember the layout and the theme.
func (m *Model) SavePreferences() {
	if text, err := json.Marshal(m.Preferences); err == nil && !m.View.Embed {
		m.Host.Remember(string(text))
	}
}

// Theme returns "light" or "dark": the link's choice, or else the user's last, or else the system's.
func (m *Model) Theme() string {
	if theme := cmp.Or(m.View.Theme, m.ChosenTheme); theme == "dark" || (theme != "light" && m.SystemIsDark) {
		return "dark"
	}
	return "light"
}

// Inspector is the panel that describes the selection.
const Inspector = "detail"

// EventsPanel is a tab of the bottom panel, and a panel of its own only in a view that names it.
const EventsPanel = "log"

// ShowsPanel reports whether the view has one of view.Panels.
func (m *Model) ShowsPanel(name string) bool { return HasPanel(&m.View, name) }

// HasPanel is ShowsPanel for any view.
func HasPanel(v *view.View, name string) bool {
	if name == EventsPanel {
		return slices.Contains(strings.Split(v.Panels, ","), name)
	}
	return v.Shows(name)
}

// ShowDialog opens a dialog, or with "" closes the one that is open.
func (m *Model) ShowDialog(name string) {
	m.Dialog = name
	if name == ShareDialog {
		m.Pause()
	}
}

// Settle follows every change: it finishes a seek if it can, and closes what is no longer needed. It reports whether the
// picture has come to another moment.
func (m *Model) Settle() (landed bool) {
	m.keepLive()
	m.keepPreviews()
	m.closeUnused()
	m.forgetTablePage()
	m.planClip()
	m.advanceDraft()
	landed, err := m.Playback.Settle()
	m.followStop()
	if err != nil {
		m.StopClip(true)
		m.Problem = err.Error()
	}
	return landed || err != nil
}

// Tick lets some seconds of the viewer's time pass. A clip keeps its own time.
func (m *Model) Tick(elapsed float64) {
	if m.Filming != nil {
		return
	}
	atEnd, err := m.Play(elapsed)
	switch {
	case err != nil:
		m.Problem = err.Error()
	case !atEnd || m.awaitsPicture():
	case m.View.Loop:
		m.Rewind()
	case m.View.Mode == view.Tour && m.turnScene(1):
	default:
		m.Pause()
	}
}
