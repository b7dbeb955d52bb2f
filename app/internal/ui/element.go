// Package ui builds go-app elements from typed parts. Text always becomes a text node, so nothing from a file can become
// markup.
package ui

import (
	"strconv"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"
)

// Part is an attribute of an element, or some of its contents. A nil Part adds nothing.
type Part interface{ addTo(e *element) }

type element struct {
	goapp.HTMLElem
	body []goapp.UI
}

// Node is an element or a component. It can be put into one element, once.
type Node struct{ goapp.UI }

func (n Node) addTo(e *element) { e.body = append(e.body, n.UI) }

// Text is plain text.
type Text string

func (t Text) addTo(e *element) { e.body = append(e.body, goapp.Text(string(t))) }

// Group is several parts.
type Group []Part

func (g Group) addTo(e *element) {
	for _, part := range g {
		if part != nil {
			part.addTo(e)
		}
	}
}

type attribute struct{ name, value string }

func (a attribute) addTo(e *element) { e.HTMLElem = e.Attr(a.name, a.value) }

// Attr is an attribute. The page's policy forbids "style".
func Attr(name, value string) Part { return attribute{name, value} }

// ID is the attribute id.
func ID(id string) Part { return Attr("id", id) }

// Label names an element for a screen reader.
func Label(text string) Part { return Attr("aria-label", text) }

// Title is shown when the pointer rests on an element.
func Title(text string) Part { return Attr("title", text) }

// Pressed gives the state of a button that stays down.
func Pressed(on bool) Part { return Attr("aria-pressed", strconv.FormatBool(on)) }

// Focusable lets the keyboard reach an element, as it must one that scrolls.
var Focusable = Attr("tabindex", "0")

// KeepsFocusAttr is the attribute that KeepsFocus sets.
const KeepsFocusAttr = "data-keeps-focus"

// KeepsFocus gives an element the focus whenever nothing else has it, so that a screen reader keeps its place.
var KeepsFocus = Group{Attr(KeepsFocusAttr, "true"), Attr("tabindex", "-1")}

// ResumesAttr is the attribute that Resumes sets.
const ResumesAttr = "data-resumes"

// Resumes gives an element the focus, and scrolls to it, when it first appears.
var Resumes = Attr(ResumesAttr, "true")

// SubjectAttr is the attribute that Subject sets.
const SubjectAttr = "data-subject"

// Subject names what an element shows. When that changes, the page scrolls it back to its top, and gives a field what it
// Holds even if the user is typing there.
func Subject(name string) Part { return Attr(SubjectAttr, name) }

// The attributes that Focus and InSight set.
const (
	FocusAttr   = "data-focus"
	InSightAttr = "data-in-sight"
)

// Focus gives a field the keyboard, with its text selected, each time that a count rises. A page has one such field.
func Focus(count int) Part { return Attr(FocusAttr, strconv.Itoa(count)) }

// InSight scrolls to an element whenever the reason changes. A page has one such element.
func InSight(reason string) Part { return Attr(InSightAttr, reason) }

// Tag builds an element.
func Tag(name, class string, parts ...Part) Node { return build(goapp.Elem(name), class, parts) }

func build(empty goapp.HTMLElem, class string, parts Group) Node {
	e := element{HTMLElem: empty}
	if class != "" {
		e.HTMLElem = e.Class(class)
	}
	parts.addTo(&e)
	if len(e.body) > 0 {
		e.HTMLElem = e.Body(e.body...)
	}
	return Node{e.HTMLElem}
}

// If returns a part if the condition holds. Otherwise it leaves empty text in the place of each element: go-app matches
// children by position, and would rebuild all later siblings, which then lose their focus and scrolling.
func If(condition bool, part Part) Part {
	if condition {
		return part
	}
	switch part := part.(type) {
	case Node, Text:
		return Text("")
	case Group:
		return Each(part, func(_ int, member *Part) Part { return If(false, *member) })
	}
	return nil
}

// Each builds a part for each item.
func Each[T any](items []T, build func(int, *T) Part) Group {
	parts := make(Group, len(items))
	for i := range items {
		parts[i] = build(i, &items[i])
	}
	return parts
}
