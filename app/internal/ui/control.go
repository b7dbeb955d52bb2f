package ui

import (
	"strconv"

	"github.com/kvreel/kvreel/app/internal/action"
)

// The attributes by which the page's few listeners know what a control does.
const (
	ActionAttr = "data-do"    // an encoded action, on a button, a row, a field, an option or a form
	ValueAttr  = "data-value" // "=" and what a field should hold; go-app would drop an empty attribute
)

// Does makes a button or a table's row perform an action when clicked, or a form when submitted.
func Does(a action.Action) Part { return Attr(ActionAttr, action.Encode(a)) }

// Holds gives a field its text. The page sets it after rendering, unless the user is typing there.
func Holds(text string) Part { return Attr(ValueAttr, "="+text) }

// OneLine marks a textarea that only wraps its text: Enter ends the typing, as in an input.
var OneLine = Attr("aria-multiline", "false")

// Disabled greys out a control if the condition holds.
func Disabled(condition bool) Part { return If(condition, Attr("disabled", "true")) }

// Button performs an action.
func Button(class, text string, a action.Action, parts ...Part) Node {
	return Tag("button", class, Attr("type", "button"), Does(a), Text(text), Group(parts))
}

// Link is a button that looks like a link.
func Link(text string, a action.Action, parts ...Part) Node { return Button("link", text, a, parts...) }

// IconButton is a button with a picture in place of its title.
func IconButton(icon Icon, title string, a action.Action, parts ...Part) Node {
	return Button("icon-button", "", a, icon, Label(title), Title(title), Group(parts))
}

// Submit is the button of a form.
func Submit(text string) Node { return Tag("button", "primary", Text(text)) }

// Field is an input that holds a text, and performs an action with each change to it.
func Field(name, text string, a action.Input, parts ...Part) Node {
	return Tag("input", "", Attr("name", name), Attr("autocomplete", "off"), Holds(text), Does(a), Group(parts))
}

// Option is one of the choices of a Select.
type Option struct {
	Value, Label string
	Action       action.Action
}

// Select performs the action of the option that the user picks.
func Select(title, value string, options ...Option) Node {
	return Tag("select", "", Label(title), Title(title), Holds(value), Each(options, func(_ int, o *Option) Part {
		return Tag("option", "", Attr("value", o.Value), Does(o.Action), Text(o.Label))
	}))
}

// Progress is a progress bar. With no total it only shows that work is going on.
func Progress(done, total int64) Node {
	if total <= 0 { // another parent, since taking away an attribute would not make the bar indeterminate again
		return Tag("span", "", Tag("progress", "", Label("Progress")))
	}
	return Div("", Tag("progress", "", Label("Progress"), Attr("max", "100"), Attr("value", strconv.FormatInt(min(100*done/total, 100), 10))))
}
