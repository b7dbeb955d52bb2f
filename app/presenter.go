//go:build js

package app

import (
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// presenter is the presenter's window. It is an empty page that this one fills in, so it loads nothing, runs no script of
// its own, and works from a file on disk. go-app cannot render into another document, so its elements are made here.
type presenter struct {
	page     *page
	window   js.Value
	document js.Value
	shown    model.Prompter
}

func (h *host) OpenPresenter() bool {
	if h.presenter.isOpen() {
		h.presenter.window.Call("focus")
		return true
	}
	var opened js.Value
	if browser.Try(func() { opened = window.Call("open", "", "", "popup,width=1000,height=640") }) != nil || !opened.Truthy() {
		return false
	}
	p := &presenter{page: h.page, window: opened, document: opened.Get("document")}
	h.presenter = p
	p.build()
	p.listen()
	return true
}

func (p *presenter) isOpen() bool { return p != nil && !p.window.Get("closed").Bool() }

// add appends an element to parent. Its name, if it has one, ends its id.
func (p *presenter) add(parent js.Value, tag, name, text string) js.Value {
	e := p.document.Call("createElement", tag)
	if name != "" {
		e.Set("id", "presenter-"+name)
	}
	e.Set("textContent", text)
	return parent.Call("appendChild", e)
}

func (p *presenter) build() {
	// The window inherits this page's policy, which allows just this style sheet.
	style := document.Call("querySelector", "#site-style, link[rel=stylesheet]")
	copied := p.document.Call("importNode", style, true)
	if href := style.Get("href"); href.Truthy() {
		copied.Set("href", href)
	}
	p.document.Get("head").Call("appendChild", copied)
	p.document.Get("documentElement").Set("lang", "en")

	button := func(parent js.Value, name, text string, a action.Action) {
		p.add(parent, "button", name, text).Call("setAttribute", ui.ActionAttr, action.Encode(a))
	}
	root := p.add(p.document.Get("body"), "main", "window", "")
	top := p.add(root, "header", "", "")
	p.add(top, "h1", "talk", "")
	p.add(top, "span", "timer", "").Set("role", "timer")
	button(top, "reset", "Reset", action.ResetTimer{})
	now := p.add(root, "div", "now", "")
	p.add(now, "h2", "title", "")
	p.add(now, "p", "caption", "")
	p.add(now, "p", "notes", "").Set("tabIndex", 0)
	side := p.add(root, "div", "side", "")
	p.add(side, "canvas", "picture", "").Set("ariaHidden", "true")
	p.add(side, "h3", "", "Next")
	p.add(side, "b", "next-title", "")
	p.add(side, "p", "next-text", "")
	bottom := p.add(root, "footer", "", "")
	p.add(bottom, "span", "place", "").Set("role", "status")
	button(bottom, "blank", "", action.ToggleBlank{})
	button(bottom, "back", "Back", action.PreviousCue{})
	button(bottom, "next", "Next", action.NextCue{})
}

func (p *presenter) listen() {
	const tickMillis = 250
	p.page.on(p.document, "click", func(e js.Value) {
		if button := closest(e, "button"); button.Truthy() {
			p.do(actionOf(button))
			if e.Get("detail").Int() > 0 {
				button.Call("blur") // after a click, Space should play and not click again
			}
		}
	})
	p.page.on(p.document, "keydown", func(e js.Value) {
		name := keyOf(e)
		if a := action.ForPresenterKey(name); a != nil && (name != " " || !closest(e, "button").Truthy()) {
			p.do(a)
		} else if name != "F5" { // which would empty the window
			return
		}
		e.Call("preventDefault")
	})
	// The window's own timer goes on while this page is hidden, and ends with the window.
	p.window.Call("setInterval", js.FuncOf(func(js.Value, []js.Value) any {
		p.page.run(func() {
			p.update()
			p.copyPicture()
		})
		return nil
	}), tickMillis)
	p.page.on(window, "pagehide", func(js.Value) { p.window.Call("close") })
}

func (p *presenter) do(a action.Action) {
	m := p.page.model
	p.page.board.Do(action.UnlessBlank(m, a))
	if m.HeadingForCue() && document.Get("hidden").Bool() { // a hidden page gets no frames, so it would never arrive
		p.page.board.Do(action.NextCue{})
	}
	p.update()
}

// update brings the text up to date, if the window is open.
func (p *presenter) update() {
	if !p.isOpen() {
		return
	}
	now, byID := p.page.model.Prompter(), func(name string) js.Value { return p.document.Call("getElementById", "presenter-"+name) }
	p.document.Get("documentElement").Call("setAttribute", "data-theme", p.page.model.Theme())
	if now == p.shown {
		return
	}
	blank := "Blank the screen"
	if now.Blank {
		blank = "The screen is blank: show it"
	}
	for name, text := range map[string]string{
		"talk": now.Talk, "timer": now.Timer, "place": now.Place, "title": now.Title, "caption": now.Caption, "notes": now.Notes,
		"next-title": now.NextTitle, "next-text": now.NextText, "blank": blank,
	} {
		if e := byID(name); e.Get("textContent").String() != text {
			e.Set("textContent", text)
			e.Set("scrollTop", 0)
		}
	}
	byID("window").Get("classList").Call("toggle", "blanked", now.Blank)
	p.document.Set("title", "Presenter: "+now.Talk)
	p.shown = now
}

// copyPicture shows in small what the audience sees.
func (p *presenter) copyPicture() {
	const width = 640
	source := document.Call("querySelector", ".theatre .stage canvas")
	if !p.isOpen() || !source.Truthy() || source.Get("width").Int() == 0 || source.Get("height").Int() == 0 {
		return
	}
	small, height := p.document.Call("getElementById", "presenter-picture"), width*source.Get("height").Int()/source.Get("width").Int()
	small.Set("width", width)
	small.Set("height", height)
	context := small.Call("getContext", "2d")
	context.Set("imageSmoothingQuality", "high")
	context.Call("drawImage", source, 0, 0, width, height)
}
