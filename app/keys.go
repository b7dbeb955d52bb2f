//go:build js

package app

import (
	"slices"
	"strings"
	"syscall/js"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"
)

// shortcut is some keys, by their names in KeyboardEvent.key, and the action of each.
type shortcut struct {
	keys    []string
	actions []does
	shown   string
	about   string
}

var shortcuts = []shortcut{
	{[]string{" ", "k"}, []does{{"play"}, {"play"}}, "Space", "play or pause"},
	{[]string{"ArrowLeft", "ArrowRight"}, []does{{"arrow", "-1"}, {"arrow", "1"}}, "← →", "one step back or on; on the stage, one cue"},
	{[]string{",", "."}, []does{{"step", "-1"}, {"step", "1"}}, ", .", "one step back or on"},
	{[]string{"Shift+ArrowLeft", "Shift+ArrowRight"}, []does{{"leap", "-1"}, {"leap", "1"}}, "Shift ← →", "a twentieth of the recording"},
	{[]string{"Home", "End"}, []does{{"leap", "-20"}, {"leap", "20"}}, "Home End", "the start or the end"},
	{[]string{"r"}, []does{{"restart"}}, "R", "play from the start"},
	{[]string{"-", "+", "="}, []does{{"faster", "-1"}, {"faster", "1"}, {"faster", "1"}}, "− +", "slower or faster"},
	{[]string{"i"}, []does{{"skip"}}, "I", "skip idle time, or not"},
	{[]string{"PageUp", "PageDown"}, []does{{"previous"}, {"next"}}, "PageUp PageDown", "the cue before, or play up to the next"},
	{[]string{"c"}, []does{{"edit-cue", "-1"}}, "C", "add a cue"},
	{[]string{"[", "]"}, []does{{"range", "from"}, {"range", "to"}}, "[ ]", "start or end a time range here; or Shift-drag a chart"},
	{[]string{"z", "x"}, []does{{"zoom", "1"}, {"zoom", "-1"}}, "Z X", "zoom the pool in or out; with it focused, arrows pick a block"},
	{[]string{"Escape"}, []does{{"escape"}}, "Esc", "clear the selection, then the range"},
	{[]string{"s"}, []does{{"stage"}}, "S", "the stage or the workbench"},
	{[]string{"f"}, []does{{"fullscreen"}}, "F", "full screen"},
	{[]string{"t"}, []does{{"theme"}}, "T", "light or dark"},
	{[]string{"l"}, []does{{"live"}}, "L", "back to live"},
	{[]string{"o"}, []does{{"pick"}}, "O", "open a file"},
	{[]string{"?"}, []does{{"dialog", "help"}}, "?", "this list"},
}

var arrows = map[string][2]int{"ArrowLeft": {-1, 0}, "ArrowRight": {1, 0}, "ArrowUp": {0, -1}, "ArrowDown": {0, 1}}

func (p *page) onKey(e js.Value) {
	target, name := e.Get("target"), e.Get("key").String()
	p.pointing = false
	p.hover(nil, e) // the key may change what the tooltip describes
	within := func(selector string) bool {
		return target.Get("closest").Truthy() && target.Call("closest", selector).Truthy()
	}
	if p.dialog != "" || e.Get("ctrlKey").Bool() || e.Get("metaKey").Bool() || e.Get("altKey").Bool() ||
		(within("input, select") && name != "PageUp" && name != "PageDown") || (name == " " && within("button, summary")) {
		return
	}
	if move, isArrow := arrows[name]; isArrow && e.Get("shiftKey").Bool() {
		name = "Shift+" + name
	} else if c := p.paneOf(target); isArrow && c != nil && c.kind == "pool" && target.Call("matches", ":focus-visible").Bool() {
		p.view.Block = p.current().pool.Neighbour(&p.view, p.view.Block, move[0], move[1])
		e.Call("preventDefault")
		p.changed()
		return
	}
	if len(name) == 1 {
		name = strings.ToLower(name)
	}
	for _, s := range shortcuts {
		if i := slices.Index(s.keys, name); i >= 0 {
			e.Call("preventDefault")
			p.do(s.actions[i][0], s.actions[i][1])
		}
	}
}

func renderShortcuts() goapp.UI {
	return tag("dl", "shortcuts", each(shortcuts, func(_ int, s *shortcut) goapp.UI {
		return div("", tag("dt", "", tag("kbd", "", s.shown)), tag("dd", "", s.about))
	}))
}
