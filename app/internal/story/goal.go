package story

import "slices"

// Goal is something for a visitor to bring about.
type Goal struct {
	Title, Hint string
	reachedBy   func(Line) bool
}

// Goals lists them from the easiest. Each hint works in a playground that has just opened, and after those before it.
var Goals = []Goal{
	{"Get a cache hit", "Send the same prompt again.", func(l Line) bool { return l.Hits }},
	{"Evict a cached block", "Send new prompts until the pool overflows.", func(l Line) bool { return l.Kind == Eviction }},
	{"Make one request wait", "Send a burst: they cannot all start at once.", func(l Line) bool { return l.Kind == Wait }},
	{"Make one request preempt another", "Send a burst, and let the replies grow.", func(l Line) bool { return l.Kind == Preemption }},
}

// Reaches reports whether the goal is reached in these lines.
func (s Story) Reaches(g *Goal) bool { return slices.ContainsFunc(s, g.reachedBy) }
