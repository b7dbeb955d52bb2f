// Package safe keeps text from files and servers from being taken for commands.
package safe

import (
	"strconv"
	"strings"
	"unicode"
)

// Cell keeps someone else's text from being run: by a spreadsheet as a formula, or by a terminal as an escape sequence.
func Cell(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if _, err := strconv.ParseInt(text, 10, 64); err != nil && strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
