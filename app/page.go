//go:build js

// Package app is the viewer's page: go-app draws its controls and lists, and canvases its pictures.
//
// Everything here runs on go-app's one goroutine. Listeners, timers and the worker reach it through page.post.
package app

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"
	"syscall/js"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
)

var (
	window   = js.Global()
	document = window.Get("document")
)

// Run shows the viewer, and does not return.
func Run() {
	goapp.RouteWithRegexp(".*", func() goapp.Composer { return &page{view: view.Default()} }) // under any sub-path
	goapp.RunWhenOnBrowser()
}

// page is the one component. Its fields are unexported because go-app resets exported ones on navigation.
type page struct {
	goapp.Compo
	ctx    goapp.Context
	config shell.Config
	worker *browser.Worker

	view     view.View
	sessions []*session // those on screen
	opening  *opening   // nil unless files are being read
	serial   int        // of the latest session
	linkable bool       // a link can open what is on screen

	clock
	screen
	dialog  string            // the one that is open
	form    map[string]string // what has been typed, by field
	problem string
	notice  string

	playground playground
	whatIf     whatIf
	filming    filming
}

// OnMount implements go-app's Mounter.
func (p *page) OnMount(ctx goapp.Context) {
	p.ctx, p.form = ctx, map[string]string{}
	if err := json.Unmarshal([]byte(element("site-config").Get("textContent").String()), &p.config); err != nil {
		p.problem = "The page's configuration is damaged: " + err.Error()
	}
	p.worker = browser.NewWorker(p.post)
	p.startClock()
	p.startScreen()
	p.listen()
	p.arrive(window.Get("location").Get("hash").String())
	p.changed()
}

// post runs f on go-app's goroutine. It leaves to f whether anything is drawn again.
func (p *page) post(f func()) {
	p.ctx.Dispatch(func(ctx goapp.Context) {
		ctx.PreventUpdate()
		f()
	})
}

// arrive opens what the address names, or else what the site was made for.
func (p *page) arrive(fragment string) {
	v := view.Default()
	named := url.Values{}
	for _, query := range []string{p.config.View, window.Get("location").Get("search").String(), fragment} {
		for name, values := range v.Apply(query) {
			named[name] = values
		}
	}
	if !named.Has("autoplay") {
		v.Playing = !named.Has("t") && !named.Has("step") && !v.Embed && !p.calm
	}
	p.view.Theme, p.view.Embed = cmp.Or(v.Theme, p.view.Theme), v.Embed
	sessions := new(view.View).Apply(window.Get("location").Get("search").String())["session"]
	switch {
	case v.Mode == view.Playground:
		p.openPlayground()
	case v.Scene != "" && p.exhibit(v.Scene) != nil:
		p.openExhibit(v, nil)
	case sessions != nil:
		p.openURLs(sessions, v, !named.Has("mode"))
	case len(p.config.Recordings) > 0:
		p.openConfigured(v, !named.Has("mode"))
	default:
		p.openDefault(v, !named.Has("mode"))
	}
}

// navigate follows a change of the fragment. It reads the event, because updateAddress may have run since.
func (p *page) navigate(e js.Value) {
	_, fragment, _ := strings.Cut(e.Get("newURL").String(), "#")
	v := view.Default()
	v.Embed, v.Theme = p.view.Embed, p.view.Theme
	v.Apply(p.config.View)
	v.Apply(window.Get("location").Get("search").String())
	v.Apply(fragment)
	if v.Scene != p.view.Scene || (v.Mode == view.Playground) != (p.view.Mode == view.Playground) || len(p.sessions) == 0 {
		p.arrive(fragment)
		return
	}
	p.view = v
	p.jumped()
}

// fragment returns the view as a link gives it. A link opens paused, on the moment.
func (p *page) fragment(v view.View) string {
	base := view.Default()
	base.Apply(p.config.View)
	base.Apply(window.Get("location").Get("search").String())
	if v.Playing = base.Playing; v.Mode == view.Playground {
		return "mode=" + view.Playground
	}
	text := v.Encode(base)
	if v.Mode == base.Mode && v.Scene == "" && (len(p.sessions) > 1 || p.isTourRun(p.current())) { // which would open otherwise
		text = strings.TrimSuffix("mode="+v.Mode+"&"+text, "&")
	}
	return text
}

// updateAddress keeps the address on the current view, unless that is moving or cannot be opened from a link.
func (p *page) updateAddress() {
	if p.view.Playing || p.view.Embed || p.opening != nil && !p.opening.shown || p.current() == nil || p.inIntro() {
		return
	}
	address, _, _ := strings.Cut(window.Get("location").Get("href").String(), "#")
	if text := p.fragment(p.view); text != "" && p.canLink() {
		address += "#" + text
	}
	// A sandboxed frame refuses this, and has no address bar to keep current.
	_ = browser.Try(func() { window.Get("history").Call("replaceState", nil, "", address) })
}

// canLink reports whether a link can open what is on screen.
func (p *page) canLink() bool {
	return p.linkable && (p.current().stageMode != view.Playground || p.view.Mode == view.Playground)
}

// current returns the session that the panels show, or nil.
func (p *page) current() *session {
	if len(p.sessions) == 0 {
		return nil
	}
	if p.view.Mode == view.Compare {
		return p.sessions[0]
	}
	return p.sessions[min(p.view.File, len(p.sessions)-1)]
}

// frame returns what to paint of a session.
func (p *page) frame(s *session) *paint.Frame {
	return &paint.Frame{
		Player: s.player, View: &p.view, Palette: p.palette, Calm: p.calm,
		Moving: p.view.Playing && p.hold <= 0, StoppedAt: p.stoppedAt, Rested: p.rested,
	}
}

// Render implements go-app's Composer.
func (p *page) Render() goapp.UI {
	var body goapp.UI
	switch s := p.current(); {
	case s == nil:
		body = p.renderWelcome()
	case p.view.OnStage():
		body = p.renderStage(s)
	case p.view.Mode == view.Compare && len(p.sessions) > 1:
		body = p.renderCompare()
	default:
		body = p.renderWorkbench(s)
	}
	if p.worker != nil {
		p.ctx.Defer(func(goapp.Context) { p.rendered() })
	}
	return div("page "+when(p.view.Embed, "embed"),
		body,
		p.renderMessages(),
		p.renderDialog(),
		tag("input", "", attr{"id", "picker"}, attr{"type", "file"}, attr{"multiple", "true"}, attr{"hidden", "true"}),
		div("tooltip", attr{"id", "tooltip"}, attr{"aria-hidden", "true"}),
	)
}

func element(id string) js.Value { return document.Call("getElementById", id) }
