package report

import (
	"bufio"
	"fmt"
	"strings"
	"unicode/utf8"
)

// page lays out a report for a terminal. All text goes through it, and so through printable.
type page struct {
	out       *bufio.Writer
	printable func(string) string
}

const pageWidth = 100

func (p *page) clean(s string) string {
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(p.printable(s))
}

func (p *page) line(format string, args ...any) {
	fmt.Fprintln(p.out, p.clean(fmt.Sprintf(format, args...)))
}

func (p *page) heading(format string, args ...any) {
	fmt.Fprintln(p.out)
	p.line(format, args...)
}

// wrap prints a paragraph with every line indented.
func (p *page) wrap(indent int, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && indent+utf8.RuneCountInString(line+word) >= pageWidth {
			p.line("%*s%s", indent, "", line[1:])
			line = ""
		}
		line += " " + word
	}
	p.line("%*s%s", indent, "", strings.TrimPrefix(line, " "))
}

// table prints rows in columns. align has an l or an r for each column; its last letter also serves any further ones.
func (p *page) table(align string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = p.clean(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if align[min(i, len(align)-1)] == 'r' {
				line.WriteString("  " + pad + cell)
			} else {
				line.WriteString("  " + cell + pad)
			}
		}
		fmt.Fprintln(p.out, strings.TrimRight(line.String(), " "))
	}
}
