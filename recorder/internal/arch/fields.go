package arch

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
)

// fields is a JSON object of a config. A value of the wrong type reads as absent, and leaves the first such error in err.
type fields struct {
	values map[string]any
	read   map[string]bool
	err    *error
}

func parse(text []byte, err *error) fields {
	f := fields{read: map[string]bool{}, err: err}
	*err = json.Unmarshal(text, &f.values)
	if syntax := new(json.SyntaxError); errors.As(*err, &syntax) {
		// Python writes these three, which JSON lacks. Strings are matched too, so that they are passed over.
		notFinite := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)
		*err = json.Unmarshal(notFinite.ReplaceAllFunc(text, func(match []byte) []byte {
			if match[0] == '"' {
				return match
			}
			return []byte("null")
		}), &f.values)
	}
	return f
}

func (f fields) fail(err error) {
	if *f.err == nil {
		*f.err = err
	}
}

// get returns the value of the first of the keys that is there and is not null.
func get[T any](f fields, what string, keys ...string) (value T, found bool) {
	for _, key := range keys {
		f.read[key] = true
	}
	for _, key := range keys {
		if f.values[key] == nil {
			continue
		}
		if value, found = f.values[key].(T); !found {
			text, _ := json.Marshal(f.values[key]) // it came from JSON; a number in quotes is shown in them
			f.fail(fmt.Errorf("the model's %s is %.40s: it must be %s", key, text, what))
		}
		break
	}
	return value, found
}

func (f fields) has(key string) bool { return f.values[key] != nil }

// number returns a count, or 0 if it is absent.
func (f fields) number(keys ...string) int { return f.numberOr(0, keys...) }

func (f fields) numberOr(fallback int, keys ...string) int {
	value, found := get[float64](f, "a whole number", keys...)
	if !found {
		return fallback
	}
	if value < 0 || value > maxTokens || value != math.Trunc(value) {
		f.fail(fmt.Errorf("the model's %s is %g: it must be a whole number from 0 to %d", keys[0], value, maxTokens))
		return fallback
	}
	return int(value)
}

// need returns a count that must be there. After an error it returns 1, which is safe to divide by.
func (f fields) need(keys ...string) int {
	value := f.number(keys...)
	if value == 0 {
		f.fail(fmt.Errorf("the model's %s is 0 or missing", keys[0]))
	}
	return max(value, 1)
}

func (f fields) text(keys ...string) string {
	value, _ := get[string](f, "a string", keys...)
	return value
}

func (f fields) flag(keys ...string) bool {
	value, _ := get[bool](f, "true or false", keys...)
	return value
}

func (f fields) list(keys ...string) []any {
	value, _ := get[[]any](f, "a list", keys...)
	return value
}

func (f fields) object(keys ...string) fields {
	value, _ := get[map[string]any](f, "an object", keys...)
	return f.within(value)
}

func (f fields) within(value any) fields {
	values, _ := value.(map[string]any)
	return fields{values, map[string]bool{}, f.err}
}

// at returns one layer's entry in a list, as text, or "" if there is no such list.
func (f fields) at(layer int, keys ...string) string {
	list := f.list(keys...)
	if layer < len(list) {
		return fmt.Sprint(list[layer])
	}
	if list != nil {
		f.fail(fmt.Errorf("the model's %s has %d entries, which is fewer than its layers", keys[0], len(list)))
	}
	return ""
}
