package input

// flatRow is objectRow, in one pass, for the lines of nearly every trace: an object whose values are strings without
// escapes, numbers without exponents, and lists of such numbers. The text begins with a brace.
// It accepts valid JSON only, and not all of that.
func flatRow(text string, l *locale) (Row, bool) {
	cells := make([]Cell, 0, 4)
	for at := 1; len(cells) < maxColumns; at++ { // past the brace or the comma
		key := spacesEnd(text, at)
		colon := flatStringEnd(text, key)
		if colon < 0 || byteAt(text, colon) != ':' {
			break
		}
		value := spacesEnd(text, colon+1)
		if at = flatValueEnd(text, value); at < 0 {
			break
		}
		cells = append(cells, Cell{Name: text[key+1 : colon-1], text: text[value:at], isJSON: true, locale: l})
		if rest := text[at:]; byteAt(text, at) != ',' {
			return Row{Cells: cells}, rest == "}" || rest == "}\r"
		}
	}
	return Row{}, false
}

// byteAt returns 0 past the end.
func byteAt(text string, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

// Each of these returns where the thing that begins at a place ends, or -1 if none begins there.

func spacesEnd(text string, at int) int {
	for byteAt(text, at) == ' ' {
		at++
	}
	return at
}

func flatValueEnd(text string, at int) int {
	switch byteAt(text, at) {
	case '"':
		return flatStringEnd(text, at)
	case '[':
		return flatListEnd(text, at)
	}
	return flatNumberEnd(text, at)
}

func flatStringEnd(text string, at int) int {
	if byteAt(text, at) != '"' {
		return -1
	}
	for at++; at < len(text) && text[at] >= ' ' && text[at] != '\\'; at++ {
		if text[at] == '"' {
			return at + 1
		}
	}
	return -1
}

func flatListEnd(text string, at int) int {
	if byteAt(text, at+1) == ']' {
		return at + 2
	}
	for {
		switch at = flatNumberEnd(text, spacesEnd(text, at+1)); {
		case at >= 0 && byteAt(text, at) == ']':
			return at + 1
		case at < 0 || byteAt(text, at) != ',':
			return -1
		}
	}
}

func flatNumberEnd(text string, at int) int {
	if byteAt(text, at) == '-' {
		at++
	}
	end := digitsEnd(text, at)
	switch {
	case end < 0 || text[at] == '0' && end > at+1:
		return -1
	case byteAt(text, end) == '.':
		return digitsEnd(text, end+1)
	}
	return end
}

func digitsEnd(text string, at int) int {
	end := at
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	if end == at {
		return -1
	}
	return end
}
