//go:build js

package app

import (
	"fmt"
	"strconv"
	"syscall/js"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/layout"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
)

// screen does to the rendered elements what attributes cannot.
type screen struct {
	page     *page
	canvases []*canvas
	lists    []js.Value
	observer js.Value // of the sizes of both

	theme      string             // that the board's palette is for
	shares     map[string]float64 // that the style sheet has been given, by divider
	uncovered  bool               // what the address named has been rendered, so no first picture lies over it
	dialogOpen bool               // by the page's own doing
	selected   int                // the request, at the latest rendering
	inSight    string             // the reason that ui.InSight last gave
	focusCount int                // that ui.Focus last gave
	refocus    string             // the id of the panel in which the keyboard last pressed something
}

func newScreen(p *page) *screen {
	s := &screen{page: p, shares: map[string]float64{}}
	s.observer = window.Get("ResizeObserver").New(js.FuncOf(func(js.Value, []js.Value) any {
		p.run(s.resized)
		return nil
	}))
	p.on(window, "resize", func(js.Value) { s.resized() }) // also when only the pixel ratio changes
	p.onAny("scroll", func(js.Value) { s.measureLists() })
	p.onAny("cancel", s.dialogClosed) // at once, where "close" could come after the user's next action
	p.onAny("close", s.dialogClosed)  // a browser may skip "cancel"
	follow := func(query string, field *bool) {
		media := window.Call("matchMedia", query)
		*field = media.Get("matches").Bool()
		p.on(media, "change", func(js.Value) {
			*field = media.Get("matches").Bool()
			p.clock.changed()
		})
	}
	follow("(prefers-color-scheme: dark)", &p.model.SystemIsDark)
	follow("(prefers-reduced-motion: reduce)", &p.model.ReducedMotion)
	s.applyPreferences()
	return s
}

// applyPreferences gives the style sheet the theme and the panels' sizes.
func (s *screen) applyPreferences() {
	m := s.page.model
	for _, d := range layout.Dividers {
		share := d.Usual
		if !m.View.Embed {
			share = m.Layout.Share(d)
		}
		if share != s.shares[d.Name] {
			s.shares[d.Name] = share
			document.Get("documentElement").Get("style").Call("setProperty", "--size-of-"+d.Name, strconv.FormatFloat(100*share, 'f', 1, 64)+"%")
		}
	}
	if theme := m.Theme(); theme != s.theme {
		root := document.Get("documentElement")
		root.Call("setAttribute", "data-theme", theme)
		style := window.Call("getComputedStyle", root)
		s.theme, s.page.board.Palette = theme, paint.NewPalette(func(name string) string { return style.Call("getPropertyValue", name).String() })
	}
}

// uncover removes the picture that the loader may have put over the page.
func (s *screen) uncover() {
	if s.uncovered {
		return
	}
	s.uncovered = true
	if picture := element("first-picture"); picture.Truthy() {
		picture.Call("remove")
	}
}

// rendered follows each rendering.
func (s *screen) rendered() {
	newCanvases, newLists := s.findCanvases(), s.findLists()
	if newCanvases || newLists {
		s.observer.Call("disconnect")
		for _, c := range s.canvases {
			s.observer.Call("observe", c.surface.Element)
		}
		for _, list := range s.lists {
			s.observer.Call("observe", list)
		}
		s.resized()
	} else {
		s.page.board.Update()
	}
	focused := document.Get("activeElement")
	eachElement("["+ui.ValueAttr+"]", func(e js.Value) {
		value := attribute(e, ui.ValueAttr)[1:]
		if e.Get("value").String() != value && (!e.Equal(focused) || e.Get("tagName").String() == "SELECT") {
			e.Set("value", value)
		}
	})
	eachElement("["+ui.SubjectAttr+"]", func(e js.Value) {
		if subject := attribute(e, ui.SubjectAttr); !e.Get("shownSubject").Equal(js.ValueOf(subject)) {
			e.Set("shownSubject", subject)
			e.Set("scrollTop", 0)
			if value := attribute(e, ui.ValueAttr); value != "" {
				e.Set("value", value[1:])
			}
		}
	})
	s.guideAttention()
	eachElement("["+panel.PadAttr+"]", func(e js.Value) { e.Get("style").Call("setProperty", "--pad", attribute(e, panel.PadAttr)) })
	s.revealSelection()
	if s.refocus != "" && focused.Equal(document.Get("body")) { // what was pressed has gone
		if first := document.Call("querySelector", "#"+s.refocus+" button"); first.Truthy() {
			first.Call("focus")
		}
	}
	s.showDialog()
	// A frame must not take the focus from the page around it.
	if !s.dialogOpen && document.Get("activeElement").Equal(document.Get("body")) && document.Call("hasFocus").Bool() {
		eachElement("["+ui.KeepsFocusAttr+"]", func(e js.Value) { e.Call("focus", map[string]any{"preventScroll": true}) })
	}
}

// revealSelection scrolls to the row of a request that has just been selected, and in a narrow window to the inspector.
func (s *screen) revealSelection() {
	v := &s.page.model.View
	if v.Req != 0 || s.selected != 0 {
		for _, list := range s.lists {
			var req, top, bottom float64
			_, _ = fmt.Sscan(attribute(list, panel.RevealAttr), &req, &top, &bottom) // the panel wrote it
			if list.Get("revealed").Equal(js.ValueOf(req)) {
				continue
			}
			list.Set("revealed", req)
			if req != 0 {
				list.Set("scrollTop", min(max(list.Get("scrollTop").Float(), bottom-list.Get("clientHeight").Float()), top))
			}
		}
	}
	if v.Req != s.selected && v.Req != 0 && !v.Embed {
		if inspector := element("detail"); inspector.Truthy() {
			inspector.Call("scrollIntoView", map[string]any{"block": "nearest"})
		}
	}
	s.selected = v.Req
}

// guideAttention carries out ui.Resumes, ui.InSight and ui.Focus.
func (s *screen) guideAttention() {
	eachElement("["+ui.ResumesAttr+"]", func(e js.Value) {
		if !e.Get("resumed").Truthy() {
			e.Set("resumed", true)
			e.Call("focus")
		}
	})
	eachElement("["+ui.InSightAttr+"]", func(e js.Value) {
		if reason := attribute(e, ui.InSightAttr); reason != s.inSight {
			s.inSight = reason
			if list := e.Call("closest", "ol"); list.Get("scrollHeight").Int() > list.Get("clientHeight").Int() { // or the page would move
				e.Call("scrollIntoView", map[string]any{"block": "nearest"})
			}
		}
	})
	eachElement("["+ui.FocusAttr+"]", func(e js.Value) {
		if count, _ := strconv.Atoi(attribute(e, ui.FocusAttr)); count > s.focusCount {
			s.focusCount = count
			e.Call("focus")
			e.Call("select")
		}
	})
}

func (s *screen) resized() {
	s.measureCanvases()
	s.measureLists()
	s.page.board.Update()
	s.paint(false)
}

// findLists reports whether the set of lists has changed.
func (s *screen) findLists() (changed bool) {
	old := s.lists
	s.lists = nil
	eachElement("["+panel.ListAttr+"]", func(e js.Value) {
		changed = changed || len(s.lists) >= len(old) || !old[len(s.lists)].Equal(e)
		s.lists = append(s.lists, e)
	})
	return changed || len(s.lists) != len(old)
}

func (s *screen) measureLists() {
	for _, list := range s.lists {
		id := attribute(list, panel.ListAttr)
		viewport := model.Viewport{Top: max(list.Get("scrollTop").Float(), 0), Height: list.Get("clientHeight").Float()}
		if viewport != s.page.model.Lists[id] {
			s.page.board.Do(action.ScrollList{ID: id, Viewport: viewport})
		}
	}
}

func (s *screen) showDialog() {
	dialog := element(panel.DialogID)
	if !dialog.Truthy() {
		return
	}
	open := dialog.Get("open").Bool()
	if s.dialogOpen && !open { // by Escape, and its event is still to come
		return
	}
	s.dialogOpen = s.page.model.Dialog != ""
	switch {
	case open && !s.dialogOpen:
		dialog.Call("close")
	case !open && s.dialogOpen:
		dialog.Call("showModal")
	}
}

// dialogClosed tells the model if it was the user who closed the dialog.
func (s *screen) dialogClosed(e js.Value) {
	dialog := element(panel.DialogID)
	if s.dialogOpen && e.Get("target").Equal(dialog) && (e.Get("type").String() == "cancel" || !dialog.Get("open").Bool()) {
		s.dialogOpen = false
		s.page.board.Do(action.ShowDialog{})
	}
}
