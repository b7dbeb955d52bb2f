package py

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kvreel/kvreel/recorder/input"
)

// Loads returns json.loads(text) as nil, bool, string, Int, float64, []any or Object. Unlike encoding/json it keeps
// key order, integers of any size and unpaired surrogates, and reads NaN and Infinity, so that Dumps loses nothing.
func Loads(text []byte) (any, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the text is not UTF-8")
	}
	d := decoder{rest: text}
	v, ok := d.value(0)
	if d.skipSpace(); !ok || len(d.rest) > 0 {
		return nil, fmt.Errorf("invalid JSON at byte %d", len(text)-len(d.rest)+1)
	}
	return v, nil
}

type decoder struct{ rest []byte }

var literals = []Member{
	{"null", nil}, {"true", true}, {"false", false},
	{"NaN", math.NaN()}, {"Infinity", math.Inf(1)}, {"-Infinity", math.Inf(-1)},
}

func (d *decoder) skipSpace() {
	for len(d.rest) > 0 && (d.rest[0] == ' ' || d.rest[0] == '\t' || d.rest[0] == '\r' || d.rest[0] == '\n') {
		d.rest = d.rest[1:]
	}
}

func (d *decoder) take(prefix string) (found bool) {
	d.skipSpace()
	d.rest, found = bytes.CutPrefix(d.rest, []byte(prefix))
	return found
}

func (d *decoder) value(depth int) (any, bool) {
	switch {
	case depth > input.MaxNesting:
		return nil, false
	case d.take(`"`):
		return d.string()
	case d.take("{"):
		return d.object(depth)
	case d.take("["):
		items := []any{}
		ok := d.sequence("]", func() bool {
			v, ok := d.value(depth + 1)
			items = append(items, v)
			return ok
		})
		return items, ok
	}
	if v, ok := d.number(); ok {
		return v, true
	}
	for _, literal := range literals {
		if d.take(literal.Key) {
			return literal.Value, true
		}
	}
	return nil, false
}

func (d *decoder) sequence(end string, item func() bool) bool {
	if d.take(end) {
		return true
	}
	for item() {
		if !d.take(",") {
			return d.take(end)
		}
	}
	return false
}

// object gives a repeated key its first place and its last value.
func (d *decoder) object(depth int) (Object, bool) {
	object, places := Object{}, map[string]int{}
	ok := d.sequence("}", func() bool {
		if !d.take(`"`) {
			return false
		}
		key, ok := d.string()
		if !ok || !d.take(":") {
			return false
		}
		if _, seen := places[key]; !seen {
			places[key] = len(object)
			object = append(object, Member{Key: key})
		}
		object[places[key]].Value, ok = d.value(depth + 1)
		return ok
	})
	return object, ok
}

func (d *decoder) number() (any, bool) {
	token := d.rest[:len(d.rest)-len(bytes.TrimLeft(d.rest, "+-.0123456789eE"))]
	if !json.Valid(token) {
		return nil, false
	}
	d.rest = d.rest[len(token):]
	switch text := string(token); {
	case strings.ContainsAny(text, ".eE"):
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinite in Python too
		return f, true
	case text == "-0":
		return Int("0"), true
	default:
		return Int(text), true
	}
}

// string reads from after the opening quote.
func (d *decoder) string() (string, bool) {
	var out []byte
	for len(d.rest) > 0 && d.rest[0] >= ' ' {
		c, size := d.rest[0], 1
		switch {
		case c == '"':
			d.rest = d.rest[1:]
			return string(out), true
		case c != '\\':
			for size < len(d.rest) && d.rest[size] >= ' ' && d.rest[size] != '"' && d.rest[size] != '\\' {
				size++
			}
			out = append(out, d.rest[:size]...)
		case len(d.rest) > 1 && strings.IndexByte(shortEscapes+"/", d.rest[1]) >= 0:
			out, size = append(out, (shortEscaped + "/")[strings.IndexByte(shortEscapes+"/", d.rest[1])]), 2
		default:
			if out, size = appendEscaped(out, d.rest); size == 0 {
				return "", false
			}
		}
		d.rest = d.rest[size:]
	}
	return "", false
}

// appendEscaped reads one \uXXXX, or a pair of them, and returns its size: 0 if it is not one.
func appendEscaped(out, text []byte) ([]byte, int) {
	c := escapedUnit(text)
	switch {
	case c < 0:
		return out, 0
	case !utf16.IsSurrogate(c):
		return utf8.AppendRune(out, c), 6
	}
	if pair := utf16.DecodeRune(c, escapedUnit(text[6:])); pair != utf8.RuneError {
		return utf8.AppendRune(out, pair), 12
	}
	return append(out, 0xed, 0x80|byte(c>>6)&0x3f, 0x80|byte(c)&0x3f), 6
}

func escapedUnit(text []byte) rune {
	if len(text) >= 6 && string(text[:2]) == `\u` {
		if unit, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
