package ui

import "strings"

// Div is a block.
func Div(class string, parts ...Part) Node { return Tag("div", class, parts...) }

// Span is some text within a line, and whatever follows it there.
func Span(class, text string, parts ...Part) Node {
	return Tag("span", class, Text(text), Group(parts))
}

// P is a paragraph. The style sheet hides an empty one.
func P(class, text string, parts ...Part) Node { return Tag("p", class, Text(text), Group(parts)) }

// Paragraphs is one paragraph for each text.
func Paragraphs(class string, texts []string) Group {
	return Each(texts, func(_ int, text *string) Part { return P(class, *text) })
}

// WholeWords is text whose lines break only at spaces, where a browser would also break a flag after any hyphen.
func WholeWords(text string) Group {
	return Each(strings.Fields(text), func(i int, word *string) Part { return Group{If(i > 0, Text(" ")), Span("word", *word)} })
}

// Identifier is a setting or its value, whose lines may break after an underscore.
func Identifier(name string) Group {
	return Each(strings.SplitAfter(name, "_"), func(i int, piece *string) Part { return Group{If(i > 0, Tag("wbr", "")), Text(*piece)} })
}

// KeepEnd is one line that, short of room, loses its start: the names of a fleet's engines differ at their ends.
func KeepEnd(text string) Node { return Tag("span", "clip keep-end", Tag("bdi", "", Text(text))) }

// B is bold text.
func B(class, text string) Node { return Tag("b", class, Text(text)) }

// H2 is the heading of a panel or a dialog.
func H2(class, text string) Node { return Tag("h2", class, Text(text)) }

// H3 is a heading within a panel.
func H3(class, text string) Node { return Tag("h3", class, Text(text)) }

// Fold shows its summary, and its parts only once the user has opened it.
func Fold(class, summary string, parts ...Part) Node {
	return Tag("details", class, Tag("summary", "", Text(summary)), Group(parts))
}

// Key is an entry of a legend. Its class gives its colour and shape.
func Key(class, text string, parts ...Part) Node { return Span("key "+class, text, parts...) }

// Figure is a labelled value, for a "dl".
func Figure(name, value string) Node {
	return Div("", Tag("dt", "", Text(name)), Tag("dd", "", Text(value)))
}

// Table has a row of headings, and rows made by Row.
func Table(class string, headings []string, rows Group) Node {
	head := Each(headings, func(_ int, text *string) Part { return Tag("th", "", Text(*text)) })
	return Tag("table", class, Tag("thead", "", Tag("tr", "", head)), Tag("tbody", "", rows))
}

// Row is a row of a table, with each part in a cell of its own.
func Row(cells ...Part) Node {
	return Tag("tr", "", Each(cells, func(_ int, cell *Part) Part { return Tag("td", "", *cell) }))
}
