package ui

import (
	"strconv"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"
)

func svg(name, class string, parts ...Part) Node {
	return build(goapp.Elem(name).XMLNS("http://www.w3.org/2000/svg"), class, parts)
}

// Drawing is a small picture in a square of 12, made of Shapes.
func Drawing(class string, shapes ...Part) Node {
	return svg("svg", class, Attr("viewBox", "0 0 12 12"), Attr("aria-hidden", "true"), Group(shapes))
}

// Shape is an SVG path of a Drawing, filled with a CSS colour.
func Shape(path, colour string) Node { return svg("path", "", Attr("d", path), Attr("fill", colour)) }

// Icon is a small picture, as an SVG path in a square of 24.
type Icon string

// The icons.
const (
	Play     Icon = "M7 4l13 8-13 8z"
	Pause    Icon = "M6 4h4v16H6zM14 4h4v16h-4z"
	Back     Icon = "M15.5 4.5L8 12l7.5 7.5 1.5-1.5-6-6 6-6z"
	Forward  Icon = "M8.5 4.5L16 12l-7.5 7.5L7 18l6-6-6-6z"
	Restart  Icon = "M5 5h2.5v14H5zM19 5v14L9 12z"
	Close    Icon = "M6.4 5L12 10.6 17.6 5 19 6.4 13.4 12l5.6 5.6-1.4 1.4-5.6-5.6L6.4 19 5 17.6l5.6-5.6L5 6.4z"
	Plus     Icon = "M11 5h2v6h6v2h-6v6h-2v-6H5v-2h6z"
	Minus    Icon = "M5 11h14v2H5z"
	Expand   Icon = "M4 4h6v2H6v4H4zM14 4h6v6h-2V6h-4zM4 14h2v4h4v2H4zM18 14h2v6h-6v-2h4z"
	Shrink   Icon = "M8 4h2v6H4V8h4zM14 4h2v4h4v2h-6zM4 14h6v6H8v-4H4zM14 14h6v2h-4v4h-2z"
	Collapse Icon = "M4.5 15.5L12 8l7.5 7.5L18 17l-6-6-6 6z"
	Theme    Icon = "M12 3a9 9 0 100 18 9 9 0 000-18zm0 2v14a7 7 0 010-14z"
)

func (i Icon) addTo(e *element) {
	svg("svg", "icon", Attr("viewBox", "0 0 24 24"), Attr("aria-hidden", "true"), svg("path", "", Attr("d", string(i)))).addTo(e)
}

// Share is one coloured part of a Bar. Its class gives its colour.
type Share struct {
	Class string
	Size  float64
}

// Bar draws shares of a total. It is SVG because the page's policy forbids style attributes.
func Bar(class string, total float64, shares ...Share) Node {
	percent := func(v float64) string { return strconv.FormatFloat(v, 'f', 1, 64) + "%" }
	x := 0.0
	return svg("svg", "bar "+class, Attr("aria-hidden", "true"), Each(shares, func(_ int, s *Share) Part {
		left, width := x, max(min(100*s.Size/max(total, 1e-12), 100-x), 0)
		x += width
		return svg("rect", s.Class, Attr("x", percent(left)), Attr("width", percent(width)), Attr("height", "100%"))
	}))
}
