package panel

import (
	"cmp"
	"fmt"
	"log"
	"runtime/debug"
	"strconv"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// slot is one panel's place on a board. It outlives the panel's time on screen, so a tab keeps its answers.
type slot struct {
	board  *Board
	spec   *Spec
	side   int // the place of its recording among those shown
	serial int

	panel    Panel
	asker    library.Asker
	panicked error // it stays until the user retries
	retries  int   // Model.Retries at the latest update

	children map[childKey]*slot
	known    map[pane.Pane]*Canvas
	steady   map[string]func() ui.Node // by name, as of its latest rendering
	shown    []*slot                   // in its latest rendering
	canvases []*Canvas                 // likewise
	revision int
	depends  any
}

type childKey struct {
	name string
	side int
}

func (b *Board) newSlot(spec *Spec, side int) *slot {
	s := &slot{board: b, spec: spec, side: side}
	s.reset()
	return s
}

// reset gives the slot a new panel, which has asked nothing yet.
func (s *slot) reset() {
	b := s.board
	b.serial++
	*s = slot{
		board: b, spec: s.spec, side: s.side, serial: b.serial, panel: s.spec.New(), asker: library.Asker{Library: b.Model.Library},
		retries: b.Model.Retries, children: map[childKey]*slot{}, known: map[pane.Pane]*Canvas{}, steady: map[string]func() ui.Node{},
	}
}

// context returns what the panel may read. It cannot ask or act until the caller adds the means.
func (s *slot) context() *Context {
	m := s.board.Model
	c := &Context{Context: pane.Context{Model: m, Palette: s.board.Palette}, slot: s}
	if shown := m.Shown(); s.side < len(shown) {
		c.Recording = shown[s.side]
	}
	return c
}

func (s *slot) failure() error { return cmp.Or(s.panicked, s.asker.Err) }

// guard runs f, and turns a panic into this panel's failure.
func (s *slot) guard(f func()) {
	defer func() {
		if thrown := recover(); thrown != nil {
			log.Printf("panic in the panel %s: %v\n%s", s.spec.Name, thrown, debug.Stack())
			s.panicked = fmt.Errorf("kvreel has a bug (%v); please report it, with the file if you can share it", thrown)
			s.board.Changed()
		}
	}()
	f()
}

// update lets the panel and its panes ask. A failed query counts for as long as it is still the one that is asked.
func (s *slot) update() {
	failed, retries := s.failure() != nil, s.board.Model.Retries
	if failed && s.retries != retries {
		s.reset()
	}
	s.retries = retries
	c := s.context()
	if s.panicked != nil || (c.Recording == nil && !s.spec.Anytime) {
		return
	}
	s.asker.Err, s.asker.Awaits, s.asker.Reach, c.Asker = nil, false, library.Reach{}, &s.asker
	s.guard(func() {
		if updater, asks := s.panel.(Updater); asks {
			updater.Update(c)
		}
		for _, canvas := range s.canvases {
			canvas.Pane.Update(&c.Context)
		}
	})
	if failed != (s.failure() != nil) {
		s.board.Changed()
	}
}

// component is a slot as go-app sees it. go-app renders it again when an exported field changes.
type component struct {
	goapp.Compo
	Serial, Revision int
	slot             *slot
}

// CompoID implements go-app's DismountEnforcer, so that one panel's elements never become another's.
func (c *component) CompoID() string { return strconv.Itoa(c.Serial) }

// Render implements go-app's Composer.
func (c *component) Render() goapp.UI { return c.slot.render().UI }

func (s *slot) component() ui.Node {
	var depends any
	if still, isStill := s.panel.(Still); isStill && s.failure() == nil {
		s.guard(func() { depends = [...]any{still.Depends(s.context()), s.asker.Answers, s.asker.Reach} })
	}
	waits := s.board.partial && s.spec.Turn != 0 && s.spec.Turn != s.board.turn
	if !waits && (depends == nil || depends != s.depends) {
		s.revision, s.depends = s.revision+1, depends
	}
	return ui.Node{UI: &component{Serial: s.serial, Revision: s.revision, slot: s}}
}

func (s *slot) render() ui.Node {
	c := s.context()
	var body ui.Part
	s.shown = nil
	switch {
	case s.spec.Place == Cell && c.collapsed():
		s.canvases = nil
		if strip, keeps := s.panel.(Collapser); keeps && s.failure() == nil {
			s.guard(func() { body = strip.RenderCollapsed(c) })
		}
		return c.cell("collapsed", ui.Group{c.expandButton(), body})
	case s.failure() == nil: // otherwise its panes stay, to go on asking
		s.canvases = nil
		s.guard(func() { body = s.panel.Render(c) })
	}
	if err := s.failure(); err != nil {
		s.shown, body = nil, renderFailure(c, err)
	}
	if s.spec.Place == Cell {
		return c.cell("", body)
	}
	if s.spec.Place == Tab {
		return ui.Div("part", body, renderReach(c))
	}
	return ui.Div("part", body)
}

func renderFailure(c *Context, err error) ui.Part {
	spec := c.slot.spec
	return ui.Group{
		ui.If(spec.Place == Cell, c.Heading()),
		ui.Div("failure", ui.Attr("role", "alert"),
			ui.P("warning", "“"+spec.Title+"” could not be shown: "+err.Error()+"."),
			ui.P("muted", "Your recordings and cues are still open."),
			ui.Button("", "Try again", action.Retry{}),
		),
	}
}
