//go:build js

package app

import (
	"syscall/js"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/layout"
	"github.com/kvreel/kvreel/app/internal/panel"
)

// dividerDrag is a press on a divider, until it is let go. Its lengths are pixels, along the way that the divider moves.
type dividerDrag struct {
	layout.Divider
	grabbedAt   float64
	size, whole float64 // of the panel that it sizes, and of the row or column, at that moment
}

func dividerAt(e js.Value) (js.Value, layout.Divider) {
	handle := closest(e, "["+panel.DividerAttr+"]")
	if !handle.Truthy() {
		return handle, layout.Divider{}
	}
	return handle, layout.Find(attribute(handle, panel.DividerAttr))
}

// grabDivider returns nil if the event is not on a divider.
func grabDivider(e js.Value) *dividerDrag {
	handle, d := dividerAt(e)
	if !handle.Truthy() {
		return nil
	}
	e.Call("preventDefault") // or the drag would select text
	sized, length := handle.Get("nextElementSibling"), "offsetHeight"
	if d.SizesFirst {
		sized = handle.Get("previousElementSibling")
	}
	if d.Vertical {
		length = "offsetWidth"
	}
	drag := &dividerDrag{Divider: d, size: sized.Get(length).Float(), whole: handle.Get("parentElement").Get(length).Float()}
	drag.grabbedAt = drag.place(e)
	return drag
}

func (d *dividerDrag) place(e js.Value) float64 {
	if d.Vertical {
		return e.Get("clientX").Float()
	}
	return e.Get("clientY").Float()
}

func (d *dividerDrag) movedTo(e js.Value) action.Action {
	growth := d.grabbedAt - d.place(e)
	if d.SizesFirst {
		growth = -growth
	}
	return action.Resize{Panel: d.Name, Share: (d.size + growth) / max(d.whole, 1)}
}

// resetDivider gives the usual size back, if the event is on a divider.
func resetDivider(p *page, e js.Value) {
	if handle, d := dividerAt(e); handle.Truthy() {
		p.board.Do(action.Resize{Panel: d.Name, Share: d.Usual})
	}
}
