//go:build js

package app

import (
	"math"
	"strconv"
	"syscall/js"
	"time"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/paint"
)

// pointer hands the mouse and fingers to the canvases and the dividers.
type pointer struct {
	*page
	usedLast  bool // more recently than the keyboard
	gaveFocus bool // to the element that has it, so the user has not chosen that for the keys

	held    *canvas // nil unless the gesture is under way
	gesture pane.Gesture
	divider *dividerDrag
	tipped  bool        // the tooltip has text
	resting *time.Timer // ends the time for which the pointer counts as moving
}

func newPointer(page *page) *pointer {
	p := &pointer{page: page}
	p.on(document, "pointerdown", p.onDown)
	p.on(document, "pointermove", p.onMove)
	p.on(document, "pointerup", p.onUp)
	p.on(document, "pointercancel", func(js.Value) { p.held, p.divider = nil, nil })
	p.on(document.Get("documentElement"), "pointerleave", func(e js.Value) { p.hover(nil, e) })
	p.on(document, "dblclick", func(e js.Value) { resetDivider(page, e) })
	p.on(document, "wheel", p.onWheel)
	return p
}

// yield follows a key, which may change what the tooltip describes.
func (p *pointer) yield(e js.Value, key string) {
	p.usedLast, p.gaveFocus = false, p.gaveFocus && key != "Tab"
	p.hover(nil, e)
}

func pointOn(c *canvas, e js.Value) paint.Point {
	box := c.surface.Element.Call("getBoundingClientRect")
	return paint.Point{X: e.Get("clientX").Float() - box.Get("left").Float(), Y: e.Get("clientY").Float() - box.Get("top").Float()}
}

// noteMoving lets the style sheet show, for a moment, the controls that full screen hides.
func (p *pointer) noteMoving() {
	const name, moment = "data-pointer-moves", 2500 * time.Millisecond
	root := document.Get("documentElement")
	if p.resting == nil || !p.resting.Stop() {
		root.Call("setAttribute", name, "")
	}
	p.resting = time.AfterFunc(moment, func() { root.Call("removeAttribute", name) })
}

func (p *pointer) onDown(e js.Value) {
	p.noteMoving()
	p.usedLast, p.gaveFocus, p.screen.refocus = true, true, ""
	if e.Get("button").Int() != 0 {
		return
	}
	p.divider = grabDivider(e)
	c := p.screen.canvasOf(e.Get("target"))
	if c == nil {
		return
	}
	if c != p.held {
		p.held, p.gesture = c, pane.Gesture{}
	}
	if p.gesture.Down(e.Get("pointerId").Int(), pointOn(c, e), e.Get("shiftKey").Bool()) {
		c.Use(func(context *pane.Context) { c.Pane.Grab(context, &p.gesture) })
	}
}

func (p *pointer) onMove(e js.Value) {
	p.noteMoving()
	switch c := p.held; {
	case p.divider != nil:
		p.board.Do(p.divider.movedTo(e))
	case c == nil:
		p.hover(p.screen.canvasOf(e.Get("target")), e)
	case p.gesture.Move(e.Get("pointerId").Int(), pointOn(c, e)):
		p.hover(nil, e)
		c.Use(func(context *pane.Context) { c.Pane.Drag(context, &p.gesture) })
		p.clock.changed() // a pane may have scrolled by itself
	}
}

func (p *pointer) onUp(e js.Value) {
	c := p.held
	p.divider = nil
	if c == nil || !p.gesture.Up(e.Get("pointerId").Int()) {
		return
	}
	p.held = nil
	if !p.gesture.Dragged {
		p.hover(nil, e) // the click may take away what the tooltip describes
		c.Use(func(context *pane.Context) { c.Pane.Click(context, &p.gesture) })
	}
}

func (p *pointer) onWheel(e js.Value) {
	c := p.screen.canvasOf(e.Get("target"))
	if c == nil {
		return
	}
	w := pane.Wheel{At: pointOn(c, e), DX: e.Get("deltaX").Float(), DY: e.Get("deltaY").Float(), Shift: e.Get("shiftKey").Bool(), Ctrl: e.Get("ctrlKey").Bool()}
	if e.Get("deltaMode").Int() != 0 { // it counts lines
		w.DX, w.DY = 30*w.DX, 30*w.DY
	}
	pageScrolls := p.model.View.Embed || document.Get("documentElement").Get("scrollHeight").Int() > window.Get("innerHeight").Int()+1
	if pageScrolls && !w.Ctrl { // a plain wheel is then the page's
		return
	}
	c.Use(func(context *pane.Context) {
		if c.Pane.Wheel(context, w) {
			e.Call("preventDefault")
			p.clock.changed()
		}
	})
}

// hover shows what is under the pointer, if it is on canvas c.
func (p *pointer) hover(c *canvas, e js.Value) {
	var tip pane.Tip
	if c != nil && e.Get("pointerType").String() != "touch" {
		c.Use(func(context *pane.Context) { tip = c.Pane.Hover(context, pointOn(c, e)) })
		c.surface.Element.Get("style").Call("setProperty", "cursor", tip.Pointer)
	}
	if tip.Time != nil || p.model.Cursor != nil { // only the lines show it, so nothing is rendered or painted
		action.Perform(p.model, action.PointAt{Time: tip.Time})
		p.screen.placeLines()
	}
	if tip.Text == "" && !p.tipped {
		return
	}
	box := element("tooltip")
	box.Set("textContent", tip.Text)
	p.tipped = tip.Text != ""
	if !p.tipped {
		return
	}
	x, y := e.Get("clientX").Float()+14, e.Get("clientY").Float()+16
	x = min(x, window.Get("innerWidth").Float()-box.Get("offsetWidth").Float()-8)
	if height := box.Get("offsetHeight").Float(); y+height > window.Get("innerHeight").Float() {
		y -= height + 28
	}
	pixels := func(v float64) string { return strconv.Itoa(int(math.Round(v))) + "px" }
	box.Get("style").Call("setProperty", "transform", "translate("+pixels(x)+","+pixels(y)+")")
}
