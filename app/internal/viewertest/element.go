package viewertest

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/ui"
)

// Element is a rendered element, or with no Tag a piece of text.
type Element struct {
	Tag      string
	Attrs    map[string]string
	Children []*Element
	text     string
}

// go-app writes an attribute's value as a Go string, and leaves out "true".
var (
	attribute = regexp.MustCompile(` ([\w-]+)(?:=("(?:[^"\\]|\\.)*"))?`)
	token     = regexp.MustCompile(`<(/?)([\w-]+)((?:` + attribute.String() + `)*)>|[^<]+`)
	wordBreak = regexp.MustCompile(`\s*</?wbr>\s*`) // which parts no words; the spaces are go-app's indentation
)

// Render renders the page, and returns it as HTML.
func (p *Page) Render() string {
	p.html, p.root = goapp.HTMLString(p.Board.Render().UI), nil
	return p.html
}

func parse(text string) *Element {
	open := []*Element{{}}
	for _, match := range token.FindAllStringSubmatch(wordBreak.ReplaceAllString(text, ""), -1) {
		switch parent := open[len(open)-1]; {
		case match[2] == "":
			parent.Children = append(parent.Children, &Element{text: html.UnescapeString(match[0])})
		case match[1] == "/":
			open = open[:len(open)-1]
		default:
			e := &Element{Tag: match[2], Attrs: map[string]string{}}
			for _, attr := range attribute.FindAllStringSubmatch(match[3], -1) {
				e.Attrs[attr[1]], _ = strconv.Unquote(cmp.Or(attr[2], `"true"`))
			}
			parent.Children, open = append(parent.Children, e), append(open, e)
		}
	}
	return open[0]
}

// Text returns the element's text, with one space between any two words or children.
func (e *Element) Text() string {
	words := strings.Fields(e.text)
	for _, child := range e.Children {
		if text := child.Text(); text != "" {
			words = append(words, text)
		}
	}
	return strings.Join(words, " ")
}

// All returns the descendants that match a selector. That is tags, #ids, .classes, [attributes] and [attribute=values],
// with a space for "within".
func (e *Element) All(selector string) []*Element {
	first, rest, nested := strings.Cut(selector, " ")
	var found []*Element
	for _, child := range e.Children {
		switch {
		case !child.matches(first):
			found = append(found, child.All(selector)...)
		case nested:
			found = append(found, child.All(rest)...)
		default:
			found = append(append(found, child), child.All(selector)...)
		}
	}
	return found
}

func (e *Element) matches(simple string) bool {
	switch rest := simple[1:]; simple[0] {
	case '#':
		return e.Attrs["id"] == rest
	case '.':
		return slices.Contains(strings.Fields(e.Attrs["class"]), rest)
	case '[':
		name, wanted, valued := strings.Cut(strings.TrimSuffix(rest, "]"), "=")
		value, has := e.Attrs[name]
		return has && (!valued || value == wanted)
	}
	return e.Tag == simple
}

// All returns the elements of the latest frame that match a selector, as Element.All takes it.
func (p *Page) All(selector string) []*Element {
	if p.root == nil {
		p.root = parse(p.html)
	}
	return p.root.All(selector)
}

// Text returns the text of the first element that matches a selector, or "(absent)".
func (p *Page) Text(selector string) string {
	if found := p.All(selector); len(found) > 0 {
		return found[0].Text()
	}
	return "(absent)"
}

// Shows fails the test unless an element's text matches a pattern, and returns the submatches.
func (p *Page) Shows(selector, pattern string) []string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.Text(selector))
	if match == nil {
		p.t.Fatalf("%s shows %q, not /%s/; problem: %q", selector, p.Text(selector), pattern, p.Problem)
	}
	return match
}

// Find returns the first element of a selector whose text, label or name matches a pattern.
func (p *Page) Find(selector, pattern string) *Element {
	p.t.Helper()
	for _, e := range p.All(selector) {
		if slices.ContainsFunc([]string{e.Text(), e.Attrs["aria-label"], e.Attrs["name"]}, regexp.MustCompile(pattern).MatchString) {
			return e
		}
	}
	p.t.Fatalf("no %s matches /%s/", selector, pattern)
	return nil
}

// ActionOf returns the action that a control names.
func (p *Page) ActionOf(e *Element) action.Action {
	p.t.Helper()
	a, err := action.Decode(e.Attrs[ui.ActionAttr])
	succeed(p.t, err)
	return a
}

// Click presses the button, picks the row or option, or submits the form that Find finds.
func (p *Page) Click(selector, pattern string) {
	p.t.Helper()
	e := p.Find(selector, pattern)
	if _, disabled := e.Attrs["disabled"]; disabled {
		p.t.Fatalf("/%s/ is disabled", pattern)
	}
	p.Do(p.ActionOf(e))
}

// Fill types into the field whose name or label matches a pattern, in place of what it holds.
func (p *Page) Fill(pattern, text string) {
	p.t.Helper()
	input, takesText := p.ActionOf(p.Find("[name]", pattern)).(action.Input)
	if !takesText {
		p.t.Fatalf("the field /%s/ takes no text", pattern)
	}
	p.Do(input.WithText(text))
}

// Value returns what the field or select whose name or label matches a pattern holds.
func (p *Page) Value(pattern string) string {
	p.t.Helper()
	return p.Find("["+ui.ValueAttr+"]", pattern).Attrs[ui.ValueAttr][1:]
}
