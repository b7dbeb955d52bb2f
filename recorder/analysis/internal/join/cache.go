package join

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// cache is the identities that each cache group holds. Entry 0 is for history.AnyGroup, so group g has entry g+1.
type cache []idSet

func newCache(groups int) cache {
	c := make(cache, groups+1)
	for i := range c {
		c[i] = idSet{}
	}
	return c
}

// lookup asks caches for one prompt, by the rules of the engine that admitted it.
type lookup struct {
	groups    []event.Group
	hybrid    bool
	size      int // the tokens that an identity covers
	alignment int
	limit     int // the longest hit that there can be: the last token must be computed
	dropped   int // tokens that the engine takes off the end of every hit
	ids       event.IDs
	flat      []int64 // ids again, for a hybrid model
}

func (l *lookup) reset(f *file, id history.Ref) {
	*l = lookup{
		groups: f.Header.Groups, hybrid: f.hybrid, size: f.Header.Settings.BlockSize, alignment: f.alignment,
		ids: f.Cache.Prompt(id), flat: l.flat[:0],
	}
	l.limit = max(0, min(int(f.Request(id).PromptLen)-1, l.ids.Len()*l.size)) / l.alignment * l.alignment
	if dropsLastBlock(&f.Header.Settings) {
		l.dropped = l.alignment
	}
	if l.hybrid {
		for _, identity := range l.ids.All() {
			l.flat = append(l.flat, identity)
		}
	}
}

// dropsLastBlock reports whether an engine's drafter makes it compute the last block of a hit again. Later releases hash
// one token ahead in place of that.
func dropsLastBlock(set *event.Settings) bool {
	method, _ := set.Other["speculative_method"].(string)
	drops := strings.HasSuffix(method, "mtp") || slices.Contains([]string{"eagle", "eagle3", "dflash", "dspark"}, method)
	return drops && set.Other["num_hash_lookahead_tokens"] == nil
}

// longest returns the most that any cache could hit.
func (l *lookup) longest() int { return max(l.limit-l.dropped, 0) }

// hit returns the tokens that a cache would hit. A hybrid model's blocks that were filled out of sight may be any group's,
// and then the hit is only known to be from least to most. So it is if such a model drops a block, which each group does its own way.
func (l *lookup) hit(c cache) (least, most int) {
	if !l.hybrid {
		least = max(0, min(c[1].prefix(l.ids)*l.size/l.alignment*l.alignment, l.limit)-l.dropped)
		return least, least
	}
	if l.dropped > 0 {
		return 0, l.hybridHit(c, c[0])
	}
	least = l.hybridHit(c, nil)
	if len(c[0]) == 0 {
		return least, least
	}
	return least, l.hybridHit(c, c[0])
}

// hybridHit returns the longest hit for which every group has what it needs, in its own set or in extra.
func (l *lookup) hybridHit(c cache, extra idSet) int {
	// A block goes by the identity of its last tokens.
	hasUpTo := func(group int) func(int) bool {
		return func(end int) bool {
			identity := l.flat[max(end/l.size-1, 0)]
			return c[group+1].has(identity) || extra.has(identity)
		}
	}
	end := l.limit
	for n, g := range l.groups {
		if keepsAll(g) {
			end = l.wholePrefix(g, hasUpTo(n), end)
		}
	}
	// A window that has one length cached may lack a shorter one, so each is asked until none shortens the hit.
	for before := 0; end != before; {
		before = end
		for n, g := range l.groups {
			if !keepsAll(g) && end > 0 {
				end = shorten(g, hasUpTo(n), end) / l.alignment * l.alignment
			}
		}
	}
	return end
}

// keepsAll reports whether a group needs all of a prefix, and so can serve every shorter one too.
func keepsAll(g event.Group) bool {
	return g.Kind != "mamba" && g.SlidingWindow <= 0 && g.AttentionChunkSize <= 0
}

// wholePrefix returns the longest hit of such a group: whole blocks, and then a part of one if hits may end within blocks.
func (l *lookup) wholePrefix(g event.Group, hasUpTo func(int) bool, limit int) (tokens int) {
	for tokens+g.BlockSize <= limit && hasUpTo(tokens+g.BlockSize) {
		tokens += g.BlockSize
	}
	for end := min(tokens+g.BlockSize-1, limit) / l.alignment * l.alignment; end > tokens; end -= l.alignment {
		if hasUpTo(end) {
			return end
		}
	}
	return tokens / l.alignment * l.alignment
}

// shorten returns end if any other group has what a hit of that length needs, and else a length that no hit can exceed.
func shorten(g event.Group, hasUpTo func(int) bool, end int) int {
	for block := history.NeededFrom(g, 0, end) / g.BlockSize; block*g.BlockSize < end; block++ {
		if last := min((block+1)*g.BlockSize, end); !hasUpTo(last) {
			return last - 1
		}
	}
	return end
}
