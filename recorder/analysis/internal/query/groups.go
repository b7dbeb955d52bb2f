package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Dimension is a property by which requests are put into groups.
type Dimension string

// The dimensions.
const (
	ByLoRA     Dimension = "lora"
	BySalt     Dimension = "salt"
	ByPriority Dimension = "priority"
)

// Dimensions lists them in the order in which they are shown.
var Dimensions = []Dimension{ByLoRA, BySalt, ByPriority}

// MaxGroups is how many values of a dimension get a group of their own.
const MaxGroups = 12

// GroupKind says what a group's requests have in common. Groups are listed in this order.
type GroupKind int8

// The kinds.
const (
	OneValue     GroupKind = iota
	OtherValues            // they have any of the values that are too rare for a group of their own
	NoValue                // they have no salt, or no adapter
	UnknownValue           // the recording does not show it
)

// GroupKey names a group within a dimension. Only a OneValue has more than its Kind.
type GroupKey struct {
	Kind   GroupKind
	Number int    // a priority, or a serial number
	Name   string // an adapter's, in place of its number
	Scope  string // the View's SerialScope, for a serial number
}

// GroupOf returns the group of a request's own value. The Ref may be 0.
func (v View) GroupOf(by Dimension, id history.Ref) GroupKey {
	r := v.Request(id)
	serial := r.Salt
	if by == ByLoRA {
		serial = r.LoRA
	}
	switch {
	case id == 0:
		return GroupKey{Kind: UnknownValue}
	case by == ByPriority:
		return GroupKey{Number: int(r.Priority)}
	case !r.Sketched:
		return GroupKey{Kind: UnknownValue}
	case serial == 0:
		return GroupKey{Kind: NoValue}
	case by == ByLoRA && r.LoRAName != "":
		return GroupKey{Name: r.LoRAName}
	}
	return GroupKey{Number: serial, Scope: v.SerialScope}
}

// Grouping is the groups of a range in one dimension.
type Grouping struct {
	By   Dimension
	Keys []GroupKey // in the order in which they are shown
	// Values counts the different values that are known, NoValue among them, and Others those in OtherValues.
	Values, Others int
}

// Group chooses the groups of a range. Requests that arrived earlier count for their tokens and preemptions in it.
func (all Views) Group(by Dimension, within history.Range) Grouping {
	arrivals := all.census(by, within)
	g := Grouping{By: by, Values: len(arrivals)}
	if _, some := arrivals[GroupKey{Kind: UnknownValue}]; some {
		g.Values--
	}
	byValue := func(x, y GroupKey) int {
		return cmp.Or(cmp.Compare(x.Number, y.Number), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Scope, y.Scope))
	}
	g.Keys = slices.SortedFunc(maps.Keys(arrivals), func(x, y GroupKey) int {
		return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(arrivals[y], arrivals[x]), byValue(x, y))
	})
	values := history.FirstWhere(len(g.Keys), func(i int) bool { return g.Keys[i].Kind != OneValue })
	if values > MaxGroups {
		g.Keys = slices.Replace(g.Keys, MaxGroups, values, GroupKey{Kind: OtherValues})
		g.Others, values = values-MaxGroups, MaxGroups
	}
	if by == ByPriority {
		slices.SortFunc(g.Keys[:values], byValue)
	}
	return g
}

// census counts the arrivals of each value that has any part in a range.
func (all Views) census(by Dimension, within history.Range) map[GroupKey]int {
	arrivals := map[GroupKey]int{}
	for _, v := range all {
		asked := v.Asked(within)
		for id := range v.Arrivals(asked) {
			arrivals[v.GroupOf(by, id)]++
		}
		for id := range v.liveIn(asked) {
			arrivals[v.GroupOf(by, id)] += 0
		}
		for victim := range v.victimsIn(asked) {
			arrivals[v.GroupOf(by, victim)] += 0
		}
	}
	return arrivals
}

// KeyOf returns the group that a request counts in.
func (g *Grouping) KeyOf(v View, id history.Ref) GroupKey {
	key := v.GroupOf(g.By, id)
	if key.Kind == OneValue && !slices.Contains(g.Keys, key) {
		return GroupKey{Kind: OtherValues}
	}
	return key
}
