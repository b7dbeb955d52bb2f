package query

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/traceid"
)

var (
	kindWords = map[GroupKind]string{OtherValues: "others", NoValue: "none", UnknownValue: "unknown"}
	number    = regexp.MustCompile(`^(-?\d{1,18})(?:@([\d.]+))?$`)
)

// GroupSearch returns the search that finds a group's requests, such as "salt=3".
func GroupSearch(by Dimension, key GroupKey) string {
	value := key.Name
	switch {
	case key.Kind != OneValue:
		value = kindWords[key.Kind]
	case key.Name == "":
		value = strings.TrimSuffix(strconv.Itoa(key.Number)+"@"+key.Scope, "@")
	case parseGroupKey(value) != key || strings.ContainsFunc(value, func(c rune) bool { return c <= ' ' || c > '~' }):
		value = strconv.Quote(value) // as it is, it would mean something else, or might not survive a text field
	}
	return string(by) + "=" + value
}

func parseGroupKey(value string) GroupKey {
	for kind, word := range kindWords {
		if value == word {
			return GroupKey{Kind: kind}
		}
	}
	if parts := number.FindStringSubmatch(value); parts != nil {
		n, _ := strconv.Atoi(parts[1]) // 18 digits always fit
		return GroupKey{Number: n, Scope: parts[2]}
	}
	if name, err := strconv.Unquote(value); err == nil {
		return GroupKey{Name: name}
	}
	return GroupKey{Name: value}
}

// Finder returns the test of whether a search finds a request. The search is a GroupSearch, whose groups are those of
// the range, or a trace id, or a part of an id, a name or a label.
func (all Views) Finder(search string, within history.Range) func(View, history.Ref) bool {
	word, value, _ := strings.Cut(search, "=")
	by, key := Dimension(word), parseGroupKey(value)
	switch {
	case search == "":
		return func(View, history.Ref) bool { return true }
	case value == "" || !slices.Contains(Dimensions, by):
		lower, trace := strings.ToLower(search), traceid.FromUser(search)
		return func(v View, id history.Ref) bool {
			return isOfTrace(v.Request(id), trace) || Matches(v.Request(id), lower)
		}
	case key.Kind == OtherValues:
		grouping := all.Group(by, within)
		return func(v View, id history.Ref) bool { return grouping.KeyOf(v, id) == key }
	}
	return func(v View, id history.Ref) bool { return v.GroupOf(by, id) == key }
}
