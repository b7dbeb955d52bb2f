package input

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// locale is what a table has shown of its way of writing numbers and dates.
type locale struct {
	delimiter                  byte                    // 0 for JSON
	decimalPoint, decimalComma bool                    // seen in a number that can be read in one way only
	grouping                   byte                    // a mark seen before the last three digits of a count, as in 1.087 tokens
	counts                     map[string]*countColumn // by name
	calendar                   calendar
}

// countColumn is what a column of whole numbers has shown of its way of writing them.
type countColumn struct {
	bare     bool // some have no mark, as 396
	decimals bool // some surely have decimal places, as 12.0 or 1024.000
}

func (l *locale) learnCount(column, text string) {
	if l.counts == nil {
		l.counts = map[string]*countColumn{}
	}
	if l.counts[column] == nil {
		l.counts[column] = &countColumn{}
	}
	if mark, sure := decimalMark(text); allDigits(text) {
		l.counts[column].bare = true
	} else if sure && mark != 0 && strings.IndexByte(text, mark) >= 0 {
		l.counts[column].decimals = true
	}
}

func (l *locale) hasBareCount() bool {
	for _, column := range l.counts {
		if column.bare {
			return true
		}
	}
	return false
}

func (l *locale) learn(c Cell, whole bool) {
	text := c.plain()
	if whole {
		l.learnCount(c.Name, text)
	}
	if c.isJSON && !c.quoted() {
		return
	}
	if mark, sure := decimalMark(text); sure && mark != 0 {
		if _, err := parseNumber(text, mark); err == nil {
			l.decimalPoint = l.decimalPoint || mark == '.'
			l.decimalComma = l.decimalComma || mark == ','
		}
	} else if mark != 0 && whole && !strings.HasSuffix(text, "000") {
		l.grouping = mark
	}
	if date, _ := splitDateTime(text); date != "" {
		l.calendar.learn(date)
	}
}

// decimalMark returns the mark that begins a number's fraction, or 0 if there is no mark at all.
// It is not sure of a single mark that may also part thousands, as in 1,234.
func decimalMark(text string) (mark byte, sure bool) {
	i := strings.LastIndexAny(text, ".,")
	if i < 0 {
		return 0, true
	}
	if strings.IndexByte(text, text[i]) < i {
		return otherMark(text[i]), true
	}
	whole, fraction := strings.TrimLeft(text[:i], "+-"), text[i+1:]
	return text[i], !allDigits(whole) || len(whole) > 3 || whole[0] == '0' || len(fraction) != 3 || !allDigits(fraction)
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

// groupings turns whatever parts thousands, and the typographer's minus, into ASCII.
var groupings = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "\xa0", " ", "'", " ", "’", " ", "_", " ",
	".", " ", ",", " ", "−", "-")

// parseNumber reads text whose fraction begins with mark.
func parseNumber(text string, mark byte) (float64, error) {
	if strings.ContainsAny(text, "xX") {
		return 0, strconv.ErrSyntax // Go would read hexadecimal
	}
	whole, fraction := text, ""
	if i := strings.IndexByte(text, mark); mark != 0 && i >= 0 {
		whole, fraction = text[:i], "."+text[i+1:]
	}
	if !allDigits(whole) {
		groups := strings.Split(groupings.Replace(whole), " ")
		for i, group := range groups {
			// Indian grouping has pairs before the last three digits.
			if i > 0 && (!allDigits(group) || len(group) != 3 && (len(group) != 2 || i == len(groups)-1)) {
				return 0, strconv.ErrSyntax
			}
		}
		whole = strings.Join(groups, "")
	}
	return strconv.ParseFloat(whole+fraction, 64)
}

func (c Cell) number(whole bool) (float64, error) {
	const exactDigits = 15
	if len(c.text) <= exactDigits && allDigits(c.text) {
		n, err := strconv.ParseInt(c.text, 10, 64)
		return float64(n), err
	}
	text := c.plain()
	if text == "" || text == "null" {
		return 0, Cell{Name: c.Name}.Errorf("is missing")
	}
	// Spreadsheets are told to keep a number as text by '12 or ="12".
	text = strings.Map(narrow, strings.Trim(text, `'="`))
	mark, sure := decimalMark(text)
	if !sure && (!c.isJSON || c.quoted()) {
		if mark = c.locale.settle(c.Name, text, mark, whole); mark == 0 {
			return 0, c.Errorf("is %w: its mark may part thousands or begin a fraction; save the file with commas between cells, no thousands separators, and no decimal places in counts", ErrAmbiguous)
		}
	}
	f, err := parseNumber(text, mark)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange), math.IsNaN(f):
		return 0, c.Errorf("is not a number")
	case math.IsInf(f, 0):
		return 0, c.Errorf("is out of range")
	}
	return f, nil
}

// narrow turns the full-width digits and signs of East Asian keyboards into ASCII.
func narrow(r rune) rune {
	if r >= '＋' && r <= '９' {
		return r - '０' + '0'
	}
	return r
}

// settle returns the decimal mark for a number such as 1,234 whose one mark is given, or 0 if nothing tells.
func (l *locale) settle(column, text string, mark byte, whole bool) byte {
	count, zeros := l.counts[column], strings.HasSuffix(text, "000")
	markIsDecimal := mark == '.' && l.decimalPoint || mark == ',' && l.decimalComma
	switch {
	case markIsDecimal && count != nil && !count.decimals && (count.bare || !zeros):
		return 0 // the table's fractions say one thing, and a count of 2.000 beside one of 396 says another
	case markIsDecimal:
		return mark
	case l.decimalPoint, l.decimalComma, l.delimiter == ',' && mark == ',':
		return otherMark(mark)
	case l.grouping != 0 && (l.hasBareCount() || l.delimiter == ';' || mark == ','):
		return otherMark(l.grouping)
	case mark == '.' && l.delimiter != ';' && (count == nil || !l.hasBareCount()):
		return '.' // not a count, or every count has three decimal places
	case !whole && l.delimiter == ';' && mark == ',':
		return ',' // decimal commas are why semicolons are used
	case whole && !zeros:
		return otherMark(mark) // the one reading that is a whole number
	}
	return 0
}
