//go:build js

package app

import (
	"strconv"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"
)

// Short ways to build elements. Strings always become text nodes, so nothing from a file can become markup.

type attr [2]string

// does makes an element perform one of the page's actions when clicked, changed or submitted.
type does [2]string

// tag builds an element. Each part is text, an element, a list of elements, an attr, a does, or nil.
func tag(name, class string, parts ...any) goapp.HTMLElem {
	e := goapp.Elem(name)
	if class != "" {
		e = e.Class(class)
	}
	var body []goapp.UI
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			body = append(body, goapp.Text(part))
		case goapp.UI:
			body = append(body, part)
		case []goapp.UI:
			body = append(body, part...)
		case attr:
			e = e.Attr(part[0], part[1])
		case does:
			e = e.Attr("data-do", part[0]).Attr("data-arg", part[1])
		}
	}
	if len(body) > 0 {
		e = e.Body(body...)
	}
	return e
}

func div(class string, parts ...any) goapp.HTMLElem  { return tag("div", class, parts...) }
func span(class string, parts ...any) goapp.HTMLElem { return tag("span", class, parts...) }
func para(class string, parts ...any) goapp.HTMLElem { return tag("p", class, parts...) }

func button(class string, parts ...any) goapp.HTMLElem {
	return tag("button", class, append(parts, attr{"type", "button"})...)
}

// shows is the action of changing the view, by URL parameters.
func shows(parameters string) does { return does{"view", parameters} }

func pressed(on bool) attr { return attr{"aria-pressed", strconv.FormatBool(on)} }

func label(text string) attr { return attr{"aria-label", text} }

// when returns value if the condition holds, and otherwise its type's zero value.
func when[T any](condition bool, value T) (result T) {
	if condition {
		return value
	}
	return result
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// only returns a part for tag if the condition holds.
func only(condition bool, part any) any { return when(condition, part) }

func each[T any](items []T, build func(int, *T) goapp.UI) []goapp.UI {
	list := make([]goapp.UI, len(items))
	for i := range items {
		list[i] = build(i, &items[i])
	}
	return list
}

func paragraphs(class string, texts []string) []goapp.UI {
	return each(texts, func(_ int, text *string) goapp.UI { return para(class, *text) })
}

func svg(name, class string, parts ...any) goapp.HTMLElem {
	return tag(name, class, parts...).XMLNS("http://www.w3.org/2000/svg")
}

var icons = map[string]string{
	"play":    "M7 4l13 8-13 8z",
	"pause":   "M6 4h4v16H6zM14 4h4v16h-4z",
	"back":    "M15.5 4.5L8 12l7.5 7.5 1.5-1.5-6-6 6-6z",
	"forward": "M8.5 4.5L16 12l-7.5 7.5L7 18l6-6-6-6z",
	"restart": "M5 5h2.5v14H5zM19 5v14L9 12z",
	"close":   "M6.4 5L12 10.6 17.6 5 19 6.4 13.4 12l5.6 5.6-1.4 1.4-5.6-5.6L6.4 19 5 17.6l5.6-5.6L5 6.4z",
	"plus":    "M11 5h2v6h6v2h-6v6h-2v-6H5v-2h6z",
	"minus":   "M5 11h14v2H5z",
	"expand":  "M4 4h6v2H6v4H4zM14 4h6v6h-2V6h-4zM4 14h2v4h4v2H4zM18 14h2v6h-6v-2h4z",
	"theme":   "M12 3a9 9 0 100 18 9 9 0 000-18zm0 2v14a7 7 0 010-14z",
}

func icon(name string) goapp.UI {
	return svg("svg", "icon", attr{"viewBox", "0 0 24 24"}, attr{"aria-hidden", "true"}, svg("path", "", attr{"d", icons[name]}))
}

func iconButton(name, title string, parts ...any) goapp.UI {
	return button("icon-button", append(parts, icon(name), label(title), attr{"title", title})...)
}

// share is one coloured part of a bar.
type share struct {
	class string
	size  float64
}

// bar draws shares of a total. It is SVG because the page's policy forbids style attributes.
func bar(class string, total float64, shares ...share) goapp.UI {
	rects, x := make([]goapp.UI, len(shares)), 0.0
	percent := func(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) + "%" }
	for i, s := range shares {
		width := max(min(100*s.size/max(total, 1e-12), 100-x), 0)
		rects[i] = svg("rect", s.class, attr{"x", percent(x)}, attr{"width", percent(width)}, attr{"height", "100%"})
		x += width
	}
	return svg("svg", "bar "+class, attr{"aria-hidden", "true"}, rects)
}

// key is an entry of a legend.
func key(class string, parts ...any) goapp.UI { return span("key "+class, parts...) }

// choice is a select whose options are pairs of a value and its label.
func choice(title, value string, action does, options ...string) goapp.UI {
	var list []goapp.UI
	for i := 0; i < len(options); i += 2 {
		list = append(list, tag("option", "", attr{"value", options[i]}, options[i+1]))
	}
	return tag("select", "", label(title), attr{"title", title}, action, holds(value), list)
}

// holds gives a control its value, which page.rendered sets. The prefix keeps an empty value from being dropped.
func holds(value string) attr { return attr{"data-value", "=" + value} }

// field is an input whose text is kept in page.form.
func (p *page) field(name string, parts ...any) goapp.UI {
	return tag("input", "", append(parts, attr{"name", name}, attr{"autocomplete", "off"}, holds(p.form[name]))...)
}

func row(cell string, values ...any) goapp.UI {
	return tag("tr", "", each(values, func(_ int, v *any) goapp.UI { return tag(cell, "", *v) }))
}

// figure is a labelled value in a definition list.
func figure(name string, value any) goapp.UI {
	return div("", tag("dt", "", name), tag("dd", "", value))
}

func itoa(n int) string     { return strconv.Itoa(n) }
func ftoa(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
