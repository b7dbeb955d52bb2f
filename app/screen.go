//go:build js

package app

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall/js"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/paint"
)

// screen is what ties the page to the elements that go-app has rendered.
type screen struct {
	panes    []*pane
	observer js.Value // of the panes' sizes
	palette  *paint.Palette
	theme    string // that palette is for
	dark     js.Value
	calm     bool
	pointing bool               // the pointer was used more recently than the keyboard
	closing  bool               // the dialog's next close event is the page's own doing
	scrolled map[string]float64 // pixels, by the id of a list
	firstRow int                // of the lanes
	laneOf   int                // the request whose lane was last brought into sight
	stage    paint.Stage
}

// pane is a canvas on the page.
type pane struct {
	*browser.Canvas
	kind     string
	n        int      // which of its kind
	playhead js.Value // the style of the line that follows it, if one does
	drawn    any      // what it shows, for those that are not drawn at every frame
	axis     paint.Axis
	targets  paint.Targets
}

// canvas is a picture that page.paintPane draws. about is its text equivalent.
func canvas(kind string, n int, about string, parts ...any) goapp.UI {
	if !slices.ContainsFunc(parts, func(part any) bool { a, ok := part.(attr); return ok && a[0] == "role" }) {
		parts = append(parts, attr{"role", "img"})
	}
	timed := kind == "overview" || kind == "lanes" || kind == "chart"
	return div("picture "+kind,
		tag("canvas", "", append(parts, attr{"data-paint", kind + " " + itoa(n)}, label(about))...),
		only(timed, div("playhead")),
	)
}

func (p *page) startScreen() {
	p.scrolled = map[string]float64{}
	p.observer = window.Get("ResizeObserver").New(js.FuncOf(func(js.Value, []js.Value) any {
		p.post(func() {
			p.measure()
			p.paint(false)
		})
		return nil
	}))
	p.dark = window.Call("matchMedia", "(prefers-color-scheme: dark)")
	calm := window.Call("matchMedia", "(prefers-reduced-motion: reduce)")
	p.calm = calm.Get("matches").Bool()
	p.on(p.dark, "change", func(js.Value) { p.refresh() })
	p.on(calm, "change", func(js.Value) { p.calm = calm.Get("matches").Bool() })
	p.on(window, "resize", func(js.Value) { // also when only the pixel ratio changes
		p.measure()
		p.repaint()
	})
	p.applyTheme()
}

func (p *page) applyTheme() {
	theme := p.view.Theme
	if theme == "" {
		if theme = "light"; p.dark.Get("matches").Bool() {
			theme = "dark"
		}
	}
	if theme == p.theme {
		return
	}
	root := document.Get("documentElement")
	root.Call("setAttribute", "data-theme", theme)
	style := window.Call("getComputedStyle", root)
	p.theme, p.palette = theme, paint.NewPalette(func(name string) string { return style.Call("getPropertyValue", name).String() })
}

func eachElement(selector string, visit func(js.Value)) {
	list := document.Call("querySelectorAll", selector)
	for i := range list.Length() {
		visit(list.Index(i))
	}
}

func data(e js.Value, name string) string {
	if value := e.Call("getAttribute", "data-"+name); value.Truthy() {
		return value.String()
	}
	return ""
}

// rendered does what attributes cannot: it finds the canvases, and sets values, sizes and the dialog.
func (p *page) rendered() {
	if p.findPanes() {
		p.measure()
		p.paint(false)
	}
	eachElement("[data-value]", func(e js.Value) {
		if value := data(e, "value")[1:]; e.Get("value").String() != value && (!e.Equal(document.Get("activeElement")) || e.Get("tagName").String() == "SELECT") {
			e.Set("value", value)
		}
	})
	eachElement("[data-pad]", func(e js.Value) { e.Get("style").Call("setProperty", "--pad", data(e, "pad")) })
	eachElement("[data-end]", func(e js.Value) {
		if mark := data(e, "end"); !e.Get("kvreelEnd").Equal(js.ValueOf(mark)) {
			e.Set("kvreelEnd", mark)
			e.Set("scrollTop", math.MaxInt32)
		}
	})
	if dialog := element("dialog"); dialog.Get("open").Bool() && p.dialog == "" {
		p.closing = true
		dialog.Call("close")
	} else if !dialog.Get("open").Bool() && p.dialog != "" {
		dialog.Call("showModal")
	}
}

// findPanes reports whether the set of canvases has changed.
func (p *page) findPanes() (changed bool) {
	old := p.panes
	p.panes = nil
	eachElement("canvas[data-paint]", func(e js.Value) {
		kind, number, _ := strings.Cut(data(e, "paint"), " ")
		n, _ := strconv.Atoi(number)
		if i := slices.IndexFunc(old, func(c *pane) bool { return c.Element.Equal(e) && c.kind == kind && c.n == n }); i >= 0 {
			p.panes = append(p.panes, old[i])
			return
		}
		c := &pane{Canvas: browser.NewCanvas(e), kind: kind, n: n}
		if line := e.Get("nextElementSibling"); line.Truthy() {
			c.playhead = line.Get("style")
		}
		p.panes, changed = append(p.panes, c), true
	})
	if changed = changed || len(old) != len(p.panes); changed {
		p.observer.Call("disconnect")
		for _, c := range p.panes {
			p.observer.Call("observe", c.Element)
		}
	}
	return changed
}

func (p *page) measure() {
	scale := window.Get("devicePixelRatio").Float()
	for _, c := range p.panes {
		w, h := c.Element.Get("clientWidth").Float(), c.Element.Get("clientHeight").Float()
		if w != c.Area.W || h != c.Area.H || scale != c.Scale() {
			c.Resize(w, h, scale)
			c.drawn = nil
		}
	}
}

// paneOf returns the pane whose canvas is e, or nil.
func (p *page) paneOf(e js.Value) *pane {
	if i := slices.IndexFunc(p.panes, func(c *pane) bool { return c.Element.Equal(e) }); i >= 0 {
		return p.panes[i]
	}
	return nil
}

// needs reports whether a still pane shows something other than this, and if so clears it.
func (c *pane) needs(picture any) bool {
	if c.drawn == picture {
		return false
	}
	c.drawn = picture
	c.Clear()
	return true
}

func (c *pane) movePlayhead(t float64) {
	x := c.axis.X(t)
	if t < c.axis.From || t > c.axis.To || c.axis.Area.W == 0 {
		x = -10000
	}
	c.playhead.Call("setProperty", "transform", "translateX("+strconv.FormatFloat(x, 'f', 1, 64)+"px)")
}
