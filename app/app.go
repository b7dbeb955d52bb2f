//go:build js

// Package app is the viewer's shell: it ties the model and the panels, which are plain Go, to a browser.
//
// Everything here runs on go-app's one goroutine. Listeners, timers and the worker reach it through page.run.
package app

import (
	"encoding/json"
	"fmt"
	"log"
	"runtime/debug"
	"syscall/js"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/shell"
)

var (
	window   = js.Global()
	document = window.Get("document")
)

// Run shows the viewer, and does not return.
func Run() {
	goapp.RouteWithRegexp(".*", func() goapp.Composer { return new(page) }) // under any sub-path
	goapp.RunWhenOnBrowser()
}

// page is the outermost component. Its fields are unexported because go-app resets exported ones on navigation.
type page struct {
	goapp.Compo
	ctx    goapp.Context
	model  *model.Model
	board  *panel.Board
	host   *host
	screen *screen
	clock  *clock
}

// OnMount implements go-app's Mounter.
func (p *page) OnMount(ctx goapp.Context) {
	p.ctx, p.host = ctx, &host{page: p, worker: browser.NewWorker(p.post)}
	var config shell.Config
	err := json.Unmarshal([]byte(element("site-config").Get("textContent").String()), &config)
	p.model = model.New(p.host, config, window.Get("location").Get("search").String())
	p.host.worker.Stopped = p.model.Library.WorkerStopped
	p.board = &panel.Board{Model: p.model, Changed: func() { p.clock.changed() }}
	p.clock = newClock(p)
	p.screen = newScreen(p)
	listen(p)
	p.navigate()
	p.host.keepAssets()
	if err != nil {
		p.model.Problem = "The page's configuration is damaged: " + err.Error()
	}
	p.settle()
}

// run runs f on go-app's goroutine, and leaves to f whether anything is drawn again. A panic costs only the rest of f.
func (p *page) run(f func()) {
	p.ctx.Dispatch(func(ctx goapp.Context) {
		ctx.PreventUpdate()
		defer func() {
			if thrown := recover(); thrown != nil {
				log.Printf("panic: %v\n%s", thrown, debug.Stack())
				problem := fmt.Sprintf("kvreel has a bug (%v); please report it. Your recordings and cues are still open.", thrown)
				p.model.Pause()
				if p.model.Problem != problem { // or a panic in every frame would ask for another
					p.model.Problem = problem
					ctx.Update()
				}
			}
		}()
		f()
	})
}

// post runs f, which may change the model, and then brings everything else up to date.
func (p *page) post(f func()) {
	p.run(func() {
		f()
		p.settle()
		p.clock.refresh()
	})
}

// settle finishes a seek without waiting for the next frame, and lets the panels ask about where it has led.
func (p *page) settle() {
	if p.model.Settle() {
		p.clock.landed()
	}
	p.board.Update()
}

// on handles an event on go-app's goroutine. That runs before control returns to the browser, so the handler can still
// prevent the default.
func (p *page) on(target js.Value, name string, handle func(e js.Value)) {
	browser.Listen(target, name, func(e js.Value) { p.run(func() { p.handle(handle, e) }) })
}

// onAny is on for an event that does not bubble, from any element.
func (p *page) onAny(name string, handle func(e js.Value)) {
	document.Call("addEventListener", name, js.FuncOf(func(_ js.Value, args []js.Value) any {
		p.run(func() { p.handle(handle, args[0]) })
		return nil
	}), true)
}

func (p *page) handle(handle func(js.Value), e js.Value) {
	changes := p.clock.changes
	handle(e)
	if p.clock.changes != changes {
		p.settle()
	}
}

// Render implements go-app's Composer.
func (p *page) Render() goapp.UI {
	if p.board == nil { // it is not mounted yet
		return ui.Div("").UI
	}
	arriving := p.model.Arriving()
	p.ctx.Defer(func(goapp.Context) {
		p.run(func() {
			if !arriving {
				p.screen.uncover()
			}
			p.screen.rendered()
		})
	})
	return ui.Div("",
		p.board.Render(),
		ui.Tag("input", "", ui.ID("picker"), ui.Attr("type", "file"), ui.Attr("multiple", "true"), ui.Attr("hidden", "true")),
		ui.Div("tooltip", ui.ID("tooltip"), ui.Attr("aria-hidden", "true")),
	).UI
}

func element(id string) js.Value { return document.Call("getElementById", id) }

func eachElement(selector string, visit func(js.Value)) {
	list := document.Call("querySelectorAll", selector)
	for i := range list.Length() {
		visit(list.Index(i))
	}
}

// attribute returns "" for one that is not there.
func attribute(e js.Value, name string) string {
	if value := e.Call("getAttribute", name); value.Truthy() {
		return value.String()
	}
	return ""
}

// closest returns the event's target or its nearest ancestor that matches a selector, or null.
func closest(e js.Value, selector string) js.Value {
	if target := e.Get("target"); target.Get("closest").Truthy() {
		return target.Call("closest", selector)
	}
	return js.Null()
}
