//go:build js

package app

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall/js"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
)

var speeds = []float64{0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 50, 100}

// on handles an event on go-app's goroutine. That runs before control returns to the browser, so the handler can still
// prevent the default.
func (p *page) on(target js.Value, name string, handle func(e js.Value)) {
	browser.Listen(target, name, func(e js.Value) { p.post(func() { handle(e) }) })
}

func (p *page) listen() {
	p.listenToPointers()
	p.on(document, "keydown", p.onKey)
	p.on(document, "click", p.onClick)
	p.on(document, "input", p.onInput)
	p.on(document, "change", p.onChange)
	p.on(document, "submit", p.onSubmit)
	p.on(window, "hashchange", p.navigate)
	p.on(document, "dragover", func(e js.Value) { e.Call("preventDefault") })
	p.on(document, "drop", func(e js.Value) {
		e.Call("preventDefault")
		p.openFiles(e.Get("dataTransfer").Get("files"), false)
	})
	p.on(window, "beforeunload", func(e js.Value) {
		if slices.ContainsFunc(p.sessions, (*session).hasUnsavedCues) {
			e.Call("preventDefault")
		}
	})
}

// One handler of each kind finds the action on the event's target. go-app would keep a row's first closure when the row
// comes to show another request.

func (p *page) onClick(e js.Value) {
	target := e.Get("target")
	if target.Equal(element("dialog")) { // its backdrop
		p.do("dialog", "")
	} else if control := target.Call("closest", "button[data-do], tr[data-do]"); control.Truthy() {
		p.do(data(control, "do"), data(control, "arg"))
		if e.Get("detail").Int() > 0 && !control.Call("closest", "dialog").Truthy() {
			control.Call("blur") // after a click, Space should play and not click again
		}
	}
}

func (p *page) onInput(e js.Value) {
	target := e.Get("target")
	if name := target.Get("name"); name.Truthy() {
		p.form[name.String()] = target.Get("value").String()
	}
	if action := data(target, "do"); action == "view" {
		p.do(action, data(target, "arg")+url.QueryEscape(target.Get("value").String()))
	} else if action != "" {
		p.do(action, data(target, "arg")+target.Get("value").String())
	}
	if p.pointing && p.dialog == "" && target.Get("tagName").String() == "SELECT" {
		target.Call("blur") // so that the keys work again
	}
	p.changed()
}

func (p *page) onChange(e js.Value) {
	if target := e.Get("target"); target.Equal(element("picker")) {
		p.openFiles(target.Get("files"), p.form["pick"] == "add")
		target.Set("value", "")
	}
}

func (p *page) onSubmit(e js.Value) {
	e.Call("preventDefault")
	form := e.Get("target")
	p.do(data(form, "do"), data(form, "arg"))
}

// do performs an action, for a control or a key.
func (p *page) do(action, arg string) {
	defer p.changed()
	switch action {
	case "dialog":
		p.showDialog(arg)
	case "dismiss":
		p.problem, p.notice = "", ""
	case "pick":
		p.form["pick"] = arg
		element("picker").Call("click")
	case "cancel":
		if p.opening != nil {
			p.abandon("")
		}
	case "theme":
		p.view.Theme = either(p.theme == "dark", "light", "dark")
	case "fullscreen":
		toggleFullscreen()
	case "tour":
		p.startTour()
	case "exhibit":
		p.showExhibit(arg)
	case "playground":
		p.openPlayground()
	case "set":
		name, value, _ := strings.Cut(arg, "=")
		p.form[name] = value
	case "stop-clip":
		p.stopFilm()
	case "simulate":
		p.runWhatIf()
	default:
		if p.current() != nil && !p.doPlayback(action, arg) && !p.doView(action, arg) && !p.doPlayground(action, arg) {
			p.doShare(action)
		}
	}
}

func (p *page) doPlayback(action, arg string) (known bool) {
	s, v := p.current(), &p.view
	n, _ := strconv.Atoi(arg)
	start, end := p.extent()
	switch action {
	case "play":
		p.togglePlaying()
	case "restart":
		start, _ = p.span()
		p.seekTo(start)
		v.Playing = true
	case "arrow":
		if v.OnStage() && len(s.cues) > 0 {
			either(n < 0, p.previousCue, p.nextCue)()
		} else {
			p.stepBy(n)
		}
	case "step":
		p.stepBy(n)
	case "leap":
		p.seekTo(v.Time + float64(n)*(end-start)/20)
	case "faster":
		i, exact := slices.BinarySearch(speeds, v.Speed)
		v.Speed = speeds[min(max(i+when(exact || n < 0, n), 0), len(speeds)-1)]
	case "skip":
		v.SkipIdle = !v.SkipIdle
	case "live":
		if s.live {
			p.seekTo(end - liveLag)
			v.Playing, v.Speed, p.following = true, 1, true
		}
	case "next":
		p.nextCue()
	case "previous":
		p.previousCue()
	default:
		return n < len(s.cues) && p.doCue(action, n)
	}
	return true
}

func (p *page) doView(action, arg string) (known bool) {
	s, v := p.current(), &p.view
	n, _ := strconv.Atoi(arg)
	switch action {
	case "view":
		named := v.Apply(arg)
		if named.Has("t") || named.Has("step") {
			v.Playing = false
			p.jumped()
		}
		if named.Has("sort") || named.Has("q") {
			p.form["page"] = ""
		}
	case "file":
		p.showFile(n)
	case "compare":
		p.showFile(0)
		v.Mode = view.Compare
	case "stage":
		if v.Loop = v.Loop && v.Embed; v.OnStage() {
			v.Mode, s.stageMode = view.Workbench, v.Mode
		} else {
			v.Mode = cmp.Or(s.stageMode, view.Stage)
		}
	case "panel":
		shown := slices.DeleteFunc(slices.Clone(view.Panels), func(name string) bool { return v.Shows(name) == (name == arg) })
		v.Panels = when(len(shown) < len(view.Panels), strings.Join(shown, ","))
	case "zoom":
		s.pool.Zoom(v, math.Exp2(float64(n)))
	case "zoom-lanes":
		p.zoomLanes(math.Exp2(float64(n)))
	case "range":
		if start, end := p.extent(); arg == "from" {
			v.From, v.To = v.Time, either(v.HasRange() && v.To > v.Time, v.To, end)
		} else {
			v.From, v.To = either(v.HasRange() && v.From < v.Time, v.From, start), v.Time
		}
	case "escape":
		if v.Req == 0 && v.Block == view.None {
			v.From, v.To = 0, 0
		}
		v.Req, v.Block, p.problem, p.notice = 0, view.None, "", ""
	case "what-if":
		p.startWhatIf(s, "")
		p.fillKnobs(arg)
	default:
		return false
	}
	return true
}

// showFile goes to the workbench of one of several sessions, at the same moment.
func (p *page) showFile(i int) {
	v := &p.view
	from := slices.Index(p.sessions, p.current())
	if i = min(i, len(p.sessions)-1); i != from {
		v.Time, v.Step = v.Time-p.offset(from)+p.offset(i), view.None
		v.Req, v.Block, v.From, v.To = 0, view.None, 0, 0
	}
	v.Mode, v.File = view.Workbench, i
	p.jumped()
}

func toggleFullscreen() {
	if document.Get("fullscreenElement").Truthy() {
		document.Call("exitFullscreen")
	} else if document.Get("fullscreenEnabled").Truthy() {
		document.Get("documentElement").Call("requestFullscreen")
	}
}

// goes is the action of following one of the analysis's links.
func goes(l analysis.Link) does {
	block := view.None
	if l.Block != nil {
		block = int(*l.Block)
	}
	return shows("t=" + ftoa(l.Time) + "&block=" + itoa(block) + when(l.Req != 0, "&req="+itoa(l.Req)))
}

func selects(req int) does { return shows("block=-1&req=" + itoa(req)) }
