package wording

import (
	"strconv"

	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// dimensions has what each is called in a heading, and what one of its values and several are called.
var dimensions = map[query.Dimension]struct{ heading, one, several string }{
	query.ByLoRA:     {"LoRA adapter", "adapter", "adapters"},
	query.BySalt:     {"cache salt", "salt", "salts"},
	query.ByPriority: {"priority", "priority", "priorities"},
}

// Dimension returns the words that follow "By" in a breakdown's heading.
func Dimension(by query.Dimension) string { return dimensions[by].heading }

// Group returns what one of a grouping's groups is called.
func Group(g *query.Grouping, key query.GroupKey) string {
	words := dimensions[g.By]
	switch {
	case key.Kind == query.UnknownValue:
		return "unknown"
	case key.Kind == query.NoValue:
		return "no " + words.one
	case key.Kind == query.OtherValues && g.Others == 1:
		return "1 other " + words.one
	case key.Kind == query.OtherValues:
		return digits.Amount(float64(g.Others)) + " other " + words.several
	case key.Name != "":
		return key.Name
	case key.Scope != "":
		return words.one + " " + strconv.Itoa(key.Number) + "@" + key.Scope
	}
	return words.one + " " + strconv.Itoa(key.Number)
}

// NumberedApart is the caveat of a breakdown that has serial numbers of single files.
func NumberedApart(by query.Dimension) string {
	words := dimensions[by]
	return "These files number their " + words.several + " each by itself, so one " + words.one + " may have a row for each; " +
		"after the @ is the engine's rank. Record with this kvreel and its tap to have them numbered alike."
}
