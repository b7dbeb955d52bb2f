//go:build js

package app

import (
	"slices"
	"strings"
	"syscall/js"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/panel"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// controls turns clicks, typing and keys into actions. It has one listener of each kind, which finds the action on the
// event's target.
type controls struct {
	*page
	pointer         *pointer
	pressedBackdrop bool // the latest press began outside the open dialog
}

func listen(p *page) {
	c := &controls{page: p, pointer: newPointer(p)}
	p.on(document, "pointerdown", func(e js.Value) { c.pressedBackdrop = e.Get("target").Equal(element(panel.DialogID)) })
	p.on(document, "keydown", c.onKey)
	p.on(document, "click", c.onClick)
	p.on(document, "input", c.onInput)
	p.on(document, "submit", func(e js.Value) {
		e.Call("preventDefault")
		c.perform(e.Get("target"))
	})
	p.on(document, "change", func(e js.Value) {
		if picker := e.Get("target"); picker.Equal(element("picker")) {
			p.host.openFiles(picker.Get("files"), p.host.adding)
			picker.Set("value", "")
		}
	})
	p.on(document, "dragover", func(e js.Value) { e.Call("preventDefault") })
	p.on(document, "drop", func(e js.Value) {
		e.Call("preventDefault")
		p.host.openDropped(e.Get("dataTransfer"))
	})
	p.on(window, "popstate", func(js.Value) { p.navigate() }) // also after a change of the fragment alone
	p.on(window, "beforeunload", func(e js.Value) {
		if slices.ContainsFunc(p.model.Recordings, (*library.Recording).HasUnsavedCues) {
			e.Call("preventDefault")
		}
	})
}

// actionOf returns the action that an element names, or nil.
func actionOf(e js.Value) action.Action {
	text := attribute(e, ui.ActionAttr)
	if text == "" {
		return nil
	}
	a, err := action.Decode(text)
	if err != nil {
		panic(err) // the page is this same program
	}
	return a
}

func (c *controls) perform(e js.Value) {
	if a := actionOf(e); a != nil {
		c.board.Do(a)
	}
}

func (c *controls) onClick(e js.Value) {
	if e.Get("target").Equal(element(panel.DialogID)) { // its backdrop, or the end of a drag from inside the dialog
		if c.pressedBackdrop {
			c.board.Do(action.ShowDialog{})
		}
		return
	}
	control := closest(e, "button["+ui.ActionAttr+"], tr["+ui.ActionAttr+"]")
	if !control.Truthy() {
		return
	}
	c.screen.refocus = ""
	if section := closest(e, "section[id]"); e.Get("detail").Int() == 0 && section.Truthy() { // by the keyboard
		c.screen.refocus = attribute(section, "id")
	}
	c.perform(control)
	if e.Get("detail").Int() > 0 && !closest(e, "dialog").Truthy() {
		control.Call("blur") // after a click, Space should play and not click again
	}
}

func (c *controls) onInput(e js.Value) {
	target := e.Get("target")
	if target.Get("tagName").String() == "SELECT" {
		c.perform(target.Get("selectedOptions").Index(0))
		if c.pointer.usedLast && c.model.Dialog == "" {
			target.Call("blur") // so that the keys work again
		}
	} else if input, takesText := actionOf(target).(action.Input); takesText {
		c.board.Do(input.WithText(target.Get("value").String()))
	}
}

// keyOf returns the name of an event's key, as action.Shortcuts has it.
func keyOf(e js.Value) string {
	key, shift := e.Get("key").String(), e.Get("shiftKey").Bool()
	if e.Get("ctrlKey").Bool() || e.Get("metaKey").Bool() {
		return action.WithControl(key, shift)
	}
	return action.KeyName(key, shift)
}

// onEditorKey takes the keys that end typing in the talk's editor, or undo it, and reports whether this is one.
func (c *controls) onEditorKey(e js.Value, name string) bool {
	field := closest(e, "#cues :is(input, textarea, select)")
	if !field.Truthy() || e.Get("isComposing").Truthy() {
		return false
	}
	switch {
	case name == "Escape" || (name == "Enter" && field.Call("matches", "input, [aria-multiline=false]").Bool()):
		field.Call("blur")
		return true
	case strings.HasPrefix(name, "Ctrl+"):
		return c.board.Key(name, nil)
	}
	return false
}

func (c *controls) onKey(e js.Value) {
	name := keyOf(e)
	if c.onEditorKey(e, name) || (name == "F5" && c.board.Key(name, nil)) { // wherever the focus is, a reload would end the talk
		e.Call("preventDefault")
		return
	}
	c.pointer.yield(e, name)
	typing := closest(e, "input, select, textarea").Truthy() && name != "PageUp" && name != "PageDown"
	pressing := name == " " && closest(e, "button, summary").Truthy()
	if c.model.Dialog != "" || e.Get("altKey").Bool() || typing || pressing {
		return
	}
	if divider := closest(e, "["+panel.DividerAttr+"]"); divider.Truthy() {
		sized := attribute(divider, panel.DividerAttr)
		if a := action.ForDividerKey(sized, name); a != nil {
			e.Call("preventDefault")
			c.screen.refocus = sized
			c.board.Do(a)
			return
		}
	}
	var focus *panel.Canvas
	if canvas := c.screen.canvasOf(e.Get("target")); canvas != nil && !c.pointer.gaveFocus {
		focus = canvas.Canvas
	}
	if c.board.Key(name, focus) {
		e.Call("preventDefault")
	}
}
