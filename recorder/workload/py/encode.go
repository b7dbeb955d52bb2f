// Package py follows the conventions of Python that the outputs of the replay, profile and normalize commands depend on.
package py

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Object is a JSON object that keeps its keys in order, as a dict does.
type Object []Member

// Member is one entry of an Object.
type Member struct {
	Key   string
	Value any
}

// Get returns the value of key, and whether it is there.
func (o Object) Get(key string) (any, bool) {
	for _, m := range o {
		if m.Key == key {
			return m.Value, true
		}
	}
	return nil, false
}

// Int is an integer of any size, in decimal.
type Int string

// Style holds the arguments of json.dumps. The zero Style is its default: one line, with ", " and ": ".
type Style struct {
	Compact  bool // separators=(",", ":")
	Indent   int
	SortKeys bool // maps are always sorted
}

// Repr returns repr(f): the shortest digits that read back as f, with ".0" or an exponent.
func Repr(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// Dumps returns json.dumps(v). A value is nil, a bool, string, int, int64, Int, float64, Object or map[string]any,
// a nil or other pointer to an int or float64, or a slice of any, string, int or Int. Any other type is a bug, and panics.
func Dumps(v any, style Style) []byte {
	e := encoder{Style: style}
	e.value(v)
	return e.out
}

type encoder struct {
	Style
	out   []byte
	depth int
}

func (e *encoder) value(v any) {
	switch v := v.(type) {
	case nil:
		e.out = append(e.out, "null"...)
	case bool, int, int64:
		e.out = fmt.Append(e.out, v)
	case Int:
		e.out = append(e.out, v...)
	case float64:
		e.float(v)
	case string:
		e.string(v)
	case *int:
		e.value(orNil(v))
	case *float64:
		e.value(orNil(v))
	case []any:
		list(e, v)
	case []string:
		list(e, v)
	case []int:
		list(e, v)
	case []Int:
		e.sequence("[]", len(v), func(i int) { e.out = append(e.out, v[i]...) })
	case map[string]any:
		keys := slices.Sorted(maps.Keys(v))
		e.sequence("{}", len(keys), func(i int) { e.member(keys[i], v[keys[i]]) })
	case Object:
		if e.SortKeys {
			v = slices.SortedFunc(slices.Values(v), func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
		}
		e.sequence("{}", len(v), func(i int) { e.member(v[i].Key, v[i].Value) })
	default:
		panic(fmt.Sprintf("py.Dumps: unsupported type %T", v))
	}
}

func orNil[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func list[T any](e *encoder, items []T) {
	e.sequence("[]", len(items), func(i int) { e.value(items[i]) })
}

func (e *encoder) sequence(brackets string, n int, item func(int)) {
	e.out = append(e.out, brackets[0])
	e.depth++
	for i := range n {
		if i > 0 {
			e.out = append(e.out, ',')
			if !e.Compact && e.Indent == 0 {
				e.out = append(e.out, ' ')
			}
		}
		e.newline()
		item(i)
	}
	if e.depth--; n > 0 {
		e.newline()
	}
	e.out = append(e.out, brackets[1])
}

func (e *encoder) newline() {
	if e.Indent > 0 {
		e.out = append(append(e.out, '\n'), strings.Repeat(" ", e.depth*e.Indent)...)
	}
}

func (e *encoder) member(key string, v any) {
	e.string(key)
	if e.out = append(e.out, ':'); !e.Compact {
		e.out = append(e.out, ' ')
	}
	e.value(v)
}

func (e *encoder) float(f float64) {
	text := Repr(f)
	if math.IsNaN(f) {
		text = "NaN"
	}
	e.out = append(e.out, strings.Replace(text, "inf", "Infinity", 1)...)
}

// The characters that have a short escape, and the letter of each.
const shortEscaped, shortEscapes = "\"\\\b\f\n\r\t", `"\bfnrt`

func (e *encoder) string(s string) {
	e.out = append(e.out, '"')
	for {
		plain := 0
		for plain < len(s) && s[plain] >= ' ' && s[plain] <= '~' && s[plain] != '"' && s[plain] != '\\' {
			plain++
		}
		if e.out = append(e.out, s[:plain]...); plain == len(s) {
			break
		}
		c, size := decodeRune(s[plain:])
		s = s[plain+size:]
		switch {
		case c < utf8.RuneSelf && strings.ContainsRune(shortEscaped, c):
			e.out = append(e.out, '\\', shortEscapes[strings.IndexRune(shortEscaped, c)])
		case c > 0xffff:
			high, low := utf16.EncodeRune(c)
			e.out = fmt.Appendf(e.out, `\u%04x\u%04x`, high, low)
		default:
			e.out = fmt.Appendf(e.out, `\u%04x`, c)
		}
	}
	e.out = append(e.out, '"')
}

// decodeRune also reads the three bytes in which Loads keeps an unpaired surrogate.
func decodeRune(s string) (rune, int) {
	if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && s[2]&0xc0 == 0x80 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}
