// Package listing describes a panel's text for a saved picture, which is painted and so has no elements. Colours are
// named by their classes in the style sheet.
package listing

// Section is some lines. If a panel lacks room, its sections share what there is, and each says how much it leaves out.
type Section struct {
	Lines []Line
	More  int // lines that would follow, and were not worth making
}

// Line is a row of cells.
type Line struct {
	Cells    []Cell
	Wraps    bool // its cells take further rows in place of being shortened
	Apart    bool // it has a gap above it
	Selected bool
}

// Cell is a text, a sample of a colour, or a bar.
type Cell struct {
	Text  string
	Style Style
	Right bool    // the text is set against the right edge
	Width float64 // in pixels; cells with none share what the others leave
	Key   string  // the class whose colour it shows
	Bar   *Bar
}

// Style is the weight and colour of a text.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Muted
	Strong
)

// Bar is shares of a total.
type Bar struct {
	Total  float64
	Shares []Share
}

// Share is one coloured part of a Bar.
type Share struct {
	Class string
	Size  float64
}

// Row returns a line whose cells are shortened to fit.
func Row(cells ...Cell) Line { return Line{Cells: cells} }

// Wrapped returns a line whose cells are whole.
func Wrapped(cells ...Cell) Line { return Line{Cells: cells, Wraps: true} }

// Paragraph returns a text that is whole.
func Paragraph(style Style, text string) Line { return Wrapped(Cell{Text: text, Style: style}) }

// Heading returns a title that begins a group of lines.
func Heading(text string, more ...Cell) Line {
	return Line{Cells: append([]Cell{{Text: text, Style: Strong}}, more...), Apart: true}
}
